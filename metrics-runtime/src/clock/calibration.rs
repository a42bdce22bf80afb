//! Learns how long a tick of the cycle counter is, from time that passes anyway.
//!
//! The scale is the system clock's progress divided by the counter's. Over a short stretch that
//! is rough, but then no call can have been much longer than the stretch, so none is off by more
//! than the error in reading the two clocks together: about 100 ns. The estimate is renewed each
//! time the stretch has doubled, until it is good enough to keep.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use portable_atomic::AtomicU64;

/// A scale is nanoseconds per tick, with this many binary places.
pub(super) const SCALE_BITS: u32 = 32;
/// A stretch is precise once it is this many times as long as its ends are uncertain.
const PRECISION: u64 = 50_000;
/// And this long, since some systems' clocks move in steps of a microsecond.
const SHORTEST_PRECISE_NANOS: u64 = 10_000_000;

/// Both clocks at nearly one instant.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) ticks: u64,
    pub(super) nanos: u64,
    /// The ticks that passed while the system clock was read.
    pub(super) uncertainty: u64,
}

impl Sample {
    fn scale_since(self, earlier: Self) -> u64 {
        let nanos = u128::from(self.nanos.saturating_sub(earlier.nanos));
        let ticks = u128::from(self.ticks.saturating_sub(earlier.ticks).max(1));
        u64::try_from((nanos << SCALE_BITS) / ticks).unwrap_or(u64::MAX)
    }
}

pub(super) struct Calibration {
    /// Zero until it is final.
    settled: AtomicU64,
    rough: AtomicU64,
    /// The tick up to which `rough` serves.
    rough_until: AtomicU64,
    first: Sample,
    /// Only ever tried, so that nobody waits.
    stretch: Mutex<Stretch>,
}

struct Stretch {
    start: Sample,
    /// The scale of the precise stretch before this one.
    previous_scale: Option<u64>,
}

impl Calibration {
    pub(super) fn starting_at(first: Sample) -> Self {
        Self {
            settled: AtomicU64::new(0),
            rough: AtomicU64::new(0),
            rough_until: AtomicU64::new(0),
            first,
            stretch: Mutex::new(Stretch {
                start: first,
                previous_scale: None,
            }),
        }
    }

    /// For ticks that are nanoseconds.
    pub(super) fn exact() -> Self {
        Self {
            settled: AtomicU64::new(1 << SCALE_BITS),
            ..Self::starting_at(Sample {
                ticks: 0,
                nanos: 0,
                uncertainty: 0,
            })
        }
    }

    #[inline(always)]
    pub(super) fn settled_scale(&self) -> Option<u64> {
        Some(self.settled.load(Relaxed)).filter(|scale| *scale != 0)
    }

    /// The best scale for a span that ends at `now`. Calls `sample` if it is time for a better one.
    pub(super) fn rough_scale(&self, now: u64, sample: impl FnOnce() -> Sample) -> u64 {
        if now < self.rough_until.load(Acquire) {
            return self.rough.load(Relaxed);
        }
        let Ok(mut stretch) = self.stretch.try_lock() else {
            return sample().scale_since(self.first);
        };
        let (start, end) = (stretch.start, sample());
        let mut scale = end.scale_since(start);
        let mut serves_for = end.ticks.saturating_sub(start.ticks);
        let uncertainty = start.uncertainty.saturating_add(end.uncertainty);
        let nanos = end.nanos.saturating_sub(start.nanos);
        if end.ticks < start.ticks {
            // The counter was reset while the machine slept.
            (stretch.start, scale) = (end, self.rough.load(Relaxed));
        } else if nanos >= SHORTEST_PRECISE_NANOS && serves_for / PRECISION >= uncertainty {
            // Two must agree, because only one of the clocks may run while the machine sleeps.
            let previous = stretch.previous_scale.replace(scale);
            if previous.is_some_and(|previous| previous.abs_diff(scale) <= scale / 1_000) {
                self.settled.store(scale, Relaxed);
            }
            stretch.start = end;
            serves_for /= nanos / SHORTEST_PRECISE_NANOS;
        } else if let Some(precise) = stretch.previous_scale {
            scale = precise;
        }
        self.rough.store(scale, Relaxed);
        (self.rough_until).store(end.ticks.saturating_add(serves_for), Release);
        scale
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A counter of 2.5 GHz, read up to 40 ns away from the system clock.
    fn sample(nanos: u64, random: &mut fastrand::Rng) -> Sample {
        Sample {
            ticks: 1_000_000 + nanos * 5 / 2 + random.u64(..100),
            nanos,
            uncertainty: 100,
        }
    }

    fn nanos(ticks: u64, scale: u64) -> u64 {
        ((u128::from(ticks) * u128::from(scale)) >> SCALE_BITS) as u64
    }

    #[test]
    fn even_the_longest_call_is_right_from_the_start_and_few_take_a_sample() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let calibration = Calibration::starting_at(sample(0, &mut random));
            let (mut now, mut samples) = (0, 0);
            while calibration.settled_scale().is_none() {
                now += random.u64(50..now / 16 + 100);
                let end = sample(now, &mut random);
                let scale = calibration.rough_scale(end.ticks, || {
                    samples += 1;
                    end
                });
                let error = nanos(now * 5 / 2, scale).abs_diff(now);
                assert!(error <= 250, "{error} ns in {now} ns");
            }
            assert!(samples <= 25 && now < 50_000_000, "{samples} in {now} ns");
            let second = nanos(2_500_000_000, calibration.settled_scale().unwrap());
            assert!(second.abs_diff(1_000_000_000) < 20_000, "{second}");
        }
    }

    #[test]
    fn a_stretch_in_which_the_machine_slept_is_not_kept() {
        let mut random = fastrand::Rng::with_seed(1);
        let calibration = Calibration::starting_at(sample(0, &mut random));
        for step in 1..=4 {
            let mut end = sample(step * 20_000_000, &mut random);
            end.ticks += 3_600 * 2_500_000_000;
            calibration.rough_scale(u64::MAX, || end);
        }
        let second = nanos(2_500_000_000, calibration.settled_scale().unwrap());
        assert!(second.abs_diff(1_000_000_000) < 20_000, "{second}");
    }

    #[test]
    fn nobody_waits_for_a_thread_that_is_calibrating() {
        let mut random = fastrand::Rng::with_seed(1);
        let calibration = Calibration::starting_at(sample(0, &mut random));
        let _busy = calibration.stretch.lock();
        let end = sample(1_000_000, &mut random);
        let scale = calibration.rough_scale(end.ticks, || end);
        assert!(nanos(2_500_000, scale).abs_diff(1_000_000) <= 50);
    }
}
