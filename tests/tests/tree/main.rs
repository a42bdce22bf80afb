//! The call tree, calls that have not ended, and the slowest calls.
//!
//! The tree and the clock of calls belong to the process, so each test has one of its own.

#![cfg(feature = "testing")]

mod bounds;
mod disable;
mod futures;
mod model;
mod odd_places;
mod reports;
#[cfg(feature = "tower")]
mod requests;
mod running;
mod slowest;
mod synchronous;

use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use metertree::data::{Calls, Snapshot};
use metertree::groups::Registry;
use metertree::setup::ManualClock;
use metertree_tests::allocator::Counting;
use metertree_tests::process::alone;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

static CLOCK: LazyLock<ManualClock> = LazyLock::new(ManualClock::new);

/// Runs `test` in a process in which only [`work`] makes time pass.
fn on_manual_clock(test: impl FnOnce()) {
    alone(|| {
        Registry::set_global_clock(CLOCK.clock()).unwrap();
        metertree::testing::time_calls_with(&CLOCK).unwrap();
        test();
    });
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn work(millis: u64) {
    CLOCK.advance(ms(millis));
}

fn now() -> u64 {
    CLOCK.now().monotonic().as_millis() as u64
}

async fn sleep(millis: u64) {
    let end = now() + millis;
    std::future::poll_fn(|context| {
        if now() >= end {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// A millisecond passes between polls.
fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    loop {
        match poll(future.as_mut()) {
            Poll::Ready(output) => return output,
            Poll::Pending => work(1),
        }
    }
}

/// A future that has been polled once.
fn started<F: Future>(future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    assert!(poll(future.as_mut()).is_pending());
    future
}

/// Each path with calls that ended, sorted, as `path: count sum self`, in milliseconds.
fn paths_in(snapshot: &Snapshot) -> Vec<String> {
    let ended = snapshot.paths().iter().filter(|calls| calls.count() > 0);
    let mut lines: Vec<_> = ended
        .map(|calls| {
            let [sum, own] = [calls.sum(), calls.self_time()].map(|time| time.as_millis());
            format!("{}: {} {sum} {own}", calls.path(), calls.count())
        })
        .collect();
    lines.sort();
    lines
}

fn paths() -> Vec<String> {
    paths_in(&metertree::snapshot())
}

#[track_caller]
fn calls_in(snapshot: &Snapshot, series: &str) -> Calls {
    let row = snapshot.iter().find(|row| row.id().to_string() == series);
    row.expect(series).interval().calls().unwrap().clone()
}

#[track_caller]
fn calls(series: &str) -> Calls {
    calls_in(&metertree::snapshot(), series)
}

/// The sum, self and busy of a series, in milliseconds.
#[track_caller]
fn times(series: &str) -> (u128, u128, Option<u128>) {
    let calls = calls(series);
    let sum = calls.durations().unwrap().sum() / 1_000_000;
    (
        sum,
        calls.self_time().unwrap().as_millis(),
        calls.busy().map(|busy| busy.as_millis()),
    )
}
