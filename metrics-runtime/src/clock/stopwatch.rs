//! Times calls with the cycle counter.

use std::time::{Instant, SystemTime};

use once_cell::sync::OnceCell;

use super::calibration::{Calibration, SCALE_BITS, Sample};
use super::{Clock, cycles};
use crate::sync::ReentryGuard;

/// Reads the cycle counter where it can be trusted, and the system's monotonic clock elsewhere.
///
/// A stamp is a reading of that one source. It is never zero, and stays valid on any thread for
/// as long as the process lives.
pub(crate) struct Stopwatch {
    counts_cycles: bool,
    calibration: Calibration,
    /// `None` on a target without a clock. Counted functions hold a stopwatch too, but never read it.
    origin: Option<Instant>,
}

static STOPWATCH: OnceCell<Stopwatch> = OnceCell::new();
/// Takes the place of the system's clock.
#[cfg(feature = "testing")]
static MANUAL: OnceCell<super::ManualClock> = OnceCell::new();

impl Stopwatch {
    /// The first call chooses the source. Handles keep the reference, so that recording does not
    /// check for that again.
    pub(crate) fn get() -> &'static Self {
        STOPWATCH.get_or_init(|| {
            let _reentry = ReentryGuard::enter();
            Stopwatch::new(cycles::is_trusted())
        })
    }

    /// Makes `clock` the source. False if one was chosen before.
    #[cfg(feature = "testing")]
    pub(crate) fn follow(clock: &super::ManualClock) -> bool {
        let mut is_first = false;
        STOPWATCH.get_or_init(|| {
            is_first = MANUAL.set(clock.clone()).is_ok();
            Stopwatch::new(false)
        });
        is_first
    }

    /// The time of day.
    pub(crate) fn wall() -> SystemTime {
        #[cfg(feature = "testing")]
        if let Some(manual) = MANUAL.get() {
            return manual.now().wall();
        }
        Clock::default().now().wall()
    }

    fn new(counts_cycles: bool) -> Self {
        let origin = super::HAS_CLOCK.then(Instant::now);
        let calibration = match counts_cycles {
            true => Calibration::starting_at(sample(origin)),
            false => Calibration::exact(),
        };
        Self {
            counts_cycles,
            calibration,
            origin,
        }
    }

    /// The same stopwatch without its checks, if it is the cycle counter and that is calibrated.
    #[inline(always)]
    pub(crate) fn calibrated(&self) -> Option<Calibrated> {
        let scale = self.calibration.settled_scale()?;
        self.counts_cycles.then_some(Calibrated(scale))
    }

    /// A stamp of this instant.
    #[inline(always)]
    pub(crate) fn start(&self) -> u64 {
        match self.counts_cycles {
            true => cycles::read(),
            false => system_stamp(self.origin),
        }
    }

    #[inline(always)]
    pub(crate) fn nanos_since(&self, start: u64) -> u64 {
        self.nanos_between(start, self.start())
    }

    /// Saturates, because the counters of two cores can differ slightly.
    #[inline(always)]
    pub(crate) fn nanos_between(&self, start: u64, end: u64) -> u64 {
        let scale = (self.calibration.settled_scale()).unwrap_or_else(|| self.rough_scale());
        scaled(start, end, scale)
    }

    #[cold]
    #[inline(never)]
    fn rough_scale(&self) -> u64 {
        (self.calibration).rough_scale(cycles::read(), || sample(self.origin))
    }
}

/// Holds the scale.
#[derive(Clone, Copy)]
pub(crate) struct Calibrated(u64);

impl Calibrated {
    #[inline(always)]
    pub(crate) fn start(self) -> u64 {
        cycles::read()
    }

    #[inline(always)]
    pub(crate) fn nanos_since(self, start: u64) -> u64 {
        scaled(start, cycles::read(), self.0)
    }
}

#[inline(always)]
fn scaled(start: u64, end: u64, scale: u64) -> u64 {
    ((u128::from(end.saturating_sub(start)) * u128::from(scale)) >> SCALE_BITS) as u64
}

#[inline(never)]
fn system_stamp(origin: Option<Instant>) -> u64 {
    #[cfg(feature = "testing")]
    if let Some(manual) = MANUAL.get() {
        return manual.now().monotonic().as_nanos() as u64 + 1;
    }
    origin.expect("timing needs a clock").elapsed().as_nanos() as u64 + 1
}

/// The best of three, since the thread may be descheduled between the two clocks.
fn sample(origin: Option<Instant>) -> Sample {
    let once = || {
        let (before, nanos, after) = (cycles::read(), system_stamp(origin), cycles::read());
        Sample {
            ticks: before.midpoint(after),
            nanos,
            uncertainty: before.abs_diff(after),
        }
    };
    let better = |one, other| std::cmp::min_by_key(one, other, |it: &Sample| it.uncertainty);
    better(better(once(), once()), once())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_stamp_agrees_with_the_system_clock_before_and_after_calibration() {
        for counts_cycles in [false, cycles::is_trusted()] {
            let watch = Stopwatch::new(counts_cycles);
            let (outer, stamp, inner) = (Instant::now(), watch.start(), Instant::now());
            assert_ne!(stamp, 0);
            loop {
                let is_settled = watch.calibration.settled_scale().is_some();
                let at_least = inner.elapsed();
                let measured = Duration::from_nanos(watch.nanos_since(stamp));
                let at_most = outer.elapsed();
                let slack = Duration::from_micros(20) + at_most / 1_000;
                assert!(
                    at_least <= measured + slack && measured <= at_most + slack,
                    "{at_least:?} {measured:?} {at_most:?}"
                );
                if is_settled {
                    break;
                }
                assert!(at_most.as_secs() < 60, "it never settles");
            }
        }
    }

    #[test]
    fn a_counter_that_steps_back_gives_zero() {
        assert_eq!(Stopwatch::get().nanos_between(1_000, 900), 0);
    }
}
