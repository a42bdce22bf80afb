use std::time::Duration;

use metertree::{Counter, Family, Gauge, ManualClock, Registry, Spec, Timer};

use crate::{count, ids, interval, reading, warnings_about};

fn by_topic(name: &str) -> Spec {
    Spec::new(name).labels(["topic"])
}

#[test]
fn keys_beyond_the_limit_are_counted_together_with_one_warning() {
    warnings_about("");
    let registry = Registry::new();
    let puts: Family<Counter> = registry.root().metric(by_topic("crowded").max_series(2));
    puts.with("a").inc();
    assert_eq!(
        ids(&registry.snapshot()),
        ["crowded{topic=a}"],
        "no overflow series until it is needed"
    );

    for topic in ["b", "c", "d", "a", "__overflow__"] {
        puts.with(topic).inc();
    }
    let snapshot = registry.snapshot();
    let counts = ["a", "b", "__overflow__"]
        .map(|topic| count(&snapshot, &format!("crowded{{topic={topic}}}")));
    assert_eq!(counts, [2, 1, 3]);
    assert_eq!(warnings_about("crowded").len(), 1);

    assert!(puts.remove("b"));
    puts.with("c").inc();
    assert_eq!(count(&registry.snapshot(), "crowded{topic=c}"), 1);
}

#[test]
fn several_labels_keep_their_boundaries() {
    let registry = Registry::new();
    let gets: Family<Timer, 2> = registry
        .root()
        .metric(Spec::new("gets").labels(["topic", "group"]));
    gets.with(["ab", ""]).record(Duration::ZERO);
    gets.with((String::from("a"), "b")).record(Duration::ZERO);
    assert_eq!(
        ids(&registry.snapshot()),
        ["gets{topic=a,group=b}", "gets{topic=ab,group=\"\"}"]
    );
}

#[test]
fn long_values_are_cut() {
    let registry = Registry::new();
    let puts: Family<Counter> = registry.root().metric(by_topic("puts"));
    puts.with("é".repeat(500_000)).inc();
    puts.with("é".repeat(129)).inc();
    assert_eq!(
        count(
            &registry.snapshot(),
            &format!("puts{{topic={}}}", "é".repeat(128))
        ),
        2
    );
}

#[test]
fn a_removed_series_reports_once_more_and_comes_back_clean() {
    let registry = Registry::new();
    let mut reader = registry.reader();
    let lag: Family<Gauge> = registry.root().metric(by_topic("lag"));
    lag.with("a").set(5);
    assert!(lag.remove("a"));
    assert!(lag.get("a").is_none());
    assert_eq!(
        interval(&reader.get_value_and_reset(), "lag{topic=a}"),
        &reading(5)
    );
    assert!(ids(&reader.get_value_and_reset()).is_empty());
    assert_eq!(lag.with("b").get(), 0.0);
}

#[test]
fn a_held_series_reports_until_it_is_let_go() {
    let registry = Registry::new();
    let mut reader = registry.reader();
    let puts: Family<Counter> = registry.root().metric(by_topic("puts"));
    let owned = puts.owned("owned");
    // More than a thread has words of its own to announce them in.
    let members: Vec<_> = (0..20).map(|at| puts.with(at.to_string())).collect();
    assert!(puts.remove("owned") && (0..20).all(|at| puts.remove(at.to_string())));
    puts.with("other").add(100);

    owned.inc();
    members.iter().for_each(|member| member.inc());
    let held = reader.get_value_and_reset();
    assert_eq!(
        held.iter()
            .filter(|row| row.interval().count() == Some(1) && !row.is_removed())
            .count(),
        21
    );

    drop((owned, members));
    assert_eq!(
        reader
            .get_value_and_reset()
            .iter()
            .filter(|row| row.is_removed())
            .count(),
        21
    );
    assert_eq!(ids(&reader.get_value_and_reset()), ["puts{topic=other}"]);
}

#[test]
fn keys_go_by_one_of_their_parts() {
    let registry = Registry::new();
    let gets: Family<Counter, 2> = registry
        .root()
        .metric(Spec::new("gets").labels(["topic", "group"]));
    for key in [["a", "x"], ["a", "y"], ["b", "a"]] {
        gets.with(key).inc();
    }
    assert_eq!(gets.remove_where("topic", "a"), 2);
    assert_eq!(ids(&registry.snapshot()), ["gets{topic=b,group=a}"]);
}

#[test]
fn idle_keys_expire_but_used_and_held_ones_stay() {
    let clock = ManualClock::new();
    let registry = Registry::with_clock(clock.clock());
    let lag: Family<Gauge> = registry
        .root()
        .metric(by_topic("lag").expire_after(Duration::from_secs(60)));
    let _held = lag.owned("held");
    lag.with("idle").set(1);
    for _ in 0..2 {
        assert_eq!(
            ids(&registry.snapshot()).len(),
            2 + usize::from(lag.get("steady").is_some())
        );
        lag.with("steady").set(1);
        clock.advance(Duration::from_secs(40));
    }
    assert_eq!(
        ids(&registry.snapshot()),
        ["lag{topic=held}", "lag{topic=steady}"]
    );
}

#[test]
fn a_signed_counter_whose_changes_cancel_out_is_not_idle() {
    let clock = ManualClock::new();
    let registry = Registry::with_clock(clock.clock());
    let open: Family<metertree::SignedCounter> = registry
        .root()
        .metric(by_topic("open").expire_after(Duration::from_secs(60)));
    open.with("a").add(5);
    for _ in 0..10 {
        open.with("a").inc();
        open.with("a").dec();
        clock.advance(Duration::from_secs(20));
    }
    assert_eq!(open.with("a").total(), 5);
}
