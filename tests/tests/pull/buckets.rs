//! The bounds of histograms and the counts under them.

use std::time::Duration;

use metertree::prometheus::{Buckets, Format, Renderer, render};
use metertree::{Registry, Spec};

use crate::fixtures::Served;
use crate::http::get;

/// The `le` and count of each bucket of a histogram without labels.
fn buckets(text: &str, name: &str) -> Vec<(f64, usize)> {
    let start = format!("{name}_bucket{{le=\"");
    let pairs = text
        .lines()
        .filter_map(|line| line.strip_prefix(&start)?.split_once("\"} "));
    pairs
        .map(|(le, count)| (le.parse().unwrap(), count.parse().unwrap()))
        .collect()
}

#[test]
fn every_default_bucket_counts_exactly_the_values_up_to_its_label() {
    let registry = Registry::new();
    let timer = registry.root().timer("wait");
    let idle = buckets(&render(&registry, Format::Text), "wait_seconds");
    assert!(idle.iter().all(|(_, count)| *count == 0));
    assert!(
        idle[0].0 < 1.02e-6 && idle[idle.len() - 2].0 >= 500.0,
        "{idle:?}"
    );

    let mut random = fastrand::Rng::with_seed(6);
    let mut nanos = Vec::new();
    for (le, _) in &idle[..idle.len() - 1] {
        let edge = (le * 1e9).round() as u64;
        nanos.extend([edge - 1, edge, edge + 1]);
        nanos.extend((0..100).map(|_| random.u64(edge / 100 * 97..edge / 100 * 103)));
    }
    nanos
        .iter()
        .for_each(|&value| timer.record(Duration::from_nanos(value)));
    for (le, count) in buckets(&render(&registry, Format::Text), "wait_seconds") {
        let truth = nanos
            .iter()
            .filter(|&&value| value as f64 / 1e9 <= le)
            .count();
        assert_eq!(count, truth, "le={le}");
    }
}

#[test]
fn any_bound_moves_up_by_less_than_the_stated_error() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let bound = random.u64(..1 << 52) >> random.u32(..52);
        let registry = Registry::new();
        registry.root().histogram("size").record(bound);
        let mut text = String::new();
        let mut renderer = Renderer::new(&registry).buckets(Buckets::values([bound, bound]));
        renderer.render(Format::Text, &mut text);
        let [(le, 1), (f64::INFINITY, 1)] = buckets(&text, "size")[..] else {
            panic!("{text}");
        };
        assert!(
            (bound as f64..=bound as f64 * 1.016).contains(&le),
            "{le} for {bound}"
        );
    }
}

#[test]
fn bounds_can_be_configured_in_general_and_by_name() {
    let keys = [
        ("buckets.durations", "1 s, 100 ms"),
        ("buckets.values", "[10, 1000]"),
        ("buckets.for.db.*", "5 ms"),
        ("buckets.labels", "as-given"),
    ];
    let served = Served::new("prometheus", &keys);
    let root = served.registry.root();
    root.timer("wait").record(Duration::from_millis(100));
    root.timer("db.load").record(Duration::from_millis(6));
    root.histogram("db.rows").record(11);
    root.histogram(Spec::new("lag").unit("ms")).record(101);

    let reply = get(served.port, "/metrics");
    let of = |name| buckets(reply.text(), name);
    let all = (f64::INFINITY, 1);
    assert_eq!(of("wait_seconds"), [(0.1, 1), (1.0, 1), all]);
    assert_eq!(of("db_load_seconds"), [(0.005, 0), all]);
    assert_eq!(of("db_rows"), [(10.0, 0), (1000.0, 1), all]);
    assert_eq!(of("lag_seconds"), [(0.1, 0), (1.0, 1), all]);
}
