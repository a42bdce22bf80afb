//! The guard that a start returns.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::run::Run;
use super::worker::{Stop, Worker};
use super::{dropped_guard, exit};
use crate::Error;

/// Keeps reporting going. Dropping it makes a last report and stops the threads.
///
/// Most programs call [`until_exit`](Self::until_exit) instead of keeping it. Either way, the last
/// report is also made when `main` ends and, on Unix, in [`std::process::exit`]. For SIGTERM, SIGINT
/// and `panic = "abort"`, set `metrics.report-on-signals`.
///
/// Each reporter has a thread of its own, so one that is slow or stuck holds up no other.
/// Nothing here waits longer than the shutdown timeout, which is 5 s unless configured.
///
/// ```
/// let reporting = metertree::start()?;
/// metertree::root().counter("batches").inc();
/// reporting.flush()?;
/// # Ok::<(), metertree::Error>(())
/// ```
#[must_use = "reporting ends when this is dropped; call `.until_exit()` on it, or keep it in a variable"]
pub struct Reporting {
    /// None where no thread runs, and once it has been stopped or handed over.
    run: Option<Arc<Run>>,
    was_flushed: AtomicBool,
    started: Option<Instant>,
}

impl Reporting {
    /// One without threads, for builds that report nothing.
    pub(super) fn idle() -> Self {
        Self {
            run: None,
            was_flushed: AtomicBool::new(false),
            started: None,
        }
    }

    pub(super) fn of(run: Run) -> Self {
        let (run, mut reporting) = (Arc::new(run), Self::idle());
        exit::enlist(&run);
        (reporting.run, reporting.started) = (Some(run), Some(Instant::now()));
        reporting
    }

    /// Keeps reporting until the process ends, with no guard to hold on to.
    ///
    /// ```
    /// fn main() -> Result<(), metertree::Error> {
    ///     metertree::start()?.until_exit();
    ///     metertree::root().counter("orders").inc();
    ///     Ok(()) // the last report is made after this
    /// }
    /// ```
    pub fn until_exit(mut self) {
        self.run = None;
    }

    /// Makes every reporter report now, and waits for them. The next scheduled report comes
    /// when it would have, and covers the time since this one.
    ///
    /// # Errors
    /// A reporter failed, or was not done within the shutdown timeout. The others have
    /// reported, and the failure is logged whether or not the caller looks at it. It also fails in
    /// a forked child, which needs a start of its own.
    pub fn flush(&self) -> Result<(), Error> {
        self.was_flushed.store(true, Relaxed);
        self.run.as_ref().map_or(Ok(()), |run| run.flush())
    }

    /// Does what dropping does, and says how it went.
    ///
    /// # Errors
    /// A reporter failed in its last report or in closing, or was not done within the shutdown
    /// timeout and has been left behind.
    pub fn shutdown(mut self) -> Result<(), Error> {
        self.take_own_run().map_or(Ok(()), |run| stop(&run))
    }

    /// A forked child leaves its parent's alone.
    fn take_own_run(&mut self) -> Option<Arc<Run>> {
        self.run.take().filter(|run| !run.is_inherited())
    }
}

fn stop(run: &Arc<Run>) -> Result<(), Error> {
    let outcome = run.stop(Stop::WithLastReport, Instant::now());
    // Only now, so that another thread's exit waits for this report.
    exit::withdraw(run);
    outcome
}

impl Drop for Reporting {
    fn drop(&mut self) {
        let Some(run) = self.take_own_run() else {
            return;
        };
        let is_at_once = (self.started).is_some_and(|at| at.elapsed() < dropped_guard::AT_ONCE);
        // Failures have been counted and logged.
        let _ = stop(&run);
        if is_at_once && !self.was_flushed.load(Relaxed) {
            dropped_guard::watch_for_events(&run);
        }
    }
}

impl fmt::Debug for Reporting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reporters = self.run.iter().flat_map(|run| &run.reporters);
        let names: Vec<&str> = reporters.map(Worker::name).collect();
        (f.debug_struct("Reporting").field("reporters", &names)).finish_non_exhaustive()
    }
}
