//! Finds entry numbers by hash, for any number of readers beside one writer.
//!
//! It only gives candidates. A search that runs beside a change may miss, which the table notices.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use once_cell::sync::OnceCell;

const SMALLEST: usize = 8;
const SIZES: usize = 24;
const SPARSE_UP_TO: usize = 4096;

/// Open addressing with linear probing, at most half full. A slot holds a number plus one.
#[derive(Default)]
pub(super) struct Index {
    /// Outgrown arrays stay, since a search may still be in one. Together they are the smaller half.
    arrays: [OnceCell<Box<[AtomicU32]>>; SIZES],
    current: AtomicUsize,
}

impl Index {
    pub(super) const MAX_ENTRIES: usize = (SMALLEST << (SIZES - 1)) / 2;

    #[inline(always)]
    fn slots(&self) -> &[AtomicU32] {
        self.arrays
            .get(self.current.load(Acquire))
            .and_then(OnceCell::get)
            .map_or(&[], |slots| slots)
    }

    /// The likeliest candidate.
    #[inline(always)]
    pub(super) fn first(&self, hash: u32) -> Option<u32> {
        let slots = self.slots();
        let slot = slots.get(hash as usize & slots.len().wrapping_sub(1))?;
        slot.load(Acquire).checked_sub(1)
    }

    /// The first answer that `check` gives for a candidate.
    #[inline(always)]
    pub(super) fn search<T>(
        &self,
        hash: u32,
        mut check: impl FnMut(u32) -> Option<T>,
    ) -> Option<T> {
        let slots = self.slots();
        for step in 0..slots.len() {
            let number = slots[(hash as usize).wrapping_add(step) & (slots.len() - 1)]
                .load(Acquire)
                .checked_sub(1)?;
            if let Some(found) = check(number) {
                return Some(found);
            }
        }
        None
    }

    /// `count` is how many numbers it holds with this one.
    pub(super) fn insert(&self, number: u32, count: usize, hash_of: impl Fn(u32) -> u32) {
        let old = self.slots();
        // Each collision costs a mispredicted branch, so small arrays are kept emptier.
        let slots_each = if old.len() < SPARSE_UP_TO { 8 } else { 2 };
        if count * slots_each > old.len() {
            let size = if old.is_empty() {
                0
            } else {
                self.current.load(Relaxed) + 1
            };
            let new = self.arrays[size]
                .get_or_init(|| (0..SMALLEST << size).map(|_| AtomicU32::new(0)).collect());
            for number in old
                .iter()
                .filter_map(|slot| slot.load(Relaxed).checked_sub(1))
            {
                place(new, number, hash_of(number));
            }
            self.current.store(size, Release);
        }
        place(self.slots(), number, hash_of(number));
    }

    /// Moves later entries of the run into the gap, so that no tombstones build up.
    pub(super) fn remove(&self, number: u32, hash_of: impl Fn(u32) -> u32) {
        let slots = self.slots();
        let mask = slots.len() - 1;
        let mut run = probe(slots, hash_of(number));
        let Some(mut gap) = run.find(|at| slots[*at].load(Relaxed) == number + 1) else {
            return;
        };
        for at in run {
            let Some(later) = slots[at].load(Relaxed).checked_sub(1) else {
                break;
            };
            if at.wrapping_sub(hash_of(later) as usize) & mask >= at.wrapping_sub(gap) & mask {
                slots[gap].store(later + 1, Release);
                gap = at;
            }
        }
        slots[gap].store(0, Release);
    }
}

fn probe(slots: &[AtomicU32], hash: u32) -> impl Iterator<Item = usize> + use<> {
    let len = slots.len();
    (0..len).map(move |step| (hash as usize).wrapping_add(step) & (len - 1))
}

fn place(slots: &[AtomicU32], number: u32, hash: u32) {
    if let Some(at) = probe(slots, hash).find(|at| slots[*at].load(Relaxed) == 0) {
        slots[at].store(number + 1, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_exactly_what_it_holds_despite_collisions() {
        let mut random = fastrand::Rng::with_seed(8);
        let hashes: Vec<u32> = (0..60).map(|_| random.u32(..12).wrapping_sub(6)).collect();
        let hash_of = |number: u32| hashes[number as usize];
        let (index, mut held) = (Index::default(), std::collections::BTreeSet::new());
        for _ in 0..3_000 {
            let number = random.u32(..60);
            if held.remove(&number) {
                index.remove(number, hash_of);
            } else {
                held.insert(number);
                index.insert(number, held.len(), hash_of);
            }
            let found = |number: &u32| {
                index
                    .search(hash_of(*number), |each| (each == *number).then_some(()))
                    .is_some()
            };
            assert!((0..60).filter(found).eq(held.iter().copied()));
        }
    }
}
