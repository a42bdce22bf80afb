//! Lets a thread be certain, without the lock, that a key is absent from a full table.
//!
//! This is a sequence lock whose readers never retry: if the index changed under them they take
//! the table's lock instead, so they cannot starve.

use crate::sync::modelled::Ordering::{Acquire, Relaxed, Release};
use crate::sync::modelled::{AtomicUsize, essential_fence};

/// Set while there is no room for another key.
const FULL: usize = 1;
/// The other bits count the starts and the ends of changes.
const CHANGING: usize = 2;

pub(super) struct Version(AtomicUsize);

impl Version {
    pub(super) fn new(full: bool) -> Self {
        Self(AtomicUsize::new(full.into()))
    }

    /// Whether the table was full, and unchanged, all through a `search` that found nothing.
    pub(super) fn is_full_and(&self, absent: impl FnOnce() -> bool) -> bool {
        let before = self.0.load(Acquire);
        if before & (FULL | CHANGING) != FULL || !absent() {
            return false;
        }
        essential_fence("recheck", Acquire);
        self.0.load(Relaxed) == before
    }

    /// For the holder of the table's lock.
    pub(super) fn change(&self, full_afterwards: bool, change: impl FnOnce()) {
        let during = self.0.load(Relaxed).wrapping_add(CHANGING);
        self.0.store(during, Relaxed);
        essential_fence("begin", Release);
        change();
        self.0.store(
            during.wrapping_add(CHANGING) & !FULL | usize::from(full_afterwards),
            Release,
        );
    }
}

#[cfg(all(test, metertree_loom))]
mod loom_tests {
    use loom::sync::Arc;

    use super::*;
    use crate::sync::modelled::check;

    /// A key moves to an earlier slot, as it does when its neighbour is removed, during a search.
    fn search_during_a_move() {
        let shared = Arc::new((Version::new(true), [0, 7].map(AtomicUsize::new)));
        let mover = loom::thread::spawn({
            let shared = shared.clone();
            move || {
                shared.0.change(true, || {
                    shared.1[0].store(7, Relaxed);
                    shared.1[1].store(0, Relaxed);
                });
            }
        });
        let overflows = shared
            .0
            .is_full_and(|| shared.1.iter().all(|slot| slot.load(Relaxed) != 7));
        mover.join().unwrap();
        assert!(!overflows, "a key that is there never overflows");
    }

    #[test]
    fn a_present_key_is_never_taken_for_absent() {
        check("", search_during_a_move);
    }

    #[test]
    #[should_panic = "a key that is there never overflows"]
    fn the_check_fails_without_its_fence() {
        check("begin", search_during_a_move);
    }
}
