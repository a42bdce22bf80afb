//! The few calls to the operating system that `std` lacks. Each does nothing where it has no meaning.

#![allow(unsafe_code)]

/// A function for the C library to call. A panic in it aborts the process.
pub(crate) type Hook = extern "C" fn();

/// Runs `before` ahead of each `fork`, and then one of the others in each process.
#[cfg_attr(not(unix), expect(unused_variables))]
pub(crate) fn at_fork(before: Hook, in_parent: Hook, in_child: Hook) {
    // SAFETY: it only stores pointers to safe functions, which live as long as the program.
    #[cfg(unix)]
    unsafe {
        libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child));
    }
}

/// Runs `hook` when `main` ends, and on Unix also in `std::process::exit`.
#[cfg(feature = "report")]
#[cfg_attr(not(any(unix, windows)), expect(unused_variables))]
pub(crate) fn at_exit(hook: Hook) {
    // SAFETY: as for `at_fork`.
    #[cfg(any(unix, windows))]
    unsafe {
        libc::atexit(hook);
    }
}

/// How many files the process may have open.
#[cfg(any(feature = "admin", feature = "prometheus"))]
pub(crate) fn open_file_limit() -> Option<usize> {
    #[cfg(unix)]
    {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: it writes one `rlimit` through a pointer to one.
        if unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) } == 0 {
            return limit.rlim_cur.try_into().ok();
        }
    }
    None
}

/// Whether the program neither handles nor ignores this signal.
#[cfg(all(unix, feature = "signals"))]
pub(crate) fn has_default_action(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_DFL
    }
}

/// Lets the writes in `work` fail with an error where they would raise SIGPIPE or SIGXFSZ, which
/// end a process. What the program has set for those signals stays as it is.
pub(crate) fn without_write_signals<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_os = "linux")]
    let _blocked = write_signals::Blocked::on_this_thread();
    work()
}

/// Linux sends both to the thread that wrote, so that thread alone can block and discard them.
#[cfg(target_os = "linux")]
mod write_signals {
    use std::{mem, ptr};

    /// The signals that were not blocked before.
    pub(super) struct Blocked(libc::sigset_t);

    impl Blocked {
        pub(super) fn on_this_thread() -> Self {
            const SIGNALS: [libc::c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
            // SAFETY: zeros are a valid, empty set, and every pointer is to one of these two.
            unsafe {
                let (mut blocked, mut before) = (mem::zeroed(), mem::zeroed());
                for signal in SIGNALS {
                    libc::sigaddset(&mut blocked, signal);
                }
                libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
                for signal in SIGNALS {
                    if libc::sigismember(&before, signal) == 1 {
                        libc::sigdelset(&mut blocked, signal);
                    }
                }
                Self(blocked)
            }
        }
    }

    impl Drop for Blocked {
        fn drop(&mut self) {
            // SAFETY: the set is initialised, zeros are a valid timeout, and both calls take null
            // for a result that is not wanted.
            unsafe {
                let at_once = mem::zeroed();
                while libc::sigtimedwait(&self.0, ptr::null_mut(), &at_once) > 0 {}
                libc::pthread_sigmask(libc::SIG_UNBLOCK, &self.0, ptr::null_mut());
            }
        }
    }
}
