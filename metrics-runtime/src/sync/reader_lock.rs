//! A lock for readers that call the application's code while they hold it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A mutex that recording never takes. Unlike [`Lock`](super::Lock) it leaves `is_reentrant` false,
/// so a gauge callback that runs under it can still create a series.
pub(crate) struct ReaderLock<T>(Mutex<T>);

impl<T> ReaderLock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
