//! A count with rates.

use super::counter::Count;
use super::recorder;
use crate::registry::Handle;

/// A count of events, with their rates.
#[derive(Clone, Debug)]
pub struct Meter(Handle<Count<false>>);

recorder!(Meter, Meter, Count<false>, |_| Count::new());

impl Meter {
    /// Counts one event.
    #[inline]
    pub fn inc(&self) {
        self.0.add(1);
    }

    /// Counts several.
    #[inline]
    pub fn add(&self, events: u64) {
        self.0.add(events);
    }

    /// The count since the series was created. This is a read, not for hot paths.
    pub fn total(&self) -> u64 {
        self.0.total().count().unwrap_or(0)
    }
}
