//! A count with rates.

use super::counter::Count;
use super::recorder;
use crate::cell::SumAddress;
use crate::data::Rates;
use crate::registry::Handle;

/// A count of events, with their rates.
///
/// Recording costs what a [`Counter`](crate::Counter)'s does: the rates are worked out when the
/// meter is read.
///
/// ```
/// use std::time::Duration;
/// use metertree::{ManualClock, Registry};
///
/// let clock = ManualClock::new();
/// let registry = Registry::with_clock(clock.clock());
/// let requests = registry.root().meter("requests");
/// requests.add(200);
/// clock.advance(Duration::from_secs(20));
/// assert_eq!(requests.rate(), 10.0);
/// ```
#[derive(Clone)]
pub struct Meter(Handle<Count>, SumAddress);

recorder!(Meter, Meter, Count, |_| Count::new(), address or SumAddress::NOWHERE);

impl Meter {
    /// Counts one event.
    #[inline]
    pub fn inc(&self) {
        self.0.add(self.1, 1);
    }

    /// Counts several.
    #[doc(alias("mark", "markEvent"))]
    #[inline]
    pub fn add(&self, events: u64) {
        self.0.add(self.1, events);
    }

    /// The count since the series was created. This is a read, not for hot paths.
    pub fn total(&self) -> u64 {
        self.0.total().count().unwrap_or(0)
    }

    /// Events per second over the last minute, or the [`span`](crate::Spec::span) it was given.
    pub fn rate(&self) -> f64 {
        self.rates().over_span()
    }

    /// That rate, the mean rate and the moving averages. This too is a read.
    pub fn rates(&self) -> Rates {
        self.0
            .trends()
            .and_then(|trends| trends.rates)
            .unwrap_or_default()
    }
}
