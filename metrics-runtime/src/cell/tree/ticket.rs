//! What stands for a call while no thread runs it.
//!
//! A ticket does two jobs. It shows readers a suspended call. And it tells a call for how long any
//! of its callees was suspended: each holds the ticket meanwhile, and leaves the time when it lets
//! go, on whichever thread that is.
//!
//! Each thread takes tickets from pages of its own, and any thread gives them back there.

use std::sync::atomic::AtomicBool;

use crossbeam_utils::atomic::AtomicCell;

use super::listing::{Listing, SeriesKey};
use super::path::{Path, take_one};
use crate::cell::chain::{Chain, Link, Linked};
use crate::cell::distribution::record_postponed;
use crate::cell::thread;
use crate::data::TraceId;
use crate::sync::modelled::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::modelled::{AtomicU32, AtomicU64, essential};

const PER_PAGE: u32 = u64::BITS;
pub(crate) const MAX_TICKETS: u32 = 1 << 20;

pub(crate) struct Ticket {
    listing: Listing,
    path: AtomicCell<Option<&'static Path>>,
    is_outermost: AtomicBool,
    /// The call itself until it ends, and its suspended callees.
    holders: AtomicU32,
    /// When a callee last let go.
    released: AtomicU64,
    /// Up to when the call has counted its callees' time. Only it uses this and the trace id.
    counted: AtomicU64,
    trace_id: [AtomicU64; 2],
    /// Its page's free tickets, and its own place among them.
    free: &'static AtomicU64,
    place: u8,
}

static RAN_OUT: AtomicBool = AtomicBool::new(false);

/// Whether a call has found no ticket since this was last asked.
pub(crate) fn tickets_ran_out() -> bool {
    RAN_OUT.swap(false, Relaxed)
}

impl Ticket {
    fn new(free: &'static AtomicU64, place: u8) -> Self {
        Self {
            listing: Listing::new(),
            path: AtomicCell::new(None),
            is_outermost: AtomicBool::new(false),
            holders: AtomicU32::new(0),
            released: AtomicU64::new(0),
            counted: AtomicU64::new(0),
            trace_id: [AtomicU64::new(0), AtomicU64::new(0)],
            free,
            place,
        }
    }

    /// A ticket for a call that this thread is running, whose callees are counted up to `now`.
    #[inline]
    pub(crate) fn take(now: u64) -> Option<&'static Self> {
        let ticket = thread::table()?.tickets.take()?;
        ticket.holders.store(1, Relaxed);
        ticket.counted.store(now, Relaxed);
        Some(ticket)
    }

    /// Shows the call to readers, unless it is shown already.
    #[inline]
    pub(crate) fn list(&self, call: Listed, trace_id: impl FnOnce() -> Option<TraceId>) {
        if self.listing.is_open() {
            return;
        }
        let id = trace_id().map_or(0, |id| u128::from_be_bytes(id.to_bytes()));
        self.trace_id[0].store((id >> 64) as u64, Relaxed);
        self.trace_id[1].store(id as u64, Relaxed);
        self.path.store(Some(call.path));
        self.is_outermost.store(call.is_outermost, Release);
        self.listing.open(call.since, call.series);
    }

    /// The call, if it is listed.
    pub(crate) fn listed(&self) -> Option<Listed> {
        let more = || (self.path.load(), self.is_outermost.load(Acquire));
        let (since, series, (path, is_outermost)) = self.listing.read(more)?;
        Some(Listed {
            since,
            series,
            path: path?,
            is_outermost,
        })
    }

    /// The trace that the call was in when it was listed.
    pub(crate) fn trace_id(&self) -> Option<TraceId> {
        let [high, low] = self.trace_id.each_ref().map(|half| half.load(Relaxed));
        TraceId::from_bytes((u128::from(high) << 64 | u128::from(low)).to_be_bytes())
    }

    /// From when to when a callee has been suspended, since this was last asked and up to `now`.
    /// Every callee asks before it suspends, so that is one stretch.
    #[inline]
    pub(crate) fn take_wait(&self, now: u64) -> (u64, u64) {
        let from = self.counted.load(Relaxed);
        self.counted.store(now, Relaxed);
        if self.holders.load(Acquire) > 1 {
            (from, now)
        } else {
            (from, self.released.load(Relaxed).min(now).max(from))
        }
    }

    /// For a callee that suspends while this ticket's call is running.
    #[inline]
    pub(crate) fn hold(&self) {
        self.holders.fetch_add(1, Relaxed);
    }

    /// For that callee, when it resumes or ends.
    #[inline]
    pub(crate) fn let_go(&self, now: u64) {
        self.released.fetch_max(now, Relaxed);
        self.release();
    }

    /// For the call itself, when it ends.
    #[inline]
    pub(crate) fn give_back(&self) {
        self.listing.close();
        self.release();
    }

    #[inline]
    fn release(&self) {
        if self.holders.fetch_sub(1, essential("let go", AcqRel)) == 1 {
            self.free.fetch_or(1 << self.place, Release);
        }
    }
}

/// A call in progress, as readers see it.
#[derive(Clone, Copy)]
pub(crate) struct Listed {
    pub(crate) since: u64,
    pub(crate) series: SeriesKey,
    pub(crate) path: &'static Path,
    /// Whether it is not a recursive call.
    pub(crate) is_outermost: bool,
}

struct Page {
    tickets: [Ticket; PER_PAGE as usize],
    next: Link<Page>,
}

impl Linked for Page {
    fn next(&self) -> &Link<Self> {
        &self.next
    }
}

impl Page {
    fn free(&self) -> &AtomicU64 {
        self.tickets[0].free
    }
}

/// One thread's tickets. Others only read its pages.
pub(in crate::cell) struct Pool {
    pages: Chain<Page>,
    current: AtomicCell<Option<&'static Page>>,
    /// Free tickets that were moved here from the current page.
    in_hand: AtomicU64,
    /// For how many more times an empty hand means a new page, without a search.
    skip_search: AtomicU32,
}

impl Pool {
    pub(in crate::cell) fn new() -> Self {
        Self {
            pages: Chain::new(),
            current: AtomicCell::new(None),
            in_hand: AtomicU64::new(0),
            skip_search: AtomicU32::new(0),
        }
    }

    pub(super) fn tickets(&self) -> impl Iterator<Item = &'static Ticket> + use<> {
        self.pages.iter().flat_map(|page| &page.tickets)
    }

    #[inline]
    fn take(&self) -> Option<&'static Ticket> {
        if self.in_hand.load(Relaxed) == 0 {
            self.refill();
        }
        let in_hand = self.in_hand.load(Relaxed);
        self.in_hand
            .store(in_hand & in_hand.wrapping_sub(1), Relaxed);
        let place = in_hand.trailing_zeros() as usize;
        self.current.load()?.tickets.get(place)
    }

    #[cold]
    fn refill(&self) {
        if thread::with_own_table(|_| self.turn_page()) {
            record_postponed();
        }
    }

    /// Moves on to a page that is at least a quarter free, or else adds one. After a search in vain
    /// an eighth more pages are added without one, so that searching costs little for each ticket.
    fn turn_page(&self) {
        static PAGES: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
        let has_room = |page: &&Page| page.free().load(Relaxed).count_ones() >= PER_PAGE / 4;
        let mut page = self.current.load().filter(has_room);
        if page.is_none() {
            let mut skip = self.skip_search.load(Relaxed).checked_sub(1);
            if skip.is_none() {
                let onward = std::iter::successors(self.current.load(), |page| page.next.get());
                page = onward.chain(self.pages.iter()).find(has_room);
                skip = page.is_none().then(|| self.pages.iter().count() as u32 / 8);
            }
            self.skip_search.store(skip.unwrap_or(0), Relaxed);
        }
        // Pages stay with their thread, so a latecomer gets one even if others have taken all.
        let may_add = || take_one(&PAGES, MAX_TICKETS / PER_PAGE) || self.current.load().is_none();
        if page.is_none() && may_add() {
            let free = &*Box::leak(Box::new(AtomicU64::new(u64::MAX)));
            page = Some(self.pages.append(Page {
                tickets: std::array::from_fn(|place| Ticket::new(free, place as u8)),
                next: Link::new(),
            }));
        }
        match page {
            Some(page) => {
                self.current.store(Some(page));
                self.in_hand.store(page.free().swap(0, Acquire), Relaxed);
            }
            None if RAN_OUT.load(Relaxed) => {}
            None => RAN_OUT.store(true, Relaxed),
        }
    }
}

#[cfg(all(test, metertree_loom))]
mod loom_tests {
    use loom::sync::Arc;

    use super::*;
    use crate::sync::modelled::check;

    /// A callee suspends at 10 and is dropped on another thread at 20. Its caller ends at 30.
    fn dropped_elsewhere() {
        let free = &*Box::leak(Box::new(AtomicU64::new(0)));
        let ticket = Arc::new(Ticket::new(free, 0));
        ticket.holders.store(1, Relaxed);
        ticket.counted.store(10, Relaxed);
        ticket.hold();
        let callee = loom::thread::spawn({
            let ticket = ticket.clone();
            move || ticket.let_go(20)
        });
        let wait = ticket.take_wait(30);
        assert!(matches!(wait, (10, 20 | 30)), "the wait is not lost");
        assert_eq!(free.load(Relaxed), 0, "it is not free while it is held");
        ticket.give_back();
        callee.join().unwrap();
        assert_eq!(free.load(Relaxed), 1);
    }

    #[test]
    fn a_caller_learns_when_its_callee_ended_elsewhere() {
        check("", dropped_elsewhere);
    }

    #[test]
    #[should_panic = "the wait is not lost"]
    fn the_wait_is_lost_without_the_release_of_the_ticket() {
        check("let go", dropped_elsewhere);
    }
}
