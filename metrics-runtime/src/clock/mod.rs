//! Time: an injectable clock for the read side, and the stopwatch that times calls.

#[cfg(any(feature = "report", feature = "oal"))]
pub(crate) mod calendar;
mod calibration;
pub(crate) mod cycles;
mod stopwatch;

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use once_cell::sync::Lazy;

use crate::sync::Lock;
pub(crate) use stopwatch::{Calibrated, Stopwatch};

/// False on bare WebAssembly, where asking for the time traps. It has no threads or
/// environment variables either.
pub(crate) const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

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
    pub(crate) fn watch(&self, watcher: Weak<dyn Watcher>) {
        if let Some(manual) = &self.0 {
            manual.0.lock().watchers.push(watcher);
        }
    }

    /// The current time.
    pub fn now(&self) -> Moment {
        static STARTED: Lazy<Instant> = Lazy::new(Instant::now);
        match &self.0 {
            Some(manual) => manual.now(),
            None if !HAS_CLOCK => Moment {
                monotonic: Duration::ZERO,
                wall: SystemTime::UNIX_EPOCH,
            },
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
pub struct ManualClock(Arc<Lock<Manual>>);

#[derive(Debug)]
struct Manual {
    now: Moment,
    watchers: Vec<Weak<dyn Watcher>>,
}

/// Is told the time just before and just after a manual clock jumps. Nothing is recorded in
/// between, so a history can place every event exactly.
pub(crate) trait Watcher: Send + Sync {
    fn time_is(self: Arc<Self>, now: Moment);
}

impl ManualClock {
    /// A clock that stands at 2024-01-01 00:00:00 UTC.
    pub fn new() -> Self {
        Self::starting_at(SystemTime::UNIX_EPOCH + Duration::from_secs(1_704_067_200))
    }

    /// A clock whose time of day is `wall`.
    pub fn starting_at(wall: SystemTime) -> Self {
        let now = Moment {
            monotonic: Duration::ZERO,
            wall,
        };
        Self(Arc::new(Lock::new(Manual {
            now,
            watchers: Vec::new(),
        })))
    }

    /// Lets time pass, and returns the new time. Rates and windows follow at once.
    pub fn advance(&self, by: Duration) -> Moment {
        self.tell_watchers();
        {
            let now = &mut self.0.lock().now;
            now.monotonic = now.monotonic.saturating_add(by);
            now.wall = now.wall.checked_add(by).unwrap_or(now.wall);
        }
        self.tell_watchers()
    }

    /// Steps the time of day, as an administrator or NTP would. No time passes.
    pub fn set_wall(&self, wall: SystemTime) {
        self.0.lock().now.wall = wall;
    }

    /// The current time.
    pub fn now(&self) -> Moment {
        self.0.lock().now
    }

    /// This clock in the form that a registry takes.
    pub fn clock(&self) -> Clock {
        Clock(Some(self.clone()))
    }

    fn tell_watchers(&self) -> Moment {
        let mut manual = self.0.lock();
        manual.watchers.retain(|watcher| watcher.strong_count() > 0);
        let (now, watchers) = (manual.now, manual.watchers.clone());
        drop(manual);
        watchers
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|watcher| watcher.time_is(now));
        now
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}
