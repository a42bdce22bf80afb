//! An accumulator for each reader, for values that a series cannot merge by itself.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::ReaderKey;

/// Every reader's own `T`, absent while its interval is empty.
///
/// With `KEEPS_TOTAL`, every new reader starts from all that came before. That suits a `T` of
/// bounded size.
pub(crate) struct PerReader<T, const KEEPS_TOTAL: bool = false> {
    readers: Vec<(ReaderKey, Option<T>)>,
    /// What a new reader starts from: all that came before, until somebody has read. Keeping it
    /// for longer would let a reducer that collects grow for ever.
    unclaimed: Option<Option<T>>,
}

impl<T, const KEEPS_TOTAL: bool> Default for PerReader<T, KEEPS_TOTAL> {
    fn default() -> Self {
        Self {
            readers: Vec::new(),
            unclaimed: Some(None),
        }
    }
}

impl<T: Clone, const KEEPS_TOTAL: bool> PerReader<T, KEEPS_TOTAL> {
    pub(crate) fn admit(&mut self, reader: ReaderKey) {
        if self.readers.iter().all(|(key, _)| *key != reader) {
            // Cloning is a user's code.
            let start = catch_unwind(AssertUnwindSafe(|| self.unclaimed().cloned()));
            self.readers.push((reader, start.unwrap_or(None)));
        }
    }

    pub(crate) fn inherit(&mut self, heir: ReaderKey, other: ReaderKey) {
        if let Some((_, accumulator)) = self.readers.iter().find(|(key, _)| *key == other) {
            let start = catch_unwind(AssertUnwindSafe(|| accumulator.clone()));
            self.readers.push((heir, start.unwrap_or(None)));
        }
    }

    pub(crate) fn forget(&mut self, reader: ReaderKey) {
        self.readers.retain(|(key, _)| *key != reader);
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Option<T>> {
        self.readers
            .iter_mut()
            .map(|(_, accumulator)| accumulator)
            .chain(&mut self.unclaimed)
    }

    /// Ends this reader's interval.
    pub(crate) fn take(&mut self, reader: ReaderKey) -> Option<T> {
        self.unclaimed.take_if(|_| !KEEPS_TOTAL);
        self.readers
            .iter_mut()
            .find(|(key, _)| *key == reader)?
            .1
            .take()
    }

    pub(crate) fn unclaimed(&self) -> Option<&T> {
        self.unclaimed.as_ref()?.as_ref()
    }
}
