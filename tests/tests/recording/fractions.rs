//! Histograms of values that are not whole.

use std::time::Duration;

use metertree::Registry;
use metertree::data::{Series, Statistic};

fn figure(series: &Series, name: &str) -> f64 {
    let statistic: Statistic = name.parse().unwrap();
    statistic.of(series, Duration::ZERO).unwrap()
}

#[test]
fn percentiles_are_within_one_percent_at_any_magnitude_and_across_reads() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let registry = Registry::new();
        let histogram = registry.root().float_histogram("x");
        let (lowest, decades) = (random.f64() * 12.0 - 8.0, random.f64() * 15.0);
        let mut values = Vec::new();
        for _ in 0..random.usize(1..400) {
            let value = 10_f64.powf(lowest + random.f64() * decades);
            values.push(if random.u8(..4) == 0 && value > 1.0 {
                value.round()
            } else {
                value
            });
            histogram.record(values[values.len() - 1]);
            if random.u8(..50) == 0 {
                registry.snapshot();
            }
        }
        values.sort_by(f64::total_cmp);
        let snapshot = registry.snapshot();
        let series = snapshot.get("x").unwrap();
        assert_eq!(figure(series, "count"), values.len() as f64);
        for (name, percent) in [
            ("min", 0),
            ("p10", 10),
            ("p50", 50),
            ("p99", 99),
            ("max", 100),
        ] {
            let exact = values[(values.len() * percent).div_ceil(100).max(1) - 1];
            let found = figure(series, name);
            assert!(
                (found / exact - 1.0).abs() <= 0.01,
                "{name}: {found} for {exact}"
            );
        }
        let sum: f64 = values.iter().sum();
        assert!(
            (figure(series, "sum") - sum).abs() <= sum * 1e-6 + 1e-9,
            "{sum}"
        );
    }
}

#[test]
fn figures_read_as_they_were_written_and_integers_are_rounded() {
    let registry = Registry::new();
    let histogram = registry.root().float_histogram("x");
    (0..1000).for_each(|_| histogram.record(0.37));
    registry.root().histogram("x").record(3);
    histogram.record(7.6);
    let snapshot = registry.snapshot();
    let series = snapshot.get("x").unwrap();
    assert_eq!(
        ["min", "max", "sum"].map(|name| figure(series, name)),
        [0.37, 7.6, 380.6]
    );
    let rounded = series.total().distribution().unwrap();
    assert_eq!((rounded.min(), rounded.max(), rounded.sum()), (0, 8, 381));
    assert_eq!(
        Vec::from_iter(rounded.buckets()),
        [(0..=0, 1000), (3..=3, 1), (8..=8, 1)]
    );
}

#[test]
fn extremes_do_not_overflow() {
    let registry = Registry::new();
    let histogram = registry.root().float_histogram("x");
    for value in [f64::MIN_POSITIVE, -0.0, 0.5, f64::MAX] {
        histogram.record(value);
    }
    let snapshot = registry.snapshot();
    let values = snapshot.get("x").unwrap().total().distribution().unwrap();
    assert_eq!(
        (values.count(), values.min(), values.max()),
        (4, 0, u64::MAX)
    );
}
