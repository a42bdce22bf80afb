//! Running totals: one word per thread, which readers add up.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::fence;

use once_cell::race::OnceBox;
use portable_atomic::{AtomicU64, AtomicU128};

use super::chain::{Chain, Link, Linked};
use super::distribution::record_postponed;
use super::thread::{self, Directories, Directory};
use crate::sync::{Lock, Segments};

const WORDS_PER_PAGE: usize = 64;

/// One thread's words for 64 consecutive cell ids.
#[repr(C, align(64))]
pub(crate) struct Page<W: Word> {
    words: [W; WORDS_PER_PAGE],
    next: Link<Self>,
    /// In a shared page, the threads' own pages for the same ids.
    of_threads: Chain<Self>,
}

impl<W: Word> Page<W> {
    #[inline(always)]
    fn word(&self, id: u32) -> &W {
        &self.words[id as usize % WORDS_PER_PAGE]
    }

    fn new() -> Self {
        Self {
            words: std::array::from_fn(|_| W::default()),
            next: Link::new(),
            of_threads: Chain::new(),
        }
    }
}

impl<W: Word> Linked for Page<W> {
    fn next(&self) -> &Link<Self> {
        &self.next
    }
}

pub(crate) struct Ids<W: Word> {
    /// For each 64 ids, a page that any thread may add to. It heads the list of the threads' own.
    shared_pages: Segments<OnceBox<Page<W>>>,
    unused: Lock<Unused>,
}

struct Unused {
    from: u32,
    freed: Vec<u32>,
}

/// An atomic integer that wraps.
pub(crate) trait Word: Default + Send + Sync + 'static {
    type Value: Copy + Default + PartialEq;

    fn ids() -> &'static Ids<Self>;
    fn directory(directories: &mut Directories) -> &mut Directory<Page<Self>>;
    fn get(&self) -> Self::Value;
    fn set(&self, value: Self::Value);
    fn add_contended(&self, value: Self::Value);
    fn plus(a: Self::Value, b: Self::Value) -> Self::Value;
    fn minus(a: Self::Value, b: Self::Value) -> Self::Value;
}

macro_rules! word {
    ($atomic:ty, $value:ty, $directory:ident, $ordering:ident) => {
        impl Word for $atomic {
            type Value = $value;

            fn ids() -> &'static Ids<Self> {
                static IDS: Ids<$atomic> = Ids {
                    shared_pages: Segments::new(),
                    unused: Lock::new(Unused {
                        from: 0,
                        freed: Vec::new(),
                    }),
                };
                &IDS
            }

            #[inline(always)]
            fn directory(directories: &mut Directories) -> &mut Directory<Page<Self>> {
                &mut directories.$directory
            }

            #[inline(always)]
            fn get(&self) -> $value {
                self.load(Relaxed)
            }

            #[inline(always)]
            fn set(&self, value: $value) {
                self.store(value, $ordering);
            }

            fn add_contended(&self, value: $value) {
                self.fetch_add(value, $ordering);
            }

            #[inline(always)]
            fn plus(a: $value, b: $value) -> $value {
                a.wrapping_add(b)
            }

            fn minus(a: $value, b: $value) -> $value {
                a.wrapping_sub(b)
            }
        }
    };
}

word!(AtomicU64, u64, sums, Relaxed);
// A reader that sees a write to a balance must see the writes that led to it.
word!(AtomicU128, u128, pairs, Release);

/// A sum that wraps, so that it serves for signed amounts too.
pub(crate) struct SumCell<W: Word = AtomicU64> {
    id: u32,
    word: PhantomData<W>,
}

/// All that the fast path needs of a [`SumCell`], for a handle to keep beside the cell's owner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SumAddress(u32);

impl SumAddress {
    /// No thread has a word for it.
    pub(crate) const NOWHERE: Self = Self(u32::MAX);

    #[inline(always)]
    #[must_use]
    pub(crate) fn try_add(self, amount: u64) -> bool {
        try_add::<AtomicU64>(self.0, amount)
    }

    #[inline]
    pub(crate) fn total(self) -> u64 {
        sum(words::<AtomicU64>(self.0))
    }

    /// Shows the total of each cell with what the caller keeps beside it. Neighbours in the slice
    /// that share a page share one walk along its chain, so sorted cells are much the fastest.
    #[cfg(feature = "prometheus")]
    pub(crate) fn totals<T>(cells: &[(Self, T)], mut visit: impl FnMut(&T, u64)) {
        let page_of = |cell: &(Self, T)| cell.0.0 as usize / WORDS_PER_PAGE;
        let runs = cells.chunk_by(|a, b| page_of(a) == page_of(b));
        for run in runs.flat_map(|run| run.chunks(WORDS_PER_PAGE)) {
            let mut totals = [0_u64; WORDS_PER_PAGE];
            for page in pages::<AtomicU64>(run[0].0.0) {
                for (total, (address, _)) in totals.iter_mut().zip(run) {
                    *total = total.wrapping_add(page.word(address.0).get());
                }
            }
            (run.iter().zip(totals)).for_each(|((_, kept), total)| visit(kept, total));
        }
    }
}

#[inline(always)]
fn try_add<W: Word>(id: u32, amount: W::Value) -> bool {
    let page = thread::page(W::directory, id as usize / WORDS_PER_PAGE);
    page.map(|page| add_to_own(page.word(id), amount)).is_some()
}

#[inline(always)]
fn add_to_own<W: Word>(word: &W, amount: W::Value) {
    word.set(W::plus(word.get(), amount));
}

impl SumCell {
    pub(crate) fn address(&self) -> SumAddress {
        SumAddress(self.id)
    }
}

impl<W: Word> SumCell<W> {
    pub(crate) fn new() -> Self {
        let mut unused = W::ids().unused.lock();
        let id = unused.freed.pop().unwrap_or_else(|| {
            unused.from += 1;
            unused.from - 1
        });
        let cell = Self {
            id,
            word: PhantomData,
        };
        // Made now, so that recording can count on it without allocating.
        cell.shared_page();
        cell
    }

    /// Adds, unless this thread has no word for the cell yet.
    #[inline(always)]
    #[must_use]
    pub(crate) fn try_add(&self, amount: W::Value) -> bool {
        try_add::<W>(self.id, amount)
    }

    #[inline(always)]
    pub(crate) fn add(&self, amount: W::Value) {
        if !self.try_add(amount) {
            self.add_slowly(amount);
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn add_slowly(&self, amount: W::Value) {
        let added = thread::with_own_table(|directories| {
            let entry = thread::entry(W::directory(directories), self.id as usize / WORDS_PER_PAGE);
            let page = entry.get_or_init(|| self.shared_page().of_threads.append(Page::new()));
            add_to_own(page.word(self.id), amount);
        });
        if added {
            record_postponed();
        } else {
            self.add_to_shared(amount);
        }
    }

    pub(crate) fn total(&self) -> W::Value {
        sum(words::<W>(self.id))
    }

    pub(super) fn add_to_shared(&self, amount: W::Value) {
        self.shared_page().word(self.id).add_contended(amount);
    }

    /// Takes the total out. One reader at a time.
    pub(crate) fn drain(&self) -> W::Value {
        self.take(self.total())
    }

    /// Like `drain`, but `None` if the threads' words changed while they were being read.
    pub(super) fn drain_if_still(&self) -> Option<W::Value> {
        let own = || sum(words::<W>(self.id).skip(1));
        let before = own();
        fence(Acquire);
        let shared = self.shared_page().word(self.id).get();
        fence(Acquire);
        (own() == before).then(|| self.take(W::plus(before, shared)))
    }

    /// The threads' words only ever grow, so what is taken out comes off the shared one.
    fn take(&self, amount: W::Value) -> W::Value {
        let zero = W::Value::default();
        if amount != zero {
            self.add_to_shared(W::minus(zero, amount));
        }
        amount
    }

    /// Sets the sum to zero. No thread may be adding meanwhile.
    pub(crate) fn clear(&self) {
        words::<W>(self.id).for_each(|word| word.set(W::Value::default()));
    }

    fn shared_page(&self) -> &'static Page<W> {
        shared_page(self.id)
    }
}

#[inline]
fn shared_page<W: Word>(id: u32) -> &'static Page<W> {
    let entry = W::ids()
        .shared_pages
        .get_or_default(id as usize / WORDS_PER_PAGE);
    entry.get_or_init(|| Box::new(Page::new()))
}

/// The shared page, and then those of the threads.
#[inline]
fn pages<W: Word>(id: u32) -> impl Iterator<Item = &'static Page<W>> {
    let shared = shared_page::<W>(id);
    std::iter::once(shared).chain(shared.of_threads.iter())
}

#[inline]
fn words<W: Word>(id: u32) -> impl Iterator<Item = &'static W> {
    pages(id).map(move |page| page.word(id))
}

#[inline]
fn sum<W: Word>(words: impl Iterator<Item = &'static W>) -> W::Value {
    words.fold(W::Value::default(), |sum, word| W::plus(sum, word.get()))
}

impl<W: Word> Drop for SumCell<W> {
    fn drop(&mut self) {
        self.clear();
        W::ids().unused.lock().freed.push(self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_id_starts_from_zero() {
        for _ in 0..200 {
            let cell = <SumCell>::new();
            assert_eq!(cell.total(), 0);
            cell.add(7);
            assert_eq!((cell.drain(), cell.drain()), (7, 0));
        }
    }
}
