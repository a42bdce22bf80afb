//! No two series may share a name on the wire, and no text may break out of its line.

use std::collections::BTreeSet;

use metertree::data::Datum;
use metertree::{Counter, Family, Spec};
use metertree_tests::exporting::mock::Udp;
use metertree_tests::exporting::{Program, to_port};
use metertree_tests::problems;

#[test]
fn the_series_that_is_really_called_so_keeps_a_contested_name() {
    let server = Udp::start();
    let mut program = Program::new(to_port("statsd", server.port()));
    program.root.counter("a b").add(1);
    program.root.counter("a_b").add(2);
    program.report().unwrap();
    // The mark is part of a stored name, so it must not change between releases.
    assert_eq!(server.lines(), ["a_b_0e19619e:1|c", "a_b:2|c"]);
    assert_eq!(problems::of(&program.registry, "export_renamed"), 1);
}

#[test]
fn a_name_stays_with_its_series_until_that_is_removed() {
    let server = Udp::start();
    let mut program = Program::new(to_port("statsd", server.port()));
    program.root.histogram("a");
    program.report().unwrap();
    program.root.counter("a.count").add(2);
    program.report().unwrap();
    let lines = server.lines();
    assert_eq!(lines[..2], ["a.count:0|c"; 2]);
    assert!(lines[2].starts_with("a.count_") && lines[2].ends_with(":2|c"));

    program.root.counter("x y").inc();
    program.report().unwrap();
    program.root.remove("x y");
    program.report().unwrap();
    program.root.counter("x_y").add(5);
    program.report().unwrap();
    assert_eq!(server.lines().last().unwrap(), "x_y:5|c");
}

#[test]
fn labels_that_datadog_would_merge_get_a_tag_and_keep_their_name() {
    let server = Udp::start();
    let mut program = Program::new(to_port("statsd", server.port()).set("format", "dogstatsd"));
    let puts: Family<Counter> = program.root.metric(Spec::new("puts").labels(["topic"]));
    puts.with("A").add(1);
    puts.with("a").add(2);
    program.report().unwrap();
    let lines = server.lines();
    assert_eq!(lines[0], "puts:1|c|#topic:A");
    assert!(lines[1].starts_with("puts:2|c|#metertree_id:") && lines[1].ends_with(",topic:a"));
}

#[test]
fn the_entries_of_a_map_stay_apart() {
    let server = Udp::start();
    let mut program = Program::new(to_port("statsd", server.port()));
    let inner = Datum::map([("a_b", 1), ("a b", 2)]);
    let outer = Datum::map([("in", inner), ("up", true.into()), ("text", "x".into())]);
    program.root.gauge_fn("m", move || outer.clone());
    program.report().unwrap();
    let lines = server.lines();
    assert_eq!([&lines[0], &lines[2]], ["m.in.a_b:1|g", "m.up:1|g"]);
    assert!(
        lines.len() == 3 && lines[1].starts_with("m.in.a_b_"),
        "{lines:?}"
    );
}

#[test]
fn a_delimiter_is_used_unless_it_would_break_the_line() {
    for (delimiter, expected) in [('-', "a-b_c:1|c"), (':', "a.b-c:1|c")] {
        let server = Udp::start();
        let mut program = Program::new(to_port("statsd", server.port()).delimiter(delimiter));
        program.root.counter("a.b-c").inc();
        program.report().unwrap();
        assert_eq!(server.lines(), [expected]);
    }
}

#[test]
fn any_names_and_labels_give_one_distinct_line_each() {
    let pieces = [
        "a", "A", "_", "-", " ", "\n", ":", "|", "#", ",", ";", "=", "/", "\"", "~", "é",
    ];
    for (kind, format) in [
        ("statsd", "plain"),
        ("statsd", "dogstatsd"),
        ("graphite", "plain"),
        ("graphite", "tagged"),
    ] {
        let server = Udp::start();
        let config = to_port(kind, server.port()).set("format", format);
        let mut program = Program::new(match kind {
            "graphite" => config.set("protocol", "UDP"),
            _ => config,
        });
        let mut random = fastrand::Rng::with_seed(5);
        let mut text = || -> String {
            let length = random.usize(..3);
            (0..length)
                .map(|_| random.choice(pieces).unwrap())
                .collect()
        };
        for _ in 0..600 {
            let spec = Spec::segment(text()).constant_label("name", text());
            program.root.child(text()).counter(spec).inc();
        }
        let recorded = (program.registry.snapshot().iter())
            .filter(|series| !series.id().is_system())
            .count();
        program.report().unwrap();

        let lines = server.lines();
        let mut names = BTreeSet::new();
        for line in &lines {
            let parts: Vec<&str> = line
                .split(if kind == "graphite" { ' ' } else { '|' })
                .collect();
            assert_eq!(
                parts.len(),
                if (kind, format) == ("statsd", "plain") {
                    2
                } else {
                    3
                }
            );
            names.insert(match kind {
                "graphite" => (parts[0], String::new()),
                _ => {
                    let (name, count) = parts[0].split_once(':').unwrap();
                    assert!(count.parse::<u32>().is_ok(), "{line}");
                    (name, parts[1..].concat().to_lowercase())
                }
            });
        }
        assert_eq!(
            (lines.len(), names.len()),
            (recorded, recorded),
            "{kind} {format}"
        );
    }
}
