//! Hazard pointers: they keep a family's entry from being reused while a thread records through it.
//!
//! A user announces the entry in a word of its own thread's, then checks that the entry is live. A
//! remover marks the entry dead, then looks for announcements. With a full fence between the two
//! steps on both sides, at least one of them sees the other.
//!
//! A thread has eight such words. Where it may hold many more pins than that, as it does of calls in
//! flight, it announces them in the entry's [`PinCount`] instead.

use super::distribution::record_postponed;
#[cfg(not(all(test, metertree_loom)))]
use super::sum::SumCell;
use super::thread::{self, TABLES};
use crate::sync::modelled::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::modelled::{AtomicU32, AtomicU64, AtomicUsize, essential_fence};
#[cfg(all(test, metertree_loom))]
use loom_tests::SumCell;

const LIVE: u32 = 1 << 31;

/// Whether an entry is live, and how many users found no word of their own to announce it in.
pub(crate) struct Lease(AtomicU32);

/// Where a user announces an entry. A pin is a reference to one, and may move to another thread.
pub(crate) enum Hazard {
    /// One of a thread's own: the address of the entry's lease, or zero.
    Word(AtomicUsize),
    /// One entry's own.
    Count(PinCount),
    /// The count in the lease itself, which all threads share.
    Shared,
}

/// The pins of one entry, in a word for each thread.
pub(crate) struct PinCount {
    taken: SumCell,
    dropped: SumCell,
    /// What `has_risen` last saw of `taken`.
    seen: AtomicU64,
}

static SHARED: Hazard = Hazard::Shared;

impl Lease {
    /// A lease that refuses pins until it is opened.
    pub(crate) fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Publishes all that was written to the entry before.
    pub(crate) fn open(&self) {
        self.0.fetch_or(LIVE, Release);
    }

    /// No pin succeeds after this; [`Hazards`] tells when the earlier ones are gone.
    pub(crate) fn revoke(&self) {
        self.0.fetch_and(!LIVE, Relaxed);
    }

    #[inline]
    pub(crate) fn is_live(&self) -> bool {
        self.0.load(Acquire) & LIVE != 0
    }

    /// The entry stays what it is until the result is given to [`unpin`](Self::unpin). `count` is the
    /// entry's own, if it has one.
    pub(crate) fn pin<'a>(&self, count: Option<&'a Hazard>) -> Option<&'a Hazard> {
        let pin = if let Some(hazard @ Hazard::Count(count)) = count {
            count.taken.add(1);
            hazard
        } else {
            if thread::table().is_none() && thread::with_own_table(|_| {}) {
                record_postponed();
            }
            let own = thread::table().and_then(|table| self.announce(&table.hazards));
            own.map_or_else(|| self.pin_again(), |(hazard, _)| hazard)
        };
        if self.is_still_live() {
            return Some(pin);
        }
        self.unpin(pin);
        None
    }

    /// Like `pin`, but only in a free word of this thread's, and only if the pinned entry `is_wanted`.
    #[inline(always)]
    pub(crate) fn try_pin(&self, is_wanted: impl FnOnce() -> bool) -> Option<&'static Hazard> {
        self.pin_in_word(&thread::table()?.hazards, is_wanted)
    }

    /// Another pin for a caller who has one, even if the lease was revoked since. Whoever finds
    /// the first pin gone will find this one.
    pub(crate) fn pin_again(&self) -> &'static Hazard {
        self.0.fetch_add(1, Relaxed);
        &SHARED
    }

    #[inline(always)]
    pub(crate) fn unpin(&self, pin: &Hazard) {
        match pin {
            Hazard::Word(word) => word.store(0, Release),
            _ => self.unpin_slowly(pin),
        }
    }

    #[inline(never)]
    fn unpin_slowly(&self, pin: &Hazard) {
        if let Hazard::Count(count) = pin {
            essential_fence("drop", Release);
            count.dropped.add(1);
        } else {
            self.0.fetch_sub(1, Release);
        }
    }

    #[inline(always)]
    fn pin_in_word<'a>(
        &self,
        own: &'a [Hazard],
        is_wanted: impl FnOnce() -> bool,
    ) -> Option<&'a Hazard> {
        let (hazard, word) = self.announce(own)?;
        if self.is_still_live() && is_wanted() {
            return Some(hazard);
        }
        word.store(0, Release);
        None
    }

    #[inline(always)]
    fn announce<'a>(&self, own: &'a [Hazard]) -> Option<(&'a Hazard, &'a AtomicUsize)> {
        // Only the owner fills a word, so one that it sees empty stays empty. Acquire and release
        // pass on the writes of a pin that another thread dropped.
        let mut words = own.iter().filter_map(|own| Some((own, own.word()?)));
        let free = words.find(|(_, word)| word.load(Acquire) == 0)?;
        free.1.store(self.address(), Release);
        Some(free)
    }

    /// After an announcement.
    #[inline(always)]
    fn is_still_live(&self) -> bool {
        essential_fence("announce", SeqCst);
        self.is_live()
    }

    #[inline(always)]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Hazard {
    pub(super) fn free_word() -> Self {
        Self::Word(AtomicUsize::new(0))
    }

    pub(crate) fn count() -> Self {
        Self::Count(PinCount {
            taken: SumCell::new(),
            dropped: SumCell::new(),
            seen: AtomicU64::new(0),
        })
    }

    /// Whether this is a count in which a pin was taken since the last call.
    pub(crate) fn has_risen(&self) -> bool {
        let Self::Count(count) = self else {
            return false;
        };
        let taken = count.taken.total();
        count.seen.swap(taken, Relaxed) != taken
    }

    #[inline(always)]
    fn word(&self) -> Option<&AtomicUsize> {
        match self {
            Self::Word(word) => Some(word),
            Self::Count(_) | Self::Shared => None,
        }
    }
}

impl PinCount {
    /// Whoever sees a pin dropped also sees it taken. So with the drops read first, the two are equal
    /// only if every pin that was seen is gone.
    fn is_zero(&self) -> bool {
        let dropped = self.dropped.total();
        essential_fence("dropped", Acquire);
        self.taken.total() == dropped
    }
}

/// The entries that threads had announced at one moment.
pub(crate) struct Hazards(Vec<usize>);

impl Hazards {
    /// To be taken after the leases in question were revoked.
    pub(crate) fn scan() -> Self {
        Self::among(|| TABLES.iter().flat_map(|table| &table.hazards))
    }

    fn among<'a, I: Iterator<Item = &'a Hazard>>(words: impl FnOnce() -> I) -> Self {
        essential_fence("scan", SeqCst);
        Self(
            words()
                .filter_map(Hazard::word)
                .map(|word| word.load(Acquire))
                .filter(|address| *address != 0)
                .collect(),
        )
    }

    /// Whether the entry is pinned. If not, all writes through it are visible and no more will come.
    pub(crate) fn pin(&self, lease: &Lease, count: Option<&Hazard>) -> bool {
        // The lease comes last: a pin that is gone may have left a duplicate there.
        self.0.contains(&lease.address())
            || matches!(count, Some(Hazard::Count(count)) if !count.is_zero())
            || lease.0.load(Acquire) != 0
    }
}

#[cfg(all(test, metertree_loom))]
mod loom_tests {
    use std::cell::Cell;

    use loom::sync::Arc;

    use super::*;
    use crate::sync::modelled::check;

    /// Like the real one, a word for each thread that is written with a plain store.
    pub(super) struct SumCell([AtomicU64; 2]);

    loom::thread_local!(static THREAD: Cell<usize> = Cell::new(0));

    impl SumCell {
        pub(super) fn new() -> Self {
            Self([0, 0].map(AtomicU64::new))
        }

        pub(super) fn add(&self, amount: u64) {
            let word = &self.0[THREAD.with(Cell::get)];
            word.store(word.load(Relaxed) + amount, Relaxed);
        }

        pub(super) fn total(&self) -> u64 {
            self.0.iter().map(|word| word.load(Relaxed)).sum()
        }
    }

    struct Entry {
        lease: Lease,
        words: [Hazard; 1],
        count: Hazard,
        value: AtomicUsize,
    }

    type WayToPin = fn(&Entry) -> Option<&Hazard>;

    const OWN: WayToPin = |entry| entry.lease.pin_in_word(&entry.words, || true);
    const IN_LEASE: WayToPin =
        |entry| Some(entry.lease.pin_again()).filter(|_| entry.lease.is_still_live());
    const COUNTED: WayToPin = |entry| entry.lease.pin(Some(&entry.count));
    const DUPLICATE: WayToPin = |entry| {
        let (first, second) = (COUNTED(entry)?, entry.lease.pin_again());
        entry.lease.unpin(first);
        Some(second)
    };

    /// One thread writes through a pin while another removes the entry and takes its last value.
    /// The remover has had a pin too, so that the count is spread over two threads.
    fn removal(pin: WayToPin) {
        let entry = Arc::new(Entry {
            lease: Lease::new(),
            words: [Hazard::free_word()],
            count: Hazard::count(),
            value: AtomicUsize::new(0),
        });
        entry.lease.open();
        entry.lease.unpin(COUNTED(&entry).unwrap());
        let user = loom::thread::spawn({
            let entry = entry.clone();
            move || {
                THREAD.with(|thread| thread.set(1));
                if let Some(pin) = pin(&entry) {
                    entry.value.store(1, Relaxed);
                    entry.lease.unpin(pin);
                }
            }
        });
        entry.lease.revoke();
        let pinned = Hazards::among(|| entry.words.iter()).pin(&entry.lease, Some(&entry.count));
        let last = (!pinned).then(|| entry.value.load(Relaxed));
        user.join().unwrap();
        assert!(
            last.is_none_or(|last| last == entry.value.load(Relaxed)),
            "no write follows the last read"
        );
    }

    #[test]
    fn a_removed_entry_gets_no_more_writes() {
        for pin in [OWN, IN_LEASE, COUNTED, DUPLICATE] {
            check("", move || removal(pin));
        }
    }

    #[test]
    #[should_panic = "no write follows the last read"]
    fn pinning_fails_without_the_fence() {
        check("announce", || removal(OWN));
    }

    #[test]
    #[should_panic = "no write follows the last read"]
    fn counting_fails_without_the_release_of_a_drop() {
        check("drop", || removal(COUNTED));
    }
}
