//! The calls of an instrumented function.

use std::sync::Arc;

use super::Distribution;

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It returned, and not an error.
    Ok,
    /// It returned `Err`, or something else that counts as an error.
    Error,
    /// It panicked.
    Panic,
    /// Its future was dropped after the first poll.
    Cancelled,
}

impl Outcome {
    /// In the order of their discriminants.
    pub(crate) const ALL: [Self; 4] = [Self::Ok, Self::Error, Self::Panic, Self::Cancelled];

    /// `ok`, `error`, `panic` or `cancelled`.
    pub fn as_str(self) -> &'static str {
        ["ok", "error", "panic", "cancelled"][self as usize]
    }
}

/// The finished calls of a function, by outcome. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Calls(Arc<Parts>);

#[derive(Clone, Debug, PartialEq)]
struct Parts {
    outcomes: [u64; 4],
    durations: Option<Distribution>,
    in_flight: Option<u64>,
}

impl Calls {
    pub(crate) fn new(
        outcomes: [u64; 4],
        durations: Option<Distribution>,
        in_flight: Option<u64>,
    ) -> Self {
        Self(Arc::new(Parts {
            outcomes,
            durations,
            in_flight,
        }))
    }

    /// Calls that ended, whatever the outcome.
    pub fn count(&self) -> u64 {
        self.0
            .outcomes
            .iter()
            .fold(0, |sum, count| sum.saturating_add(*count))
    }

    /// Calls that ended in this way.
    pub fn of(&self, outcome: Outcome) -> u64 {
        self.0.outcomes[outcome as usize]
    }

    /// Calls that returned an error.
    pub fn errors(&self) -> u64 {
        self.of(Outcome::Error)
    }

    /// Calls that panicked.
    pub fn panics(&self) -> u64 {
        self.of(Outcome::Panic)
    }

    /// Futures dropped after their first poll.
    pub fn cancelled(&self) -> u64 {
        self.of(Outcome::Cancelled)
    }

    /// Calls under way at the time of reading. Only `#[metered]` keeps track.
    pub fn in_flight(&self) -> Option<u64> {
        self.0.in_flight
    }

    /// Their durations in nanoseconds; none without calls, and for `#[counted]`.
    pub fn durations(&self) -> Option<&Distribution> {
        self.0.durations.as_ref()
    }

    pub(crate) fn merge(&mut self, later: &Self) {
        let own = Arc::make_mut(&mut self.0);
        for (count, more) in own.outcomes.iter_mut().zip(later.0.outcomes) {
            *count = count.saturating_add(more);
        }
        Distribution::accumulate(&mut own.durations, later.durations());
        own.in_flight = later.in_flight();
    }

    pub(crate) fn set_in_flight(&mut self, in_flight: Option<u64>) {
        if self.in_flight() != in_flight {
            Arc::make_mut(&mut self.0).in_flight = in_flight;
        }
    }
}
