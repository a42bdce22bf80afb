//! Reports without a `path`. A process has one logger, so each test runs in its own.

use log::{LevelFilter, Log, Metadata, Record};

use crate::{Program, in_own_process, run};

/// Prints the records that it lets through to standard output.
struct Logger(LevelFilter);

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() != "metertree" || metadata.level() <= self.0
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            println!("[{} {}] {}", record.level(), record.target(), record.args());
        }
    }

    fn flush(&self) {}
}

fn install(for_metertree: LevelFilter, overall: LevelFilter) {
    log::set_boxed_logger(Box::new(Logger(for_metertree))).unwrap();
    log::set_max_level(overall);
}

/// Standard output and standard error of a process that makes two reports. `set_up` runs after
/// the start, since the order must not matter.
fn two_reports(keys: &[(&str, &str)], set_up: impl FnOnce()) -> Option<(String, String)> {
    let mut test = in_own_process(|| {
        let program = Program::new();
        let mut pipeline = program
            .try_start(&[keys, &[("filter.system", "false")]].concat())
            .unwrap();
        set_up();
        for _ in 0..2 {
            program.root.gauge("a").set(1);
            program.root.gauge("b").set(2);
            program.pass_a_minute(&mut pipeline);
        }
        program.root.close();
    })?;
    Some(run(&mut test))
}

fn assert_one_notice((out, err): (String, String)) {
    assert!(!out.contains("value="), "{out}");
    assert_eq!(err.lines().count(), 1, "{err}");
    assert!(err.contains("RUST_LOG=metertree=info"), "{err}");
}

#[test]
fn without_a_logger_reports_go_to_standard_error() {
    if let Some((_, err)) = two_reports(&[], || ()) {
        let first = "# metertree 2023-11-14T22:14:20.000Z, last 60s\na  value=1\nb  value=2\n";
        assert!(err.starts_with(first), "{err}");
    }
}

#[test]
fn a_logger_gets_one_record_for_each_series() {
    if let Some((out, err)) = two_reports(&[], || install(LevelFilter::Info, LevelFilter::Info)) {
        assert!(
            out.contains("[INFO metertree] a  value=1\n[INFO metertree] b  value=2\n"),
            "{out}"
        );
        assert!(!out.contains("# metertree"), "{out}");
        assert_eq!(err, "");
    }
}

#[test]
fn a_logger_that_hides_the_target_causes_one_notice() {
    if let Some(output) = two_reports(&[], || install(LevelFilter::Warn, LevelFilter::Info)) {
        assert_one_notice(output);
    }
}

#[test]
fn a_logger_that_is_switched_off_causes_one_notice() {
    if let Some(output) = two_reports(&[], || install(LevelFilter::Off, LevelFilter::Off)) {
        assert_one_notice(output);
    }
}

#[test]
fn standard_error_can_be_chosen_over_a_logger() {
    let keys = [("destination", "stderr")];
    if let Some((out, err)) = two_reports(&keys, || install(LevelFilter::Info, LevelFilter::Info)) {
        assert!(
            err.contains("a  value=1\n") && !out.contains("value="),
            "{out}\n{err}"
        );
    }
}

#[cfg(feature = "tracing")]
fn subscribe(level: tracing::Level) {
    // Not `init()`, which would also install a `log` logger.
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_max_level(level)
        .finish();
    tracing::subscriber::set_global_default(subscriber).unwrap();
}

#[cfg(feature = "tracing")]
#[test]
fn a_tracing_subscriber_needs_no_bridge() {
    if let Some((out, err)) = two_reports(&[], || subscribe(tracing::Level::INFO)) {
        assert!(out.contains(" INFO metertree: a  value=1\n"), "{out}");
        assert_eq!(err, "");
    }
}

#[cfg(feature = "tracing")]
#[test]
fn a_tracing_subscriber_that_hides_info_causes_one_notice() {
    if let Some(output) = two_reports(&[], || subscribe(tracing::Level::WARN)) {
        assert_one_notice(output);
    }
}
