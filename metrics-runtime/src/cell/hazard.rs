//! Hazard pointers: they keep a family's entry from being reused while a thread records through it.
//!
//! A user announces the entry in a word of its own thread's, then checks that the entry is live. A
//! remover marks the entry dead, then looks for announcements. With a full fence between the two
//! steps on both sides, at least one of them sees the other.

use super::distribution::record_postponed;
use super::thread::{self, TABLES};
use crate::sync::modelled::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::modelled::{AtomicU32, AtomicUsize, essential_fence};

const LIVE: u32 = 1 << 31;

/// Whether an entry is live, and how many users found no word of their own to announce it in.
pub(crate) struct Lease(AtomicU32);

/// While it exists the entry stays what it was. It may move to another thread.
pub(crate) struct Pin<'a>(Announcement<'a>);

enum Announcement<'a> {
    Own(&'a AtomicUsize),
    Shared(&'a Lease),
}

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

    #[inline(always)]
    pub(crate) fn pin(&self) -> Option<Pin<'_>> {
        let words = match thread::table() {
            Some(table) => &table.hazards[..],
            None => first_words(),
        };
        self.pin_with(words)
    }

    #[inline(always)]
    fn pin_with<'a>(&'a self, words: &'a [AtomicUsize]) -> Option<Pin<'a>> {
        // Only the owner fills a word, so one that it sees empty stays empty. Acquire and release
        // pass on the writes of a pin that another thread dropped.
        let pin = Pin(match words.iter().find(|word| word.load(Acquire) == 0) {
            Some(word) => {
                word.store(self.address(), Release);
                Announcement::Own(word)
            }
            None => {
                self.0.fetch_add(1, Relaxed);
                Announcement::Shared(self)
            }
        });
        essential_fence("announce", SeqCst);
        self.is_live().then_some(pin)
    }

    /// Another pin for a caller who has one, even if the lease was revoked since. Whoever finds
    /// the first pin gone will find this one.
    pub(crate) fn pin_again(&self) -> Pin<'_> {
        self.0.fetch_add(1, Relaxed);
        Pin(Announcement::Shared(self))
    }

    #[inline(always)]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

#[cold]
fn first_words() -> &'static [AtomicUsize] {
    if thread::with_own_table(|_| {}) {
        record_postponed();
    }
    thread::table().map_or(&[], |table| &table.hazards)
}

impl Drop for Pin<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        match self.0 {
            Announcement::Own(word) => word.store(0, Release),
            Announcement::Shared(lease) => {
                lease.0.fetch_sub(1, Release);
            }
        }
    }
}

/// The entries that threads had announced at one moment.
pub(crate) struct Hazards(Vec<usize>);

impl Hazards {
    /// To be taken after the leases in question were revoked.
    pub(crate) fn scan() -> Self {
        Self::among(|| TABLES.iter().flat_map(|table| &table.hazards))
    }

    fn among<'a, I: Iterator<Item = &'a AtomicUsize>>(words: impl FnOnce() -> I) -> Self {
        essential_fence("scan", SeqCst);
        Self(
            words()
                .map(|word| word.load(Acquire))
                .filter(|address| *address != 0)
                .collect(),
        )
    }

    /// Whether the entry is pinned. If not, all writes through it are visible and no more will come.
    pub(crate) fn pin(&self, lease: &Lease) -> bool {
        lease.0.load(Acquire) != 0 || self.0.contains(&lease.address())
    }
}

#[cfg(all(test, metertree_loom))]
mod loom_tests {
    use loom::sync::Arc;

    use super::*;
    use crate::sync::modelled::check;

    /// One thread writes through a pin while another removes the entry and takes its last value.
    fn removal(own_words: usize) {
        let words: Vec<_> = (0..own_words).map(|_| AtomicUsize::new(0)).collect();
        let shared = Arc::new((Lease::new(), words, AtomicUsize::new(0)));
        shared.0.open();
        let user = loom::thread::spawn({
            let shared = shared.clone();
            move || {
                let (lease, words, count) = &*shared;
                if let Some(_pin) = lease.pin_with(words) {
                    count.store(1, Relaxed);
                }
            }
        });
        let (lease, words, count) = &*shared;
        lease.revoke();
        let last = (!Hazards::among(|| words.iter()).pin(lease)).then(|| count.load(Relaxed));
        user.join().unwrap();
        assert!(
            last.is_none_or(|last| last == count.load(Relaxed)),
            "no write follows the last read"
        );
    }

    #[test]
    fn a_removed_entry_gets_no_more_writes() {
        check("", || removal(1));
        check("", || removal(0));
    }

    #[test]
    #[should_panic = "no write follows the last read"]
    fn pinning_fails_without_the_fence() {
        check("announce", || removal(1));
    }
}
