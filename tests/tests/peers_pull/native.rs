//! What Prometheus 3 makes of the protobuf format.

use std::time::Duration;

use metertree::{Counter, Family, ManualClock, Registry, Spec, timed};
use metertree_tests::peers::wait_for;
use serde_json::Value;

use crate::fixtures::Served;
use crate::prometheus::{ALL_FEATURES, Prometheus};

/// On the real clock, since Prometheus compares created timestamps with its own.
pub fn served(registry: &Registry, keys: &[(&str, &str)]) -> Served {
    Served::over(registry.clone(), ManualClock::new(), "prometheus", keys).unwrap()
}

const PROTOBUF: &[(&str, &str)] = &[("protobuf", "true")];

/// Makes seconds of a normally distributed number.
type Shape = fn(f64) -> f64;

/// Sorted seconds of each shape, under its name.
fn distributions() -> Vec<(&'static str, Vec<f64>)> {
    let mut random = fastrand::Rng::with_seed(3);
    let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
    let shapes: [(_, Shape); 5] = [
        ("narrow", |z| 0.106 + z * 0.008),
        ("constant", |_| 0.000_976_9),
        ("needle", |z| 0.25 + z * 0.0005),
        ("wide", |z| 0.01 * (2.5 * z).exp()),
        ("two_peaks", |z| if z < 1.0 { 35e-6 } else { z }),
    ];
    let sample = |(name, shape): (_, Shape)| {
        let mut values = Vec::from_iter((0..20_000).map(|_| shape(normal())));
        values.sort_by(f64::total_cmp);
        (name, values)
    };
    shapes.map(sample).into()
}

#[test]
#[ignore = "needs .ci/peers"]
fn native_quantiles_are_within_five_percent_and_the_shape_is_smooth() {
    let registry = Registry::new();
    let (root, served) = (registry.root(), served(&registry, PROTOBUF));
    let all = distributions();
    let series = |name: &str| (root.timer(name), root.float_histogram(format!("{name}.f")));
    let handles = Vec::from_iter(all.iter().map(|(name, _)| series(name)));
    let prometheus = Prometheus::three(served.port, ALL_FEATURES);
    prometheus.wait_until("histogram_count(narrow_seconds) == 0");
    // The zero that Prometheus adds at the created timestamp counts as one.
    let resets = || prometheus.number("resets(wide_seconds[5m])");
    let resets_before = resets();

    for ((_, values), (timer, floats)) in all.iter().zip(&handles) {
        for &seconds in values {
            timer.record(Duration::from_secs_f64(seconds));
            floats.record(seconds);
        }
    }
    // 1,000 values in each native bucket, from 1 ms to 16 ms.
    let flat = root.timer("flat");
    let step = |at: u32| Duration::from_secs_f64(1e-3 * (f64::from(at) / 32_000.0).exp2());
    (0..128_000).for_each(|at| flat.record(step(at)));
    prometheus.wait_until("histogram_count(flat_seconds) == 128000");

    let mut worst = 0.0_f64;
    for (name, values) in &all {
        for quantile in [0.01, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999] {
            let truth = values[(quantile * values.len() as f64).ceil() as usize - 1];
            for series in [format!("{name}_seconds"), format!("{name}_f")] {
                let query = format!("histogram_quantile({quantile}, sum(rate({series}[5m])))");
                let error = (prometheus.number(&query).unwrap() / truth - 1.0).abs();
                assert!(error < 0.05, "{query} is {error} off {truth}");
                worst = worst.max(error);
            }
        }
    }
    assert_eq!(resets(), resets_before);

    let flat = prometheus.results("flat_seconds").remove(0);
    let buckets = flat["histogram"][1]["buckets"].as_array().unwrap();
    let count = |bucket: &Value| bucket[3].as_str().unwrap().parse::<f64>().unwrap();
    let inner = buckets[2..buckets.len() - 2].iter().map(count);
    let ripple = inner.fold(0.0, |most: f64, count| most.max((count / 1e3 - 1.0).abs()));
    println!("worst quantile error {worst:.4}, largest ripple {ripple:.4}");
    assert!(buckets.len() > 120 && ripple < 0.01, "{flat}");
    // The classic buckets are there too.
    let classic = prometheus.number("flat_seconds_bucket{le='+Inf'}");
    assert_eq!(classic, Some(128_000.0));
}

#[test]
#[ignore = "needs .ci/peers"]
fn without_the_key_a_prometheus_that_prefers_protobuf_keeps_its_series() {
    let registry = Registry::new();
    registry.root().histogram("size").record(1);
    let served = served(&registry, &[]);
    let prometheus = Prometheus::three(served.port, ALL_FEATURES);
    assert_eq!(prometheus.number("size_bucket{le='1.0'}"), Some(1.0));
    assert!(
        prometheus
            .results("{__name__=~'size|.*_created'}")
            .is_empty()
    );
}

#[test]
#[ignore = "needs .ci/peers"]
fn the_first_error_is_seen_with_and_without_created_timestamps() {
    let query = "(max_over_time(errors_total[5m]) unless errors_total offset 5m)\n  \
                 or increase(errors_total[5m])";
    assert!(include_str!("../../../docs/prometheus.md").contains(query));
    for features in ["", ALL_FEATURES] {
        let registry = Registry::new();
        let errors: Family<Counter> = registry.root().metric(Spec::new("errors").labels(["code"]));
        let served = served(&registry, PROTOBUF);
        let prometheus = Prometheus::three(served.port, features);
        errors.with("500").inc();
        prometheus.wait_until("count_over_time(errors_total[5m]) > 3");
        assert_eq!(prometheus.number(query), Some(1.0));
        let increase = prometheus.number("increase(errors_total[5m])").unwrap();
        assert_eq!(increase >= 1.0, !features.is_empty(), "{increase}");
    }
}

#[test]
#[ignore = "needs .ci/peers"]
fn exemplars_are_stored_from_protobuf_and_from_openmetrics() {
    #[timed(name = "exemplary", keep(order))]
    fn ship(order: &str) {}

    for (features, names) in [
        ("exemplar-storage", &["_bucket"][..]),
        (ALL_FEATURES, &["", "_bucket"]),
    ] {
        let served = served(Registry::global(), PROTOBUF);
        let prometheus = Prometheus::three(served.port, features);
        for name in names {
            let series = format!("function_duration_seconds{name}{{function='exemplary'}}");
            let found = wait_for(&series, || {
                ship("a é");
                let all = prometheus.api("query_exemplars", &[("query", &series)]);
                all.get(0).map(|series| series["exemplars"][0].clone())
            });
            assert_eq!(found["labels"]["order"], "a é");
        }
    }
}
