//! `start()` in a process of its own, which is the only safe place to set variables.

use metertree_tests::process::this_program;

struct StuckLogger;

impl log::Log for StuckLogger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, _: &log::Record<'_>) {
        loop {
            std::thread::park();
        }
    }

    fn flush(&self) {}
}

#[test]
#[ignore = "the program that the other tests here run"]
fn program() -> Result<(), metertree::Error> {
    if std::env::var_os("STUCK_LOGGER").is_some() {
        log::set_logger(&StuckLogger).unwrap();
        log::set_max_level(log::LevelFilter::Info);
    }
    metertree::root().counter("orders").add(3);
    let _reporting = metertree::start()?;
    Ok(())
}

/// Whether it succeeded, and its standard error. `config` is saved as `m.yml`.
fn run(config: &str, variables: &[(&str, &str)]) -> (bool, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.yml"), config).unwrap();
    let output = this_program()
        .args([
            "--exact",
            "environment::program",
            "--ignored",
            "--nocapture",
        ])
        .current_dir(&folder)
        .env_remove("METERTREE_CONFIG")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    (
        output.status.success(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

const CONFIG: (&str, &str) = ("METERTREE_CONFIG", "m.yml");

#[test]
fn without_configuration_the_last_report_goes_to_standard_error() {
    let (succeeded, log) = run(
        "",
        &[("METERTREE_CONFIG", ""), ("METERTREE_PORT", "tcp://x")],
    );
    assert!(
        succeeded && log.contains("orders") && log.contains("count=3"),
        "{log}"
    );
    assert!(!log.contains("METERTREE"), "{log}");
}

#[test]
fn variables_override_the_file_and_can_define_a_reporter() {
    let config = "metrics.reporter.my-log: {type: log, format: text}";
    let variables = [
        CONFIG,
        ("METERTREE_REPORTER_MY_LOG_FORMAT", "JSON"),
        (
            "METERTREE_REPORTER_MY_LOG_SCOPE_VARIABLES_ADDITIONAL",
            "zone:eu",
        ),
        ("METERTREE_REPORTER_OLD_STYLE_TYPE", "log"),
        ("METERTREE_REPORTER_OLD_STYLE_FORMAT", "storm"),
        ("METERTREE_TASK_COMPONENT", "checkout"),
        ("METERTREE_SHUTDOWN_TIMEOUT", "1 min"),
    ];
    let (succeeded, log) = run(config, &variables);
    assert!(
        succeeded && log.contains(r#""zone":"eu""#) && log.contains("0:checkout"),
        "{log}"
    );
    assert!(!log.contains("count=3"), "{log}");
}

#[test]
fn an_error_returned_from_main_reads_as_a_sentence() {
    let config = "metrics.reporter.file.type: log\nmetrics.reporter.file.fromat: json\n";
    let message =
        "Error: m.yml:2: metrics.reporter.file.fromat: unknown key; did you mean `format`?\n";
    assert_eq!(run(config, &[CONFIG]), (false, message.to_owned()));
}

#[test]
fn a_bad_variable_is_named() {
    for (variable, start) in [
        (
            ("METERTREE_INTERVAL", "soon"),
            "Error: METERTREE_INTERVAL: `soon` is not a duration",
        ),
        (
            ("METERTREE_CONFIG", "gone.yml"),
            "Error: METERTREE_CONFIG: cannot read gone.yml: ",
        ),
    ] {
        let (succeeded, log) = run("", &[variable]);
        assert!(!succeeded && log.starts_with(start), "{log}");
    }
}

#[test]
fn ignored_keys_and_near_misses_get_one_notice_each() {
    let config =
        "metrics.latency.interval: 5\nmetrics.fetcher.update-interval: 5\nmetric.interval: 1 s\n";
    let (succeeded, log) = run(config, &[CONFIG, ("METERTREE_INTERVALL", "1 s")]);
    for notice in [
        "no effect here: metrics.fetcher.update-interval, metrics.latency.interval\n",
        "m.yml:3: `metric.interval` is ignored; did you mean `metrics`?",
        "METERTREE_INTERVALL is ignored; did you mean METERTREE_INTERVAL?",
    ] {
        assert!(succeeded && log.matches(notice).count() == 1, "{log}");
    }
}

#[test]
fn a_stuck_logger_stops_neither_other_reporters_nor_the_exit() {
    let config = "
metrics.shutdown-timeout: 2 s
metrics.reporter.a: {type: log}
metrics.reporter.b: {type: log, destination: stderr}
";
    let (succeeded, log) = run(config, &[CONFIG, ("STUCK_LOGGER", "1")]);
    assert!(succeeded && log.matches("count=3").count() == 1, "{log}");
}

#[test]
fn a_block_that_has_lost_its_indentation_is_pointed_out() {
    for (config, line) in [
        (
            "metrics:\n  interval: 5 s\nreporter:\n  f:\n    type: log\n",
            3,
        ),
        ("reporter.f.type: log\nmetrics.interval: 5 s\n", 1),
        ("metrics:\n  reporter:\nf:\n  type: log\n", 3),
        ("metrics:\ninterval: 5 s\n", 2),
    ] {
        let (succeeded, log) = run(config, &[CONFIG]);
        let is_placed = log.contains(&format!("m.yml:{line}: "));
        assert!(
            succeeded && is_placed && log.contains("not under `metrics`"),
            "{log}"
        );
    }
    let (_, log) = run(
        "reporter: Ada\nmetrics.interval: 5 s\ntask: build\n",
        &[CONFIG],
    );
    assert!(!log.contains("ignored"), "{log}");
}

#[test]
fn the_clock_switch_is_checked() {
    assert!(
        !run("", &[("METERTREE_CLOCK", "system")])
            .1
            .contains("CLOCK")
    );
    assert!(
        run("", &[("METERTREE_CLOCK", "off")])
            .1
            .contains("METERTREE_CLOCK is ignored")
    );
}
