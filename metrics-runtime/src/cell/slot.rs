//! One thread's part of a distribution, and its hand-off to the reader.
//!
//! The writer appends raw values to a ring and publishes them by advancing `head`. Values leave
//! the ring by moving `claimed`, and whoever moves it owns those values:
//!
//! - The **reader** copies `claimed..head` and then claims them with a compare-and-swap. If that
//!   fails the writer got there first, and the copy is thrown away.
//! - The **writer**, when the ring is full, claims it with a swap and folds it into a bank.
//!
//! A bank is owned by whoever has taken it out of its mailbox. The reader holds one at a time, so
//! with two the writer never waits. The second is made when the writer first finds the first taken.
//! The reader may free an empty bank instead of putting it back, and then says so in `exists`.
//!
//! The reader does not wait here either. It counts what it has taken, so it can tell that a writer
//! is in the middle of a fold; those values stay in the slot for a later attempt.
//!
//! A call that may be among the slowest skips the ring and goes straight into a bank. So what is
//! kept of it always reaches the reader together with its duration.
//!
//! There is one writer and one reader at a time; callers see to both.

use super::bank::{Bank, Drained, Extent};
use super::call::Finished;
use super::chain::{Link, Linked};
use super::slowest::{Details, Kept};
use crate::sync::ReentryGuard;
use crate::sync::modelled::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::modelled::{AtomicBool, AtomicU64, Mailbox, essential};

const RING: usize = if cfg!(all(test, metertree_loom)) {
    2
} else {
    64
};

#[repr(C, align(64))]
pub(crate) struct Slot {
    head: AtomicU64,
    claimed: AtomicU64,
    /// How many values readers have taken. Only the reader touches it.
    taken: AtomicU64,
    /// For each of `banks`. The writer sets it, and only the bank's holder clears it.
    exists: [AtomicBool; 2],
    banks: [Mailbox<Bank>; 2],
    /// How many calls skipped the ring.
    bypassed: AtomicU64,
    next: Link<Slot>,
    ring: [AtomicU64; RING],
}

impl Linked for Slot {
    fn next(&self) -> &Link<Self> {
        &self.next
    }
}

impl Slot {
    pub(super) fn new() -> Self {
        Self {
            head: AtomicU64::new(0),
            claimed: AtomicU64::new(0),
            taken: AtomicU64::new(0),
            exists: [false; 2].map(AtomicBool::new),
            banks: [Mailbox::new(None), Mailbox::new(None)],
            bypassed: AtomicU64::new(0),
            next: Link::new(),
            ring: std::array::from_fn(|_| AtomicU64::new(0)),
        }
    }

    /// `calls` says whether values are the words of calls. The ring always has room on return.
    #[inline(always)]
    pub(super) fn push(&self, value: u64, calls: bool) {
        let head = self.head.load(Relaxed);
        self.ring[head as usize % RING].store(value, Relaxed);
        self.publish(head + 1, calls);
    }

    /// A reader gets all of the call's words or none.
    pub(super) fn push_call(&self, call: Finished) {
        if let Some(word) = call.only_word() {
            return self.push(word, true);
        }
        let (words, length) = call.words();
        let words = &words[..length];
        let end = || self.head.load(Relaxed) + words.len() as u64;
        while end() - self.claimed.load(Acquire) > RING as u64 {
            self.fold(true);
        }
        for (at, word) in (self.head.load(Relaxed)..).zip(words) {
            self.ring[at as usize % RING].store(*word, Relaxed);
        }
        self.publish(end(), true);
    }

    /// Adds a call straight to a bank, unless it is among the slowest there and has no `details`.
    /// Returns whether it did.
    #[inline(always)]
    pub(super) fn add_to_bank(&self, call: Finished, details: Option<Details<&[Kept]>>) -> bool {
        let _reentry = ReentryGuard::enter();
        let (home, mut bank) = self.take_bank();
        let is_added = details.is_some() || !bank.slowest.would_take(&call);
        if let Some(details) = details {
            bank.slowest.offer(call, details);
        }
        if is_added {
            bank.add_call(call);
            self.bypassed
                .store(self.bypassed.load(Relaxed) + 1, Release);
        }
        self.banks[home].store(Some(bank));
        is_added
    }

    #[inline(always)]
    fn publish(&self, head: u64, calls: bool) {
        self.head.store(head, essential("publish", Release));
        // Acquire: the reader has finished copying what it claimed before that is overwritten.
        if head - self.claimed.load(Acquire) >= RING as u64 {
            self.fold(calls);
        }
    }

    #[cold]
    #[inline(never)]
    fn fold(&self, calls: bool) {
        let head = self.head.load(Relaxed);
        let from = self.claimed.swap(head, AcqRel);
        // Copied before anything allocates, since an allocator may record into this very ring.
        let (mut values, mut extent) = ([0; RING], Extent::EMPTY);
        let values = &mut values[..(head - from) as usize];
        let mut copy = |value: &mut u64, stored: &AtomicU64| {
            *value = stored.load(Relaxed);
            extent = extent.with(*value);
        };
        if values.len() == RING {
            // The usual case. Order does not matter, and a loop of known length is much shorter.
            (0..RING).for_each(|at| copy(&mut values[at], &self.ring[at]));
        } else {
            (from..)
                .zip(values.iter_mut())
                .for_each(|(at, value)| copy(value, &self.ring[at as usize % RING]));
        }
        let _reentry = ReentryGuard::enter();
        let (home, mut bank) = self.take_bank();
        bank.add(values, extent, calls);
        self.banks[home].store(Some(bank));
    }

    #[inline]
    fn take_bank(&self) -> (usize, Box<Bank>) {
        // Goes round again only if the reader has moved from one bank to the other meanwhile.
        loop {
            for (home, mailbox) in self.banks.iter().enumerate() {
                if !self.exists[home].load(Relaxed) {
                    self.exists[home].store(true, Relaxed);
                    return (home, Box::new(Bank::new()));
                }
                if let Some(bank) = mailbox.take() {
                    return (home, bank);
                }
            }
        }
    }

    /// How many values were ever pushed.
    pub(super) fn pushed(&self) -> u64 {
        self.head.load(Acquire) + self.bypassed.load(Acquire)
    }

    /// How many values readers have taken.
    pub(super) fn taken(&self) -> u64 {
        self.taken.load(Relaxed)
    }

    /// Takes all that the writer is not folding right now.
    pub(super) fn drain(&self, into: &mut Drained, calls: bool) {
        let mut taken = self.taken() + self.drain_ring(into, calls);
        for mailbox in &self.banks {
            // Leaves empty banks alone, so that the writer seldom needs its second.
            if taken < self.pushed()
                && let Some(mut bank) = mailbox.take()
            {
                taken += bank.drain(into);
                mailbox.store(Some(bank));
            }
        }
        self.taken.store(taken, Relaxed);
    }

    fn drain_ring(&self, into: &mut Drained, calls: bool) -> u64 {
        let from = self.claimed.load(Acquire);
        let head = self.head.load(Acquire);
        let mut values = [0; RING];
        let Some(values) = values.get_mut(..head.wrapping_sub(from) as usize) else {
            return 0;
        };
        for (position, value) in (from..).zip(values.iter_mut()) {
            *value = self.ring[position as usize % RING].load(Relaxed);
        }
        if self
            .claimed
            .compare_exchange(from, head, Release, Relaxed)
            .is_err()
        {
            return 0;
        }
        into.add_values(values, calls);
        head - from
    }

    /// For the reader.
    pub(super) fn free_empty_banks(&self) {
        for (exists, mailbox) in self.exists.iter().zip(&self.banks) {
            match exists.load(Relaxed).then(|| mailbox.take()).flatten() {
                Some(bank) if bank.is_empty() => exists.store(false, Relaxed),
                Some(bank) => mailbox.store(Some(bank)),
                None => {}
            }
        }
    }

    /// Forgets everything and frees the banks. Nobody else may be using the slot.
    pub(super) fn clear(&self) {
        let head = self.head.load(Relaxed);
        self.claimed.store(head, Relaxed);
        self.taken.store(head, Relaxed);
        self.bypassed.store(0, Relaxed);
        for (exists, mailbox) in self.exists.iter().zip(&self.banks) {
            exists.store(false, Relaxed);
            mailbox.store(None);
        }
    }

    /// Does what a writer does up to the middle of a fold, and the rest when the result is called.
    #[cfg(all(test, not(metertree_loom)))]
    pub(super) fn stop_in_mid_fold(&self) -> impl FnOnce() {
        let (home, bank) = self.take_bank();
        move || self.banks[home].store(Some(bank))
    }
}

#[cfg(all(test, metertree_loom))]
mod loom_tests {
    use loom::sync::Arc;

    use super::*;
    use crate::sync::modelled::check;

    /// Five values wrap the ring of two twice while a reader drains twice.
    fn hand_off() {
        const VALUES: [u64; 5] = [1, 2, 4, 8, 16];
        let slot = Arc::new(Slot::new());
        let writer = loom::thread::spawn({
            let slot = slot.clone();
            move || VALUES.into_iter().for_each(|value| slot.push(value, false))
        });
        let mut drained = Drained::default();
        slot.drain(&mut drained, false);
        slot.drain(&mut drained, false);
        writer.join().unwrap();
        slot.drain(&mut drained, false);

        let expected = crate::data::Distribution::from_values(&mut VALUES.clone());
        assert!(
            drained.distribution == expected && slot.taken() == 5,
            "each value arrives once"
        );
    }

    /// Calls of one and two words, and one that is kept, while a reader drains twice.
    #[test]
    fn a_call_reaches_the_reader_whole() {
        check("", || {
            let call = |nanos, callees| Finished {
                nanos,
                callees,
                polled: crate::cell::Polled::Never,
                outcome: crate::data::Outcome::Ok,
            };
            let slot = Arc::new(Slot::new());
            let writer = loom::thread::spawn({
                let slot = slot.clone();
                move || {
                    slot.push_call(call(1, 0));
                    slot.push_call(Finished {
                        outcome: crate::data::Outcome::Error,
                        ..call(4, 3)
                    });
                    let details = Details {
                        time: std::time::UNIX_EPOCH,
                        trace_id: None,
                        keys: &["order"],
                        values: &[Kept::integer(7)][..],
                    };
                    slot.add_to_bank(call(9, 8), Some(details));
                }
            });
            let interval = || {
                let mut drained = Drained::default();
                slot.drain(&mut drained, true);
                drained.into_calls().map_or(0, |calls| {
                    assert_eq!(calls.self_time().unwrap().as_nanos(), calls.count().into());
                    let has_the_slowest = calls.durations().unwrap().max() == 9;
                    assert_eq!(calls.slowest().len(), usize::from(has_the_slowest));
                    calls.count()
                })
            };
            let early = interval() + interval();
            writer.join().unwrap();
            assert_eq!((early + interval(), slot.taken()), (3, slot.pushed()));
        });
    }

    /// The writer folds twice more while the reader frees the bank that it has emptied.
    #[test]
    fn freeing_a_bank_loses_no_value() {
        check("", || {
            let (slot, mut drained) = (Arc::new(Slot::new()), Drained::default());
            (1..=2).for_each(|value| slot.push(value, false));
            slot.drain(&mut drained, false);
            let writer = loom::thread::spawn({
                let slot = slot.clone();
                move || (3..=6).for_each(|value| slot.push(value, false))
            });
            slot.free_empty_banks();
            writer.join().unwrap();
            slot.drain(&mut drained, false);
            let expected = crate::data::Distribution::from_values(&mut [1, 2, 3, 4, 5, 6]);
            assert_eq!((drained.distribution, slot.taken()), (expected, 6));
        });
    }

    #[test]
    fn every_value_reaches_the_reader_once() {
        check("", hand_off);
    }

    #[test]
    #[should_panic = "each value arrives once"]
    fn the_hand_off_fails_without_the_release_of_head() {
        check("publish", hand_off);
    }
}
