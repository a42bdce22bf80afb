//! Rule files as people save and mistype them.

use metertree::alarm::{Alarms, Rule};

use crate::Rig;

const RULE: &str = "rules:\n  deep:\n    metrics-name: depth\n    op: '>'\n    threshold: 1\n";

#[test]
fn mistakes_are_reported_with_their_line() {
    let with = |line: &str| format!("{RULE}    {line}\n");
    for (text, line, why) in [
        (
            with("silence_period: 3"),
            6,
            "did you mean `silence-period`",
        ),
        (with("period: 10 min"), 6, "whole number of buckets"),
        (with("period: 1441"), 6, "from 1 to 1440"),
        (with("count: 2"), 6, "which is 1"),
        (with("stat: median"), 6, "not a statistic"),
        (with("message: '{value}'"), 6, "not a placeholder"),
        (with("message: {name}"), 6, "in quotes"),
        (
            with("include-names-regex: 'a)|(b'"),
            6,
            "not a regular expression",
        ),
        (with("hooks: [slack.ops]"), 6, "no hook `slack.ops`"),
        (
            with("expression: avg(x) > 1"),
            3,
            "either this key or `expression`",
        ),
        (with("threshold: 2"), 6, "already set on line 5"),
        (RULE.replace("'>'", ">"), 4, "in quotes"),
        (RULE.replace("'>'", "!="), 4, "quotes"),
        (RULE.replace(": 1", ": 1,500"), 5, "1500 or 1.5"),
        (RULE.replace(": 1", ": 1 500"), 5, "not a number"),
        (RULE.replace(": 1", ": 5m"), 5, "not a unit"),
        (
            RULE.replace("metrics-name", "metric-name"),
            3,
            "metrics-name",
        ),
        (RULE.replace("rules", "rule"), 1, "did you mean `rules`"),
        (RULE.replace("    ", "  "), 2, "indented below it"),
        (
            format!("{RULE}composite-rules:\n  both:\n    expression: deep && deap"),
            8,
            "did you mean `deep`",
        ),
        (
            format!("{RULE}composite-rules:\n  deep:\n    expression: deep"),
            7,
            "another rule has this name",
        ),
        (
            "rules:\n  a:\n    expression: avg(x.* / y) > 1".to_owned(),
            3,
            "cannot be paired",
        ),
        ("rules:\n  - name: a".to_owned(), 2, "rules by name"),
    ] {
        let error = Alarms::new().yaml(&text).check().expect_err(&text);
        assert!(
            error.line() == Some(line) && error.to_string().contains(why),
            "{text}\n{error}"
        );
    }
}

#[test]
fn mistakes_in_code_and_configuration_fail_the_start() {
    let start = |alarms| {
        metertree::builder()
            .registry(metertree::Registry::new())
            .alarms(alarms)
    };
    let many = (0..1001)
        .map(|n| Rule::no_data(&n.to_string(), "x"))
        .fold(Alarms::new(), Alarms::rule);
    for (builder, why) in [
        (
            start(Alarms::new().rule(Rule::threshold("a", "x", "=>", 1))),
            "a.op: `=>` is not an operator",
        ),
        (start(many), "limit of 1000 rules"),
        (
            start(Alarms::new()).yaml("metrics.alarms.bucket: 1"),
            "from 10 ms",
        ),
        (
            start(Alarms::new()).yaml("metrics.alarms.file: nowhere.yml"),
            "nowhere.yml",
        ),
        (start(Alarms::new().file(".")), "regular file"),
        (
            start(Alarms::new().file("a.yml").yaml(RULE)),
            "one or the other",
        ),
    ] {
        let error = builder.manual().map(drop).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn a_file_means_the_same_however_it_is_saved() {
    let text = format!("{RULE}    message: 队列 {{name}}\n");
    let utf16 = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let anchored = "x-usual: &usual {op: '>', message: '队列 {name}'}\n\
                    rules: {deep: {<<: *usual, metrics-name: depth, threshold: '1.0'}}";
    for bytes in [
        format!("\u{feff}{}", text.replace('\n', " \r\n")).into_bytes(),
        utf16,
        [b"# caf\xe9\n---\n", text.as_bytes()].concat(),
        anchored.into(),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let mut rig = Rig::with(Alarms::new().file(file.path()));
        rig.root.gauge("depth").set(2);
        rig.check();
        assert_eq!(rig.finish()[0].message(), "队列 depth");
    }
}

#[test]
fn a_regular_expression_may_be_a_block_of_text() {
    let text = format!("{RULE}    include-names-regex: |\n      dep.*\n");
    let mut rig = Rig::with(Alarms::new().yaml(text));
    rig.root.gauge("depth").set(2);
    assert_eq!(rig.check(), ["deep: depth"]);
}

#[test]
fn errors_give_a_rules_whole_name_but_no_value_that_ran_into_its_key() {
    for name in ["db:slow", "p=99"] {
        let error = |line: &str| {
            let text = format!("{}    {line}\n", RULE.replace("deep", name));
            Alarms::new().yaml(&text).check().unwrap_err()
        };
        for (line, key) in [("stat: median", "stat"), ("period: x", "period")] {
            assert_eq!(error(line).key(), Some(&*format!("{name}.{key}")));
            assert!(!error(line).to_string().contains("with the space"));
        }
        assert_eq!(
            error("token=secret:").key(),
            Some(&*format!("{name}.token"))
        );
    }
}
