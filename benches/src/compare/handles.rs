//! Counters, histograms and families.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::hint::black_box;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use metertree::{Counter, Family, Metrics, Spec, Static, timed};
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
        .target(0.5, Some(0.5))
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

#[derive(Metrics)]
struct Fields {
    hits: Counter,
    #[metric(labels(route))]
    puts: Family<Counter>,
}

pub fn statics() {
    static HITS: Static<Counter> = Static::new("static.hits");
    static PUTS: Static<Family<Counter>> = Static::new("static.puts");
    let key = routes();
    Case::new("Counter in a static", &[1, 2])
        .add("`Static`", |_| called("", |_| HITS.inc()))
        .add("a derived struct's field", |_| {
            called("", |_| Fields::global().hits.inc())
        })
        .target(1.2, Some(1.2))
        .run();
    Case::new("Family in a static", &[1, 2])
        .add("`Static`", |number| {
            called(key(number), |key| PUTS.with(key).inc())
        })
        .add("a derived struct's field", |number| {
            called(key(number), |key| Fields::global().puts.with(key).inc())
        })
        .target(1.2, Some(1.2))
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
        .target(0.8, Some(0.8))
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
        .target(1.15, Some(1.15))
        .run();
}

/// Keys like the routes of a service: a little over 16 bytes, and alike up to the last three.
fn routes() -> impl Fn(usize) -> &'static str + Sync {
    let routes: Vec<&'static str> = (0..100)
        .map(|at| &*format!("/api/v1/route_{at:03}").leak())
        .collect();
    sequence(move |random| routes[random.usize(..routes.len())])
}

/// Keeps `record` out of the benchmark's loop, from which the optimiser would hoist its loads.
/// A `black_box` on the key would cost fastmetrics a stalled load, and a third of its speed.
#[inline(never)]
fn called(key: &'static str, record: impl Fn(&'static str)) {
    record(key);
}

pub fn families(otel: &Meter) {
    let key = routes();
    let ours: Family<Counter> = metertree::root().metric(Spec::new("family").labels(["route"]));
    let fast = fastmetrics::metrics::family::Family::<&str, fastmetrics::metrics::counter::Counter>::default();
    let client = client::family::Family::<&str, client::counter::Counter>::default();
    let otel = otel.u64_counter("family").build();
    Case::new("Counter by key, 100 routes", &[1, 2])
        .add("metertree `Family::with`", |number| {
            called(key(number), |key| ours.with(key).inc())
        })
        .add("fastmetrics", |number| {
            called(key(number), |key| {
                fast.with_or_new(&key, |counter| counter.inc())
            })
        })
        .target(0.9, Some(0.35))
        .add("metrics", |number| {
            called(key(number), |key| {
                metrics::counter!("family", "route" => key).increment(1)
            })
        })
        .add("prometheus-client", |number| {
            called(key(number), |key| _ = client.get_or_create(&key).inc())
        })
        .add("opentelemetry", |number| {
            called(key(number), |key| {
                otel.add(1, &[KeyValue::new("route", key)])
            })
        })
        .run();

    // Up to 15 bytes, a key takes a shorter way.
    let topics: Vec<&'static str> = (0..100).map(|at| &*format!("topic-{at}").leak()).collect();
    let key = sequence(|random| topics[random.usize(..topics.len())]);
    Case::new("Counter by key, 100 short words", &[1, 2])
        .add("metertree `Family::with`", |number| {
            called(key(number), |key| ours.with(key).inc())
        })
        .add("fastmetrics", |number| {
            called(key(number), |key| {
                fast.with_or_new(&key, |counter| counter.inc())
            })
        })
        .target(0.9, Some(0.35))
        .run();
}

#[inline(never)]
#[timed]
fn unlabelled(_route: &str, number: usize) -> usize {
    black_box(number)
}

#[inline(never)]
#[timed(labels(route = _route))]
fn labelled(_route: &str, number: usize) -> usize {
    black_box(number)
}

#[timed(labels(route = _route))]
async fn request(_route: &str) {
    let mut ready = false;
    poll_fn(|_| match std::mem::replace(&mut ready, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await;
}

type Request = Pin<Box<dyn Future<Output = ()>>>;

thread_local! {
    static ONE: RefCell<VecDeque<Request>> = RefCell::default();
    static MANY: RefCell<VecDeque<Request>> = RefCell::default();
}

/// Starts a request, and finishes the oldest if `in_flight` were waiting already.
fn serve(waiting: &mut VecDeque<Request>, in_flight: usize, route: &'static str) {
    let context = &mut Context::from_waker(Waker::noop());
    if waiting.len() == in_flight {
        let mut oldest = waiting.pop_front().expect("a waiting request");
        assert!(oldest.as_mut().poll(context).is_ready());
    }
    let mut newest: Request = Box::pin(request(route));
    assert!(newest.as_mut().poll(context).is_pending());
    waiting.push_back(newest);
}

pub fn labelled_calls() {
    let route = routes();
    Case::new("Timed function, 100 routes", &[1, 2])
        .add("with the route as a label", |number| {
            _ = labelled(route(number), number)
        })
        .add("without", |number| _ = unlabelled(route(number), number))
        .target(1.7, Some(1.7))
        .run();
    // One route, so that the threads would meet on a shared cache line if there were one.
    let route = || black_box("/api/v1/route_042");
    Case::new("Labelled async calls in flight", &[1, 2])
        .add("1,000 on each thread", |_| {
            MANY.with_borrow_mut(|waiting| serve(waiting, 1_000, route()))
        })
        .add("one on each thread", |_| {
            ONE.with_borrow_mut(|waiting| serve(waiting, 1, route()))
        })
        .target(1.2, Some(1.2))
        .run();
}
