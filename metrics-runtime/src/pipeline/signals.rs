//! `report-on-signals`: the last report when a signal or an aborting panic ends the process.

use std::sync::Once;
use std::{panic, thread};

use super::exit;
use crate::Error;

/// Stays in force for the life of the process, since a handler cannot safely be taken back.
pub(super) fn install() -> Result<(), Error> {
    static PANIC_HOOK: Once = Once::new();
    if cfg!(panic = "abort") && !thread::panicking() {
        PANIC_HOOK.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                earlier(info);
                exit::stop_all();
            }));
        });
    }
    #[cfg(unix)]
    unix::install().map_err(|why| {
        Error::new(format!("cannot handle signals: {why}")).for_key("metrics.report-on-signals")
    })?;
    Ok(())
}

#[cfg(unix)]
pub(super) mod unix {
    use std::ffi::c_int;
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicI32, AtomicU32};
    use std::{io, process, thread};

    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::{self, emulate_default_handler};

    use super::exit;
    use crate::os;
    use crate::sync::Lock;

    const SIGNALS: [c_int; 2] = [SIGTERM, SIGINT];

    /// Those that the program neither handled nor ignored before the first start.
    static FATAL: Lock<Option<Vec<c_int>>> = Lock::new(None);
    /// The process that has a thread to answer them. A forked child inherits only the handlers.
    static WATCHED_PROCESS: AtomicU32 = AtomicU32::new(0);
    /// The fatal signal that this process has had, or zero.
    static RECEIVED: AtomicI32 = AtomicI32::new(0);

    pub(super) fn install() -> io::Result<()> {
        let mut known = FATAL.lock();
        if WATCHED_PROCESS.load(SeqCst) == process::id() {
            return Ok(());
        }
        let fatal = match &*known {
            Some(fatal) => fatal.clone(),
            None => known.insert(take_over()?).clone(),
        };
        let mut signals = Signals::new(fatal)?;
        let watch = move || {
            for signal in signals.forever() {
                if ends_by_default() {
                    exit::stop_all();
                    let _ = emulate_default_handler(signal);
                }
                // The program goes on, most likely until a SIGKILL.
                exit::running().iter().for_each(|run| _ = run.flush());
            }
        };
        (thread::Builder::new().name("metertree-signals".into())).spawn(watch)?;
        RECEIVED.store(0, SeqCst);
        WATCHED_PROCESS.store(process::id(), SeqCst);
        Ok(())
    }

    /// The kernel spares the first process of a container the signals that it does not handle.
    fn ends_by_default() -> bool {
        process::id() != 1
    }

    #[allow(unsafe_code)]
    fn take_over() -> io::Result<Vec<c_int>> {
        let mut fatal = SIGNALS.to_vec();
        fatal.retain(|signal| os::has_default_action(*signal));
        for &signal in &fatal {
            let handler = move || match (ends_by_default(), WATCHED_PROCESS.load(SeqCst)) {
                (false, _) => {}
                (true, watched) if watched == process::id() => RECEIVED.store(signal, SeqCst),
                (true, _) => _ = emulate_default_handler(signal),
            };
            // SAFETY: the handler uses only atomics, `getpid` and `emulate_default_handler`, all of
            // which are async-signal-safe, and it cannot panic.
            unsafe { low_level::register(signal, handler) }?;
        }
        Ok(fatal)
    }

    /// The program runs on during the last report. If it finishes first, it still ends by the signal.
    pub(in crate::pipeline) fn end_if_signalled() {
        let signal = RECEIVED.load(SeqCst);
        if signal != 0 && WATCHED_PROCESS.load(SeqCst) == process::id() {
            let _ = emulate_default_handler(signal);
        }
    }
}
