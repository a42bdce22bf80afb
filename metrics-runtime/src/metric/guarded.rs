//! Calls users' code on the read side without letting it take the reader down.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::id::SeriesId;
use crate::registry::{Problem, Reading};

thread_local! {
    /// The address of the record whose callback this thread is in, or zero.
    static RUNNING: Cell<usize> = const { Cell::new(0) };
}

/// The record of one callback.
#[derive(Default)]
pub(super) struct Guarded {
    panics_in_a_row: AtomicU32,
    reads_to_skip: AtomicU32,
}

impl Guarded {
    /// None if the callback panicked or was skipped.
    ///
    /// The panic hook prints every time, so a callback that keeps panicking is tried ever more
    /// rarely, down to one read in 64. A callback that reads the registry does not meet callbacks
    /// there, or it would meet itself without end; but one that closes a group reads its metrics.
    pub(super) fn call<T>(
        &self,
        reading: &Reading<'_>,
        id: &SeriesId,
        callback: impl FnOnce() -> T,
    ) -> Option<T> {
        let skip = || {
            self.reads_to_skip
                .fetch_update(Relaxed, Relaxed, |reads| reads.checked_sub(1))
                .is_ok()
        };
        let (own, outer) = (std::ptr::from_ref(self).addr(), RUNNING.get());
        if outer == own || (outer != 0 && !reading.last) || skip() {
            return None;
        }
        RUNNING.set(own);
        let result = catch_unwind(AssertUnwindSafe(callback)).ok();
        RUNNING.set(outer);
        if result.is_some() {
            self.panics_in_a_row.store(0, Relaxed);
        } else {
            let earlier = self.panics_in_a_row.fetch_add(1, Relaxed);
            self.reads_to_skip.store((1 << earlier.min(6)) - 1, Relaxed);
            report_panic(reading, id);
        }
        result
    }
}

pub(super) fn report_panic(reading: &Reading<'_>, id: &SeriesId) {
    reading
        .registry
        .problem(Problem::CALLBACK_PANIC, id.name(), || {
            format!(
                "the code behind {id}, declared at {}, panicked; its value is left out",
                id.descriptor().location()
            )
        });
}
