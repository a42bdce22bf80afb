//! Exponential buckets: number `i` holds the values above `base^(i - 1)` and up to `base^i`, where
//! `base = 2^(2^-SCALE)`.
//!
//! One is as wide as 1.4 to 2.8 recording buckets. Moving those over whole would leave ripples in
//! a smooth distribution, so one that lies across a bound is shared in proportion.

use crate::data::Distribution;

/// Buckets 2.2 % wide. Finer ones would be narrower than those that the values come from.
pub(crate) const SCALE: i32 = 5;

const STEPS_PER_POWER: f64 = (1 << SCALE) as f64;

#[derive(Default)]
pub(crate) struct Exponential {
    pub(crate) zeros: u64,
    /// The number and count of each bucket in use, in order.
    pub(crate) buckets: Vec<(i32, u64)>,
}

impl Exponential {
    /// The buckets of the values after `convert`, which multiplies them by a constant.
    ///
    /// As values are added no count falls, which a back end would take for a restart. That is why
    /// the minimum and maximum play no part.
    pub(crate) fn of(values: &Distribution, convert: impl Fn(f64) -> f64) -> Self {
        let (values, factor) = values.scaled();
        let mut result = Self::default();
        for (range, count) in values.buckets() {
            if *range.end() == 0 {
                result.zeros = count;
                continue;
            }
            let lowest = convert(*range.start() as f64 / factor);
            let number = (lowest.log2() * STEPS_PER_POWER).ceil();
            let below = match range.end() - range.start() {
                0 => count,
                _ => {
                    let end = convert((*range.end() as f64 + 1.0) / factor);
                    let bound = (number / STEPS_PER_POWER).exp2();
                    part_of(count, (bound - lowest) / (end - lowest))
                }
            };
            result.add(number as i32, below);
            result.add(number as i32 + 1, count - below);
        }
        result
    }

    fn add(&mut self, number: i32, count: u64) {
        match self.buckets.last_mut() {
            _ if count == 0 => {}
            Some((last, sum)) if *last >= number => *sum = sum.saturating_add(count),
            _ => self.buckets.push((number, count)),
        }
    }
}

/// In integers, so that both the part and the rest only grow with `count`.
fn part_of(count: u64, share: f64) -> u64 {
    let share = (share.clamp(0.0, 1.0) * (1_u64 << 32) as f64) as u128;
    ((u128::from(count) * share + (1 << 31)) >> 32) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: &mut [u64], divisor: f64) -> Exponential {
        Exponential::of(&Distribution::from_values(values).unwrap(), |v| v / divisor)
    }

    fn bound(number: i32) -> f64 {
        (f64::from(number) / STEPS_PER_POWER).exp2()
    }

    #[test]
    fn every_value_lies_within_a_recording_bucket_of_its_own() {
        let mut random = fastrand::Rng::with_seed(4);
        for divisor in [1.0, 1e9].repeat(200) {
            let narrowest = random.u32(0..64);
            let mut values: Vec<u64> = (0..random.usize(1..200))
                .map(|_| random.u64(..) >> random.u32(narrowest..64))
                .collect();
            let found = of(&mut values, divisor);
            let (zeros, rest) = values.split_at(found.zeros as usize);
            assert!(zeros.iter().all(|value| *value == 0));
            let mut rest = rest.iter().map(|value| *value as f64 / divisor);
            for (number, count) in found.buckets {
                for value in (0..count).map(|_| rest.next().unwrap()) {
                    assert!(value > bound(number - 1) / 1.016 && value <= bound(number) * 1.016);
                }
            }
            assert_eq!(rest.next(), None);
        }
    }

    #[test]
    fn a_bound_belongs_to_the_bucket_below_it() {
        assert_eq!(of(&mut [1, 2], 1.0).buckets, [(0, 1), (32, 1)]);
    }

    #[test]
    fn a_smooth_distribution_has_no_ripples() {
        // 500 values in each bucket, from 1 ms to 8 ms.
        let step = |at: u32| (1e6 * (f64::from(at) / 500.0 / STEPS_PER_POWER).exp2()) as u64;
        let found = of(&mut Vec::from_iter((0..48_000).map(step)), 1e9).buckets;
        let inner = &found[2..found.len() - 2];
        assert!(inner.len() > 90);
        assert!(inner.iter().all(|(_, count)| count.abs_diff(500) <= 5));
    }

    #[test]
    fn no_count_falls_as_values_are_added() {
        let mut random = fastrand::Rng::with_seed(5);
        let (mut values, mut before) = (Vec::new(), Vec::new());
        for _ in 0..500 {
            values.push(random.u64(1_000_000..1_100_000));
            let now = of(&mut values, 1e9).buckets;
            for (number, count) in before {
                assert!(now.iter().any(|new| new.0 == number && new.1 >= count));
            }
            before = now;
        }
    }
}
