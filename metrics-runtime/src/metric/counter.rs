//! A count that only goes up.

use super::{OFF, recorder};
use crate::cell::{SumAddress, SumCell};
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
pub struct Counter(Handle<Count>, SumAddress);

recorder!(Counter, Counter, Count, |_| Count::new(), address or SumAddress::NOWHERE);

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

pub(crate) struct Count(SumCell);

impl Count {
    pub(super) fn new() -> Self {
        Self(SumCell::new())
    }

    pub(super) fn address(&self) -> SumAddress {
        self.0.address()
    }
}

impl Handle<Count> {
    #[inline(always)]
    pub(super) fn add(&self, address: SumAddress, amount: u64) {
        if !OFF && !address.try_add(amount) {
            self.add_slowly(amount);
        }
    }

    #[cold]
    #[inline(never)]
    fn add_slowly(&self, amount: u64) {
        self.offer(|| Value::Count(amount));
        self.write(|count| count.0.add_slowly(amount));
    }
}

impl Source for Count {
    fn running_total(&self) -> Option<SumAddress> {
        Some(self.address())
    }

    fn reset(&self) {
        self.0.clear();
    }

    fn complete(&self, _: &Reading<'_>, row: &mut Series) {
        row.fill_empty(|| Value::Count(0));
    }
}
