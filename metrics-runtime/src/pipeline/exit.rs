//! Makes the last reports when the process ends with reporting still running.

use std::panic::catch_unwind;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};
use std::time::Instant;

use super::run::Run;
use super::worker::Stop;
use crate::os;
use crate::sync::{Lock, fork};

static RUNNING: Lock<Vec<Arc<Run>>> = Lock::new(Vec::new());
/// Lets a forked child that has started nothing exit without taking a lock.
static GENERATION_THAT_STARTED: AtomicU32 = AtomicU32::new(0);

/// Keeps `run` going until it is withdrawn or the process ends.
pub(super) fn enlist(run: &Arc<Run>) {
    static HOOK: Once = Once::new();
    let mut running = RUNNING.lock();
    HOOK.call_once(|| os::at_exit(at_exit));
    GENERATION_THAT_STARTED.store(fork::generation(), Relaxed);
    running.push(run.clone());
}

pub(super) fn withdraw(run: &Arc<Run>) {
    RUNNING.lock().retain(|other| !Arc::ptr_eq(other, run));
}

pub(super) fn running() -> Vec<Arc<Run>> {
    if GENERATION_THAT_STARTED.load(Relaxed) != fork::generation() {
        return Vec::new();
    }
    let mut running = RUNNING.lock().clone();
    running.retain(|run| !run.is_inherited());
    running
}

/// The reports are made on the reporters' own threads, which live until the very end. The calling
/// thread may have lost its thread-locals by now, so it must not call a logger.
pub(super) fn stop_all() {
    let (running, begun) = (running(), Instant::now());
    for run in &running {
        run.request_stop(Stop::WithLastReport);
    }
    for run in &running {
        // Failures have been counted and logged.
        let _ = run.stop(Stop::WithLastReport, begun);
    }
}

extern "C" fn at_exit() {
    let _ = catch_unwind(stop_all);
    #[cfg(all(unix, feature = "signals"))]
    super::signals::unix::end_if_signalled();
}
