//! A count that goes up and down.

use super::{OFF, recorder};
use crate::cell::{BalanceCell, WaitBudget};
use crate::data::{Series, Value};
use crate::registry::{Handle, Reading, Source};

/// A count that goes up and down, such as open connections. Its interval value is the change.
///
/// Its total is always a value that the count really had, even when one thread adds and another
/// subtracts.
///
/// ```
/// let open = metertree::Registry::new().root().signed_counter("connections");
/// open.add(3);
/// open.dec();
/// assert_eq!(open.total(), 2);
/// ```
#[derive(Clone)]
pub struct SignedCounter(Handle<Balance>);

recorder!(SignedCounter, SignedCounter, Balance, |_| Balance(
    BalanceCell::new()
));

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
        if !OFF && !self.0.source().is_some_and(|it| it.0.try_add(amount)) {
            self.add_slowly(amount);
        }
    }

    /// The count since the series was created. This is a read, not for hot paths.
    pub fn total(&self) -> i64 {
        self.0.total().signed_count().unwrap_or(0)
    }

    #[cold]
    fn add_slowly(&self, amount: i64) {
        self.0.offer(|| Value::SignedCount(amount));
        self.0.write(|balance| balance.0.add_slowly(amount));
    }
}

pub(crate) struct Balance(BalanceCell);

impl Source for Balance {
    /// Changes that cancel out are still a use of the series.
    fn drain(&self, _: &mut WaitBudget) -> Value {
        self.0.drain().map_or(Value::Empty, Value::SignedCount)
    }

    fn complete(&self, _: &Reading<'_>, row: &mut Series) {
        row.fill_empty(|| Value::SignedCount(0));
    }
}
