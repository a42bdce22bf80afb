//! Distributions of values that need not be whole.

use super::histogram::Values;
use super::{OFF, recorder};
use crate::cell::{DistributionAddress, count_dropped_event};
use crate::data::{Distribution, FRACTION_BITS, Value};
use crate::registry::Handle;

/// From here up a value is rounded, which changes it by less than a millionth.
const WHOLE_FROM: f64 = (1_u64 << 22) as f64;

/// A [`Histogram`](crate::Histogram) that keeps fractions, with no scale to choose.
///
/// Percentiles are within 1 % for values down to 10⁻⁸, and to 10⁻¹⁵ of the largest.
///
/// ```
/// let registry = metertree::Registry::new();
/// registry.root().float_histogram("cache.fill").record(0.375);
///
/// let snapshot = registry.snapshot();
/// let fill = snapshot.get("cache.fill").unwrap().total().distribution().unwrap();
/// let (scaled, factor) = fill.scaled();
/// assert_eq!(scaled.quantile(0.5) as f64 / factor, 0.375);
/// ```
#[derive(Clone)]
pub struct FloatHistogram(Handle<Values>, [DistributionAddress; 2]);

recorder!(
    FloatHistogram,
    Histogram,
    Values,
    |_| Values::new(),
    both_addresses or [DistributionAddress::NOWHERE; 2]
);

impl FloatHistogram {
    /// Records one value. One that is negative, infinite or NaN counts as the problem
    /// `event_dropped` instead.
    #[inline]
    pub fn record(&self, value: f64) {
        if OFF {
            return;
        }
        if !(0.0..=f64::MAX).contains(&value) {
            return count_dropped_event();
        }
        // Each value goes to one of two cells, so that no read can see half of it.
        let [whole, fractions] = self.1;
        if value >= WHOLE_FROM || f64::from(value as u32) == value {
            return self.0.record(whole, value.round() as u64);
        }
        let scaled = (value * (1_u64 << FRACTION_BITS) as f64 + 0.5) as u64;
        if !fractions.try_record(scaled) {
            self.record_slowly(scaled);
        }
    }

    #[cold]
    fn record_slowly(&self, scaled: u64) {
        self.0.offer(|| {
            Distribution::from_values(&mut [scaled]).map_or(Value::Empty, |one| {
                Value::Distribution(one.divided(FRACTION_BITS))
            })
        });
        self.0
            .write(|values| values.fractions().record_slowly(scaled));
    }
}
