//! One call of a measured function, from its start to its outcome.

use std::mem::ManuallyDrop;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::thread;

use super::site::Series;
use super::span::Span;
use super::trace;
use crate::cell::{Finished, Polled};
use crate::clock::Calibrated;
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

    /// None if there was no call.
    fn outcome(self, phase: Phase) -> Option<Outcome> {
        let is_panic = thread::panicking() && !self.began_unwinding;
        match phase {
            Phase::New | Phase::Unpolled => None,
            _ if self.suspended => Some(Outcome::Cancelled),
            _ if is_panic => Some(Outcome::Panic),
            Phase::Preparing => None,
            Phase::Running | Phase::Unwatched => Some(self.unseen),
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

    /// A call of `series` that runs from its first poll, whatever `start` is told.
    #[inline(always)]
    pub(super) fn unpolled(series: Option<S>) -> Self {
        Self {
            series,
            span: Span::new(),
            phase: Phase::Unpolled,
            is_future: true,
            exit: Exit::NEW,
        }
    }

    /// Gives what `begin` gives, and the series that it would start a call of.
    #[inline(always)]
    pub(super) fn series_for<F>(begin: impl FnOnce(&mut Self) -> F) -> (F, Option<S>) {
        // Nothing is left to drop, and without that code it is never put in memory.
        let mut call = ManuallyDrop::new(Self::unpolled(None));
        (begin(&mut call), call.series.take())
    }

    /// The call runs from now, or from the first poll of the `future` that the function builds next.
    #[inline(always)]
    pub fn start(&mut self, future: bool, series: Option<S>) {
        // It has none yet, which this saves checking.
        std::mem::forget(std::mem::replace(&mut self.series, series));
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

    /// Like `start`, for a synchronous call in a function that is out of line already.
    #[inline(always)]
    pub(super) fn start_in_place(&mut self, series: Option<S>) {
        (self.series, self.phase) = (series, Phase::Running);
        if let Some(series) = self.series.as_ref().filter(|_| S::KIND != COUNTED) {
            start_here(series, &mut self.span);
        }
    }

    /// Like `finish_call` for such a call, which must then not be dropped.
    #[inline(always)]
    pub(super) fn finish_and_forget(&mut self, failed: bool) {
        match &self.series {
            Some(series) if S::KIND != COUNTED => {
                stop_and_record::<S, false>(series, &mut self.span, outcome_of(failed))
            }
            _ => self.finish_call(failed),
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
        self.phase = Phase::Unwatched;
        if S::KIND != COUNTED {
            self.suspend_span();
        }
    }

    #[inline(always)]
    pub fn finish_call(&mut self, failed: bool) {
        self.end(outcome_of(failed));
    }

    /// Finishes in the series that has these values for its last labels.
    #[inline]
    pub fn finish_as<const K: usize>(&mut self, failed: bool, values: [&str; K]) {
        if let Some(series) = self.series.take() {
            stop_and_relabel(
                series,
                &mut self.span,
                self.is_future,
                outcome_of(failed),
                &values,
            );
        }
    }

    /// From here on the call belongs to a future.
    #[inline(always)]
    pub(super) fn await_first_poll(&mut self) {
        (self.phase, self.is_future) = (Phase::Unpolled, true);
        self.exit = Exit::NEW;
    }

    /// An unpolled call of the same series.
    pub(super) fn another(&self) -> Self {
        Self::unpolled(self.series.as_ref().map(S::duplicate))
    }

    /// Begins or resumes the call.
    #[inline(always)]
    pub(super) fn before_poll(&mut self) {
        if self.phase == Phase::Unpolled {
            self.begin();
        } else if S::KIND == COUNTED {
            self.exit.suspended = false;
        } else {
            self.resume();
        }
    }

    #[inline(never)]
    fn resume(&mut self) {
        self.exit.suspended = false;
        if let Some(series) = self
            .series
            .as_ref()
            .filter(|_| self.phase == Phase::Running)
        {
            self.is_future = true;
            self.span.resume(series.subject().stopwatch);
        }
    }

    /// A call that is dropped from now on was cancelled, even if the thread is unwinding from some
    /// other panic.
    #[inline(always)]
    pub(super) fn suspend(&mut self) {
        self.exit.suspended = true;
        if S::KIND != COUNTED {
            self.suspend_span();
        }
    }

    #[inline(always)]
    pub(super) fn end_unfinished(&mut self) {
        if S::KIND == COUNTED {
            // By value, so that the call can stay in registers.
            if let Some(series) = self.series.take() {
                count_unfinished(series, self.phase, self.exit);
            }
        } else if self.series.is_some() {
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

    #[inline(never)]
    fn suspend_span(&mut self) {
        if let Some(series) = &self.series {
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
            Some(series) if self.is_future => {
                stop_and_record::<S, true>(series, &mut self.span, outcome)
            }
            Some(series) => stop_and_record::<S, false>(series, &mut self.span, outcome),
        }
        self.series = None;
    }

    #[cold]
    #[inline(never)]
    fn end_without_result(&mut self) {
        match self.exit.outcome(self.phase) {
            Some(outcome) => self.end_dropped(outcome),
            None => self.series = None,
        }
    }

    /// Ends it outside its own polls, and so outside its request.
    pub(super) fn end_dropped(&mut self, outcome: Outcome) {
        let Some(series) = self.series.take() else {
            return;
        };
        if S::KIND == COUNTED {
            return series.function().count(outcome);
        }
        if S::KIND == METERED && self.phase == Phase::Preparing && !self.span.is_inherited() {
            series.function().enter();
        }
        let outer = trace::replace_request(self.span.trace_id());
        stop_and_record_any(&series, &mut self.span, self.is_future, outcome);
        trace::replace_request(outer);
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

// Each function below is compiled once for each type of series, not for each measured function.
// The common case is kept apart from the others, so that it needs no stack.

#[inline]
fn start<S: Series>(series: &S, span: &mut Span) {
    start_here(series, span);
}

#[inline(always)]
fn start_here<S: Series>(series: &S, span: &mut Span) {
    if S::KIND == METERED {
        series.function().enter();
    }
    let subject = series.subject();
    let clock = subject.stopwatch.calibrated();
    if !clock.is_some_and(|clock| span.begin_if_plain(subject, clock.start())) {
        start_any(series, span);
    }
}

#[inline(never)]
fn start_any<S: Series>(series: &S, span: &mut Span) {
    span.begin(series.subject());
}

#[inline]
fn stop_and_record<S: Series, const IS_FUTURE: bool>(
    series: &S,
    span: &mut Span,
    outcome: Outcome,
) {
    let clock = series.subject().stopwatch.calibrated();
    // Asked here, the span need not be kept at hand until the call leaves.
    let clock = clock.filter(|_| S::KIND != METERED || !span.is_inherited());
    let end =
        |clock: Calibrated| span.end_if_plain(|since| clock.nanos_since(since), IS_FUTURE, outcome);
    let Some(call) = clock.and_then(end) else {
        return stop_and_record_any(series, span, IS_FUTURE, outcome);
    };
    if !series.kept().1.is_empty() {
        record(series, call);
    } else if trace::is_in_use() || !series.function().try_record(call) {
        record_plain::<S, IS_FUTURE>(series, call.nanos, call.callees, outcome);
    }
    if S::KIND == METERED {
        series.function().leave();
    }
}

#[inline(never)]
fn record_plain<S: Series, const IS_FUTURE: bool>(
    series: &S,
    nanos: u64,
    callees: u64,
    outcome: Outcome,
) {
    let polled = if IS_FUTURE {
        Polled::Once
    } else {
        Polled::Never
    };
    record(
        series,
        Finished {
            nanos,
            callees,
            polled,
            outcome,
        },
    );
}

#[inline(never)]
fn stop_and_record_any<S: Series>(series: &S, span: &mut Span, is_future: bool, outcome: Outcome) {
    let call = span.end(series.subject(), is_future, outcome);
    leave(series, span);
    record(series, call);
}

#[inline]
fn stop_and_relabel<S: Series>(
    series: S,
    span: &mut Span,
    is_future: bool,
    outcome: Outcome,
    values: &[&str],
) {
    if S::KIND == COUNTED {
        return series.relabelled(values).function().count(outcome);
    }
    let call = span.end(series.subject(), is_future, outcome);
    leave(&series, span);
    record(&series.relabelled(values), call);
}

#[cold]
#[inline(never)]
fn count_unfinished<S: Series>(series: S, phase: Phase, exit: Exit) {
    exit.outcome(phase)
        .inspect(|outcome| series.function().count(*outcome));
}

/// A forked child starts with no call in flight.
#[inline(always)]
fn leave<S: Series>(series: &S, span: &Span) {
    if S::KIND == METERED && !span.is_inherited() {
        series.function().leave();
    }
}

#[inline(always)]
fn record<S: Series>(series: &S, call: Finished) {
    trace::record(series.function(), call, series.kept());
}
