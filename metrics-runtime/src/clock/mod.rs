//! Time: an injectable clock for the read side, and the stopwatch that times calls.

mod stopwatch;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use once_cell::sync::Lazy;

pub(crate) use stopwatch::Stopwatch;

/// A point in time on both clocks: rates use the monotonic one, timestamps the wall clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    monotonic: Duration,
    wall: SystemTime,
}

impl Moment {
    /// Time since the clock started. It never goes back.
    pub fn monotonic(self) -> Duration {
        self.monotonic
    }

    /// The time of day. It may step either way.
    pub fn wall(self) -> SystemTime {
        self.wall
    }

    /// Monotonic time since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Moment) -> Duration {
        self.monotonic.saturating_sub(earlier.monotonic)
    }
}

/// Where a [`Registry`](crate::Registry) and its reporters get the time.
///
/// The default is the system's clock; [`ManualClock::clock`] gives one for tests. Durations of
/// calls are always real: they come from the cycle counter.
#[derive(Clone, Debug, Default)]
pub struct Clock(Option<ManualClock>);

impl Clock {
    /// The current time.
    pub fn now(&self) -> Moment {
        static STARTED: Lazy<Instant> = Lazy::new(Instant::now);
        match &self.0 {
            Some(manual) => manual.now(),
            None => Moment {
                monotonic: STARTED.elapsed(),
                wall: SystemTime::now(),
            },
        }
    }
}

/// A clock that moves only when told to. Clones share one time.
///
/// ```
/// use std::time::Duration;
/// use metertree::{ManualClock, Registry};
///
/// let clock = ManualClock::new();
/// let mut reader = Registry::with_clock(clock.clock()).reader();
/// clock.advance(Duration::from_secs(60));
/// assert_eq!(reader.get_value_and_reset().elapsed(), Duration::from_secs(60));
/// ```
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<Mutex<Moment>>);

impl ManualClock {
    /// A clock that stands at 2024-01-01 00:00:00 UTC.
    pub fn new() -> Self {
        Self::starting_at(SystemTime::UNIX_EPOCH + Duration::from_secs(1_704_067_200))
    }

    /// A clock whose time of day is `wall`.
    pub fn starting_at(wall: SystemTime) -> Self {
        Self(Arc::new(Mutex::new(Moment {
            monotonic: Duration::ZERO,
            wall,
        })))
    }

    /// Lets time pass, and returns the new time.
    pub fn advance(&self, by: Duration) -> Moment {
        self.update(|now| {
            now.monotonic = now.monotonic.saturating_add(by);
            now.wall = now.wall.checked_add(by).unwrap_or(now.wall);
        })
    }

    /// Steps the time of day, as an administrator or NTP would. No time passes.
    pub fn set_wall(&self, wall: SystemTime) {
        self.update(|now| now.wall = wall);
    }

    /// The current time.
    pub fn now(&self) -> Moment {
        self.update(|_| {})
    }

    /// This clock in the form that a registry takes.
    pub fn clock(&self) -> Clock {
        Clock(Some(self.clone()))
    }

    fn update(&self, change: impl FnOnce(&mut Moment)) -> Moment {
        let mut now = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut now);
        *now
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}
