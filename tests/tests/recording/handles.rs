use std::panic::catch_unwind;
use std::time::Duration;

use metertree::data::{Datum, Value};
use metertree::{Assignable, ManualClock, Registry};

use crate::{count, interval, reading};

#[test]
fn an_interval_has_the_increase_and_the_total_beside_it() {
    let clock = ManualClock::new();
    let registry = Registry::with_clock(clock.clock());
    let jobs = registry.root().counter("jobs");
    jobs.add(5);
    let mut reader = registry.reader();
    assert_eq!(
        count(&reader.get_value_and_reset(), "jobs"),
        5,
        "recorded before the reader"
    );

    jobs.add(2);
    assert_eq!(count(&registry.snapshot(), "jobs"), 7);
    clock.advance(Duration::from_secs(9));
    let second = reader.get_value_and_reset();
    let row = second.get("jobs").unwrap();
    assert_eq!(
        (row.interval(), row.total()),
        (&Value::Count(2), &Value::Count(7))
    );
    assert_eq!(second.elapsed(), Duration::from_secs(9));
    assert_eq!(
        interval(&reader.get_value_and_reset(), "jobs"),
        &Value::Count(0)
    );
}

#[test]
fn each_of_a_hundred_readers_has_its_own_minimum_and_maximum() {
    let registry = Registry::new();
    let sizes = registry.root().histogram("sizes");
    let mut readers: Vec<_> = (0..100).map(|_| registry.reader()).collect();
    for (value, reader) in (1..).zip(&mut readers) {
        sizes.record(value);
        assert_eq!(count(&reader.get_value_and_reset(), "sizes"), value);
    }
    sizes.record(101);
    for (last_seen, reader) in (1..).zip(&mut readers) {
        let snapshot = reader.get_value_and_reset();
        let values = interval(&snapshot, "sizes").distribution().unwrap();
        assert_eq!(
            (values.min(), values.max(), values.count()),
            (last_seen + 1, 101, 101 - last_seen)
        );
    }
}

#[test]
fn a_new_reader_inherits_nothing_from_a_dropped_one() {
    let registry = Registry::new();
    let jobs = registry.root().counter("jobs");
    jobs.add(3);
    registry.reader().get_value_and_reset();
    jobs.add(1);
    assert_eq!(count(&registry.reader().get_value_and_reset(), "jobs"), 4);
}

#[test]
fn an_idle_timer_has_no_time_cost() {
    let registry = Registry::new();
    let mut reader = registry.reader();
    registry
        .root()
        .timer("refill")
        .record(Duration::from_millis(1));
    assert!(
        reader
            .get_value_and_reset()
            .get("refill")
            .unwrap()
            .time_cost()
            .is_some()
    );
    assert_eq!(
        reader
            .get_value_and_reset()
            .get("refill")
            .unwrap()
            .time_cost(),
        None
    );
}

#[test]
fn every_way_to_time_records_once() {
    let registry = Registry::new();
    let timer = registry.root().timer("work");
    assert_eq!(timer.time(|| 7), 7);
    assert!(
        catch_unwind(std::panic::AssertUnwindSafe(
            || timer.time(|| panic!("on purpose"))
        ))
        .is_err()
    );
    drop(timer.start());
    timer.start().stop();
    timer.start().discard();
    let moved = timer.start_owned();
    std::thread::spawn(move || drop(moved)).join().unwrap();
    assert_eq!(count(&registry.snapshot(), "work"), 5);
}

#[test]
fn the_stopwatch_agrees_with_the_system_clock() {
    let timer = Registry::new().root().timer("spin");
    let outer = std::time::Instant::now();
    let (timing, inner) = (timer.start(), std::time::Instant::now());
    while inner.elapsed() < Duration::from_millis(2) {}
    let (at_least, measured, at_most) = (inner.elapsed(), timing.stop(), outer.elapsed());
    assert!(
        at_least.mul_f64(0.99) <= measured && measured <= at_most.mul_f64(1.01),
        "{measured:?}"
    );
}

#[test]
fn zero_and_huge_values_are_exact() {
    let registry = Registry::new();
    let (sizes, waits) = (
        registry.root().histogram("sizes"),
        registry.root().timer("waits"),
    );
    for _ in 0..100 {
        sizes.record(0);
        sizes.record(u64::MAX);
    }
    waits.record(Duration::ZERO);
    waits.record(Duration::MAX);

    let snapshot = registry.snapshot();
    let sizes = interval(&snapshot, "sizes").distribution().unwrap();
    assert_eq!(
        (sizes.min(), sizes.max(), sizes.sum()),
        (0, u64::MAX, 100 * u128::from(u64::MAX))
    );
    let waits = snapshot.get("waits").unwrap().time_cost().unwrap();
    assert_eq!(
        (waits.min(), waits.max()),
        (Duration::ZERO, Duration::from_nanos(u64::MAX))
    );
}

#[test]
fn a_gauge_keeps_integers_exact_and_floats_as_they_are() {
    let registry = Registry::new();
    let gauge = registry.root().gauge("level");
    let now = || interval(&registry.snapshot(), "level").clone();
    assert_eq!(now(), reading(0));
    gauge.set(u64::MAX);
    gauge.sub(1);
    assert_eq!(now(), reading(u64::MAX - 1));
    gauge.set(i64::MIN);
    assert_eq!(now(), reading(i64::MIN));
    gauge.set(-3);
    gauge.add(0.5);
    assert_eq!(now(), reading(-2.5));
    gauge.set(f64::NEG_INFINITY);
    assert_eq!(now(), reading(f64::NEG_INFINITY));
    gauge.set(f64::NAN);
    assert!(matches!(now(), Value::Datum(Datum::Float(value)) if value.is_nan()));
}

#[test]
fn an_assignable_holds_any_value_or_none() {
    let registry = Registry::new();
    let state: Assignable = registry.root().metric("state");
    assert_eq!(interval(&registry.snapshot(), "state"), &Value::Empty);
    state.set("leader");
    assert_eq!(interval(&registry.snapshot(), "state"), &reading("leader"));
}

#[test]
fn a_gauge_callback_may_record_register_and_read() {
    let registry = Registry::new();
    let inner = registry.clone();
    registry.root().gauge_fn("busy", move || {
        inner.root().counter("asked").inc();
        count(&inner.snapshot(), "asked")
    });
    let mut reader = registry.reader();
    assert_eq!(interval(&reader.get_value_and_reset(), "busy"), &reading(1));
    assert_eq!(interval(&reader.get_value_and_reset(), "busy"), &reading(2));
}

#[test]
fn a_panicking_gauge_is_logged_once_and_costs_only_its_own_value() {
    crate::warnings_about("");
    let registry = Registry::new();
    registry
        .root()
        .gauge_fn("doomed_gauge", || -> u8 { panic!("on purpose") });
    let jobs = registry.root().counter("jobs");
    let mut reader = registry.reader();
    for _ in 0..20 {
        jobs.inc();
        let snapshot = reader.get_value_and_reset();
        assert_eq!(
            (
                count(&snapshot, "jobs"),
                interval(&snapshot, "doomed_gauge")
            ),
            (1, &Value::Empty)
        );
    }
    assert_eq!(crate::warnings_about("doomed_gauge").len(), 1);
    let panics = count(
        &registry.snapshot(),
        "metertree.problems{cause=callback_panic}",
    );
    assert_eq!(panics, 5, "it is tried at reads 1, 2, 4, 8 and 16");
}
