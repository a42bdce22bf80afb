//! Counters, histograms and families.

use std::hint::black_box;

use metertree::{Counter, Family, Spec};
use metriken::ShardedCounterHistogram;
use opentelemetry::KeyValue;
use opentelemetry::metrics::Meter;
use prometheus_client::metrics as client;

use crate::harness::Case;

/// Enough that no two of the benchmark's threads share one.
const SHARDS: usize = 64;
const PICKS: usize = 1 << 14;

/// A fixed random sequence, too long for a branch predictor to learn.
fn sequence<T>(mut pick: impl FnMut(&mut fastrand::Rng) -> T) -> impl Fn(usize) -> T + Sync
where
    T: Copy + Sync,
{
    let mut random = fastrand::Rng::with_seed(7);
    let picks: Box<[T; PICKS]> = (0..PICKS)
        .map(|_| pick(&mut random))
        .collect::<Vec<_>>()
        .try_into()
        .ok()
        .unwrap();
    move |number| picks[number % PICKS]
}

/// Like latencies in nanoseconds: spread evenly over the powers of two from 1 µs to 16 ms.
fn latencies() -> impl Fn(usize) -> u64 + Sync {
    sequence(|random| (10.0 + 14.0 * random.f64()).exp2() as u64)
}

/// One increment of each of 16 counters, as a request handler might make.
fn sixteen<C: Sync>(
    make: impl FnMut(usize) -> C,
    increment: impl Fn(&C) + Sync,
) -> impl Fn(usize) + Sync {
    let counters: [C; 16] = std::array::from_fn(make);
    move |_| black_box(&counters).iter().for_each(&increment)
}

pub fn counters(otel: &Meter) {
    let name = |at| format!("counter{at}");
    Case::new("Counter, 16 per call", &[1, 2])
        .add(
            "metertree",
            sixteen(|at| metertree::root().counter(name(at)), Counter::inc),
        )
        .add(
            "fast-telemetry",
            sixteen(
                |_| fast_telemetry::Counter::new(SHARDS),
                |counter| counter.inc(),
            ),
        )
        .target(0.6, Some(0.6))
        .add(
            "metrics",
            sixteen(
                |at| metrics::counter!(name(at)),
                |counter| counter.increment(1),
            ),
        )
        .add(
            "prometheus-client",
            sixteen(
                |_| <client::counter::Counter>::default(),
                |counter| _ = counter.inc(),
            ),
        )
        .add(
            "opentelemetry",
            sixteen(
                |at| otel.u64_counter(name(at)).build().bind(&[]),
                |counter| counter.add(1),
            ),
        )
        .run();
}

pub fn histogram(otel: &Meter) {
    let value = latencies();
    let ours = metertree::root().histogram("histogram");
    let fast = fast_telemetry::Distribution::new(SHARDS);
    let metriken = ShardedCounterHistogram::new(6, 64);
    let facade = metrics::histogram!("histogram");
    let client =
        client::histogram::Histogram::new(client::histogram::exponential_buckets(1e3, 2.0, 15));
    let bounds = (10..25).map(|power| f64::from(power).exp2()).collect();
    let otel = otel
        .u64_histogram("histogram")
        .with_boundaries(bounds)
        .build()
        .bind(&[]);
    Case::new("Histogram record", &[1, 2])
        .add("metertree", |number| ours.record(value(number)))
        .add("fast-telemetry `Distribution`", |number| {
            fast.record(value(number))
        })
        .target(1.15, Some(1.15))
        .add("metriken sharded", |number| {
            _ = metriken.increment(value(number))
        })
        .add("metrics", |number| facade.record(value(number) as f64))
        .add("prometheus-client", |number| {
            client.observe(value(number) as f64)
        })
        .add("opentelemetry", |number| otel.record(value(number)))
        .run();
}

pub fn many_histograms() {
    let (value, which) = (latencies(), sequence(|random| random.u16(..1_000)));
    // Shifts the two sequences against each other, so that each histogram gets ever new values.
    let pick = |number: usize| (usize::from(which(number)), value(number + number / PICKS));
    let ours: Vec<_> = (0..1_000)
        .map(|at| metertree::root().histogram(format!("many{at}")))
        .collect();
    let metriken: Vec<_> = (0..1_000)
        .map(|_| ShardedCounterHistogram::new(6, 64))
        .collect();
    let fast: Vec<_> = (0..1_000)
        .map(|_| fast_telemetry::Distribution::new(SHARDS))
        .collect();
    Case::new("1,000 histograms, random order", &[1, 2])
        .add("metertree", |number| {
            let (at, value) = pick(number);
            ours[at].record(value);
        })
        .add("metriken sharded", |number| {
            let (at, value) = pick(number);
            _ = metriken[at].increment(value);
        })
        .target(0.6, None)
        .add("fast-telemetry `Distribution`", |number| {
            let (at, value) = pick(number);
            fast[at].record(value);
        })
        .run();
}

pub fn families(otel: &Meter) {
    let keys: Vec<&'static str> = (0..100).map(|at| &*format!("topic-{at}").leak()).collect();
    let key = sequence(|random| keys[random.usize(..keys.len())]);
    let ours: Family<Counter> = metertree::root().metric(Spec::new("family").labels(["topic"]));
    let fast = fastmetrics::metrics::family::Family::<&str, fastmetrics::metrics::counter::Counter>::default();
    let client = client::family::Family::<&str, client::counter::Counter>::default();
    let otel = otel.u64_counter("family").build();
    Case::new("Counter by `&str`, 100 keys", &[1, 2])
        .add("metertree `Family::with`", |number| {
            ours.with(key(number)).inc()
        })
        .add("fastmetrics", |number| {
            fast.with_or_new(&key(number), |counter| counter.inc())
        })
        .target(1.1, Some(0.35))
        .add("metrics", |number| {
            metrics::counter!("family", "topic" => key(number)).increment(1)
        })
        .add("prometheus-client", |number| {
            _ = client.get_or_create(&key(number)).inc()
        })
        .add("opentelemetry", |number| {
            otel.add(1, &[KeyValue::new("topic", key(number))])
        })
        .run();
}
