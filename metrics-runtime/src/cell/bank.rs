//! A bank: histogram buckets that one thread at a time owns, so they are plain integers.

use super::call::{CallSums, Finished, MAX_NANOS};
use super::counts::Counts;
use super::slowest::{Details, Kept, Slowest};
use crate::data::{Calls, Distribution, SlowCall, bucket};

/// Below this a float holds a value exactly, and a ring of them sums within 64 bits.
const SMALL: u64 = 1 << 53;

/// What a reader has taken out of a cell.
#[derive(Default)]
pub(crate) struct Drained {
    pub(super) distribution: Option<Distribution>,
    /// These two are empty in a cell of plain values.
    sums: CallSums,
    slowest: Vec<SlowCall>,
}

impl Drained {
    pub(super) fn add_values(&mut self, mut values: &mut [u64], calls: bool) {
        if calls {
            values = self.sums.split(values);
        }
        Distribution::accumulate(
            &mut self.distribution,
            Distribution::from_values(values).as_ref(),
        );
    }

    pub(super) fn into_calls(self) -> Option<Calls> {
        let breakdown = self.sums.breakdown(self.distribution.as_ref()?.sum());
        let calls = Calls::new(self.sums.outcomes, self.distribution, None);
        Some(calls.with_details(Some(breakdown), self.slowest))
    }
}

impl Finished {
    /// This call alone, as a reader would get it.
    pub(crate) fn to_calls(self, details: Option<Details<&[Kept]>>) -> Option<Calls> {
        let (mut drained, (mut words, length)) = (Drained::default(), self.words());
        drained.add_values(&mut words[..length], true);
        drained
            .slowest
            .extend(details.map(|details| details.of(&self)));
        drained.into_calls()
    }
}

pub(super) struct Bank {
    counts: Counts,
    sum: u128,
    min: u64,
    max: u64,
    /// How many words it was given, of which a call may be several.
    words: u64,
    sums: CallSums,
    pub(super) slowest: Slowest,
    /// Where the counts go before 32 bits run out, when nobody reads.
    carried: Option<Distribution>,
}

impl Bank {
    pub(super) fn new() -> Self {
        Self {
            counts: Counts::default(),
            sum: 0,
            min: u64::MAX,
            max: 0,
            words: 0,
            sums: CallSums::default(),
            slowest: Slowest::default(),
            carried: None,
        }
    }

    /// Adds at most one ring of `values`. `extent` is their minimum, maximum and sum.
    #[inline]
    pub(super) fn add(&mut self, mut values: &mut [u64], mut extent: Extent, calls: bool) {
        self.words += values.len() as u64;
        if calls {
            (values, extent) = self.sums.split_ring(values, extent);
        }
        if values.is_empty() {
            return;
        }
        self.make_room(values.len(), extent.min, extent.max);
        let range = bucket::index(extent.min)..=bucket::index(extent.max);
        if extent.max >= SMALL {
            self.sum += values.iter().copied().map(u128::from).sum::<u128>();
            return self.counts.add(values, range, bucket::index);
        }
        self.sum += u128::from(extent.wrapped_sum);
        if extent.min >= bucket::PER_POWER as u64 {
            self.counts.add(values, range, index_by_float);
        } else if extent.max < 2 * bucket::PER_POWER as u64 {
            self.counts.add(values, range, |value| value as usize);
        } else {
            self.counts.add(values, range, |value| {
                index_by_float(value)
                    .min(value as usize)
                    .max(value.min(64) as usize)
            });
        }
    }

    /// Adds a call that did not pass through the ring. It counts as one word.
    #[inline(always)]
    pub(super) fn add_call(&mut self, call: Finished) {
        let nanos = call.nanos.min(MAX_NANOS);
        let index = bucket::index(nanos);
        self.make_room(1, nanos, nanos);
        self.counts.add(&[nanos], index..=index, |_| index);
        self.sums.add(call);
        self.words += 1;
        self.sum += u128::from(nanos);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.words == 0
    }

    /// Empties the bank but keeps its memory. Returns how many words it held.
    pub(super) fn drain(&mut self, into: &mut Drained) -> u64 {
        self.carry();
        let distribution = self.carried.take();
        Distribution::accumulate(&mut into.distribution, distribution.as_ref());
        into.sums.merge(std::mem::take(&mut self.sums));
        SlowCall::accumulate(&mut into.slowest, self.slowest.drain());
        std::mem::take(&mut self.words)
    }

    /// Prepares for that many more values from `min` to `max`.
    #[inline(always)]
    fn make_room(&mut self, values: usize, min: u64, max: u64) {
        if !self.counts.has_room_for(values) {
            self.carry();
        }
        self.min = self.min.min(min);
        self.max = self.max.max(max);
    }

    #[cold]
    fn carry(&mut self) {
        if self.min > self.max {
            return;
        }
        let buckets = (self.counts).take(bucket::index(self.min)..=bucket::index(self.max));
        let held = Distribution::from_parts(buckets, self.sum, self.min, self.max);
        Distribution::accumulate(&mut self.carried, held.as_ref());
        (self.sum, self.min, self.max) = (0, u64::MAX, 0);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) min: u64,
    pub(super) max: u64,
    pub(super) wrapped_sum: u64,
}

impl Extent {
    pub(super) const EMPTY: Self = Self {
        min: u64::MAX,
        max: 0,
        wrapped_sum: 0,
    };

    pub(super) fn of(values: &[u64]) -> Self {
        values.iter().copied().fold(Self::EMPTY, Self::with)
    }

    #[inline(always)]
    pub(super) fn with(self, value: u64) -> Self {
        Self {
            min: self.min.min(value),
            max: self.max.max(value),
            wrapped_sum: self.wrapped_sum.wrapping_add(value),
        }
    }
}

/// [`bucket::index`] for values from 64 up to [`SMALL`]. A float's exponent and top six mantissa
/// bits are the bucket, and converting is faster than counting leading zeros on baseline x86-64.
#[inline(always)]
fn index_by_float(value: u64) -> usize {
    const INDEX_ZERO: usize = (1023 + 5) * bucket::PER_POWER;
    (((value as i64 as f64).to_bits() >> 46) as usize).wrapping_sub(INDEX_ZERO)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(bank: &mut Bank, values: &mut [u64], calls: bool) {
        bank.add(values, Extent::of(values), calls);
    }

    #[test]
    fn a_bank_gives_what_sorting_gives() {
        let mut random = fastrand::Rng::with_seed(6);
        for round in 0..600 {
            let (calls, mut bank, mut all) = (round % 2 == 0, Bank::new(), Vec::new());
            for _ in 0..3 {
                let shift = random.u32(0..64);
                let spread = random.u32(shift..64);
                let mut ring: Vec<u64> = (0..64)
                    .map(|_| random.u64(..) >> random.u32(shift..=spread))
                    .collect();
                if round % 4 == 0 {
                    let tag = random.u64(..16) << 60;
                    ring.iter_mut()
                        .for_each(|word| *word = tag | *word & MAX_NANOS);
                }
                all.extend_from_slice(&ring);
                add(&mut bank, &mut ring, calls);
            }
            let (mut found, mut expected) = (Drained::default(), Drained::default());
            assert_eq!(bank.drain(&mut found), 192);
            expected.add_values(&mut all, calls);
            assert_eq!(
                (found.distribution, found.sums),
                (expected.distribution, expected.sums)
            );
            assert_eq!(bank.drain(&mut Drained::default()), 0);
        }
    }

    #[test]
    fn one_bucket_counts_beyond_32_bits() {
        let mut bank = Bank::new();
        add(&mut bank, &mut [5], false);
        let nearly_full = u32::MAX - 100;
        (bank.counts, bank.sum) = (Counts::holding(5, nearly_full), 5 * u128::from(nearly_full));
        for _ in 0..4 {
            add(&mut bank, &mut [5; 64], false);
        }
        let mut drained = Drained::default();
        bank.drain(&mut drained);
        let (distribution, count) = (drained.distribution.unwrap(), u64::from(nearly_full) + 256);
        assert_eq!(distribution.buckets().collect::<Vec<_>>(), [(5..=5, count)]);
        assert_eq!(distribution.sum(), 5 * u128::from(count));
    }
}
