//! The protocol by which a `fork` waits until no other thread holds a lock.
//!
//! A thread counts itself in, then looks whether the gate is closed. A fork closes the gate, then
//! reads the counts by writing to them. Whichever of the two writes to a count second sees what the
//! other did before, so at least one side sees the other.
//!
//! In the child the gate stays closed until one thread has forgotten the parent's events.

use crossbeam_utils::CachePadded;

use super::modelled::Ordering::{AcqRel, Acquire, Relaxed, Release};
use super::modelled::{AtomicU32, essential};

const INHERITED: u32 = 1 << 31;
const FORGETTING: u32 = 1 << 30;

/// Threads are spread over `STRIPES` counts, so that those with different locks share no cache line.
pub(super) struct Gate<const STRIPES: usize> {
    /// The number of forks under way, and the two flags. The gate is open at zero.
    state: AtomicU32,
    inside: [CachePadded<AtomicU32>; STRIPES],
}

impl<const STRIPES: usize> Gate<STRIPES> {
    #[cfg(not(all(test, metertree_loom)))]
    pub(super) const fn new() -> Self {
        Self {
            state: AtomicU32::new(0),
            inside: [const { CachePadded::new(AtomicU32::new(0)) }; STRIPES],
        }
    }

    #[cfg(all(test, metertree_loom))]
    pub(super) fn new() -> Self {
        Self {
            state: AtomicU32::new(0),
            inside: std::array::from_fn(|_| CachePadded::new(AtomicU32::new(0))),
        }
    }

    /// Naps while the gate is closed. The first thread to enter in a child runs `forget_parent`.
    #[inline]
    pub(super) fn enter(&self, thread: usize, nap: fn(), forget_parent: impl FnOnce()) {
        if !self.count_in(thread) {
            self.wait(thread, nap, forget_parent);
        }
    }

    #[inline]
    pub(super) fn leave(&self, thread: usize) {
        self.inside[thread % STRIPES].fetch_sub(1, Release);
    }

    /// Returns whether the gate is open.
    #[inline]
    fn count_in(&self, thread: usize) -> bool {
        self.inside[thread % STRIPES].fetch_add(1, essential("count in", Acquire));
        self.state.load(Acquire) == 0
    }

    #[cold]
    fn wait(&self, thread: usize, nap: fn(), forget_parent: impl FnOnce()) {
        while (self
            .state
            .compare_exchange(INHERITED, FORGETTING, Acquire, Relaxed))
        .is_err()
        {
            self.leave(thread);
            nap();
            if self.count_in(thread) {
                return;
            }
        }
        forget_parent();
        (self.state).fetch_and(!FORGETTING, essential("forgotten", Release));
    }

    /// Whether this is a child that has yet to forget its parent's events.
    #[inline]
    pub(super) fn is_inherited(&self) -> bool {
        self.state.load(Acquire) & (INHERITED | FORGETTING) != 0
    }

    pub(super) fn close(&self) {
        self.state.fetch_add(1, Relaxed);
    }

    /// Once it is closed, no thread is in that this does not count.
    pub(super) fn threads_inside(&self) -> u32 {
        let counts = self.inside.iter();
        counts.map(|count| count.fetch_add(0, AcqRel)).sum()
    }

    pub(super) fn reopen(&self) {
        self.state.fetch_sub(1, Release);
    }

    /// For the only thread of a child, which gives its number if it is inside.
    pub(super) fn inherit(&self, inside: Option<usize>, must_forget: bool) {
        for (stripe, count) in self.inside.iter().enumerate() {
            let is_own = inside.is_some_and(|thread| thread % STRIPES == stripe);
            count.store(is_own.into(), Relaxed);
        }
        let state = if must_forget { INHERITED } else { 0 };
        self.state.store(state, Relaxed);
    }
}

#[cfg(all(test, metertree_loom))]
mod loom_tests {
    use std::sync::Arc;

    use loom::thread::{spawn, yield_now};

    use super::*;
    use crate::sync::modelled::check;

    /// Gives the gate and a word to `work` on another thread.
    fn beside(
        shared: &Arc<(Gate<1>, AtomicU32)>,
        work: fn(&Gate<1>, &AtomicU32),
    ) -> loom::thread::JoinHandle<()> {
        let shared = shared.clone();
        spawn(move || work(&shared.0, &shared.1))
    }

    fn fork_beside_a_lock() {
        let shared = Arc::new((Gate::new(), AtomicU32::new(0)));
        let locker = beside(&shared, |gate, is_held| {
            gate.enter(0, yield_now, || unreachable!());
            is_held.store(1, Relaxed);
            is_held.store(0, Relaxed);
            gate.leave(0);
        });
        let (gate, is_held) = &*shared;
        gate.close();
        if gate.threads_inside() == 0 {
            assert!(is_held.load(Relaxed) == 0, "a held lock was copied");
        }
        gate.reopen();
        locker.join().unwrap();
    }

    fn two_first_uses_in_a_child() {
        let shared = Arc::new((Gate::new(), AtomicU32::new(0)));
        shared.0.inherit(None, true);
        let first_use = |gate: &Gate<1>, forgotten: &AtomicU32| {
            gate.enter(0, yield_now, || _ = forgotten.fetch_add(1, Relaxed));
            assert!(forgotten.load(Relaxed) == 1, "the parent is forgotten once");
        };
        let other = beside(&shared, first_use);
        first_use(&shared.0, &shared.1);
        other.join().unwrap();
    }

    #[test]
    fn a_fork_never_copies_a_held_lock() {
        check("", fork_beside_a_lock);
    }

    #[test]
    #[should_panic = "a held lock was copied"]
    fn it_does_if_counting_in_acquires_nothing() {
        check("count in", fork_beside_a_lock);
    }

    #[test]
    fn no_thread_of_a_child_goes_on_before_the_parent_is_forgotten() {
        check("", two_first_uses_in_a_child);
    }

    #[test]
    #[should_panic = "the parent is forgotten once"]
    fn one_does_if_forgetting_releases_nothing() {
        check("forgotten", two_first_uses_in_a_child);
    }
}
