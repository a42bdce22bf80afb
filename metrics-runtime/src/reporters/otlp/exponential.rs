//! Turns a distribution into an exponential histogram, whose bucket `i` holds the values above
//! `base^i` and up to `base^(i + 1)`, where `base = 2^(2^-scale)`.

use super::proto::{Buckets, HistogramPoint};
use crate::data::Distribution;

/// Buckets 2.2 % wide. Finer ones would be narrower than those that the values come from.
const MAX_SCALE: i32 = 5;

/// The default of OpenTelemetry's SDKs, which back ends expect.
const MAX_BUCKETS: i32 = 160;

/// A point without attributes or times, with each value divided by `divisor`.
pub(super) fn point(distribution: &Distribution, divisor: f64) -> HistogramPoint {
    let mut zero_count = 0;
    let mut finest: Vec<(i32, u64)> = Vec::new();
    for (range, count) in distribution.buckets() {
        // Not clamped to the minimum and maximum: as those moved, counts would change buckets,
        // and a cumulative bucket must never fall.
        match range.start().midpoint(*range.end()) {
            0 => zero_count = count,
            middle => {
                let steps = (middle as f64 / divisor).log2() * f64::from(1 << MAX_SCALE);
                finest.push((steps.ceil() as i32 - 1, count));
            }
        }
    }

    let [low, high] = [finest.first(), finest.last()].map(|end| end.map_or(0, |end| end.0));
    let mut shift = 0;
    while (high >> shift) - (low >> shift) >= MAX_BUCKETS {
        shift += 1;
    }
    let offset = low >> shift;
    let mut bucket_counts = Vec::new();
    for (index, count) in finest {
        let at = ((index >> shift) - offset) as usize;
        bucket_counts.resize(bucket_counts.len().max(at + 1), 0_u64);
        bucket_counts[at] = bucket_counts[at].saturating_add(count);
    }

    HistogramPoint {
        count: distribution.count(),
        sum: Some(distribution.sum() as f64 / divisor),
        min: Some(distribution.min() as f64 / divisor),
        max: Some(distribution.max() as f64 / divisor),
        scale: MAX_SCALE - shift,
        zero_count,
        positive: Buckets {
            offset,
            bucket_counts,
        },
        ..HistogramPoint::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_lies_within_one_percent_of_its_bucket() {
        let mut random = fastrand::Rng::with_seed(4);
        for divisor in [1.0, 1e9].repeat(200) {
            let narrowest = random.u32(0..64);
            let mut values: Vec<u64> = (0..random.usize(1..200))
                .map(|_| random.u64(..) >> random.u32(narrowest..64))
                .collect();
            let point = point(&Distribution::from_values(&mut values).unwrap(), divisor);
            assert!(point.positive.bucket_counts.len() <= 160);

            let (zeros, rest) = values.split_at(point.zero_count as usize);
            assert!(zeros.iter().all(|value| *value == 0));
            let mut rest = rest.iter().map(|value| *value as f64 / divisor);
            let bound = |index: i32| (f64::from(index) / f64::from(point.scale).exp2()).exp2();
            for (index, count) in (point.positive.offset..).zip(&point.positive.bucket_counts) {
                for _ in 0..*count {
                    let value = rest.next().unwrap();
                    assert!(value > bound(index) * 0.99 && value <= bound(index + 1) * 1.01);
                }
            }
            assert_eq!(rest.next(), None);
        }
    }

    #[test]
    fn a_bound_belongs_to_the_bucket_below_it() {
        let point = point(&Distribution::from_values(&mut [1, 2]).unwrap(), 1.0);
        let Buckets {
            offset,
            bucket_counts,
        } = point.positive;
        assert_eq!((point.scale, offset, bucket_counts.len()), (5, -1, 33));
    }
}
