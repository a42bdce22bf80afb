//! Lets tests listen to what one thread records.
//!
//! A listening thread's fast paths find no pages, so every event takes a slow path, and those
//! offer it here. The fast paths themselves know nothing of this.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::cell::divert;
use crate::data::{SeriesId, Value};
use crate::sync::{Lock, ReentryGuard, is_reentrant};

pub(crate) type Events = Arc<Lock<HashMap<SeriesId, Value>>>;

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
    if is_reentrant() {
        return;
    }
    let _reentry = ReentryGuard::enter();
    // Fails only while the thread is exiting, when nobody listens any more.
    let _ = LISTENERS.try_with(|listeners| {
        let listeners = listeners.borrow();
        if let Some((id, value)) = listeners.first().and_then(|_| event()) {
            for events in listeners.iter() {
                events.lock().entry(id.clone()).or_default().merge(&value);
            }
        }
    });
}
