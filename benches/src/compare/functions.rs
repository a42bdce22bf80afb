//! What an attribute adds to an empty function.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use metertree::oal::{Call, Peer, Stock};
use metertree::{counted, metered, timed};
use metriken::ShardedCounterHistogram;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

use crate::harness::Case;

#[inline(never)]
pub fn bare(number: usize) -> usize {
    black_box(number)
}

#[counted]
#[inline(never)]
fn with_counted(number: usize) -> usize {
    black_box(number)
}

#[timed]
#[inline(never)]
pub fn with_timed(number: usize) -> usize {
    black_box(number)
}

#[timed(labels(table = _table))]
#[inline(never)]
fn with_label(_table: &str, number: usize) -> usize {
    black_box(number)
}

#[metered]
#[inline(never)]
fn with_metered(number: usize) -> usize {
    black_box(number)
}

#[timed]
async fn async_timed(number: usize) -> usize {
    black_box(number)
}

#[metered]
async fn async_metered(number: usize) -> usize {
    black_box(number)
}

#[hotpath::measure]
#[inline(never)]
pub fn with_hotpath(number: usize) -> usize {
    black_box(number)
}

/// The same function, timed by hand.
#[inline(never)]
pub fn between<T>(start: impl Fn() -> T, number: usize, stop: impl Fn(T)) -> usize {
    let started = start();
    let result = black_box(number);
    stop(started);
    result
}

#[inline(never)]
pub fn with_metriken(clock: &quanta::Clock, body: impl FnOnce()) {
    static METRIKEN: ShardedCounterHistogram = ShardedCounterHistogram::new(6, 64);
    let start = clock.raw();
    body();
    _ = METRIKEN.increment(clock.delta_as_nanos(start, clock.raw()));
}

#[inline(never)]
fn complete(future: impl Future<Output = usize>) {
    _ = black_box(black_box(pin!(future)).poll(&mut Context::from_waker(Waker::noop())));
}

pub fn timed(otel: &opentelemetry::metrics::Meter) {
    let _hotpath = hotpath::HotpathGuardBuilder::new("compare")
        .format(hotpath::Format::None)
        .build();
    let clock = quanta::Clock::new();
    let ticks = || clock.raw();
    let seconds = |start| clock.delta_as_nanos(start, clock.raw()) as f64 / 1e9;
    let facade = metrics::histogram!("timed");
    let client = Histogram::new(exponential_buckets(1e-6, 4.0, 12));
    let otel = otel.f64_histogram("timed").build().bind(&[]);

    Case::new("Timed empty function", &[1, 2])
        .add("metertree `#[timed]`", |number| _ = with_timed(number))
        .add("hotpath's attribute", |number| _ = with_hotpath(number))
        .target(0.45, Some(0.45))
        .add("metriken sharded + quanta", |number| {
            with_metriken(&clock, || _ = black_box(number))
        })
        .target(1.05, Some(1.05))
        .add("two cycle-counter reads", |number| {
            _ = between(ticks, number, |start| _ = black_box(clock.raw() - start))
        })
        .target(1.35, Some(1.35))
        .add("two `Instant::now`", |number| {
            _ = between(Instant::now, number, |start| _ = black_box(start.elapsed()))
        })
        .add("metrics + quanta", |number| {
            _ = between(ticks, number, |start| facade.record(seconds(start)))
        })
        .add("prometheus-client + quanta", |number| {
            _ = between(ticks, number, |start| client.observe(seconds(start)))
        })
        .add("opentelemetry + quanta", |number| {
            _ = between(ticks, number, |start| otel.record(seconds(start)))
        })
        .run();
    crate::tree::cases(&clock);
}

pub fn metered() {
    Case::new("Metered function", &[1, 2])
        .add("`#[metered]`", |number| _ = with_metered(number))
        .add("`#[timed]`", |number| _ = with_timed(number))
        .target(1.15, Some(1.15))
        .add("`#[timed]` with a label", |number| {
            _ = with_label(black_box("users"), number)
        })
        .add("`#[counted]`", |number| _ = with_counted(number))
        .add("no attribute", |number| _ = bare(number))
        .run();
    Case::new("Metered async function", &[1, 2])
        .add("`#[metered]`", |number| complete(async_metered(number)))
        .add("`#[timed]`", |number| complete(async_timed(number)))
        .target(1.15, Some(1.15))
        .run();
}

pub fn dispatch() {
    let stock = Stock::global();
    Case::new("A call through the stock rules", &[1, 2])
        .add("`Stock::dispatch`", |number| {
            let callee = Peer::service("shop")
                .instance("shop-1")
                .endpoint("GET:/cart");
            let caller = Peer::service("web").instance("web-1").endpoint("GET:/");
            stock.dispatch(
                &Call::served(callee, Duration::from_millis(number as u64 % 200)).caller(caller),
            );
        })
        .run();
}
