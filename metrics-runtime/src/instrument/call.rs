//! One call of a measured function, from its start to its outcome.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::thread;

use super::site::{Labelled, Series};
use crate::data::Outcome;

/// The kinds of attribute, as constants so that a call has no branch on them.
pub const COUNTED: u8 = 0;
pub const TIMED: u8 = 1;
pub const METERED: u8 = 2;

/// Records its call exactly once: when told the result, or else when dropped.
///
/// The parts are separate so that a nested body can start the call while what awaits that body
/// notes its suspension.
pub struct Call<S: Series> {
    pub run: Run<S>,
    pub exit: Exit,
}

pub struct Run<S> {
    /// Absent before the start, after the end, and for a call that cannot be recorded.
    series: Option<S>,
    since: u64,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The function is building the future that it will return. Only a panic makes that a call.
    Preparing,
    Unpolled,
    Running,
}

/// What it means if the call is dropped now.
#[derive(Clone, Copy)]
pub struct Exit {
    pub(super) suspended: bool,
    /// The call began in a destructor, during the unwinding of some other panic.
    began_unwinding: bool,
    unseen: Outcome,
}

impl Exit {
    /// Announces that the body can be left without a result being seen, and with what outcome.
    #[inline]
    pub fn unseen(&mut self, outcome: Outcome) {
        self.began_unwinding = thread::panicking();
        self.unseen = outcome;
    }

    fn outcome(self) -> Outcome {
        if self.suspended {
            Outcome::Cancelled
        } else if thread::panicking() && !self.began_unwinding {
            Outcome::Panic
        } else {
            self.unseen
        }
    }
}

impl<S: Series> Run<S> {
    /// The call runs from now, or from the first poll of the `future` that the function builds next.
    #[inline(always)]
    pub fn start(&mut self, future: bool, series: Option<S>) {
        self.series = series;
        self.begin(if future {
            Phase::Preparing
        } else {
            Phase::Running
        });
    }

    #[inline(always)]
    fn begin(&mut self, phase: Phase) {
        self.phase = phase;
        if let Some(series) = &self.series {
            if S::KIND == METERED && phase == Phase::Running {
                series.function().enter();
            }
            if S::KIND != COUNTED {
                self.since = series.stopwatch().start();
            }
        }
    }
}

impl<S: Series> Call<S> {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            run: Run {
                series: None,
                since: 0,
                phase: Phase::Unpolled,
            },
            exit: Exit {
                suspended: false,
                began_unwinding: false,
                unseen: Outcome::Ok,
            },
        }
    }

    #[inline(always)]
    pub fn start(&mut self, future: bool, series: Option<S>) {
        self.run.start(future, series);
    }

    #[inline]
    pub fn unseen(&mut self, outcome: Outcome) {
        self.exit.unseen(outcome);
    }

    /// Announces that a macro may suspend the body out of sight.
    pub fn awaits_unseen(&mut self) {}

    #[inline(always)]
    pub fn finish_call(&mut self, failed: bool) {
        if let Some(series) = self.run.series.take() {
            end(series, self.run.since, outcome_of(failed));
        }
    }

    /// From here on the call belongs to a future.
    #[inline(always)]
    pub(super) fn await_first_poll(&mut self) {
        self.run.phase = Phase::Unpolled;
        self.exit = Self::new().exit;
    }

    #[inline(always)]
    pub(super) fn begin_if_unpolled(&mut self) {
        if self.run.phase == Phase::Unpolled {
            self.run.begin(Phase::Running);
        }
    }

    /// An unpolled call of the same series.
    pub(super) fn another(&self) -> Self {
        let mut other = Self::new();
        other.run.series = self.run.series.as_ref().map(S::duplicate);
        other
    }

    #[inline(always)]
    pub(super) fn end_unfinished(&mut self) {
        if let Some(series) = self.run.series.take() {
            end_unfinished(series, self.run.since, self.run.phase, self.exit);
        }
    }
}

impl<const KIND: u8, const N: usize> Call<Labelled<KIND, N>> {
    /// Finishes in the series that has these values for its last labels.
    #[inline]
    pub fn finish_as<const K: usize>(&mut self, failed: bool, values: [&str; K]) {
        if let Some(series) = self.run.series.take() {
            let nanos = elapsed(&series, self.run.since);
            leave(&series);
            record(&series.relabelled(&values), nanos, outcome_of(failed));
        }
    }
}

impl<S: Series> Drop for Call<S> {
    #[inline(always)]
    fn drop(&mut self) {
        self.end_unfinished();
    }
}

// A future keeps these traits when it is measured. No panic leaves a series half updated.
impl<S: Series> UnwindSafe for Call<S> {}
impl<S: Series> RefUnwindSafe for Call<S> {}
impl<S> UnwindSafe for Run<S> {}
impl<S> RefUnwindSafe for Run<S> {}

/// Hands `value` on, after `finish` has ended the call with it. Unlike a variable, an argument is
/// given the type that is expected of the whole expression.
#[inline(always)]
pub fn settle<T, S: Series>(
    (value,): (T,),
    call: &mut Call<S>,
    finish: impl FnOnce(&mut Call<S>, &T),
) -> T {
    finish(call, &value);
    value
}

#[inline(always)]
fn outcome_of(failed: bool) -> Outcome {
    if failed { Outcome::Error } else { Outcome::Ok }
}

/// Takes values, not the guard, which can then stay in registers.
#[inline]
fn end<S: Series>(series: S, since: u64, outcome: Outcome) {
    let nanos = elapsed(&series, since);
    leave(&series);
    record(&series, nanos, outcome);
}

#[cold]
#[inline(never)]
fn end_unfinished<S: Series>(series: S, since: u64, phase: Phase, exit: Exit) {
    match (phase, exit.outcome()) {
        (Phase::Running, outcome) => end(series, since, outcome),
        (Phase::Preparing, Outcome::Panic) => {
            record(&series, elapsed(&series, since), Outcome::Panic)
        }
        (Phase::Preparing | Phase::Unpolled, _) => {}
    }
}

#[inline(always)]
fn elapsed<S: Series>(series: &S, since: u64) -> u64 {
    if S::KIND == COUNTED {
        0
    } else {
        series.stopwatch().nanos_since(since)
    }
}

#[inline(always)]
fn leave<S: Series>(series: &S) {
    if S::KIND == METERED {
        series.function().leave();
    }
}

#[inline(always)]
fn record<S: Series>(series: &S, nanos: u64, outcome: Outcome) {
    if S::KIND == COUNTED {
        series.function().count(outcome);
    } else {
        series.function().record(nanos, outcome);
    }
}
