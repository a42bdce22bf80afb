//! Cells whose word holds two sums, so that no reader sees half of an addition.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use portable_atomic::AtomicU128;

use super::sum::SumCell;

/// Adding two packed words adds both sums. `first` is the high half, so that if it wraps it does
/// not carry into `second`, which is usually a count.
#[inline]
fn pack(first: i64, second: i64) -> u128 {
    ((first as u128) << 64).wrapping_add(second as u128)
}

fn unpack(packed: u128) -> (i64, i64) {
    let second = packed as i64;
    ((packed.wrapping_sub(second as u128) >> 64) as i64, second)
}

/// Two signed sums.
pub(crate) struct PairCell(SumCell<AtomicU128>);

impl PairCell {
    pub(crate) fn new() -> Self {
        Self(SumCell::new())
    }

    #[inline]
    #[must_use]
    pub(crate) fn try_add(&self, first: i64, second: i64) -> bool {
        self.0.try_add(pack(first, second))
    }

    pub(crate) fn add_slowly(&self, first: i64, second: i64) {
        self.0.add_slowly(pack(first, second));
    }

    /// What was added since the last call. One reader at a time.
    pub(crate) fn drain(&self) -> (i64, i64) {
        unpack(self.0.drain())
    }
}

/// A signed sum that is read as of one instant.
///
/// Adding up the threads' words one by one could see a subtraction and miss the addition before it.
/// So each word also counts its writes, and a reader looks until it sees the same twice. If the
/// writers are too quick for that, it sends them to the shared word for a moment.
pub(crate) struct BalanceCell {
    sums: SumCell<AtomicU128>,
    detour: AtomicBool,
}

impl BalanceCell {
    pub(crate) fn new() -> Self {
        Self {
            sums: SumCell::new(),
            detour: AtomicBool::new(false),
        }
    }

    #[inline]
    #[must_use]
    pub(crate) fn try_add(&self, amount: i64) -> bool {
        !self.detour.load(Relaxed) && self.sums.try_add(pack(amount, 1))
    }

    pub(crate) fn add_slowly(&self, amount: i64) {
        if self.detour.load(Relaxed) {
            self.sums.add_to_shared(pack(amount, 1));
        } else {
            self.sums.add_slowly(pack(amount, 1));
        }
    }

    /// The change since the last call, if there were any writes. One reader at a time.
    pub(crate) fn drain(&self) -> Option<i64> {
        // On the detour each thread has at most one more write to its own word, so this ends.
        let mut detoured = false;
        let packed = loop {
            if let Some(packed) = self.sums.drain_if_still() {
                break packed;
            }
            self.detour.store(true, Relaxed);
            detoured = true;
        };
        if detoured {
            self.detour.store(false, Relaxed);
        }
        (packed != 0).then(|| unpack(packed).0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_halves_of_a_pair_do_not_disturb_each_other() {
        let mut random = fastrand::Rng::with_seed(5);
        let cell = PairCell::new();
        for _ in 0..500 {
            let mut expected = (0_i64, 0_i64);
            for _ in 0..4 {
                let (first, second) = (random.i64(..), random.i64(..) >> 3);
                cell.add_slowly(first, second);
                expected = (expected.0.wrapping_add(first), expected.1 + second);
            }
            assert_eq!(cell.drain(), expected);
        }
    }
}
