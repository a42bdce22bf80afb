use metertree::data::Value;
use metertree::{Counter, Family, Registry, Spec};

use crate::{count, ids, interval, reading, warnings_about};

#[test]
fn the_same_name_and_kind_is_the_same_series() {
    let registry = Registry::new();
    registry.root().counter("queue.puts").inc();
    registry.root().group("queue").counter("puts").inc();
    assert_eq!(count(&registry.snapshot(), "queue.puts"), 2);
}

#[test]
fn constant_labels_tell_series_apart() {
    let registry = Registry::new();
    for (tier, hits) in [("memory", 3), ("disk", 1)] {
        registry
            .root()
            .counter(Spec::new("hits").constant_label("tier", tier))
            .add(hits);
    }
    let snapshot = registry.snapshot();
    assert_eq!(
        (
            count(&snapshot, "hits{tier=memory}"),
            count(&snapshot, "hits{tier=disk}")
        ),
        (3, 1)
    );
    assert!(registry.root().remove("hits"));
    assert!(ids(&registry.snapshot()).is_empty());
}

#[test]
fn a_clash_keeps_the_first_and_names_both_places() {
    warnings_about("");
    let registry = Registry::new();
    let line = line!();
    registry.root().counter("contested").inc();
    registry.root().gauge("contested").set(9);

    let snapshot = registry.snapshot();
    assert_eq!(interval(&snapshot, "contested"), &Value::Count(1));
    assert_eq!(count(&snapshot, "metertree.problems{cause=name_clash}"), 1);
    let [warning] = &warnings_about("contested")[..] else {
        panic!("one warning")
    };
    for place in [line + 1, line + 2] {
        assert!(
            warning.contains(&format!("groups.rs:{place}:")),
            "{warning}"
        );
    }
}

#[test]
fn closing_gives_every_reader_its_own_last_values() {
    let registry = Registry::new();
    let (mut early, mut late) = (registry.reader(), registry.reader());
    let job = registry.root().keyed("job", "7");
    let rows = job.group("source").counter("rows");
    job.metric::<Family<Counter>>(Spec::new("errors").labels(["code"]))
        .with("io")
        .inc();
    job.gauge_fn("lag", || 12);
    rows.add(10);
    early.get_value_and_reset();
    rows.add(5);
    job.close();
    rows.add(1_000);

    let (first, second) = (early.get_value_and_reset(), late.get_value_and_reset());
    assert_eq!(
        (
            count(&first, "job.7.source.rows"),
            count(&second, "job.7.source.rows")
        ),
        (5, 15)
    );
    assert_eq!(count(&second, "job.7.errors{code=io}"), 1);
    assert_eq!(interval(&second, "job.7.lag"), &reading(12));
    assert!(second.iter().all(|series| series.is_removed()));
    assert!(ids(&late.get_value_and_reset()).is_empty());
}

#[test]
fn a_closed_group_stays_closed_and_its_successor_starts_clean() {
    let registry = Registry::new();
    let mut reader = registry.reader();
    let old = registry.root().group("job");
    old.counter("rows").add(4);
    old.close();
    old.group("child").counter("ignored").inc();
    registry.root().group("job").counter("rows").add(1);
    old.close();

    let snapshot = reader.get_value_and_reset();
    assert_eq!(ids(&snapshot), ["job.rows"]);
    let row = snapshot.get("job.rows").unwrap();
    assert_eq!(
        (row.interval(), row.total(), row.is_removed()),
        (&Value::Count(5), &Value::Count(1), false)
    );
}

#[test]
fn what_was_removed_before_any_reader_is_in_the_first_interval() {
    let registry = Registry::new();
    registry.root().counter("setup.steps").add(3);
    assert!(registry.root().remove("setup.steps"));
    assert!(!registry.root().remove("setup.steps"));
    for mut reader in [registry.reader(), registry.reader()] {
        assert_eq!(count(&reader.get_value_and_reset(), "setup.steps"), 3);
    }
}

#[test]
fn removed_series_beyond_the_cap_fold_into_overflow() {
    let registry = Registry::new();
    let mut reader = registry.reader();
    for job in 0..10_500 {
        let job = registry.root().keyed("job", job.to_string());
        job.counter("rows").add(2);
        job.close();
    }
    let snapshot = reader.get_value_and_reset();
    assert_eq!(snapshot.iter().count(), 10_001);
    assert_eq!(count(&snapshot, "__overflow__.rows"), 1_000);
}

#[test]
fn any_text_gives_a_name_on_one_line() {
    let registry = Registry::new();
    registry
        .root()
        .child("a\nb")
        .counter("MQ spout time cost..x")
        .inc();
    assert_eq!(ids(&registry.snapshot()), ["a_b.MQ spout time cost._.x"]);
}

#[test]
fn closing_does_not_call_a_gauge_whose_lock_the_closer_may_hold() {
    let registry = Registry::new();
    let (mut reader, group) = (registry.reader(), registry.root().group("connection"));
    let queue = std::sync::Arc::new(std::sync::Mutex::new(vec![1]));
    let watched = queue.clone();
    group.gauge_fn("queued", move || watched.try_lock().unwrap().len());
    reader.get_value_and_reset();

    let _held = queue.lock().unwrap();
    group.close();
    let last = reader.get_value_and_reset();
    assert_eq!(ids(&last), ["connection.queued"]);
    assert_eq!(interval(&last, "connection.queued"), &reading(1));
}

#[test]
fn a_reader_that_has_not_read_hides_nothing_from_a_later_one() {
    let registry = Registry::new();
    let _idle = registry.reader();
    registry.root().counter("migration.rows").add(7);
    registry.root().group("migration").close();
    assert_eq!(
        count(&registry.reader().get_value_and_reset(), "migration.rows"),
        7
    );
}

#[test]
fn options_that_come_too_late_lose_no_events_and_are_pointed_out() {
    warnings_about("");
    let registry = Registry::new();
    registry.root().counter("declared_late").add(1);
    registry
        .root()
        .counter(Spec::new("declared_late").unit("bytes"))
        .add(10);
    assert_eq!(count(&registry.snapshot(), "declared_late"), 11);
    assert!(warnings_about("declared_late")[0].contains("`unit`"));
}

#[test]
fn only_names_make_a_system_series() {
    let registry = Registry::new();
    registry
        .root()
        .keyed("topic", "__consumer_offsets")
        .counter("reads");
    registry.root().counter("__acker.acks");
    let snapshot = registry.snapshot();
    let system: Vec<_> = snapshot
        .iter()
        .map(|row| row.id())
        .filter(|id| id.is_system())
        .map(|id| id.name())
        .collect();
    assert_eq!(system, ["__acker.acks"]);
}

#[test]
fn a_name_of_endless_depth_is_refused_with_a_warning() {
    let registry = Registry::new();
    registry.root().counter("a.".repeat(50_000)).inc();
    assert_eq!(
        ids(&registry.snapshot()),
        ["metertree.problems{cause=overflow}"]
    );
}
