//! What a user reads after a mistake.

use crate::support::run;

fn message(yaml: &str) -> String {
    run(|builder| builder.yaml(yaml)).unwrap_err().to_string()
}

#[test]
fn a_bad_line_gets_its_key_the_cause_and_the_nearest_spelling() {
    for (line, why) in [
        (
            "metrics.reporter.a.intervall: 1 s",
            "unknown key; did you mean `interval`?",
        ),
        (
            "metrics.reporter.a.filter.exclude: x",
            "unknown key; did you mean `filter.excludes`?",
        ),
        (
            "metrics.reporter.a.interval: 10 secnods",
            "did you mean `seconds`?",
        ),
        (
            "metrics.reporter.a.interval: 1.5 s",
            "write a whole number and one unit",
        ),
        (
            "metrics.reporter.a.interval: 5",
            "5ms is too short; the least is 10 ms",
        ),
        ("metrics.reporter.a.interval:", "this key has no value"),
        (
            "metrics.reporter.a.interval: [1 s]",
            "expected one value, not a list",
        ),
        ("metrics.reporter.a.format: jsno", "did you mean `json`?"),
        ("metrics.reporter.a.type: probe", "already set on line 1"),
        (
            "metrics.reporter.b.type: promethues",
            "did you mean `prometheus`?",
        ),
        ("metrics.reporter.b.tpye: log", "did you mean `type`?"),
        (
            "metrics.reporter.b: log",
            "of the form `metrics.reporter.<name>.type`",
        ),
        (
            "metrics.reporter.type: log",
            "of the form `metrics.reporter.<name>.type`",
        ),
        (
            "metrics.reporters.b.type: log",
            "did you mean `metrics.reporter.b.type`?",
        ),
        (
            "metrics.reporters: a, aa",
            "no reporter named `aa` is configured; did you mean `a`?",
        ),
        ("metrics.intreval: 1 s", "did you mean `metrics.interval`?"),
        ("metrics.task.hots: x", "did you mean `host`?"),
        (
            "metrics.alarms: rules.yml",
            "expected further keys below this one",
        ),
    ] {
        let message = message(&format!("metrics.reporter.a.type: log\n{line}\n"));
        let key = line.split(':').next().unwrap();
        assert!(
            message.starts_with(&format!("line 2: {key}: ")),
            "{message}"
        );
        assert!(message.contains(why), "{message}");
    }
}

#[test]
fn a_missing_type_is_placed_at_the_reporter() {
    let yaml = "metrics:\n  reporter:\n    a:\n      path: m.log\n";
    assert_eq!(
        message(yaml),
        "line 4: metrics.reporter.a.type: this key is required"
    );
}

#[test]
fn bad_syntax_gets_a_line_and_a_hint() {
    for (yaml, line, hint) in [
        ("metrics:\n\treporters: a\n", 2, "indent with spaces"),
        (
            "metrics:\n  scope.task: *.x\n",
            2,
            "put quotes round a value",
        ),
        ("metrics.reporter.a.type=log\n", 1, "`key: value`"),
        (
            "metrics.interval: 1 s\n---\nmetrics.interval: 2 s\n",
            3,
            "a second document",
        ),
    ] {
        let message = message(yaml);
        assert!(
            message.starts_with(&format!("line {line}: ")) && message.contains(hint),
            "{message}"
        );
    }
}

#[test]
fn text_from_the_file_cannot_break_the_message() {
    let message = message("metrics.reporter.a.type: log\n\"metrics.reporter.a.x\\ny\": 1");
    assert!(
        message.contains(r"a.x\ny: unknown key") && !message.contains('\n'),
        "{message}"
    );
}

#[test]
fn nor_can_a_name_that_is_offered_as_the_right_spelling() {
    let message = message("metrics.reporters: ab\n\"metrics.reporter.a\\n.type\": log");
    assert!(message.ends_with(r"did you mean `a\n`?"), "{message}");
}

#[test]
fn a_file_that_cannot_be_opened_for_writing_is_placed_in_the_configuration() {
    let blocker = tempfile::NamedTempFile::new().unwrap();
    let path = blocker.path().join("m.log");
    let message = message(&format!(
        "\nmetrics.reporter.a: {{type: log, path: '{}'}}",
        path.display()
    ));
    assert!(
        message.starts_with("line 2: metrics.reporter.a: cannot write to"),
        "{message}"
    );
}

#[test]
fn a_value_that_ran_into_its_key_is_not_repeated() {
    let message = message("metrics.reporter.a: {type: log, token:hunter2}");
    assert!(
        message.contains("a.token: ") && !message.contains("hunter2"),
        "{message}"
    );
    assert!(message.ends_with("with the space)"), "{message}");
}
