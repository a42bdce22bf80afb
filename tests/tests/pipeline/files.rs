//! One configuration, written and saved in many ways.

use metertree::Error;

use crate::support::run;

const FLAT: &str = "\
metrics.reporter.p.type: probe
metrics.reporter.p.port: 9000
metrics.reporter.p.verbose: true
metrics.reporter.p.hosts: a, é
metrics.reporter.p.interval: 10 s
metrics.reporter.p.filter.excludes: cache
";

const EXPECTED: [&str; 3] = [
    r#"create p Some(9000) Some(true) Some(["a", "é"])"#,
    "open p 10s",
    "flush 0ns shop.orders=2",
];

fn load(bytes: impl AsRef<[u8]>) -> Result<Vec<String>, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    run(|builder| builder.file(file.path()))
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    load(bytes).unwrap_err().to_string()
}

#[test]
fn keys_may_be_flat_nested_or_mixed() {
    let nested = "
jobmanager: {rpc: [{not: ours}]}
metrics:
  reporter:
    p:
      type: probe
      port: 9000
      verbose: true
      hosts:
        - a
        - é
      interval: 10 s
      filter:
        excludes: [cache]
";
    let mixed = "---
# Shared between reporters.
defaults: &defaults {type: PROBE, interval: 10 Seconds}
other.key: 1
other.key: 2
metrics.reporter:
  p: {<<: *defaults, port: '9000'}
  p.verbose: Yes   # for now
metrics:
  reporter.p.filter: {excludes: \"cache\"}
metrics.reporter.p.hosts: [a, é]
...
";
    let json = r#"{"metrics": {"reporter": {"p": {"type": "probe", "port": 9000, "verbose": true,
        "hosts": ["a", "é"], "interval": 10000, "filter.excludes": "cache"}}}}"#;
    let from_a_web_page = nested
        .replace("  ", "\u{a0} ")
        .replace("port: ", "port:\u{a0}");
    for text in [FLAT, nested, mixed, json, &from_a_web_page] {
        assert_eq!(load(text).unwrap(), EXPECTED, "{text}");
    }
}

#[test]
fn no_break_spaces_round_keys_and_values_are_spaces() {
    for gap in [":\u{a0}", "\u{a0}: ", ": \u{a0}", ":\u{a0} "] {
        assert_eq!(load(FLAT.replace(": ", gap)).unwrap(), EXPECTED, "{gap:?}");
        // A lone key and its value could pass for one word.
        let lone = format!("metrics.reporter.p:\n  type{gap}probe\u{a0}\n");
        assert_eq!(load(lone).unwrap()[0], "open p 60s", "{gap:?}");
        let inline = "metrics.reporter.p: {type: probe, interval: 5 s}".replace(": ", gap);
        assert_eq!(load(inline).unwrap()[0], "open p 5s", "{gap:?}");
    }
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    for line_end in ["\n", "\r\n", "\r", " \t\n\n"] {
        for mark in ["", "\u{feff}"] {
            let text = format!("{mark}{}", FLAT.replace('\n', line_end));
            let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), &little, &big] {
                assert_eq!(load(bytes).unwrap(), EXPECTED, "{text:?}");
            }
        }
    }
    assert_eq!(load(FLAT.replace(": ", ":\t")).unwrap(), EXPECTED);
}

#[test]
fn another_encoding_is_refused_only_where_it_matters() {
    assert_eq!(
        load([b"# r\xe9glages\n", FLAT.as_bytes()].concat()).unwrap(),
        EXPECTED
    );
    let error = refusal(b"\nmetrics.reporter.p.hosts: caf\xe9\n");
    assert!(error.ends_with(":2: this line is neither UTF-8 nor UTF-16; save the file as UTF-8"));
    assert!(
        refusal(format!("{FLAT}\0{FLAT}"))
            .ends_with(":7: this is not a text file: it contains a NUL byte")
    );
    assert!(refusal(format!("{FLAT}\u{1a}")).ends_with("it contains a Ctrl-Z byte"));
    assert!(refusal(b"\xff\xfem\0e").ends_with("it is damaged UTF-16"));
}

#[test]
fn size_nesting_and_aliases_are_bounded() {
    let padded = |size: usize| format!("{FLAT}#{}", "x".repeat(size - FLAT.len() - 1));
    assert_eq!(load(padded(1 << 20)).unwrap(), EXPECTED);
    assert!(refusal(padded((1 << 20) + 1)).ends_with("it is larger than 1 MB"));

    let chain = |items: &str, length: usize| {
        let link = |n: usize| {
            format!(
                "a{}: &a{} [{}]\n",
                n + 1,
                n + 1,
                items.replace('N', &n.to_string())
            )
        };
        format!("a0: &a0 x\n{}", (0..length).map(link).collect::<String>())
    };
    for deep in ["[".repeat(100_000), "- ".repeat(100_000), chain("*aN", 40)] {
        let error = refusal(deep);
        assert!(
            error.ends_with("nested more than 32 levels deep"),
            "{error}"
        );
    }
    assert!(refusal(chain(&"*aN, ".repeat(9), 12)).ends_with("once aliases are expanded"));
    assert!(refusal("a: &a [*a]").ends_with("an alias refers to a value that contains it"));

    let many = |count| {
        (0..count)
            .map(|n| format!("metrics.reporter.r{n}.type: probe\n"))
            .collect::<String>()
    };
    assert!(refusal(many(65)).ends_with("at most 64 reporters can run"));
    assert!(refusal(many(5_001)).ends_with("a configuration holds at most 5000 keys"));
}

#[cfg(feature = "alarms")]
#[test]
fn alarm_rules_are_found_beside_the_file_and_leave_the_default_report_on() {
    use crate::support::{Probe, seconds, setup, with_type};

    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("metrics.yml");
    std::fs::write(&config, "metrics.alarms: {file: rules.yml, bucket: 10 s}").unwrap();
    let error = metertree::builder().file(&config).check().unwrap_err();
    assert!(error.to_string().contains("rules.yml"), "{error}");

    let rules = "rules:\n  busy_rule: {expression: 'sum(orders) > 2', period: 1}";
    std::fs::write(folder.path().join("rules.yml"), rules).unwrap();
    let ((clock, registry, builder), log) = (setup(), Probe::default());
    let mut pipeline = with_type(builder, "log", &log)
        .file(&config)
        .manual()
        .unwrap();
    registry.root().counter("orders").add(3);
    pipeline.tick(clock.advance(seconds(10)));
    assert_eq!(metertree::alarm::firing(&registry).len(), 1);
    assert_eq!(log.calls(), ["open log 60s"]);
}
