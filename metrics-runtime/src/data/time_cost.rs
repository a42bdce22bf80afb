//! A distribution of nanoseconds, seen as durations.

use std::fmt;
use std::time::Duration;

use super::Distribution;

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
        let [min, max, mean] =
            [self.min(), self.max(), self.mean()].map(|d| ScaledNanos(d.as_nanos() as f64));
        write!(
            f,
            "count: {}, min: {min}, max: {max}, mean: {mean}",
            self.count()
        )
    }
}

/// Displays nanoseconds in the fitting unit to three significant digits: `412µs`, `1.9ms`.
pub(crate) struct ScaledNanos(pub(crate) f64);

impl fmt::Display for ScaledNanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (divisor, unit) = [(1.0, "ns"), (1e3, "µs"), (1e6, "ms")]
            .into_iter()
            .find(|(divisor, _)| self.0.abs() / divisor < 999.5)
            .unwrap_or((1e9, "s"));
        let value = self.0 / divisor;
        let precision = match value.abs() {
            ..10.0 => 100.0,
            10.0..100.0 => 10.0,
            _ => 1.0,
        };
        write!(f, "{}{unit}", (value * precision).round() / precision)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_scaled() {
        let shown = [0.0, 81_234.0, 412_400.0, 999_600.0, 1_900_000.0, 7.2e12]
            .map(|n| ScaledNanos(n).to_string());
        assert_eq!(shown, ["0ns", "81.2µs", "412µs", "1ms", "1.9ms", "7200s"]);
    }
}
