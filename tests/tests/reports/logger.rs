//! Reports without a `path`. A process has one logger, so each test runs in its own.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use log::{LevelFilter, Log, Metadata, Record};
use metertree::report::{Batch, Reporter};
use metertree::{Counter, Error, Family, ReporterConfig, Spec};
use metertree_tests::peers::wait_for;
use metertree_tests::problems;
use metertree_tests::process::{alone, in_own_process, run};

use crate::Program;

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

#[test]
fn a_failure_is_logged_once_although_other_intervals_have_nothing_to_send() {
    struct Down;

    impl Reporter for Down {
        fn report(&mut self, _: &Batch<'_>) -> Result<(), Error> {
            Err(Error::new("it is down"))
        }
    }

    let Some(mut test) = in_own_process(|| {
        let program = Program::new();
        let own = Spec::new("hidden.jobs").interval(Duration::from_secs(60));
        program.root.counter(own).inc();
        let down = ReporterConfig::instance("r", Down).interval(Duration::from_secs(120));
        let builder = metertree::builder().registry(program.registry.clone());
        let mut pipeline = builder.reporter(down.exclude("hidden")).manual().unwrap();
        (0..10).for_each(|_| program.pass_a_minute(&mut pipeline));
        assert_eq!(problems::all(&program.registry), 5);
    }) else {
        return;
    };
    let (_, log) = run(&mut test);
    assert_eq!(log.matches("it is down").count(), 1, "{log}");
}

#[test]
fn a_logger_that_hides_warnings_causes_one_notice_with_the_first() {
    let Some(mut test) = in_own_process(|| {
        install(LevelFilter::Error, LevelFilter::Debug);
        for name in ["first", "second"] {
            let _clash = (
                metertree::root().counter(name),
                metertree::root().timer(name),
            );
        }
        drop(
            metertree::builder()
                .set("metrics.reporters", "none")
                .manual(),
        );
    }) else {
        return;
    };
    let (_, err) = run(&mut test);
    assert_eq!(err.lines().count(), 1, "{err}");
    let [advice, first] = ["RUST_LOG=metertree=warn", "first is already a counter"];
    assert!(err.contains(advice) && err.contains(first), "{err}");
}

#[test]
fn a_snapshot_inside_a_log_statement_does_not_enter_the_logger_again() {
    static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

    struct Locking;

    impl Log for Locking {
        fn enabled(&self, _: &Metadata<'_>) -> bool {
            true
        }

        fn log(&self, record: &Record<'_>) {
            let mut lines = LINES.lock().unwrap();
            lines.push(record.args().to_string());
        }

        fn flush(&self) {}
    }

    struct SeriesCount;

    impl std::fmt::Display for SeriesCount {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            metertree::snapshot().iter().count().fmt(f)
        }
    }

    alone(|| {
        log::set_logger(&Locking).unwrap();
        log::set_max_level(LevelFilter::Info);
        let _clash = (metertree::root().counter("n"), metertree::root().timer("n"));
        std::thread::spawn(|| log::info!("{SeriesCount} series"));
        let lines = wait_for("both lines", || {
            Some(LINES.try_lock().ok()?.clone()).filter(|lines| lines.len() == 2)
        });
        assert!(lines[0] == "2 series" && lines[1].contains("already a counter"));
    });
}

/// On the real clock, since a manual one does the sampling itself.
#[test]
fn a_stuck_logger_stops_neither_sampling_nor_shutdown() {
    struct Stuck;

    impl Log for Stuck {
        fn enabled(&self, _: &Metadata<'_>) -> bool {
            true
        }

        fn log(&self, _: &Record<'_>) {
            loop {
                std::thread::park();
            }
        }

        fn flush(&self) {}
    }

    let test = in_own_process(|| {
        log::set_logger(&Stuck).unwrap();
        log::set_max_level(LevelFilter::Info);
        let reporting = metertree::builder()
            .set("metrics.reporters", "none")
            .shutdown_timeout(Duration::from_millis(100))
            .start()
            .unwrap();
        let root = metertree::root();
        let _clash = (root.counter("taken"), root.timer("taken"));
        let spec = Spec::new("puts").labels(["topic"]);
        let puts: Family<Counter> = root.metric(spec.expire_after(Duration::from_millis(1)));
        puts.with("orders").inc();
        let begun = Instant::now();
        while puts.get("orders").is_some() {
            assert!(begun.elapsed().as_secs() < 30, "nothing is sampled");
            std::thread::sleep(Duration::from_millis(20));
        }
        reporting.shutdown().unwrap();
    });
    if let Some(mut test) = test {
        run(&mut test);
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

const FIELDS: &[(&str, &str)] = &[("format", "fields")];

/// The gauges in a log, as the command would read them.
#[cfg(feature = "read")]
fn gauges_in(log: &str) -> Vec<String> {
    let mut found = Vec::new();
    for line in log.lines() {
        metertree::data::Row::find_in(line, |row| {
            let row = row.unwrap();
            found.push(format!("{}={}", row.name(), row.value().unwrap()));
        });
    }
    found
}

#[test]
fn a_logger_gets_fields_as_key_values() {
    struct Structured;

    impl Log for Structured {
        fn enabled(&self, _: &Metadata<'_>) -> bool {
            true
        }

        fn log(&self, record: &Record<'_>) {
            let get = |key: &str| record.key_values().get(key.into()).unwrap();
            let (name, value, seconds) = (get("name"), get("value"), get("interval_s").to_f64());
            println!("{}: {name} {value} {seconds:?}", record.args());
        }

        fn flush(&self) {}
    }
    let set_up = || {
        log::set_logger(&Structured).unwrap();
        log::set_max_level(LevelFilter::Info);
    };
    if let Some((out, _)) = two_reports(FIELDS, set_up) {
        assert_eq!(
            out.matches("metertree row: b 2 Some(60.0)\n").count(),
            2,
            "{out}"
        );
    }
}

#[cfg(feature = "read")]
#[test]
fn a_logger_without_key_values_gets_json_instead() {
    if let Some((out, _)) = two_reports(FIELDS, || install(LevelFilter::Info, LevelFilter::Info)) {
        assert_eq!(out.matches("metertree row").count(), 1, "{out}");
        assert_eq!(gauges_in(&out)[..4], ["a=1", "b=2", "a=1", "b=2"]);
    }
}

#[test]
fn a_logger_that_hides_fields_causes_one_notice() {
    if let Some(output) = two_reports(FIELDS, || install(LevelFilter::Warn, LevelFilter::Info)) {
        assert!(!output.0.contains("[INFO"), "{}", output.0);
        assert_one_notice(output);
    }
}

/// `init()` also installs the bridge from `log`, which would drop the fields.
#[cfg(all(feature = "tracing", feature = "read"))]
#[test]
fn a_json_subscriber_gets_typed_fields_that_read_back_as_rows() {
    use metertree::data::{Row, Statistic};

    let Some(mut test) = in_own_process(|| {
        tracing_subscriber::fmt().json().init();
        let program = Program::new();
        let mut pipeline = program.try_start(FIELDS).unwrap();
        program.root.gauge("a").set(1);
        let sizes = program
            .root
            .histogram(Spec::new("b").constant_label("k", "x\"y"));
        (0..2).for_each(|_| sizes.record(u64::MAX));
        program.pass_a_minute(&mut pipeline);
    }) else {
        return;
    };
    let (out, _) = run(&mut test);
    let line = out
        .lines()
        .find(|line| line.contains(r#""name":"b""#))
        .unwrap();
    let record: serde_json::Value = serde_json::from_str(line).unwrap();
    let fields = &record["fields"];
    assert_eq!(record["target"], "metertree");
    assert_eq!(
        (&fields["count"], &fields["max"]),
        (&2.into(), &u64::MAX.into())
    );
    assert_eq!(fields["labels"], r#"{"k":"x\"y"}"#);
    assert_eq!(fields["sum"], "36893488147419103230");
    assert_eq!(fields.get("value"), None);
    let mut medians = Vec::new();
    Row::find_in(line, |row| {
        medians.push(row.unwrap().statistic(Statistic::Quantile(0.5)))
    });
    assert_eq!(medians, [Some(u64::MAX as f64)]);
    let gauge = out.lines().find(|line| line.contains(r#""name":"a""#));
    assert_eq!(gauges_in(gauge.unwrap()), ["a=1"]);
}

#[test]
fn the_formats_for_people_show_fractions() {
    let Some(mut test) = in_own_process(|| {
        for format in ["text", "storm"] {
            let program = Program::new();
            let mut pipeline = program.try_start(&[("format", format)]).unwrap();
            let fill = program.root.float_histogram("fill");
            [0.25, 0.37]
                .into_iter()
                .for_each(|value| fill.record(value));
            program.pass_a_minute(&mut pipeline);
        }
    }) else {
        return;
    };
    let (_, err) = run(&mut test);
    assert!(
        err.contains("min=0.25 mean=0.31 p50=0.25 p99=0.37 max=0.37"),
        "{err}"
    );
    assert!(
        err.contains("count: 2, min: 0.25, max: 0.37, mean: 0.31"),
        "{err}"
    );
}
