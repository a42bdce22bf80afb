//! Configuration from code.

use metertree::{Level, ReporterConfig};
use metertree_tests::problems;

use crate::support::{Probe, run, seconds, setup, with_type};

#[test]
fn typed_calls_do_what_the_keys_do() {
    let typed = run(|builder| {
        let first = ReporterConfig::new("a", "probe")
            .interval(seconds(7))
            .include("shop");
        let second = ReporterConfig::new("b", "probe")
            .exclude("x")
            .exclude("shop")
            .delimiter('_');
        builder
            .interval(seconds(30))
            .delimiter('/')
            .reporter(first.set("port", 81))
            .reporter(second)
    });
    let expected = [
        "create a Some(81) None None",
        "open a 7s",
        "open b 30s",
        "flush 0ns shop/orders=2",
        "flush 0ns cache_hits=5",
    ];
    assert_eq!(typed.unwrap(), expected);
}

#[test]
fn a_scope_format_renames_a_level() {
    let (_, registry, builder) = setup();
    let level = Level::new("job", "jobs.<job>");
    registry
        .root()
        .level(&level, [("job", "import")])
        .counter("rows")
        .inc();
    let probe = Probe::default();
    let builder = builder.reporter(ReporterConfig::instance("p", probe.clone()));
    drop(builder.scope_format("job", "<job>.batch").manual().unwrap());
    assert_eq!(probe.reports(), ["flush 0ns import.batch.rows=1"]);
}

#[test]
fn the_later_call_wins() {
    let yaml = "metrics.reporter.p: {type: probe, interval: 2 s}";
    let key = "metrics.reporter.p.interval";
    assert_eq!(
        run(|builder| builder.set(key, "1 s").yaml(yaml)).unwrap()[0],
        "open p 2s"
    );
    assert_eq!(
        run(|builder| builder.yaml(yaml).set(key, "1 s")).unwrap()[0],
        "open p 1s"
    );
}

#[test]
fn a_file_can_tune_an_instance_but_not_replace_it() {
    let probe = Probe::default();
    let with = |yaml: &str| {
        setup()
            .2
            .reporter(ReporterConfig::instance("p", probe.clone()))
            .yaml(yaml)
            .manual()
    };
    drop(with("metrics.reporter.p.interval: 3 s").unwrap());
    assert_eq!(probe.calls()[0], "open p 3s");
    assert_eq!(
        with("metrics.reporter.p.type: log").unwrap_err().key(),
        Some("metrics.reporter.p.type")
    );
}

#[test]
fn names_must_be_plain_and_distinct() {
    let log = |name| ReporterConfig::new(name, "log");
    let error = metertree::builder()
        .reporter(log("a"))
        .reporter(log("a"))
        .check()
        .unwrap_err();
    assert_eq!(error.to_string(), "two reporters are named `a`");
    let error = metertree::builder()
        .reporter(log("a.b"))
        .check()
        .unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("`a.b` cannot name a reporter"),
        "{error}"
    );
}

#[test]
fn the_log_reporter_is_the_default_unless_switched_off() {
    for (yaml, opened) in [
        ("", Some("open log 60s")),
        (
            "metrics:\n  reporter:\n  interval: 5 s",
            Some("open log 5s"),
        ),
        ("metrics.reporters: none", None),
    ] {
        let probe = Probe::default();
        drop(
            with_type(setup().2, "log", &probe)
                .yaml(yaml)
                .manual()
                .unwrap(),
        );
        assert_eq!(probe.calls().first().map(String::as_str), opened, "{yaml}");
    }
}

#[test]
fn a_check_opens_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let file =
        ReporterConfig::new("file", "log").set("path", folder.path().join("m.log").display());
    let probe = Probe::default();
    let builder = metertree::builder().reporter(file);
    builder
        .reporter(ReporterConfig::instance("p", probe.clone()))
        .check()
        .unwrap();
    assert_eq!(probe.calls(), [""; 0]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_lenient_start_counts_each_mistake_and_runs_the_rest() {
    let (_, registry, builder) = setup();
    let probe = Probe::default();
    let yaml = "
metrics.interval: soon
metrics.colour: blue
metrics.reporter.a.type: carrier-pigeon
metrics.reporter.b: {type: probe, prot: 1}
metrics.reporter.c.type: probe
metrics.reporter.d.type: broken
";
    let builder = with_type(builder, "probe", &probe)
        .reporter_type("broken", |_| -> Result<Probe, _> { panic!("on purpose") });
    drop(
        builder
            .file("no-such-file.yml")
            .yaml(yaml)
            .lenient()
            .manual()
            .unwrap(),
    );
    assert_eq!(probe.calls(), ["open c 60s", "flush 0ns", "close"]);
    assert_eq!(problems::all(&registry), 6);
}

#[test]
fn a_lenient_start_keeps_the_common_keys_that_are_in_order() {
    let yaml = "metrics: {task.port: many, scope.delimiter: _, reporter.p.type: probe}";
    let calls = run(|builder| builder.yaml(yaml).lenient()).unwrap();
    assert_eq!(calls[1], "flush 0ns cache_hits=5 shop_orders=2");
}

#[cfg(any(target_os = "linux", windows))]
#[test]
fn the_host_is_this_machine() {
    let known = match cfg!(windows) {
        true => std::env::var("COMPUTERNAME").unwrap(),
        false => std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap(),
    };
    let task = metertree::report::Task::default();
    // COMPUTERNAME is in upper case, and may be cut short.
    let (host, known) = (task.host().to_uppercase(), known.trim().to_uppercase());
    assert!(
        host.starts_with(&known) && !known.is_empty(),
        "{host} {known}"
    );
}
