//! The calls of an instrumented function.

use std::sync::Arc;
use std::time::Duration;

use super::{CallPath, Distribution, SlowCall};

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
    /// Absent without durations, and if some of them came from a report that did not have it.
    breakdown: Option<Breakdown>,
    slowest: Vec<SlowCall>,
    in_flight: Option<u64>,
    oldest: Option<(Duration, CallPath)>,
}

/// What the time of some calls went to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Breakdown {
    pub(crate) self_time: Duration,
    /// Only if there were futures among them.
    pub(crate) polls: Option<Polls>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Polls {
    pub(crate) busy: Duration,
    pub(crate) longest: Duration,
}

impl Breakdown {
    fn plus(self, other: Self) -> Self {
        let both = |own: Polls, more: Polls| Polls {
            busy: own.busy.saturating_add(more.busy),
            longest: own.longest.max(more.longest),
        };
        Self {
            self_time: self.self_time.saturating_add(other.self_time),
            polls: self.polls.into_iter().chain(other.polls).reduce(both),
        }
    }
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
            breakdown: None,
            slowest: Vec::new(),
            in_flight,
            oldest: None,
        }))
    }

    /// `slowest` has the slowest first.
    pub(crate) fn with_details(
        mut self,
        breakdown: Option<Breakdown>,
        slowest: Vec<SlowCall>,
    ) -> Self {
        let own = Arc::make_mut(&mut self.0);
        (own.breakdown, own.slowest) = (breakdown, slowest);
        self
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

    /// The part of their durations in which no measured callee was in progress.
    pub fn self_time(&self) -> Option<Duration> {
        Some(self.0.breakdown?.self_time)
    }

    /// For futures, the part of their durations that was spent inside polls, callees included. For
    /// the rest they were waiting.
    pub fn busy(&self) -> Option<Duration> {
        Some(self.0.breakdown?.polls?.busy)
    }

    /// For futures, the longest single poll. Its thread ran no other task meanwhile.
    pub fn longest_poll(&self) -> Option<Duration> {
        Some(self.0.breakdown?.polls?.longest)
    }

    /// The age of the oldest timed call that had not ended at the time of reading.
    pub fn oldest(&self) -> Option<Duration> {
        Some(self.0.oldest.as_ref()?.0)
    }

    /// Where that call is.
    pub fn oldest_path(&self) -> Option<&CallPath> {
        Some(&self.0.oldest.as_ref()?.1)
    }

    /// Up to three calls, slowest first. Empty unless they have kept values or a trace id.
    pub fn slowest(&self) -> &[SlowCall] {
        let tells_more = |call: &SlowCall| !call.values.is_empty() || call.trace_id.is_some();
        if self.0.slowest.iter().any(tells_more) {
            &self.0.slowest
        } else {
            &[]
        }
    }

    pub(crate) fn merge(&mut self, later: &Self) {
        let own = Arc::make_mut(&mut self.0);
        own.breakdown = match (&own.durations, later.durations()) {
            (_, None) => own.breakdown,
            (None, _) => later.0.breakdown,
            _ => (own.breakdown.zip(later.0.breakdown)).map(|(own, more)| own.plus(more)),
        };
        SlowCall::accumulate(&mut own.slowest, later.0.slowest.iter().cloned());
        own.oldest.clone_from(&later.0.oldest);
        for (count, more) in own.outcomes.iter_mut().zip(later.0.outcomes) {
            *count = count.saturating_add(more);
        }
        Distribution::accumulate(&mut own.durations, later.durations());
        own.in_flight = later.in_flight();
    }

    pub(crate) fn set_oldest(&mut self, oldest: Option<(Duration, CallPath)>) {
        if self.0.oldest != oldest {
            Arc::make_mut(&mut self.0).oldest = oldest;
        }
    }

    pub(crate) fn set_in_flight(&mut self, in_flight: Option<u64>) {
        if self.in_flight() != in_flight {
            Arc::make_mut(&mut self.0).in_flight = in_flight;
        }
    }
}
