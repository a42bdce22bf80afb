//! Lets tests listen to what one thread records.
//!
//! A listening thread's fast paths find no pages, so every event takes a slow path, and those
//! offer it here. The fast paths themselves know nothing of this.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::cell::divert;
use crate::cell::tree::{Listed, Path, Running, Ticket, Totals};
use crate::data::{Calls, PathCalls, SeriesId, Value};
use crate::sync::{Lock, ReentryGuard, is_reentrant};

pub(crate) type Events = Arc<Lock<Captured>>;

#[derive(Default)]
pub(crate) struct Captured {
    series: HashMap<SeriesId, Value>,
    /// These two are by address.
    paths: HashMap<usize, (&'static Path, Totals)>,
    suspended: HashMap<usize, (SeriesId, &'static Ticket, Listed)>,
}

impl Captured {
    /// Everything, with the calls that suspended and have not ended since.
    pub(crate) fn finish(mut self) -> (HashMap<SeriesId, Value>, Vec<PathCalls>) {
        // A ticket passes to another call when its own has ended.
        self.suspended.retain(|_, (_, ticket, call)| {
            ticket.listed().is_some_and(|now| now.since == call.since)
        });
        let running = Running::of(self.suspended.values().map(|(_, _, call)| *call));
        for (id, _, call) in self.suspended.into_values() {
            let mut calls = Calls::new([0; 4], None, None);
            calls.set_oldest(running.oldest(call.series));
            self.series
                .entry(id)
                .or_default()
                .merge(&Value::Calls(calls));
        }
        (self.series, running.paths(self.paths.into_values()))
    }
}

thread_local! {
    static LISTENERS: RefCell<Vec<Events>> = const { RefCell::new(Vec::new()) };
}

/// Runs `work`, and adds what this thread records meanwhile to `events`.
pub(crate) fn listen<T>(events: &Events, work: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            divert(self.0);
            let _reentry = ReentryGuard::enter();
            LISTENERS.with_borrow_mut(Vec::pop);
        }
    }

    {
        let _reentry = ReentryGuard::enter();
        LISTENERS.with_borrow_mut(|listeners| listeners.push(events.clone()));
    }
    let _restore = Restore(divert(true));
    work()
}

pub(super) fn offer(event: impl FnOnce() -> Option<(SeriesId, Value)>) {
    tell(event, |captured, (id, value)| {
        captured.series.entry(id.clone()).or_default().merge(value);
    });
}

pub(crate) fn offer_path(path: &'static Path, call: Totals) {
    tell(
        || Some(()),
        |captured, ()| {
            let new = (path, Totals::default());
            let (_, totals) = captured.paths.entry(address(path)).or_insert(new);
            *totals = totals.combine(call, u64::wrapping_add);
        },
    );
}

pub(crate) fn offer_suspended(id: impl FnOnce() -> Option<SeriesId>, ticket: &'static Ticket) {
    tell(
        || id().zip(ticket.listed()),
        |captured, (id, call)| {
            captured
                .suspended
                .insert(address(ticket), (id.clone(), ticket, *call));
        },
    );
}

fn address<T>(item: &T) -> usize {
    std::ptr::from_ref(item).addr()
}

/// Makes the event only if somebody listens.
fn tell<T>(event: impl FnOnce() -> Option<T>, note: impl Fn(&mut Captured, &T)) {
    if is_reentrant() {
        return;
    }
    let _reentry = ReentryGuard::enter();
    // Fails only while the thread is exiting, when nobody listens any more.
    let _ = LISTENERS.try_with(|listeners| {
        let listeners = listeners.borrow();
        if let Some(event) = listeners.first().and_then(|_| event()) {
            listeners
                .iter()
                .for_each(|events| note(&mut events.lock(), &event));
        }
    });
}
