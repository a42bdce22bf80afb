//! Log-linear buckets: 64 to each power of two, so that a midpoint is within 0.8 % of every
//! value in its bucket. Values below 128 have a bucket each.

use std::ops::RangeInclusive;

const PRECISION_BITS: u32 = 6;
pub(crate) const PER_POWER: usize = 1 << PRECISION_BITS;

#[inline]
pub(crate) fn index(value: u64) -> usize {
    let shift = (value | PER_POWER as u64).ilog2() - PRECISION_BITS;
    shift as usize * PER_POWER + (value >> shift) as usize
}

pub(crate) fn range(index: usize) -> RangeInclusive<u64> {
    let shift = (index / PER_POWER).saturating_sub(1);
    let lowest = ((index - shift * PER_POWER) as u64) << shift;
    lowest..=lowest + ((1 << shift) - 1)
}

pub(crate) fn midpoint(index: usize) -> u64 {
    let range = range(index);
    range.start().midpoint(*range.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_tile_every_value() {
        let mut next = Some(0);
        for at in 0..=index(u64::MAX) {
            let range = range(at);
            assert_eq!(Some(*range.start()), next);
            assert_eq!((index(*range.start()), index(*range.end())), (at, at));
            next = range.end().checked_add(1);
        }
        assert_eq!(next, None);
    }

    #[test]
    fn a_midpoint_is_within_one_percent() {
        for at in 0..=index(u64::MAX) {
            for value in [*range(at).start(), *range(at).end()] {
                assert!(midpoint(at).abs_diff(value) <= value / 128, "{value}");
            }
        }
    }
}
