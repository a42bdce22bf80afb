//! How many values fell into each bucket, in little memory and few cache lines.
//!
//! A few values that lie far apart are kept as a list of their buckets. Otherwise each bucket has a
//! count of four bytes, which are stored apart: all the lowest bytes first, then all the second ones.
//! Counting touches the higher ones once in 256 times, so only a quarter has to stay in the cache.

use std::ops::RangeInclusive;

use crate::data::bucket::PER_POWER;

/// The most values in a list: three rings.
const LISTED: usize = 192;
/// Counts for this many buckets are small enough to use however few the values are.
const NARROW: usize = 4 * PER_POWER;
const BYTES: usize = size_of::<u32>();

#[derive(Default)]
pub(super) struct Counts {
    form: Form,
    /// How many values it holds, which bounds each count.
    held: u32,
    /// It has held more than a list can, and so is likely to again.
    was_busy: bool,
}

enum Form {
    List(Vec<u16>),
    /// From bucket `first` on: whole powers of two, and only those between the values seen.
    Counted {
        first: usize,
        bytes: Box<[u8]>,
    },
}

impl Default for Form {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

impl Counts {
    pub(super) fn has_room_for(&self, values: usize) -> bool {
        self.held <= u32::MAX - values as u32
    }

    /// Counts `values`, for which it has room. `index` gives the bucket of each, within `range`.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        values: &[u64],
        range: RangeInclusive<usize>,
        index: impl Fn(u64) -> usize,
    ) {
        self.held += values.len() as u32;
        if !self.form.fits(values.len(), &range) {
            self.reshape(range);
        }
        match &mut self.form {
            Form::List(list) => list.extend(values.iter().map(|value| index(*value) as u16)),
            Form::Counted { first, bytes } => {
                let (first, (lowest, higher)) = (*first, bytes.split_at_mut(bytes.len() / BYTES));
                for &value in values {
                    let at = index(value).wrapping_sub(first);
                    if let Some(byte) = lowest.get_mut(at) {
                        *byte = byte.wrapping_add(1);
                        if *byte == 0 {
                            carry(higher, at);
                        }
                    }
                }
            }
        }
    }

    /// Takes out the buckets that are not empty, in order, but keeps its memory. All are in `range`.
    pub(super) fn take(&mut self, range: RangeInclusive<usize>) -> Vec<(u16, u64)> {
        self.was_busy |= std::mem::take(&mut self.held) as usize > LISTED;
        self.form.take(range)
    }

    /// Makes room for more values in `range`, which `held` includes already.
    #[cold]
    #[inline(never)]
    fn reshape(&mut self, range: RangeInclusive<usize>) {
        let (mut start, mut end) = (*range.start(), *range.end() + 1);
        let mut include = |from: usize, to: usize| (start, end) = (start.min(from), end.max(to));
        match &self.form {
            Form::List(list) => list
                .iter()
                .for_each(|&at| include(at.into(), usize::from(at) + 1)),
            Form::Counted { first, bytes } => include(*first, first + bytes.len() / BYTES),
        }
        let (first, end) = (start - start % PER_POWER, end.next_multiple_of(PER_POWER));
        let form = if end - first > NARROW && self.held as usize <= LISTED && !self.was_busy {
            Form::List(Vec::with_capacity(LISTED))
        } else {
            let bytes = vec![0; (end - first) * BYTES].into();
            Form::Counted { first, bytes }
        };
        for (at, count) in std::mem::replace(&mut self.form, form).take(first..=end - 1) {
            self.form.set(at, count);
        }
    }
}

impl Form {
    #[inline(always)]
    fn fits(&self, values: usize, range: &RangeInclusive<usize>) -> bool {
        match self {
            Self::List(list) => list.len() + values <= list.capacity(),
            Self::Counted { first, bytes } => {
                first <= range.start() && *range.end() < first + bytes.len() / BYTES
            }
        }
    }

    /// For an empty bucket that fits.
    fn set(&mut self, at: u16, count: u64) {
        match self {
            Self::List(list) => list.extend((0..count).map(|_| at)),
            Self::Counted { first, bytes } => {
                let (at, width) = (usize::from(at) - *first, bytes.len() / BYTES);
                (0..BYTES).for_each(|byte| bytes[at + byte * width] = count.to_le_bytes()[byte]);
            }
        }
    }

    fn take(&mut self, range: RangeInclusive<usize>) -> Vec<(u16, u64)> {
        match self {
            Self::List(list) => {
                list.sort_unstable();
                let runs = list.chunk_by(|a, b| a == b);
                let buckets = runs.map(|run| (run[0], run.len() as u64)).collect();
                list.clear();
                buckets
            }
            Self::Counted { first, bytes } => {
                let width = bytes.len() / BYTES;
                let own = *range.start().max(first)..(range.end() + 1).min(*first + width);
                let take = |at: usize| {
                    let byte = |byte| std::mem::take(&mut bytes[at - *first + byte * width]);
                    (
                        at as u16,
                        u32::from_le_bytes(std::array::from_fn(byte)).into(),
                    )
                };
                own.map(take).filter(|bucket| bucket.1 > 0).collect()
            }
        }
    }
}

/// Adds one to the count whose higher bytes are at `at` in each third of `higher`.
#[cold]
fn carry(higher: &mut [u8], at: usize) {
    let width = higher.len() / (BYTES - 1);
    for byte in higher.iter_mut().skip(at).step_by(width) {
        *byte = byte.wrapping_add(1);
        if *byte != 0 {
            return;
        }
    }
}

#[cfg(test)]
impl Counts {
    /// As if it had been given `count` values in bucket `at`.
    pub(super) fn holding(at: u16, count: u32) -> Self {
        let mut counts = Self {
            held: count,
            ..Self::default()
        };
        counts.reshape(at.into()..=at.into());
        counts.form.set(at, count.into());
        counts
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn counts_survive_every_change_of_form() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..300 {
            let (mut counts, mut expected) = (Counts::default(), BTreeMap::new());
            for _ in 0..random.usize(1..24) {
                let (start, spread) = (random.u64(100..110), [1, 100, 2_000][random.usize(..3)]);
                let values: Vec<u64> = (0..random.usize(1..=64))
                    .map(|_| start + random.u64(..spread))
                    .collect();
                let range = start as usize..=(start + spread - 1) as usize;
                counts.add(&values, range, |value| value as usize);
                for value in values {
                    *expected.entry(value as u16).or_default() += 1;
                }
                if random.u8(..12) == 0 {
                    let expected = std::mem::take(&mut expected);
                    assert_eq!(counts.take(0..=3_000), Vec::from_iter(expected));
                }
            }
            assert_eq!(counts.take(0..=3_000), Vec::from_iter(expected));
        }
    }

    #[test]
    fn a_count_carries_through_all_its_bytes() {
        for count in [0xFF, 0xFFFF, 0xFF_FFFF, 0x1FF_FFFF] {
            let mut counts = Counts::holding(70, count);
            counts.add(&[70, 70, 71], 70..=71, |value| value as usize);
            counts.add(&[900], 900..=900, |value| value as usize);
            let expected = [(70, u64::from(count) + 2), (71, 1), (900, 1)];
            assert_eq!(counts.take(70..=900), expected);
        }
    }
}
