//! A distribution of nanoseconds, seen as durations.

use std::fmt;
use std::time::Duration;

use super::{Distribution, Unit};

/// How many calls there were and how long they took.
///
/// ```
/// use std::time::Duration;
///
/// let registry = metertree::Registry::new();
/// let refill = registry.root().timer("refill");
/// for millis in [1, 1, 4] {
///     refill.record(Duration::from_millis(millis));
/// }
/// let snapshot = registry.reader().get_value_and_reset();
/// let cost = snapshot.get("refill").unwrap().time_cost().unwrap();
/// assert_eq!(cost.to_string(), "count: 3, min: 1ms, max: 4ms, mean: 2ms");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct TimeCost(pub(crate) Distribution);

impl TimeCost {
    /// The number of calls; at least one.
    pub fn count(&self) -> u64 {
        self.0.count()
    }

    /// The shortest.
    pub fn min(&self) -> Duration {
        Duration::from_nanos(self.0.min())
    }

    /// The longest.
    pub fn max(&self) -> Duration {
        Duration::from_nanos(self.0.max())
    }

    /// The mean, rounded down to a nanosecond.
    pub fn mean(&self) -> Duration {
        Duration::from_nanos((self.0.sum() / u128::from(self.count())) as u64)
    }

    /// The duration that a share `quantile` (0 to 1) of the calls did not exceed, within 1 %.
    pub fn quantile(&self, quantile: f64) -> Duration {
        Duration::from_nanos(self.0.quantile(quantile))
    }
}

impl fmt::Display for TimeCost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [min, max, mean] = [self.min(), self.max(), self.mean()]
            .map(|d| Unit::NANOSECOND.format(d.as_nanos() as f64));
        write!(
            f,
            "count: {}, min: {min}, max: {max}, mean: {mean}",
            self.count()
        )
    }
}
