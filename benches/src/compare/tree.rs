//! What the call tree, waiting, kept values and the run-time switch cost.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use metertree::timed;

use crate::functions::{bare, between, with_hotpath, with_metriken, with_timed};
use crate::harness::Case;

#[timed]
#[inline(never)]
fn caller(number: usize) -> usize {
    with_timed(number)
}

#[hotpath::measure]
#[inline(never)]
fn hotpath_caller(number: usize) -> usize {
    with_hotpath(number)
}

#[timed(keep(number, customer))]
#[inline(never)]
fn with_keep(number: usize, customer: &str) -> usize {
    black_box(number)
}

#[timed(name = "declined.function")]
#[inline(never)]
fn disabled(number: usize) -> usize {
    black_box(number)
}

async fn yield_once() {
    let mut has_yielded = false;
    std::future::poll_fn(|_| match std::mem::replace(&mut has_yielded, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await;
}

#[timed]
async fn suspends(number: usize) -> usize {
    yield_once().await;
    black_box(number)
}

#[hotpath::measure(future = true)]
async fn hotpath_suspends(number: usize) -> usize {
    yield_once().await;
    black_box(number)
}

#[inline(never)]
fn poll_twice(future: impl Future<Output = usize>) {
    let (mut future, mut context) = (pin!(future), Context::from_waker(Waker::noop()));
    for _ in 0..2 {
        _ = black_box(black_box(future.as_mut()).poll(&mut context));
    }
}

/// hotpath's guard must be alive.
pub fn cases(clock: &quanta::Clock) {
    let reads = |number| {
        between(
            || clock.raw(),
            number,
            |start| _ = black_box(clock.raw() - start),
        )
    };
    Case::new("Timed function in a timed caller", &[1, 2])
        .add("metertree, both calls", |number| _ = caller(number))
        .add("hotpath's attribute", |number| _ = hotpath_caller(number))
        .target(0.45, Some(0.45))
        .add("metriken sharded + quanta", |number| {
            with_metriken(clock, || with_metriken(clock, || _ = black_box(number)))
        })
        .target(1.05, Some(1.05))
        .add("four cycle-counter reads", |number| {
            let start = clock.raw();
            reads(number);
            black_box(clock.raw() - start);
        })
        .target(1.35, Some(1.35))
        .run();

    Case::new("Async function that suspends once", &[1, 2])
        .add("metertree `#[timed]`", |number| {
            poll_twice(suspends(number))
        })
        .add("hotpath with `future = true`", |number| {
            poll_twice(hotpath_suspends(number))
        })
        .target(0.2, Some(0.2))
        .run();

    Case::new("Keeping an integer and a short string", &[1, 2])
        .add("`#[timed(keep(..))]`", |number| {
            _ = with_keep(number, black_box("c-19"))
        })
        .add("`#[timed]`", |number| _ = with_timed(number))
        .at_most_nanos_more(10.0)
        .run();

    let settings = metertree::builder().set("metrics.reporters", "none");
    let _pipeline = settings
        .set("metrics.disable", "declined.*")
        .manual()
        .expect("valid keys");
    Case::new("Disabled function", &[1, 2])
        .add("`#[timed]` under `metrics.disable`", |number| {
            _ = disabled(number)
        })
        .add("no attribute", |number| _ = bare(number))
        .at_most_nanos_more(2.0)
        .run();
}
