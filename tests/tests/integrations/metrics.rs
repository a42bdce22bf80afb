use std::time::Duration;

use metertree::Registry;
use metertree::data::{Kind, Snapshot, Statistic};
use metertree::metrics::Recorder;
use metertree_tests::problems;
use metrics::{Unit, counter, describe_counter, describe_histogram, gauge, histogram};

fn record(work: impl FnOnce()) -> (Snapshot, Registry) {
    let registry = Registry::new();
    metrics::with_local_recorder(
        &Recorder::new(registry.root()).scale("fill", 100.0, "%"),
        work,
    );
    (registry.snapshot(), registry)
}

#[test]
fn counters_and_gauges_keep_labels_help_and_unit() {
    let (snapshot, _) = record(|| {
        describe_counter!("pool.sent", Unit::Bytes, "Bytes sent.");
        counter!("pool.sent", "a" => "1", "b" => "2").increment(3);
        counter!("pool.sent", "b" => "2", "a" => "1").increment(4);
        [10, 25, 20]
            .into_iter()
            .for_each(|total| counter!("restarts").absolute(total));
        gauge!("load").set(2.0);
        gauge!("load").increment(1.0);
        gauge!("load").decrement(0.25);
    });
    let sent = snapshot
        .find("pool.sent", &[("a", "1"), ("b", "2")])
        .unwrap();
    assert_eq!(
        (sent.total().count(), sent.id().help(), sent.id().unit()),
        (Some(7), Some("Bytes sent."), Some("bytes"))
    );
    assert_eq!(snapshot.get("restarts").unwrap().total().count(), Some(25));
    assert_eq!(
        snapshot
            .get("load")
            .unwrap()
            .total()
            .datum()
            .unwrap()
            .as_f64(),
        Some(2.75)
    );
    assert_eq!(snapshot.iter().count(), 3);
}

#[test]
fn histograms_of_time_are_timers() {
    let (snapshot, registry) = record(|| {
        describe_histogram!("described", Unit::Milliseconds, "");
        histogram!("described").record(1.5);
        histogram!("wait_seconds").record(Duration::from_micros(1500));
        histogram!("wait_seconds").record(f64::NAN);
        histogram!("rows_per_ms").record(4);
    });
    for name in ["described", "wait_seconds"] {
        let cost = snapshot.get(name).unwrap().time_cost().unwrap();
        assert_eq!((cost.count(), cost.max()), (1, Duration::from_micros(1500)));
    }
    assert_eq!(
        snapshot.get("rows_per_ms").unwrap().id().kind(),
        Kind::Histogram
    );
    assert_eq!(problems::of(&registry, "value_rounded"), 0);
}

#[test]
fn fractions_are_kept_and_negative_values_are_warned_about() {
    let (snapshot, registry) = record(|| {
        histogram!("fill").record(0.37);
        histogram!("unscaled").record(0.37);
        histogram!("wait").record(Duration::from_micros(35));
        histogram!("rows").record(4096);
        histogram!("drift").record(-4);
    });
    let fill = snapshot.get("fill").unwrap();
    assert_eq!(
        (fill.total().distribution().unwrap().max(), fill.id().unit()),
        (37, Some("%"))
    );
    let median = |name| Statistic::Quantile(0.5).of(snapshot.get(name).unwrap(), Duration::ZERO);
    assert_eq!(
        ["unscaled", "wait", "rows", "drift"].map(median),
        [0.37, 35e-6, 4096.0, 0.0].map(Some)
    );
    let rows = snapshot
        .get("rows")
        .unwrap()
        .total()
        .distribution()
        .unwrap();
    assert_eq!((rows.max(), rows.scaled().1), (4096, 1.0));
    assert_eq!(problems::of(&registry, "value_rounded"), 1);
}

#[test]
fn label_values_are_bounded_and_totals_stay_right() {
    let (snapshot, registry) = record(|| {
        (0..2500).for_each(|user| counter!("logins", "user" => user.to_string()).increment(1))
    });
    assert_eq!(
        snapshot
            .iter()
            .filter(|series| series.id().name() == "logins")
            .count(),
        2001
    );
    assert_eq!(
        snapshot
            .find("logins", &[("user", "__overflow__")])
            .unwrap()
            .total()
            .count(),
        Some(500)
    );
    assert_eq!(problems::of(&registry, "overflow"), 1);
}

#[test]
fn names_are_bounded() {
    let (snapshot, registry) =
        record(|| (0..10_005).for_each(|number| counter!(format!("n{number}")).increment(1)));
    assert_eq!(
        snapshot
            .iter()
            .filter(|series| !series.id().is_system())
            .count(),
        10_000
    );
    assert_eq!(problems::of(&registry, "overflow"), 1);
}

/// The only test here that sets the global recorders.
#[test]
fn both_versions_of_the_facade_record_into_one_series() {
    let registry = Registry::new();
    Recorder::new(registry.root()).install().unwrap();
    metrics_0_24::describe_histogram!("wait", metrics_0_24::Unit::Milliseconds, "Waiting.");
    metrics_0_24::histogram!("wait").record(2);
    histogram!("wait").record(3);
    metrics_0_24::counter!("hits", "cache" => "a").increment(1);
    counter!("hits", "cache" => "a").increment(2);
    metrics_0_24::gauge!("load").set(0.5);

    let snapshot = registry.snapshot();
    let wait = snapshot.get("wait").unwrap().time_cost().unwrap();
    assert_eq!([wait.min(), wait.max()], [2, 3].map(Duration::from_millis));
    let hits = snapshot.find("hits", &[("cache", "a")]).unwrap();
    assert_eq!(hits.total().count(), Some(3));
    let load = snapshot.get("load").unwrap().total().datum().unwrap();
    assert_eq!(load.as_f64(), Some(0.5));

    let again = Recorder::new(registry.root()).install().unwrap_err();
    assert!(again.to_string().contains("0.24 and 0.25"), "{again}");
}

#[cfg(feature = "prometheus")]
#[test]
fn a_timers_name_can_end_in_the_unit_that_back_ends_get() {
    use metertree::prometheus::{Format, Renderer};

    let sums = |configure: fn(Recorder) -> Recorder| {
        let registry = Registry::new();
        metrics::with_local_recorder(&configure(Recorder::new(registry.root())), || {
            histogram!("db_wait_ms").record(250);
            histogram!("lock.us").record(500_000);
            histogram!("rows_per_ms").record(4);
        });
        let mut text = String::new();
        Renderer::new(&registry).render(Format::Text, &mut text);
        let sums = text.lines().filter(|line| line.contains("_sum "));
        sums.collect::<Vec<_>>().join(", ")
    };
    assert_eq!(
        sums(Recorder::names_in_seconds),
        "db_wait_seconds_sum 0.25, lock_seconds_sum 0.5, rows_per_ms_sum 4"
    );
    assert!(sums(|plain| plain).starts_with("db_wait_ms_seconds_sum 0.25"));
}
