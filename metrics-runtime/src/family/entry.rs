//! One key of a table with its value, and the pin that keeps the two together.

use std::ops::Deref;
use std::sync::atomic::AtomicU32;

use super::key::StoredKey;
use crate::cell::{Hazard, Lease};

pub(crate) struct Entry<T> {
    pub(super) value: T,
    pub(super) lease: Lease,
    pub(super) hash: AtomicU32,
    pub(super) key: StoredKey,
}

/// An entry that keeps its key for as long as this exists.
pub(crate) struct Pinned<'a, T> {
    pub(super) entry: &'a Entry<T>,
    /// None for an entry that is never removed.
    pub(super) pin: Option<&'a Hazard>,
}

impl<T> Entry<T> {
    /// An entry outside any table, such as a family's overflow series.
    pub(crate) fn fixed(value: T, key: &[&str]) -> Self {
        let entry = Self::new(value, StoredKey::capacity_for(key));
        entry.key.set(key);
        entry
    }

    #[inline]
    pub(crate) fn as_fixed(&self) -> Pinned<'_, T> {
        Pinned {
            entry: self,
            pin: None,
        }
    }

    pub(super) fn new(value: T, key_capacity: usize) -> Self {
        Self {
            value,
            lease: Lease::new(),
            hash: AtomicU32::new(0),
            key: StoredKey::with_capacity(key_capacity),
        }
    }
}

impl<T> Pinned<'_, T> {
    /// Shows the key, which must have `N` values, without allocating.
    pub(crate) fn with_key<const N: usize, R>(&self, look: impl FnOnce([&str; N]) -> R) -> R {
        self.entry.key.with_values(look)
    }
}

impl<T> Clone for Pinned<'_, T> {
    fn clone(&self) -> Self {
        Self {
            entry: self.entry,
            pin: self.pin.map(|_| self.entry.lease.pin_again()),
        }
    }
}

impl<T> Drop for Pinned<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(pin) = self.pin {
            self.entry.lease.unpin(pin);
        }
    }
}

impl<T> Deref for Pinned<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.entry.value
    }
}
