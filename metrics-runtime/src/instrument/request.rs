//! A request as a call in the tree, for integrations that learn its series only when it ends.

use super::span::{Span, Subject};
use super::trace;
use crate::cell::tree::{Name, SeriesKey};
use crate::clock::Stopwatch;
use crate::data::{Outcome, TraceId};
use crate::metric::Function;

/// It may move between threads while it is outside. Its owner must `finish` it, also when dropped.
pub(crate) struct Request {
    span: Span,
    subject: Subject,
    /// While it is outside its own id, and while it is inside the one that it took the place of.
    trace_id: Option<TraceId>,
    is_inside: bool,
}

impl Request {
    /// While it runs it is the `oldest` of `shown_in`, which must not be removed meanwhile.
    pub(crate) fn new(
        name: &'static Name,
        shown_in: Option<&Function>,
        trace_id: Option<TraceId>,
    ) -> Self {
        Self {
            span: Span::new(),
            subject: Subject {
                name,
                series: shown_in.map_or(SeriesKey::NONE, Function::key),
                stopwatch: Stopwatch::get(),
            },
            trace_id,
            is_inside: false,
        }
    }

    /// Makes it this thread's current call. The first time, that begins it.
    #[inline]
    pub(crate) fn enter(&mut self) {
        self.put_trace_id_in_place();
        if self.span.is_idle() {
            self.span.begin(self.subject);
        } else {
            self.span.resume(self.subject.stopwatch);
        }
    }

    /// Suspends it. This or `finish` must follow each `enter` before the caller returns or unwinds.
    #[inline]
    pub(crate) fn leave(&mut self) {
        self.span.suspend(self.subject);
        self.restore_trace_id();
    }

    /// Ends it, inside or outside, and gives its nanoseconds. To be called once.
    #[inline]
    pub(crate) fn finish(&mut self, series: &Function, outcome: Outcome) -> u64 {
        let call = self.span.end(self.subject, true, outcome);
        self.put_trace_id_in_place();
        trace::record(series, call, (&[], &[]));
        self.restore_trace_id();
        call.nanos
    }

    fn put_trace_id_in_place(&mut self) {
        if !std::mem::replace(&mut self.is_inside, true) {
            // A request that is made while serving another is in the same trace.
            self.trace_id = trace::replace_request(self.trace_id.or_else(trace::of_request));
        }
    }

    fn restore_trace_id(&mut self) {
        if std::mem::take(&mut self.is_inside) {
            self.trace_id = trace::replace_request(self.trace_id);
        }
    }
}
