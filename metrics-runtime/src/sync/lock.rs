//! Locks that a recording call can tell it is running under.
//!
//! An instrumented global allocator records from inside the library's own allocations. Such a
//! call must not take a lock that its thread already holds, so every lock marks the thread.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::fork::ForkGuard;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// The depth at which the library last called a user's code on purpose.
    static CALLED_OUT_AT: Cell<u32> = const { Cell::new(0) };
}

/// Whether this thread holds one of the library's locks or is on one of its slow paths.
#[inline]
pub(crate) fn is_reentrant() -> bool {
    DEPTH.get() > 0
}

/// The same, except in the code that [`calling_out`] runs.
pub(crate) fn is_in_library() -> bool {
    DEPTH.get() > CALLED_OUT_AT.get()
}

/// Runs a user's code under a lock that registering a metric does not need.
pub(crate) fn calling_out<T>(code: impl FnOnce() -> T) -> T {
    struct Restore(u32);

    impl Drop for Restore {
        fn drop(&mut self) {
            CALLED_OUT_AT.set(self.0);
        }
    }

    let _restore = Restore(CALLED_OUT_AT.replace(DEPTH.get()));
    code()
}

/// Makes [`is_reentrant`] true on this thread while it lives.
pub(crate) struct ReentryGuard(());

impl ReentryGuard {
    #[inline]
    pub(crate) fn enter() -> Self {
        DEPTH.with(|depth| depth.set(depth.get() + 1));
        Self(())
    }
}

impl Drop for ReentryGuard {
    #[inline]
    fn drop(&mut self) {
        DEPTH.with(|depth| depth.set(depth.get().saturating_sub(1)));
    }
}

/// A mutex that ignores poison: one panicking reporter must not take the others with it.
#[derive(Debug, Default)]
pub(crate) struct Lock<T>(Mutex<T>);

pub(crate) struct Guard<'a, T> {
    guard: MutexGuard<'a, T>,
    _reentry: ReentryGuard,
    _fork: ForkGuard,
}

impl<T> Lock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        let (_fork, _reentry) = (ForkGuard::enter(), ReentryGuard::enter());
        Guard {
            guard: self.0.lock().unwrap_or_else(PoisonError::into_inner),
            _reentry,
            _fork,
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}
