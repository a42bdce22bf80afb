//! The values that a histogram or timer recorded.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::bucket;

mod fractions;

pub(crate) use fractions::FRACTION_BITS;
use fractions::Fractions;

/// Recorded values: exact count, sum, minimum and maximum, and percentiles within 1 %.
///
/// It is never empty: an interval without events has no distribution. Cheap to clone.
///
/// If there are fractions among the values, the methods that give integers round them, and
/// [`scaled`](Self::scaled) has them in full.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution(Arc<Summary>);

#[derive(Clone, Debug, PartialEq)]
struct Summary {
    count: u64,
    sum: u128,
    min: u64,
    max: u64,
    /// Index and count of the buckets in use, in order.
    buckets: Vec<(u16, u64)>,
    /// If it has any, the fields above are derived from this.
    fractions: Option<Fractions>,
}

impl Distribution {
    /// `buckets` are sorted and have no zero counts; without any there is no distribution.
    pub(crate) fn from_parts(
        buckets: Vec<(u16, u64)>,
        sum: u128,
        min: u64,
        max: u64,
    ) -> Option<Self> {
        let count = buckets
            .iter()
            .fold(0_u64, |count, bucket| count.saturating_add(bucket.1));
        (count > 0).then(|| {
            Self(Arc::new(Summary {
                count,
                sum,
                min,
                max,
                buckets,
                fractions: None,
            }))
        })
    }

    /// Sorts `values` on the way.
    pub(crate) fn from_values(values: &mut [u64]) -> Option<Self> {
        values.sort_unstable();
        let runs = values.chunk_by(|a, b| bucket::index(*a) == bucket::index(*b));
        let buckets = runs
            .map(|run| (bucket::index(run[0]) as u16, run.len() as u64))
            .collect();
        let sum = values.iter().copied().map(u128::from).sum();
        Self::from_parts(buckets, sum, *values.first()?, *values.last()?)
    }

    /// How many values there were.
    pub fn count(&self) -> u64 {
        self.0.count
    }

    /// Their sum.
    pub fn sum(&self) -> u128 {
        self.0.sum
    }

    /// The smallest.
    pub fn min(&self) -> u64 {
        self.0.min
    }

    /// The largest.
    pub fn max(&self) -> u64 {
        self.0.max
    }

    /// Their mean.
    pub fn mean(&self) -> f64 {
        if let Some(fractions) = &self.0.fractions {
            return fractions.unscale(fractions.scaled.mean());
        }
        (self.sum() as f64 / self.count() as f64).clamp(self.min() as f64, self.max() as f64)
    }

    /// Their sample standard deviation, estimated from the buckets; zero for one value.
    pub fn std_dev(&self) -> f64 {
        if let Some(fractions) = &self.0.fractions {
            return fractions.unscale(fractions.scaled.std_dev());
        }
        let points = || {
            self.0
                .buckets
                .iter()
                .map(|&(at, n)| (self.representative(at.into()) as f64, n as f64))
        };
        let count = self.count() as f64;
        let mean = points().map(|(value, n)| value * n).sum::<f64>() / count;
        let squares: f64 = points().map(|(value, n)| (value - mean).powi(2) * n).sum();
        if self.min() == self.max() {
            0.0
        } else {
            (squares / (count - 1.0)).sqrt()
        }
    }

    /// The value that a share `quantile` (0 to 1) of the values do not exceed. It is within 1 % of
    /// a recorded value, and never outside the minimum and maximum.
    pub fn quantile(&self, quantile: f64) -> u64 {
        let [value] = self.quantiles([quantile]);
        value
    }

    /// Several quantiles, for less than the cost of asking for each.
    pub fn quantiles<const N: usize>(&self, quantiles: [f64; N]) -> [u64; N] {
        // Two significant digits give HDR buckets that nest in ours, so mapping an answer back to
        // our bucket adds no error. Dropping the low bits that no bucket here can tell apart
        // keeps the HDR histogram small.
        let shift = (self.min() | 1).ilog2().saturating_sub(7);
        let mut hdr = hdrhistogram::Histogram::<u64>::new_with_max((self.max() >> shift).max(2), 2)
            .expect("a maximum of two or more and two digits are valid bounds");
        for (range, count) in self.buckets() {
            hdr.saturating_record_n(range.start() >> shift, count);
        }
        let count = self.count() as f64;
        quantiles.map(|quantile| {
            // The factor keeps a product such as 0.07 × 100 = 7.000000000000001 at rank 7.
            let rank = (quantile * count * (1.0 - 4.0 * f64::EPSILON)).ceil();
            if rank >= count {
                self.max()
            } else if rank > 1.0 {
                self.representative(bucket::index(
                    hdr.value_at_quantile((rank - 0.5) / count) << shift,
                ))
            } else {
                self.min()
            }
        })
    }

    /// The ranges that hold values, in order, each with its count.
    pub fn buckets(&self) -> impl Iterator<Item = (RangeInclusive<u64>, u64)> {
        self.0
            .buckets
            .iter()
            .map(|&(index, count)| (bucket::range(index.into()), count))
    }

    /// Adds the values of `other`.
    pub fn merge(&mut self, other: &Self) {
        if self.0.fractions.is_some() || other.0.fractions.is_some() {
            return self.merge_fractions(other);
        }
        let (own, other) = (Arc::make_mut(&mut self.0), &*other.0);
        own.count = own.count.saturating_add(other.count);
        own.sum = own.sum.saturating_add(other.sum);
        own.min = own.min.min(other.min);
        own.max = own.max.max(other.max);

        let mut new = Vec::new();
        // No bucket lies further on than its index minus this. A sum of many distributions has few
        // gaps, so most lie exactly there and need no search.
        let (mut skipped, mut at) = (0, 0);
        for &(index, count) in &other.buckets {
            let guess = usize::from(index) - skipped;
            if own
                .buckets
                .get(guess)
                .is_some_and(|bucket| bucket.0 == index)
            {
                at = guess;
            } else {
                at += own.buckets[at..]
                    .iter()
                    .take_while(|bucket| bucket.0 < index)
                    .count();
                skipped = usize::from(index) - at;
            }
            match own.buckets.get_mut(at) {
                Some(bucket) if bucket.0 == index => bucket.1 = bucket.1.saturating_add(count),
                _ => new.push((index, count)),
            }
        }
        if !new.is_empty() {
            own.buckets.reserve_exact(new.len());
            own.buckets.append(&mut new);
            own.buckets.sort_by_key(|bucket| bucket.0);
        }
    }

    /// Merges two distributions of which either may be missing.
    pub(crate) fn accumulate(sum: &mut Option<Self>, more: Option<&Self>) {
        match (sum, more) {
            (Some(sum), Some(more)) => sum.merge(more),
            (sum @ None, more) => *sum = more.cloned(),
            (Some(_), None) => {}
        }
    }

    fn representative(&self, index: usize) -> u64 {
        bucket::midpoint(index).clamp(self.min(), self.max())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_values(random: &mut fastrand::Rng) -> Vec<u64> {
        let widest = random.u32(0..64);
        (0..random.usize(1..300))
            .map(|_| random.u64(..) >> random.u32(widest..64))
            .collect()
    }

    #[test]
    fn percentiles_are_within_one_percent_and_inside_min_and_max() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut values = random_values(&mut random);
            let distribution = Distribution::from_values(&mut values).unwrap();
            for per_mille in [0, 70, 500, 900, 990, 999, 1000] {
                let exact = values[(values.len() * per_mille).div_ceil(1000).max(1) - 1];
                let found = distribution.quantile(per_mille as f64 / 1000.0);
                assert!(found.abs_diff(exact) <= exact / 100, "{found} for {exact}");
                assert!((distribution.min()..=distribution.max()).contains(&found));
            }
        }
    }

    #[test]
    fn merging_equals_recording_together() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let (mut left, mut right) = (random_values(&mut random), random_values(&mut random));
            let mut merged = Distribution::from_values(&mut left).unwrap();
            merged.merge(&Distribution::from_values(&mut right).unwrap());
            assert_eq!(
                Some(merged),
                Distribution::from_values(&mut [left, right].concat())
            );
        }
    }

    #[test]
    fn extremes_do_not_overflow() {
        let distribution =
            Distribution::from_values(&mut [0, u64::MAX, u64::MAX, u64::MAX]).unwrap();
        assert_eq!(distribution.sum(), 3 * u128::from(u64::MAX));
        assert!(distribution.quantile(0.5) > u64::MAX / 100 * 99);
        assert_eq!(distribution.quantile(f64::NAN), 0);
    }

    #[test]
    fn standard_deviation_is_that_of_a_sample() {
        let of = |values: &mut [u64]| Distribution::from_values(values).unwrap().std_dev();
        assert_eq!(of(&mut [2, 4, 6]), 2.0);
        assert_eq!(of(&mut [1_000_001]), 0.0);
    }
}
