//! Counts of samples by slot, for `percentile` and `histogram`.

use std::collections::BTreeMap;

use once_cell::race::OnceBox;
use portable_atomic::AtomicU64;
use portable_atomic::Ordering::Relaxed;

use crate::cell::{DistributionCell, WaitBudget};

/// A distribution cell has a bucket for each value below this.
const PER_THREAD: u64 = 128;
/// Slots of this magnitude and more keep only their `COARSE_BITS` highest bits, which is within
/// 1 % and bounds their number.
const EXACT: u64 = 8192;
const COARSE_BITS: u32 = 8;
const COARSE_PER_POWER: u64 = 1 << (COARSE_BITS - 1);
const FIRST_SHIFT: u32 = EXACT.ilog2() + 1 - COARSE_BITS;
/// The index at which negative slots begin.
const NEGATIVE: usize = 16_384;
const FAN: usize = 64;

type Counts = [AtomicU64; FAN];
type Pages = [OnceBox<Counts>; FAN];

/// Most samples fall into a few low slots, so those are counted per thread. The others are shared
/// words, allocated a page at a time. A sample is one write, so no read can split it.
pub(super) struct Slots {
    low: DistributionCell,
    others: [OnceBox<Pages>; 2 * NEGATIVE / FAN / FAN],
}

impl Slots {
    pub(super) fn new() -> Self {
        Self {
            low: DistributionCell::new(),
            others: Default::default(),
        }
    }

    #[inline]
    pub(super) fn record(&self, slot: i64) {
        if slot.cast_unsigned() < PER_THREAD {
            return super::samples::record(&self.low, slot.cast_unsigned());
        }
        let index = index(slot);
        let pages = self.others[index / FAN / FAN].get_or_init(empty);
        pages[index / FAN % FAN].get_or_init(empty)[index % FAN].fetch_add(1, Relaxed);
    }

    /// The counts since the last call.
    pub(super) fn drain(&self, wait: &mut WaitBudget) -> BTreeMap<i64, u64> {
        let mut slots = BTreeMap::new();
        if let Some(low) = self.low.drain(wait) {
            slots.extend(
                low.buckets()
                    .map(|(range, count)| (range.start().cast_signed(), count)),
            );
        }
        for (high, pages) in present(&self.others) {
            for (middle, counts) in present(pages) {
                for (low, count) in counts
                    .iter()
                    .enumerate()
                    .filter(|(_, count)| count.load(Relaxed) > 0)
                {
                    slots.insert(
                        slot((high * FAN + middle) * FAN + low),
                        count.swap(0, Relaxed),
                    );
                }
            }
        }
        slots
    }
}

fn empty<T: Default>() -> Box<[T; FAN]> {
    Box::new(std::array::from_fn(|_| T::default()))
}

fn present<T>(boxes: &[OnceBox<T>]) -> impl Iterator<Item = (usize, &T)> {
    boxes
        .iter()
        .enumerate()
        .filter_map(|(at, content)| Some((at, content.get()?)))
}

fn index(slot: i64) -> usize {
    let magnitude = slot.unsigned_abs();
    let index = if magnitude < EXACT {
        magnitude
    } else {
        let shift = magnitude.ilog2() + 1 - COARSE_BITS;
        EXACT + u64::from(shift - FIRST_SHIFT) * COARSE_PER_POWER + (magnitude >> shift)
            - COARSE_PER_POWER
    };
    index as usize + if slot < 0 { NEGATIVE } else { 0 }
}

/// The slot nearest to zero that has this index.
fn slot(index: usize) -> i64 {
    let unsigned = (index % NEGATIVE) as u64;
    let magnitude = unsigned.checked_sub(EXACT).map_or(unsigned, |coarse| {
        (COARSE_PER_POWER + coarse % COARSE_PER_POWER)
            << (coarse / COARSE_PER_POWER + u64::from(FIRST_SHIFT))
    });
    if index < NEGATIVE {
        magnitude.cast_signed()
    } else {
        magnitude.cast_signed().wrapping_neg()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_slots_are_exact_and_far_ones_within_one_percent() {
        let mut random = fastrand::Rng::with_seed(3);
        let far = std::iter::repeat_with(|| random.i64(..) >> random.u32(..52)).take(2000);
        let slots = Slots::new();
        for recorded in (-200..200)
            .chain(8100..8300)
            .chain([i64::MIN, i64::MAX])
            .chain(far)
        {
            slots.record(recorded);
            let drained: Vec<_> = slots.drain(&mut WaitBudget::new()).into_iter().collect();
            let [(found, 1)] = drained[..] else {
                panic!("{drained:?} for {recorded}")
            };
            let magnitude = recorded.unsigned_abs();
            let allowed = if magnitude < EXACT {
                0
            } else {
                magnitude / 100
            };
            assert!(
                found.abs_diff(recorded) <= allowed,
                "{found} for {recorded}"
            );
        }
    }
}
