//! Turns a distribution into a histogram with explicit or exponential buckets.

use super::proto::{self, ExplicitPoint, ExponentialPoint};
use crate::data::{Dimension, Distribution, SeriesId, Unit};
use crate::reporters::buckets::exponential::{Exponential, SCALE};
use crate::reporters::buckets::{Buckets, counts_up_to, has_fractions};

/// The default of OpenTelemetry's SDKs, which back ends expect.
const MAX_BUCKETS: i32 = 160;

/// The sum, minimum and maximum, each divided by `divisor`.
fn figures(values: &Distribution, divisor: f64) -> [Option<f64>; 3] {
    let all = values.scaled().0;
    [all.sum(), all.min().into(), all.max().into()]
        .map(|figure| Some(values.unscale(figure).as_f64() / divisor))
}

/// A point without attributes or times, with each value divided by `divisor`.
pub(super) fn explicit(
    values: &Distribution,
    divisor: f64,
    id: &SeriesId,
    rules: &[Buckets],
) -> ExplicitPoint {
    let time = (id.unit().and_then(Unit::named)).filter(|unit| unit.dimension == Dimension::Time);
    let buckets = Buckets::choose(rules, id, time.is_some()).among(rules);
    let mut limits = buckets.bounds(has_fractions(values));
    (limits.iter_mut()).for_each(|bound| *bound /= time.map_or(1.0, |unit| unit.size as f64));

    let running = counts_up_to(Some(values), limits.iter().copied().chain([f64::INFINITY]));
    let mut before = 0;
    let [sum, min, max] = figures(values, divisor);
    ExplicitPoint {
        count: values.count(),
        sum,
        min,
        max,
        bucket_counts: (running.map(|count| count - std::mem::replace(&mut before, count)))
            .collect(),
        explicit_bounds: limits.iter().map(|limit| limit / divisor).collect(),
        ..ExplicitPoint::default()
    }
}

/// The same, at the finest scale that has room for all values.
pub(super) fn exponential(values: &Distribution, divisor: f64) -> ExponentialPoint {
    let Exponential { zeros, mut buckets } = Exponential::of(values, |value| value / divisor);
    // Here a bucket is numbered by its lower bound.
    buckets.iter_mut().for_each(|bucket| bucket.0 -= 1);

    let [low, high] = [buckets.first(), buckets.last()].map(|end| end.map_or(0, |end| end.0));
    let mut shift = 0;
    while (high >> shift) - (low >> shift) >= MAX_BUCKETS {
        shift += 1;
    }
    let offset = low >> shift;
    let mut bucket_counts = Vec::new();
    for (index, count) in buckets {
        let at = ((index >> shift) - offset) as usize;
        bucket_counts.resize(bucket_counts.len().max(at + 1), 0_u64);
        bucket_counts[at] = bucket_counts[at].saturating_add(count);
    }

    let [sum, min, max] = figures(values, divisor);
    ExponentialPoint {
        count: values.count(),
        sum,
        min,
        max,
        scale: SCALE - shift,
        zero_count: zeros,
        positive: proto::Buckets {
            offset,
            bucket_counts,
        },
        ..ExponentialPoint::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: &mut [u64]) -> (i32, i32, Vec<u64>) {
        let point = exponential(&Distribution::from_values(values).unwrap(), 1.0);
        let buckets = point.positive;
        (point.scale, buckets.offset, buckets.bucket_counts)
    }

    #[test]
    fn a_bound_belongs_to_the_bucket_below_it() {
        let (scale, offset, counts) = of(&mut [1, 2]);
        assert_eq!((scale, offset, counts.len()), (5, -1, 33));
    }

    #[test]
    fn a_wide_range_gets_a_coarser_scale() {
        let (scale, offset, counts) = of(&mut [1, 3, 3, u64::MAX]);
        assert_eq!((scale, offset, counts.len()), (1, -1, 129));
        // 3 lies between 2^(3/2) and 2^(4/2).
        assert_eq!((counts[4], counts.iter().sum::<u64>()), (2, 4));
    }
}
