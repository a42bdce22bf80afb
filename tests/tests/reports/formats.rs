//! What the formats make of awkward names and values. The usual ones are in `sample`.

use std::time::Duration;

use metertree::data::Datum;
use metertree::{Assignable, Counter, Family, Mean, Reduced, Spec, Timer};
use serde_json::json;

use crate::{Program, column, parse_lines, read};

const AWKWARD: [char; 18] = [
    'a', ' ', '"', '\\', '\n', '\r', '\t', '\0', '\u{1b}', '\u{7f}', '\u{85}', '\u{2028}',
    '\u{202e}', '=', ',', '}', 'é', '😀',
];

pub(crate) fn awkward_text(random: &mut fastrand::Rng) -> String {
    (0..random.usize(..12))
        .map(|_| random.choice(AWKWARD).unwrap())
        .collect()
}

#[test]
fn users_text_stays_text_in_every_format() {
    let mut random = fastrand::Rng::with_seed(4);
    let program = Program::new();
    let texts: Vec<_> = (0..200).map(|_| awkward_text(&mut random)).collect();
    for (at, text) in texts.iter().enumerate() {
        let spec = Spec::segment(format!("{at:03}{text}"))
            .labels(["key"])
            .unit(text.clone());
        let family: Family<Assignable> = program.root.metric(spec);
        family
            .with(text.as_str())
            .set(Datum::map([(text, text.as_str())]));
    }

    for (format, headings) in [("text", 1), ("storm", 0), ("json", 0)] {
        std::fs::write(program.path(), "").unwrap();
        let report = program.report(&[("format", format)]);
        assert_eq!(report.lines().count(), texts.len() + headings, "{format}");
        let tabs = if format == "storm" { 4 } else { 0 };
        for line in report.lines() {
            let acts = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{202e}');
            assert_eq!(
                line.matches(acts).collect::<String>(),
                "\t".repeat(tabs),
                "{line:?}"
            );
        }
        if format == "json" {
            for (line, text) in parse_lines(&report).iter().zip(&texts) {
                assert_eq!(line["labels"], json!({"key": text}));
                assert_eq!(line["value"], json!({text: text}));
            }
        }
    }
}

#[test]
fn json_numbers_are_exact_and_always_valid() {
    let program = Program::new();
    program.root.gauge("a").set(u64::MAX);
    program.root.gauge("b").set(f64::NAN);
    program.root.gauge("c").set(f64::NEG_INFINITY);
    program.root.gauge("d").set(1e-300);
    program.root.histogram("e").record(u64::MAX);
    program.root.histogram("e").record(u64::MAX);

    let report = program.report(&[("format", "json")]);
    let values: Vec<_> = parse_lines(&report)
        .iter()
        .map(|line| line.get("value").cloned())
        .collect();
    assert_eq!(
        values[..4],
        [json!(u64::MAX), json!(null), json!(null), json!(1e-300)].map(Some)
    );
    assert!(
        report.contains(r#""sum":36893488147419103230,"#),
        "{report}"
    );
}

#[test]
fn an_interval_of_no_length_has_counts_but_no_rates() {
    let program = Program::new();
    program.root.counter("jobs").add(3);
    drop(program.start(&[]));
    assert!(read(&program.path()).ends_with("\njobs  count=3 total=3\n"));
}

#[test]
fn an_idle_program_writes_no_text() {
    let program = Program::new();
    program.root.counter("jobs");
    program.root.timer("waits");
    assert_eq!(program.report(&[]), "");
}

#[test]
fn one_long_name_does_not_widen_the_rest() {
    let program = Program::new();
    let long = "x".repeat(100);
    for name in ["a", "ünï", &long] {
        program.root.gauge(name).set(1);
    }
    let report = program.report(&[]);
    let lines: Vec<_> = report.lines().skip(1).collect();
    assert_eq!(
        lines,
        ["a    value=1", &format!("{long}  value=1"), "ünï  value=1"]
    );
}

#[test]
fn text_gives_each_number_of_a_map_a_field() {
    let program = Program::new();
    let in_millis = |name| Spec::new(name).unit("ms");
    program
        .root
        .gauge_fn(in_millis("a"), || Datum::map([("p=50", 0), ("p=99", 1500)]));
    program
        .root
        .gauge_fn(in_millis("b"), || Datum::map([("100", 4), ("x y", 1)]));
    let report = program.report(&[]);
    let lines: Vec<_> = report.lines().skip(1).collect();
    assert_eq!(
        lines,
        ["a  p50=0ms p99=1.5s", r#"b  value[100]=4 value["x y"]=1"#]
    );
}

#[test]
fn json_carries_the_reporters_naming() {
    let program = Program::new();
    program
        .root
        .keyed("job", "a/b")
        .keyed("attempt", "1")
        .counter("rows")
        .inc();
    let report = program.report(&[
        ("format", "json"),
        ("scope.delimiter", "/"),
        ("scope.variables.excludes", "attempt"),
        ("scope.variables.additional", "env:prod"),
    ]);
    let line = &parse_lines(&report)[0];
    assert_eq!(line["name"], "job/a_b/attempt/1/rows");
    assert_eq!(line["variables"], json!({"env": "prod", "job": "a/b"}));
}

#[test]
fn a_metric_with_its_own_interval_is_written_at_that_one() {
    let program = Program::new();
    let slow = program
        .root
        .counter(Spec::new("slow").interval(Duration::from_secs(120)));
    let mut pipeline = program.start(&[("format", "json")]);
    for _ in 0..4 {
        slow.inc();
        program.pass_a_minute(&mut pipeline);
    }
    let report = read(&program.path());
    assert_eq!(column(&report, "count"), [2, 2]);
    assert_eq!(parse_lines(&report)[1]["interval_s"], 120.0);
}

/// The last three columns of each line, without their padding.
fn storm_points(program: &Program) -> Vec<String> {
    let report = program.report(&[("format", "storm")]);
    let point = |line: &str| {
        line.split('\t')
            .skip(2)
            .map(str::trim)
            .collect::<Vec<_>>()
            .join("|")
    };
    report.lines().map(point).collect()
}

#[test]
fn storm_writes_each_tasks_family_as_one_map() {
    let program = Program::new();
    const TASK: metertree::Level = metertree::Level::new("task", "*");
    for (id, component) in [("4", "spout"), ("5", "split")] {
        let task = program
            .root
            .level(&TASK, [("task_id", id), ("component", component)]);
        let sent: Family<Counter, 2> = task.metric(Spec::new("sent").labels(["to", "stream"]));
        sent.with(["count", "default"]).add(id.parse().unwrap());
        sent.with(["count", "errors"]).add(0);
    }
    assert_eq!(
        storm_points(&program),
        [
            "5:split|sent|{count:default=5, count:errors=0}",
            "4:spout|sent|{count:default=4, count:errors=0}",
        ]
    );
}

#[test]
fn storm_leaves_idle_members_out_of_a_map() {
    let program = Program::new();
    let means: Family<Reduced<Mean>> = program.root.metric(Spec::new("a").labels(["key"]));
    let _idle = means.with("idle");
    let spec = Spec::new("b").constant_label("zone", "eu").labels(["key"]);
    let timers: Family<Timer> = program.root.metric(spec);
    timers.with("busy").record(Duration::from_millis(2));
    let _idle = timers.with("idle");

    let points = storm_points(&program);
    assert_eq!(points.len(), 2);
    assert!(points[0].ends_with("|a|{}"), "{points:?}");
    let timed = "|b{zone=eu}|{busy={count: 1, min: 2ms, max: 2ms, mean: 2ms}}";
    assert!(points[1].ends_with(timed), "{points:?}");
}

#[test]
fn a_unit_formats_a_number_in_the_fitting_one() {
    let shown = |unit, values: &[f64]| {
        let unit = metertree::data::Unit::named(unit).unwrap();
        let texts: Vec<_> = values.iter().map(|value| unit.format(*value)).collect();
        texts.join(" ")
    };
    assert_eq!(
        shown("ns", &[0.0, 81_234.0, 412_400.0, 999_600.0, 1.9e6, 7.2e12]),
        "0ns 81.2µs 412µs 1ms 1.9ms 7200s"
    );
    assert_eq!(
        shown("B", &[0.0, 1023.0, 1536.0, 1_048_575.0, -4096.0, 2e19]),
        "0B 1023B 1.5KiB 1MiB -4KiB 17.3EiB"
    );
    assert_eq!(shown("millis", &[0.0, 1500.0]), "0ms 1.5s");
    assert_eq!(shown("MB", &[1.0]), "977KiB");
}
