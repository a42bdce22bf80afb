//! When things fall due. All times are readings of the monotonic clock.

use std::time::{Duration, SystemTime};

use crate::wiring::MIN_INTERVAL;
use crate::{Moment, Registry};

/// Due at `origin` plus every whole number of periods, so that lateness never adds up.
pub(super) struct Grid {
    origin: Duration,
    period: Duration,
    due: Duration,
}

impl Grid {
    /// First due at the earliest grid point that is later than `after`.
    pub(super) fn new(origin: Duration, period: Duration, after: Duration) -> Self {
        let period = period.max(MIN_INTERVAL);
        let nanos = after.saturating_sub(origin).as_nanos() % period.as_nanos();
        let into_period = Duration::new(
            (nanos / 1_000_000_000) as u64,
            (nanos % 1_000_000_000) as u32,
        );
        let due = after.saturating_add(period - into_period);
        Self {
            origin,
            period,
            due,
        }
    }

    /// First due at `origin` itself.
    pub(super) fn due_at_once(origin: Duration, period: Duration) -> Self {
        Self {
            due: origin,
            ..Self::new(origin, period, origin)
        }
    }

    pub(super) fn due(&self) -> Duration {
        self.due
    }

    /// Whether it is due; if so, moves on. Points that were missed fall due together, once.
    pub(super) fn take(&mut self, now: Duration) -> bool {
        let is_due = now >= self.due;
        if is_due {
            *self = Self::new(self.origin, self.period, now);
        }
        is_due
    }
}

/// A time of day, waited for on the monotonic clock so that setting the time cannot move it.
pub(super) struct Boundary {
    wall: SystemTime,
    due: Duration,
}

impl Boundary {
    /// Up to this much, a wall clock that is behind has drifted rather than been set.
    const DRIFT: Duration = Duration::from_secs(1);

    pub(super) fn new(wall: SystemTime, now: Moment) -> Self {
        let wait = wall
            .duration_since(now.wall())
            .ok()
            .filter(|wait| !wait.is_zero());
        let due = now.monotonic().saturating_add(wait.unwrap_or(MIN_INTERVAL));
        Self { wall, due }
    }

    pub(super) fn due(&self) -> Duration {
        self.due
    }

    pub(super) fn is_reached(&mut self, now: Moment) -> bool {
        if now.monotonic() < self.due {
            return false;
        }
        let early = self.wall.duration_since(now.wall()).unwrap_or_default();
        if early.is_zero() || early > Self::DRIFT {
            return true;
        }
        // Reporting just ahead of the boundary would be followed by a second report on it.
        self.due = now.monotonic().saturating_add(early);
        false
    }
}

/// Advances rates and windows, on the grid on which their steps lie.
pub(super) struct Sampler {
    registry: Registry,
    grid: Grid,
}

impl Sampler {
    const PERIOD: Duration = Duration::from_secs(5);

    pub(super) fn new(registry: Registry, start: Moment) -> Self {
        let grid = Grid::new(Duration::ZERO, Self::PERIOD, start.monotonic());
        Self { registry, grid }
    }

    pub(super) fn due(&self) -> Duration {
        self.grid.due()
    }

    pub(super) fn tick(&mut self, now: Moment) {
        if self.grid.take(now.monotonic()) {
            self.registry.sample(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_is_due_exactly_when_a_point_has_been_passed() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let (origin, period) = (random.u64(..1_000), random.u64(10..500));
            let at = Duration::from_millis;
            let mut grid = Grid::new(at(origin), at(period), at(origin));
            let mut now = origin;
            for _ in 0..50 {
                let points_before = (now - origin) / period;
                now += random.u64(..2 * period + 2);
                assert_eq!(grid.take(at(now)), (now - origin) / period > points_before);
            }
        }
    }

    #[test]
    fn the_longest_period_is_never_due() {
        let start = Duration::from_secs(3);
        assert!(!Grid::new(start, Duration::MAX, start).take(Duration::from_secs(u32::MAX.into())));
    }
}
