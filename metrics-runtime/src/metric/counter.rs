//! Counts.

use super::{OFF, recorder};
use crate::cell::{Patience, SumAddress, SumCell};
use crate::data::{Series, Value};
use crate::registry::{Handle, Reading, Source};

/// A count that only goes up. Clones record into the same series.
///
/// ```
/// let hits = metertree::Registry::new().root().counter("cache.hits");
/// hits.inc();
/// hits.add(2);
/// assert_eq!(hits.total(), 3);
/// ```
#[derive(Clone)]
pub struct Counter(Handle<Count<false>>, SumAddress);

/// A count that goes up and down, such as open connections. Its interval value is the change.
///
/// ```
/// let open = metertree::Registry::new().root().signed_counter("connections");
/// open.add(3);
/// open.dec();
/// assert_eq!(open.total(), 2);
/// ```
#[derive(Clone)]
pub struct SignedCounter(Handle<Count<true>>, SumAddress);

recorder!(Counter, Counter, Count<false>, |_| Count::new(), address);
recorder!(
    SignedCounter,
    SignedCounter,
    Count<true>,
    |_| Count::new(),
    address
);

impl Counter {
    /// Adds one.
    #[inline]
    pub fn inc(&self) {
        self.0.add(self.1, 1);
    }

    /// Adds `amount`. The total wraps at 64 bits.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.0.add(self.1, amount);
    }

    /// The count since the series was created. This is a read, not for hot paths.
    pub fn total(&self) -> u64 {
        self.0.total().count().unwrap_or(0)
    }
}

impl SignedCounter {
    /// Adds one.
    #[inline]
    pub fn inc(&self) {
        self.add(1);
    }

    /// Subtracts one.
    #[inline]
    pub fn dec(&self) {
        self.add(-1);
    }

    /// Adds `amount`, which may be negative. The total wraps at 64 bits.
    #[inline]
    pub fn add(&self, amount: i64) {
        self.0.add(self.1, amount as u64);
    }

    /// The count since the series was created. This is a read, not for hot paths.
    pub fn total(&self) -> i64 {
        if let Value::SignedCount(total) = self.0.total() {
            total
        } else {
            0
        }
    }
}

pub(crate) struct Count<const SIGNED: bool>(SumCell);

impl<const SIGNED: bool> Count<SIGNED> {
    pub(super) fn new() -> Self {
        Self(SumCell::new())
    }

    pub(super) fn address(&self) -> SumAddress {
        self.0.address()
    }

    fn value(amount: u64) -> Value {
        if SIGNED {
            Value::SignedCount(amount as i64)
        } else {
            Value::Count(amount)
        }
    }
}

impl<const SIGNED: bool> Handle<Count<SIGNED>> {
    #[inline(always)]
    pub(super) fn add(&self, address: SumAddress, amount: u64) {
        if !OFF && !address.try_add(amount) {
            add_slowly(self, amount);
        }
    }
}

#[cold]
#[inline(never)]
fn add_slowly<const SIGNED: bool>(handle: &Handle<Count<SIGNED>>, amount: u64) {
    handle.offer(|| Count::<SIGNED>::value(amount));
    handle.source.0.add_slowly(amount);
}

impl<const SIGNED: bool> Source for Count<SIGNED> {
    fn drain(&self, _: &mut Patience) -> Value {
        match self.0.drain() {
            0 => Value::Empty,
            amount => Self::value(amount),
        }
    }

    fn complete(&self, _: &Reading<'_>, row: &mut Series) {
        row.fill_empty(|| Self::value(0));
    }
}
