//! A lock for readers that call the application's code while they hold it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Recording never takes it. So unlike a [`Lock`](super::Lock) it does not mark the thread, which
/// would keep a gauge callback or a getter from recording into a new series.
pub(crate) struct ReaderLock<T>(Mutex<T>);

impl<T> ReaderLock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
