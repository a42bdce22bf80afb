//! Writes that would raise a fatal signal are ordinary failures.

#![allow(unsafe_code, reason = "`std` sets neither limits nor signal actions")]

use std::os::fd::AsRawFd;

use metertree::ReporterConfig;
use metertree_tests::problems;
use metertree_tests::process::{alone, limit};

use crate::Program;

fn fails_to_report(program: &Program, reporter: ReporterConfig) {
    (0..100).for_each(|n| program.root.counter(format!("c{n}")).inc());
    let builder = metertree::builder().registry(program.registry.clone());
    let mut pipeline = builder.reporter(reporter).manual().unwrap();
    assert!((0..100).any(|_| pipeline.flush().is_err()));
    assert!(problems::of(&program.registry, "reporter_failed") > 0);
}

#[test]
fn a_file_size_limit_does_not_end_the_process() {
    alone(|| {
        limit(libc::RLIMIT_FSIZE, 200);
        let program = Program::new();
        let log = ReporterConfig::new("r", "log").set("path", program.path().display());
        fails_to_report(&program, log);
        if cfg!(feature = "csv") {
            let program = Program::new();
            let csv = ReporterConfig::new("r", "csv").set("path", program.path().display());
            fails_to_report(&program, csv);
        }
    });
}

#[test]
fn a_closed_pipe_does_not_end_the_process() {
    alone(|| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        unsafe {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            libc::dup2(writer.as_raw_fd(), libc::STDERR_FILENO);
        }
        // The failure is logged to that same pipe.
        let log = ReporterConfig::new("r", "log").set("path", "/dev/stderr");
        fails_to_report(&Program::new(), log);
    });
}
