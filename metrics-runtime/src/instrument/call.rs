//! One call of a measured function, from its start to its outcome.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::thread;

use super::site::Series;
use super::span::Span;
use super::trace;
use crate::cell::Finished;
use crate::data::Outcome;

/// The kinds of attribute, as constants so that a call has no branch on them.
pub const COUNTED: u8 = 0;
pub const TIMED: u8 = 1;
pub const METERED: u8 = 2;

/// Records its call exactly once: when told the result, or else when dropped.
pub struct Call<S: Series> {
    /// Absent before the start, after the end, and for a call that is not recorded.
    series: Option<S>,
    span: Span,
    phase: Phase,
    is_future: bool,
    exit: Exit,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    New,
    /// The function is building the future that it will return. Only a panic makes that a call.
    Preparing,
    Unpolled,
    Running,
    /// It may be suspended at any time without being told, so its span stays suspended.
    Unwatched,
}

/// What it means if the call is dropped now.
#[derive(Clone, Copy)]
struct Exit {
    suspended: bool,
    /// The call began in a destructor, during the unwinding of some other panic.
    began_unwinding: bool,
    unseen: Outcome,
}

impl Exit {
    const NEW: Self = Self {
        suspended: false,
        began_unwinding: false,
        unseen: Outcome::Ok,
    };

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

impl<S: Series> Call<S> {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            series: None,
            span: Span::new(),
            phase: Phase::New,
            is_future: false,
            exit: Exit::NEW,
        }
    }

    /// A call that runs from its first poll, whatever `start` is told.
    #[inline(always)]
    pub(super) fn unpolled() -> Self {
        let mut call = Self::new();
        call.phase = Phase::Unpolled;
        call
    }

    /// The call runs from now, or from the first poll of the `future` that the function builds next.
    #[inline(always)]
    pub fn start(&mut self, future: bool, series: Option<S>) {
        self.series = series;
        if self.phase == Phase::Unpolled {
            return;
        }
        if !future {
            return self.begin();
        }
        self.phase = Phase::Preparing;
        if let Some(series) = self.series.as_ref().filter(|_| S::KIND != COUNTED) {
            self.span.prepare(series.subject().stopwatch);
        }
    }

    /// Announces that the body can be left without a result being seen, and with what outcome.
    #[inline]
    pub fn unseen(&mut self, outcome: Outcome) {
        self.exit.began_unwinding = thread::panicking();
        self.exit.unseen = outcome;
    }

    /// Announces that a macro may suspend the body out of sight.
    pub fn awaits_unseen(&mut self) {
        self.suspend_span();
        self.phase = Phase::Unwatched;
    }

    #[inline(always)]
    pub fn finish_call(&mut self, failed: bool) {
        self.end(outcome_of(failed));
    }

    /// Finishes in the series that has these values for its last labels.
    #[inline]
    pub fn finish_as<const K: usize>(&mut self, failed: bool, values: [&str; K]) {
        if let Some(series) = self.series.take() {
            let call = stop(&series, &mut self.span, self.is_future, outcome_of(failed));
            record(&series.relabelled(&values), call);
        }
    }

    /// From here on the call belongs to a future.
    #[inline(always)]
    pub(super) fn await_first_poll(&mut self) {
        self.phase = Phase::Unpolled;
        self.exit = Exit::NEW;
    }

    /// An unpolled call of the same series.
    pub(super) fn another(&self) -> Self {
        let mut other = Self::unpolled();
        other.series = self.series.as_ref().map(S::duplicate);
        other
    }

    /// Begins or resumes the call.
    #[inline(always)]
    pub(super) fn before_poll(&mut self) {
        if self.phase == Phase::Unpolled {
            self.begin();
        } else if self.exit.suspended
            && self.phase == Phase::Running
            && let Some(series) = self.series.as_ref().filter(|_| S::KIND != COUNTED)
        {
            self.span.resume(series.subject().stopwatch);
        }
        self.exit.suspended = false;
        self.is_future = self.phase != Phase::Unwatched;
    }

    /// A call that is dropped from now on was cancelled, even if the thread is unwinding from some
    /// other panic.
    #[inline(always)]
    pub(super) fn suspend(&mut self) {
        self.exit.suspended = true;
        self.suspend_span();
    }

    #[inline(always)]
    pub(super) fn end_unfinished(&mut self) {
        if self.series.is_some() {
            self.end_without_result();
        }
    }

    #[inline(always)]
    fn begin(&mut self) {
        self.phase = Phase::Running;
        if let Some(series) = self.series.as_ref().filter(|_| S::KIND != COUNTED) {
            start(series, &mut self.span);
        }
    }

    #[inline(always)]
    fn suspend_span(&mut self) {
        if let Some(series) = self.series.as_ref().filter(|_| S::KIND != COUNTED) {
            self.span.suspend(series.subject());
            #[cfg(feature = "testing")]
            series.function().offer_running(self.span.ticket());
        }
    }

    #[inline(always)]
    fn end(&mut self, outcome: Outcome) {
        match &self.series {
            None => return,
            Some(series) if S::KIND == COUNTED => series.function().count(outcome),
            Some(series) => stop_and_record(series, &mut self.span, self.is_future, outcome),
        }
        self.series = None;
    }

    #[cold]
    #[inline(never)]
    fn end_without_result(&mut self) {
        match (self.phase, self.exit.outcome()) {
            (Phase::Running | Phase::Unwatched, outcome) => {
                let outer = trace::replace_request(self.span.trace_id());
                self.end(outcome);
                trace::replace_request(outer);
            }
            (Phase::Preparing, Outcome::Panic) => {
                if let Some(series) = self.series.as_ref().filter(|_| S::KIND == METERED) {
                    series.function().enter();
                }
                self.end(Outcome::Panic);
            }
            (Phase::New | Phase::Preparing | Phase::Unpolled, _) => self.series = None,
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

#[inline]
fn start<S: Series>(series: &S, span: &mut Span) {
    if S::KIND == METERED {
        series.function().enter();
    }
    span.begin(series.subject());
}

#[inline]
fn stop_and_record<S: Series>(series: &S, span: &mut Span, is_future: bool, outcome: Outcome) {
    let call = stop(series, span, is_future, outcome);
    record(series, call);
}

#[inline(always)]
fn stop<S: Series>(series: &S, span: &mut Span, is_future: bool, outcome: Outcome) -> Finished {
    if S::KIND == COUNTED {
        return Finished::untimed(outcome);
    }
    let call = span.end(series.subject(), is_future, outcome);
    if S::KIND == METERED {
        series.function().leave();
    }
    call
}

#[inline(always)]
fn record<S: Series>(series: &S, call: Finished) {
    if S::KIND == COUNTED {
        return series.function().count(call.outcome);
    }
    trace::record(series.function(), call, series.kept());
}
