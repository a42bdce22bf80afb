//! A sliding window over running totals.

use std::time::Duration;

use crate::data::Window;

/// Running totals as they stood at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Sample {
    /// Nanoseconds of monotonic time.
    pub(super) at: u64,
    /// The low 64 bits of the total, which is enough to recover the change over one step.
    pub(super) sum: i64,
    pub(super) times: i64,
}

/// One sample for each of the last few ticks of a fixed grid.
///
/// A sample keeps the time at which it was really taken. A late one therefore stretches the
/// window, and no total is ever estimated.
#[derive(Debug)]
pub(super) struct Ring {
    slots: Box<[Sample]>,
    oldest: usize,
    step: u64,
    next_tick: u64,
}

impl Ring {
    /// A window of `steps` times `step` nanoseconds, whose totals were zero at `start`.
    pub(super) fn new(start: u64, step: u64, steps: usize) -> Self {
        let seed = Sample {
            at: start,
            ..Sample::default()
        };
        Self {
            slots: vec![seed; steps + 1].into(),
            oldest: 0,
            step,
            next_tick: start.saturating_add(step),
        }
    }

    /// Takes a sample for each tick that passed between two consecutive readings.
    pub(super) fn advance(&mut self, previous: Sample, current: Sample) {
        let Some(late) = current.at.checked_sub(self.next_tick) else {
            return;
        };
        let last_tick = current.at - late % self.step;
        let ticks = (late / self.step + 1).min(self.slots.len() as u64);
        let idle = (previous.sum, previous.times) == (current.sum, current.times);
        for ticks_back in (0..ticks).rev() {
            self.slots[self.oldest] = if idle {
                Sample {
                    at: last_tick - ticks_back * self.step,
                    ..current
                }
            } else if ticks_back == 0 {
                current
            } else {
                previous
            };
            self.oldest = (self.oldest + 1) % self.slots.len();
        }
        self.next_tick = last_tick.saturating_add(self.step);
    }

    pub(super) fn span(&self) -> Duration {
        Duration::from_nanos(self.step * (self.slots.len() as u64 - 1))
    }

    /// The difference between the newest sample and the oldest.
    pub(super) fn window(&self) -> Window {
        let (newer, older) = self.slots.split_at(self.oldest);
        let first = older[0];
        let (mut sum, mut last) = (0, first);
        // Step by step, so that a window may hold more than 64 bits' worth.
        for sample in older.iter().chain(newer) {
            sum += i128::from(sample.sum.wrapping_sub(last.sum));
            last = *sample;
        }
        Window {
            sum,
            times: last.times.wrapping_sub(first.times),
            covered: Duration::from_nanos(last.at - first.at),
            timed: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(at: u64, total: u64) -> Sample {
        Sample {
            at,
            sum: total as i64,
            times: total as i64,
        }
    }

    fn summary(ring: &Ring) -> (i128, u128) {
        (ring.window().sum, ring.window().covered.as_nanos())
    }

    #[test]
    fn a_gap_with_traffic_stretches_the_window() {
        let mut ring = Ring::new(0, 10, 6);
        ring.advance(sample(0, 0), sample(3_605, 721));
        assert_eq!(summary(&ring), (721, 3_605));
    }

    #[test]
    fn a_gap_without_traffic_empties_the_window_however_long_it_is() {
        let mut ring = Ring::new(0, 10, 6);
        ring.advance(sample(0, 0), sample(3, 9));
        ring.advance(sample(3, 9), sample(u64::MAX / 2, 9));
        assert_eq!(summary(&ring), (0, 60));
    }

    #[test]
    fn a_window_may_exceed_64_bits() {
        let mut ring = Ring::new(0, 10, 6);
        let mut previous = Sample::default();
        for tick in 1..=9 {
            let current = Sample {
                at: tick * 10,
                sum: previous.sum.wrapping_add(i64::MAX),
                times: 0,
            };
            ring.advance(previous, current);
            previous = current;
        }
        assert_eq!(ring.window().sum, 6 * i128::from(i64::MAX));
    }

    #[test]
    fn steady_traffic_gives_its_rate_whenever_it_is_read() {
        let mut random = fastrand::Rng::with_seed(5);
        for longest_gap in [3, 11, 70, 1_000] {
            let mut ring = Ring::new(0, 10, 6);
            let mut previous = Sample::default();
            for _ in 0..500 {
                let at = previous.at + random.u64(0..longest_gap);
                let current = sample(at, 3 * at);
                ring.advance(previous, current);
                previous = current;
                let (sum, covered) = summary(&ring);
                assert_eq!(sum, 3 * covered as i128);
                assert!(at < 70 || covered > 50, "{covered} at {at}");
            }
        }
    }
}
