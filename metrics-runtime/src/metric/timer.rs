//! Distributions of durations.

use std::borrow::Cow;
use std::time::Duration;

use super::histogram::Values;
use super::{OFF, recorder};
use crate::cell::DistributionAddress;
use crate::clock::{HAS_CLOCK, Stopwatch};
use crate::registry::Handle;

/// How long something takes: exact count, minimum, maximum and mean, and percentiles within 1 %.
///
/// ```
/// use std::time::Duration;
///
/// let refill = metertree::root().timer("cache.refill");
/// refill.record(Duration::from_millis(3));
/// let sum: u32 = refill.time(|| (1..=100).sum());
/// {
///     let _timing = refill.start();
///     // Recorded when the block ends, however it ends.
/// }
/// ```
#[derive(Clone)]
pub struct Timer(Handle<Values>, DistributionAddress);

recorder!(
    Timer,
    Timer,
    Values,
    |_| {
        // Chooses the clock now, rather than inside the first timing.
        Stopwatch::get();
        Values::new()
    },
    address or DistributionAddress::NOWHERE
);

impl Timer {
    /// Records a duration. One of more than 584 years counts as that long.
    #[inline]
    pub fn record(&self, duration: Duration) {
        self.0
            .record(self.1, duration.as_nanos().try_into().unwrap_or(u64::MAX));
    }

    /// Runs `work` and records how long it took, even if it panics.
    #[inline]
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let _timing = self.start();
        work()
    }

    /// Starts a timing that is recorded when the guard is dropped.
    #[inline]
    pub fn start(&self) -> TimerGuard<'_> {
        TimerGuard::start(Cow::Borrowed(self))
    }

    /// The same with a guard that owns the timer, so that it can be stored or outlive a lookup in
    /// a [`Family`](crate::Family).
    pub fn start_owned(&self) -> TimerGuard<'static> {
        TimerGuard::start(Cow::Owned(self.clone()))
    }
}

/// A timing under way. It is recorded once: on drop, or by [`stop`](Self::stop).
#[derive(Debug)]
#[must_use = "the timing ends when this is dropped; bind it, as in `let _timing = ...`"]
pub struct TimerGuard<'a> {
    timer: Option<Cow<'a, Timer>>,
    started: u64,
}

impl<'a> TimerGuard<'a> {
    #[inline]
    fn start(timer: Cow<'a, Timer>) -> Self {
        if OFF || !HAS_CLOCK {
            return Self {
                timer: None,
                started: 0,
            };
        }
        Self {
            timer: Some(timer),
            started: Stopwatch::get().start(),
        }
    }

    /// Records the time so far, and returns it.
    #[inline]
    pub fn stop(mut self) -> Duration {
        Duration::from_nanos(self.finish())
    }

    /// Records nothing.
    pub fn discard(mut self) {
        self.timer = None;
    }

    #[inline]
    fn finish(&mut self) -> u64 {
        self.timer.take().map_or(0, |timer| {
            let nanos = Stopwatch::get().nanos_since(self.started);
            timer.0.record(timer.1, nanos);
            nanos
        })
    }
}

impl Drop for TimerGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.finish();
    }
}
