//! A distribution: one slot for each thread that records into it.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crossbeam_utils::Backoff;
use once_cell::race::OnceRef;
use portable_atomic::AtomicU64;

use super::bank::Drained;
use super::call::Finished;
use super::chain::Chain;
use super::slot::Slot;
use super::slowest::{Details, Kept};
use super::thread::{self, Directories, SLOTS_PER_PAGE};
use super::tree::{self, SeriesKey};
use crate::data::{Calls, Distribution};
use crate::sync::Lock;

/// An id and the slots that threads have made for it. Both outlive the cell.
#[derive(Clone, Copy)]
struct Place {
    id: u32,
    slots: &'static Chain<Slot>,
}

struct Places {
    made: u32,
    free: Vec<Place>,
}

static PLACES: Lock<Places> = Lock::new(Places {
    made: 0,
    free: Vec::new(),
});

/// Holds either plain values or calls; one cell is never used for both.
pub(crate) struct DistributionCell(Place);

impl DistributionCell {
    pub(crate) fn new() -> Self {
        let mut places = PLACES.lock();
        Self(places.free.pop().unwrap_or_else(|| {
            places.made += 1;
            Place {
                id: places.made - 1,
                slots: Box::leak(Box::new(Chain::new())),
            }
        }))
    }

    #[inline(always)]
    pub(crate) fn address(&self) -> DistributionAddress {
        DistributionAddress(self.0.id)
    }

    pub(crate) fn record_slowly(&self, value: u64) {
        self.0.record(Event::Value(value));
    }

    pub(crate) fn record_call_slowly(&self, call: Finished) {
        self.0.record(Event::Call(call));
    }

    /// Records a call that may be among the slowest. Not for a re-entrant caller.
    pub(crate) fn record_slow_call(&self, call: Finished, details: Details<&[Kept]>) {
        let add = |slot: &Slot| _ = slot.add_to_bank(call, Some(details));
        match self.address().own_slot() {
            Some(slot) => add(slot),
            None => {
                thread::with_own_table(|directories| add(self.0.slot_in(directories)));
                record_postponed();
            }
        }
    }

    /// The values recorded since the last call. One reader at a time.
    pub(crate) fn drain(&self, wait: &mut WaitBudget) -> Option<Distribution> {
        self.drain_slots(wait, false).distribution
    }

    /// Like `drain`, for a cell of calls.
    pub(crate) fn drain_calls(&self, wait: &mut WaitBudget) -> Option<Calls> {
        self.drain_slots(wait, true).into_calls()
    }

    /// Frees the buckets, which a thread makes again when it needs them. Not beside a drain.
    pub(crate) fn shrink(&self) {
        self.0.slots.iter().for_each(Slot::free_empty_banks);
    }

    fn drain_slots(&self, wait: &mut WaitBudget, calls: bool) -> Drained {
        let mut drained = Drained::default();
        for slot in self.0.slots.iter() {
            let (due, backoff) = (slot.pushed(), Backoff::new());
            while slot.taken() < due {
                slot.drain(&mut drained, calls);
                if slot.taken() < due && !wait.wait(&backoff) {
                    break;
                }
            }
        }
        drained
    }
}

/// All that the fast path needs of a [`DistributionCell`], for a handle to keep beside its owner.
#[derive(Clone, Copy)]
pub(crate) struct DistributionAddress(u32);

impl DistributionAddress {
    /// No thread has a slot for it.
    pub(crate) const NOWHERE: Self = Self(u32::MAX);

    /// Records, unless this thread has no slot for the cell yet.
    #[inline(always)]
    #[must_use]
    pub(crate) fn try_record(self, value: u64) -> bool {
        self.own_slot()
            .map(|slot| slot.push(value, false))
            .is_some()
    }

    #[inline(always)]
    #[must_use]
    pub(crate) fn try_record_call(self, call: Finished) -> bool {
        self.own_slot().map(|slot| slot.push_call(call)).is_some()
    }

    /// Like `try_record_call`, but also refuses a call that takes more than one word.
    #[inline(always)]
    #[must_use]
    pub(crate) fn try_record_simple_call(self, call: Finished) -> bool {
        let found = call.only_word().zip(self.own_slot());
        found.map(|(word, slot)| slot.push(word, true)).is_some()
    }

    /// Like `try_record_call`, but also refuses a call that is among the slowest. Not for a
    /// re-entrant caller, which may already hold the bank.
    #[inline(always)]
    #[must_use]
    pub(crate) fn try_record_unless_slow(self, call: Finished) -> bool {
        (self.own_slot()).is_some_and(|slot| slot.add_to_bank(call, None))
    }

    #[inline(always)]
    pub(crate) fn series_key(self) -> SeriesKey {
        SeriesKey(self.0)
    }

    #[inline(always)]
    fn own_slot(self) -> Option<&'static Slot> {
        let id = self.0 as usize;
        thread::page(|all| &mut all.slots, id / SLOTS_PER_PAGE)?[id % SLOTS_PER_PAGE].get()
    }
}

impl DistributionCell {
    #[cfg(feature = "oal")]
    #[inline(always)]
    #[must_use]
    pub(crate) fn try_record(&self, value: u64) -> bool {
        self.address().try_record(value)
    }
}

impl Drop for DistributionCell {
    fn drop(&mut self) {
        self.0.slots.iter().for_each(Slot::clear);
        PLACES.lock().free.push(self.0);
    }
}

/// How long one read waits, in all, for writers that were descheduled in the middle of a fold.
/// What they still hold after that goes into the next interval.
pub(crate) struct WaitBudget {
    naps: u32,
}

impl WaitBudget {
    const NAP: Duration = Duration::from_millis(1);

    pub(crate) fn new() -> Self {
        Self { naps: 25 }
    }

    /// For a caller that holds a lock which the program may need.
    pub(crate) fn none() -> Self {
        Self { naps: 0 }
    }

    fn wait(&mut self, backoff: &Backoff) -> bool {
        if self.naps == 0 {
            return false;
        }
        if backoff.is_completed() {
            self.naps -= 1;
            std::thread::sleep(Self::NAP);
        } else {
            backoff.snooze();
        }
        true
    }
}

#[derive(Clone, Copy)]
enum Event {
    Value(u64),
    Call(Finished),
}

thread_local! {
    /// What a global allocator recorded while this thread was allocating a page or a slot.
    static POSTPONED: [Cell<Option<(Place, Event)>>; 16] = const { [const { Cell::new(None) }; 16] };
}

impl Place {
    #[cold]
    #[inline(never)]
    fn record(self, event: Event) {
        if thread::with_own_table(|directories| self.write(event, directories)) {
            record_postponed();
            return;
        }
        POSTPONED.with(
            |postponed| match postponed.iter().find(|entry| entry.get().is_none()) {
                Some(entry) => entry.set(Some((self, event))),
                None => count_dropped_event(),
            },
        );
    }

    fn write(self, event: Event, directories: &mut Directories) {
        match event {
            Event::Value(value) => self.slot_in(directories).push(value, false),
            Event::Call(call) => self.slot_in(directories).push_call(call),
        }
    }

    fn slot_in(self, directories: &mut Directories) -> &'static Slot {
        let id = self.id as usize;
        let page = thread::entry(&mut directories.slots, id / SLOTS_PER_PAGE)
            .get_or_init(|| Box::leak(Box::new(std::array::from_fn(|_| OnceRef::new()))));
        page[id % SLOTS_PER_PAGE].get_or_init(|| self.slots.append(Slot::new()))
    }
}

/// To be called after each use of [`thread::with_own_table`] that ran.
pub(super) fn record_postponed() {
    loop {
        if let Some((place, event)) =
            POSTPONED.with(|postponed| postponed.iter().find_map(Cell::take))
        {
            thread::with_own_table(|directories| place.write(event, directories));
        } else if !tree::add_postponed() {
            return;
        }
    }
}

static DROPPED_EVENTS: AtomicU64 = AtomicU64::new(0);

/// Notes an event that was recorded from inside the library, where there was no way to keep it.
#[cold]
pub(crate) fn count_dropped_event() {
    DROPPED_EVENTS.fetch_add(1, Relaxed);
}

pub(crate) fn take_dropped_events() -> u64 {
    DROPPED_EVENTS.swap(0, Relaxed)
}

#[cfg(all(test, not(metertree_loom)))]
mod tests {
    use super::*;

    fn drained_count(cell: &DistributionCell) -> u64 {
        cell.drain(&mut WaitBudget::new())
            .map_or(0, |distribution| distribution.count())
    }

    #[test]
    fn a_writer_stopped_in_mid_record_does_not_stall_the_reader() {
        let cell = DistributionCell::new();
        (0..100).for_each(|value| cell.record_slowly(value));
        std::thread::scope(|scope| {
            scope.spawn(|| (0..7).for_each(|value| cell.record_slowly(value)));
        });

        let resume = cell.address().own_slot().unwrap().stop_in_mid_fold();
        assert_eq!(
            drained_count(&cell),
            36 + 7,
            "all but the bank that the writer holds"
        );
        resume();
        assert_eq!(drained_count(&cell), 64);
    }

    #[test]
    fn a_reused_id_starts_empty() {
        for _ in 0..50 {
            let cell = DistributionCell::new();
            assert_eq!(drained_count(&cell), 0);
            (0..100).for_each(|value| cell.record_slowly(value));
        }
    }
}
