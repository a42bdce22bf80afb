//! What a series asks of the storage behind it, and what it tells that of the reader.

use std::cell::OnceCell;
use std::time::Duration;

use super::Registry;
use crate::cell::tree::Running;
use crate::cell::{SumAddress, WaitBudget};
use crate::clock::Moment;
use crate::data::{Series, Value};

/// A small number that a reader has for as long as it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ReaderKey(pub(super) u32);

impl ReaderKey {
    /// The first 64 readers are remembered in a bit each, so that idle series stay small.
    pub(super) fn bit(self) -> u64 {
        1_u64.checked_shl(self.0).unwrap_or(0)
    }
}

/// Who is reading, and over what time.
pub(crate) struct Reading<'a> {
    pub(crate) registry: &'a Registry,
    /// None for a cumulative snapshot, which must disturb nobody.
    pub(crate) reader: Option<ReaderKey>,
    /// Whether the reader wants totals only. Several clients may take turns at such a reader.
    #[cfg_attr(not(feature = "oal"), expect(dead_code))]
    pub(crate) pull: bool,
    /// Whether the series is being removed, on the thread of the program that removes it.
    pub(crate) last: bool,
    pub(crate) now: Moment,
    /// The length of this reader's interval.
    #[cfg_attr(not(feature = "oal"), expect(dead_code))]
    pub(crate) elapsed: Duration,
    pub(super) running: OnceCell<Running>,
}

/// Where a series gets its values.
///
/// Events that can be merged come from `drain`, and the series shares them among its readers. All
/// else comes from `complete`.
pub(crate) trait Source: Send + Sync + 'static {
    /// The events since the last call, or `Value::Empty`. Runs under the series' lock.
    fn drain(&self, _wait: &mut WaitBudget) -> Value {
        Value::Empty
    }

    /// In place of `drain`: a cell that holds the count since the source was last reset.
    fn running_total(&self) -> Option<SumAddress> {
        None
    }

    /// Adds what is not an event (a level, a zero, one reader's own accumulator) to a row. Runs under
    /// the series' lock, so that the source cannot pass to another key meanwhile, unless it calls out.
    fn complete(&self, _reading: &Reading<'_>, _row: &mut Series) {}

    /// Whether `complete` runs a user's callback, which may do anything and so needs all locks free.
    fn calls_out(&self) -> bool {
        false
    }

    /// Gives back memory, after a whole interval of some reader without an event. Runs under the
    /// series' lock.
    fn shrink(&self) {}

    /// Changes with each write that `drain` does not show. Zero until the first.
    fn writes(&self) -> u64 {
        0
    }

    /// A reader will read this source, which is of `Kind::Custom`. May be repeated.
    fn admit(&self, _reader: ReaderKey) {}

    /// A new reader begins with what `other` has yet to see. Comes before its `admit`.
    #[cfg_attr(not(feature = "report"), expect(dead_code))]
    fn inherit(&self, _heir: ReaderKey, _other: ReaderKey) {}

    /// That reader is gone.
    fn forget(&self, _reader: ReaderKey) {}

    /// Starts afresh, in a forked child or before a family uses the source for another key.
    fn reset(&self) {}
}
