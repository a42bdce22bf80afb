//! The last report, however the process ends.

use std::process::{self, Output};
use std::time::Duration;

use metertree::report::{Batch, Reporter};
use metertree::{Builder, Error, ReporterConfig};
use metertree_tests::process::in_own_process;

pub struct Prints;

impl Reporter for Prints {
    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let count = (batch.snapshot().get("n")).and_then(|series| series.interval().count());
        eprintln!("report n={} last={}", count.unwrap_or(0), batch.is_last());
        Ok(())
    }
}

/// Generous, so that a test which waits it out fails rather than passes late.
fn printing() -> Builder {
    metertree::builder()
        .reporter(ReporterConfig::instance("prints", Prints))
        .shutdown_timeout(Duration::from_secs(60))
}

fn record(count: u64) {
    metertree::root().counter("n").add(count);
}

fn ending(program: impl FnOnce()) -> Option<(process::ExitStatus, String)> {
    let Output { status, stderr, .. } = in_own_process(program)?.output().unwrap();
    Some((status, String::from_utf8(stderr).unwrap()))
}

const LAST_REPORT: &str = "report n=3 last=true\n";

#[test]
fn main_returns() {
    if let Some((status, log)) = ending(|| {
        let reporting = printing().start().unwrap();
        record(1);
        reporting.flush().unwrap();
        reporting.until_exit();
        record(3);
    }) {
        assert!(status.success());
        assert_eq!(log, format!("report n=1 last=false\n{LAST_REPORT}"));
    }
}

#[cfg(unix)]
#[test]
fn process_exit_with_a_guard_on_the_stack() {
    if let Some((status, log)) = ending(|| {
        let _reporting = printing().start().unwrap();
        record(3);
        process::exit(7);
    }) {
        assert_eq!((status.code(), &*log), (Some(7), LAST_REPORT));
    }
}

#[cfg(unix)]
#[test]
fn a_reporter_that_exits_does_not_wait_for_itself() {
    struct Exits;

    impl Reporter for Exits {
        fn report(&mut self, _: &Batch<'_>) -> Result<(), Error> {
            process::exit(7)
        }
    }

    if let Some((status, log)) = ending(|| {
        record(3);
        let exits = ReporterConfig::instance("z", Exits).interval(Duration::from_secs(1));
        printing().reporter(exits).start().unwrap().until_exit();
        std::thread::sleep(Duration::from_secs(30));
    }) {
        assert_eq!((status.code(), &*log), (Some(7), LAST_REPORT));
    }
}

#[test]
fn a_guard_that_is_dropped_at_once_warns_once() {
    if let Some((_, log)) = ending(|| {
        let _ = printing().start().unwrap();
        record(3);
    }) {
        assert_eq!(log.matches("`let _ = ...`").count(), 1, "{log}");
    }
}

#[test]
fn a_short_job_gets_no_such_warning() {
    if let Some((_, log)) = ending(|| {
        drop(printing().start().unwrap());
        let _reporting = printing().start().unwrap();
        record(3);
    }) {
        assert_eq!(log, format!("report n=0 last=true\n{LAST_REPORT}"));
    }
}

#[cfg(all(unix, feature = "signals"))]
#[allow(unsafe_code, reason = "`std` neither sends nor handles signals")]
mod signals {
    use std::os::unix::process::ExitStatusExt;

    use metertree_tests::process::fork;

    use super::*;

    /// A shell makes the programs that it starts in the background ignore SIGINT.
    fn start_and_raise(builder: Builder, signal: i32, action: libc::sighandler_t) {
        unsafe { libc::signal(signal, action) };
        builder.start().unwrap().until_exit();
        record(3);
        unsafe { libc::raise(signal) };
    }

    #[test]
    fn sigterm_reports_and_then_ends_the_process() {
        if let Some((status, log)) = ending(|| {
            start_and_raise(printing().report_on_signals(), libc::SIGTERM, libc::SIG_DFL);
            std::thread::sleep(Duration::from_secs(60));
        }) {
            assert_eq!((status.signal(), &*log), (Some(libc::SIGTERM), LAST_REPORT));
        }
    }

    #[test]
    fn sigint_does_too_even_if_main_returns_meanwhile() {
        if let Some((status, log)) = ending(|| {
            let builder = printing().yaml("metrics.report-on-signals: true");
            start_and_raise(builder, libc::SIGINT, libc::SIG_DFL);
        }) {
            assert_eq!((status.signal(), &*log), (Some(libc::SIGINT), LAST_REPORT));
        }
    }

    #[test]
    fn it_is_off_by_default() {
        if let Some((status, log)) =
            ending(|| start_and_raise(printing(), libc::SIGTERM, libc::SIG_DFL))
        {
            assert_eq!((status.signal(), &*log), (Some(libc::SIGTERM), ""));
        }
    }

    #[test]
    fn a_signal_that_the_program_handles_or_ignores_is_left_alone() {
        extern "C" fn handle(_: i32) {}

        if let Some((status, log)) = ending(|| {
            unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
            let handler = handle as *const () as libc::sighandler_t;
            start_and_raise(printing().report_on_signals(), libc::SIGTERM, handler);
            let actions = [libc::SIGINT, libc::SIGTERM]
                .map(|signal| unsafe { libc::signal(signal, libc::SIG_DFL) });
            assert_eq!(actions, [libc::SIG_IGN, handler]);
        }) {
            assert_eq!((status.code(), &*log), (Some(0), LAST_REPORT));
        }
    }

    #[test]
    fn a_forked_child_still_dies_of_it() {
        if let Some((status, log)) = ending(|| {
            let _reporting = printing().report_on_signals().start().unwrap();
            let raise = || _ = unsafe { libc::raise(libc::SIGTERM) };
            assert_eq!(fork(raise).signal(), Some(libc::SIGTERM));
            let status = fork(|| {
                printing().report_on_signals().start().unwrap().until_exit();
                record(3);
                raise();
                std::thread::sleep(Duration::from_secs(60));
            });
            assert_eq!(status.signal(), Some(libc::SIGTERM));
        }) {
            assert!(status.success() && log.starts_with(LAST_REPORT), "{log}");
        }
    }
}
