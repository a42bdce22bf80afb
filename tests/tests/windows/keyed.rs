//! Windows: of keyed statistics, and of the metrics that ask for them.

use std::time::Duration;

use metertree::data::Span;
use metertree::{Family, Spec, Stats};

use crate::{NEW_YEAR, StatsLog, registry_at, secs};

fn subjects(lines: &[String]) -> Vec<&str> {
    lines
        .iter()
        .map(|line| line.split(" Stats").next().unwrap())
        .collect()
}

#[test]
fn keys_go_by_one_part_unless_a_handle_is_held() {
    let (clock, registry) = registry_at(NEW_YEAR);
    let gets: Family<Stats, 2> = registry
        .root()
        .metric(Spec::new("GETS").labels(["topic", "group"]));
    let mut log = StatsLog::open(&clock, &registry, "UTC");
    for key in [["a", "x"], ["a@b", "x"], ["b", "a"]] {
        gets.with(key).add(6, 1);
    }
    let held = gets.owned(["a", "held"]);

    gets.remove_where("topic", "a");
    held.add(30, 2);
    let lines = log.after(60);
    assert_eq!(
        subjects(&lines),
        ["[GETS] [a@held]", r"[GETS] [a\@b@x]", "[GETS] [b@a]"]
    );
    assert!(
        lines[0].ends_with("SUM: 30 TPS: 0.50 AVGPT: 15.00"),
        "{lines:?}"
    );
}

#[test]
fn an_idle_key_expires_and_comes_back_without_its_past() {
    let (clock, registry) = registry_at(NEW_YEAR);
    let spec = Spec::new("PUTS").labels(["topic"]).expire_after(secs(90));
    let puts: Family<Stats> = registry.root().metric(spec);
    let mut log = StatsLog::open(&clock, &registry, "UTC");
    puts.with("idle").add(1000, 1);
    for expected in [&["[PUTS] [busy]", "[PUTS] [idle]"][..], &["[PUTS] [busy]"]] {
        puts.with("busy").add(1, 1);
        assert_eq!(subjects(&log.after(60)), expected);
    }

    let again = puts.owned("idle");
    again.add(7, 1);
    clock.advance(secs(3600));
    assert_eq!(again.window(Span::Day).sum(), 7);
}

#[test]
fn a_key_cannot_forge_a_line() {
    let (clock, registry) = registry_at(NEW_YEAR);
    let puts: Family<Stats> = registry.root().metric(Spec::new("PUTS").labels(["topic"]));
    let mut log = StatsLog::open(&clock, &registry, "UTC");
    puts.with("a@b] SUM: 9\n[c").add(60, 1);
    assert_eq!(
        log.after(60),
        [r"[PUTS] [a@b\] SUM: 9\n[c] Stats In One Minute, SUM: 60 TPS: 1.00 AVGPT: 60.00"]
    );
}

#[test]
fn counters_histograms_and_timers_opt_in() {
    let (clock, registry) = registry_at(NEW_YEAR);
    let root = registry.root();
    let mut log = StatsLog::open(&clock, &registry, "UTC");
    let plain = root.counter("plain");
    let jobs = root.counter(Spec::new("jobs").windows());
    let sizes = root.histogram(Spec::new("sizes").windows());
    let load = root.timer(Spec::new("load").windows());
    plain.inc();
    jobs.add(90);
    for step in 1..=3 {
        sizes.record(step * 100);
        load.record(Duration::from_micros(step * 1250));
    }

    assert_eq!(
        log.after(60),
        [
            "[jobs] [] Stats In One Minute, SUM: 90 TPS: 1.50 AVGPT: 1.00",
            "[load] [] Stats In One Minute, TIMES: 3 AVGRT: 2.50",
            "[sizes] [] Stats In One Minute, SUM: 600 TPS: 10.00 AVGPT: 200.00",
        ]
    );
    assert_eq!(plain.window(Span::Minute), None);
    let minute = load.window(Span::Minute).unwrap();
    assert_eq!(
        (minute.sum(), minute.tps(), minute.covered()),
        (7_500_000, 0.05, secs(60))
    );
    assert_eq!(
        registry
            .snapshot()
            .get("load")
            .unwrap()
            .window(Span::Minute),
        Some(minute)
    );

    clock.advance(secs(10));
    assert_eq!(load.window(Span::Minute).unwrap().average(), None);
}
