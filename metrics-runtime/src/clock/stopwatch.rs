//! Times calls with the cycle counter.

use once_cell::sync::Lazy;

/// Reads the cycle counter where it is invariant, and the system's monotonic clock elsewhere.
pub(crate) struct Stopwatch {
    source: quanta::Clock,
    /// Nanoseconds per tick, with 32 binary places. Kept here so that the conversion inlines.
    scale: u64,
}

impl Stopwatch {
    /// The first call calibrates, which takes about a millisecond. Handles keep the reference, so
    /// that recording does not check for that again.
    pub(crate) fn get() -> &'static Self {
        static STOPWATCH: Lazy<Stopwatch> = Lazy::new(|| {
            let source = quanta::Clock::new();
            Stopwatch {
                scale: source.delta_as_nanos(0, 1 << 32),
                source,
            }
        });
        &STOPWATCH
    }

    /// A reading in ticks, meaningful only to [`Self::nanos_since`].
    #[inline]
    pub(crate) fn start(&self) -> u64 {
        self.source.raw()
    }

    #[inline]
    pub(crate) fn nanos_since(&self, start: u64) -> u64 {
        self.nanos_between(start, self.source.raw())
    }

    /// Saturates, because the counters of two cores can differ slightly.
    #[inline]
    fn nanos_between(&self, start: u64, end: u64) -> u64 {
        ((u128::from(end.saturating_sub(start)) * u128::from(self.scale)) >> 32) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversion_agrees_with_the_calibration() {
        let watch = Stopwatch::get();
        for ticks in [0, 1_000, 1 << 33, 1 << 50] {
            let expected = watch.source.delta_as_nanos(7, 7 + ticks);
            assert!(
                watch.nanos_between(7, 7 + ticks).abs_diff(expected) <= 1 + expected / 100_000_000
            );
        }
    }

    #[test]
    fn a_counter_that_steps_back_gives_zero() {
        assert_eq!(Stopwatch::get().nanos_between(1_000, 900), 0);
    }
}
