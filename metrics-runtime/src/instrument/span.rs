//! The time of one call, and its place in the call tree.
//!
//! A span alternates between running and suspended. While it runs it is its thread's current
//! [`Frame`], and each run is callee time for whichever call it ran in. While it is suspended it
//! holds that call's [`Ticket`], which makes the wait callee time too. A synchronous call is one run.

use super::run::{Run, current_ticket, is_sound};
use super::trace;
use crate::cell::tree::{Frame, Listed, Name, Node, SeriesKey, Ticket, Totals, is_inherited};
use crate::cell::{Finished, Polled, release_if_exiting};
use crate::clock::Stopwatch;
use crate::data::{Outcome, TraceId};

pub(crate) struct Span {
    since: u64,
    state: Progress,
    /// The sum and the longest of the runs that ended in a suspension.
    busy: u64,
    longest_poll: u64,
}

#[derive(Clone, Copy)]
enum Progress {
    Idle,
    /// The first run of a call whose end needs none of the care below. Most calls are only this.
    Plain {
        node: &'static Node,
        /// The frame of its caller, which has no ticket.
        caller: Option<&'static Node>,
        callees: u64,
    },
    Running(Run),
    Suspended {
        /// Its node is that of the last run, and may be another thread's.
        own: Frame,
        caller: Option<&'static Ticket>,
        is_outermost: bool,
    },
}

/// What a span needs to know of its function. Its owner supplies it, to keep futures small.
#[derive(Clone, Copy)]
pub(crate) struct Subject {
    pub(crate) name: &'static Name,
    pub(crate) series: SeriesKey,
    pub(crate) stopwatch: &'static Stopwatch,
}

impl Span {
    #[inline(always)]
    pub(crate) const fn new() -> Self {
        Self {
            since: 0,
            state: Progress::Idle,
            busy: 0,
            longest_poll: 0,
        }
    }

    #[cfg(feature = "tower")]
    pub(crate) fn is_idle(&self) -> bool {
        matches!(self.state, Progress::Idle)
    }

    /// Whether it began before this process was forked.
    #[inline(always)]
    pub(super) fn is_inherited(&self) -> bool {
        is_inherited(self.since)
    }

    /// Notes the time, in case the call has to be counted from now after all.
    #[inline(always)]
    pub(super) fn prepare(&mut self, stopwatch: &Stopwatch) {
        self.since = stopwatch.start();
    }

    /// Begins, as of [`Self::prepare`].
    fn begin_as_prepared(&mut self, subject: Subject) -> Run {
        let since = self.since;
        let run = self.begin_run(subject);
        if since != 0 {
            self.since = since;
        }
        run
    }

    /// Does what [`Self::begin`] does if the call is plain, and returns whether it is. The clock is read
    /// first because the processor can then find the node while it waits for the next reading.
    #[inline(always)]
    pub(crate) fn begin_if_plain(&mut self, subject: Subject, now: u64) -> bool {
        let caller = Frame::current();
        match Node::known(subject.name, caller.node) {
            Some(node)
                if caller.ticket.is_none() && !node.listing.is_open() && is_sound(caller) =>
            {
                Frame::at(Some(node)).make_current();
                self.state = Progress::Plain {
                    node,
                    caller: caller.node,
                    callees: caller.callees,
                };
                self.since = now;
                node.listing.open(self.since, subject.series);
                true
            }
            _ => false,
        }
    }

    pub(crate) fn begin(&mut self, subject: Subject) {
        if !self.begin_if_plain(subject, subject.stopwatch.start()) {
            self.begin_run(subject);
        }
    }

    #[inline(never)]
    fn begin_run(&mut self, subject: Subject) -> Run {
        let stale = Frame::current();
        if !is_sound(stale) {
            stale.ticket.inspect(|ticket| ticket.give_back());
            Frame::at(None).make_current();
        }
        let caller = Frame::current().node;
        let node =
            Node::known(subject.name, caller).or_else(|| Node::of_call(subject.name, caller));
        self.since = subject.stopwatch.start();
        let run = Run::start(node, Frame::at(node), self.since, subject.series);
        self.state = Progress::Running(run);
        // The node shows the outer call of a recursion, which may be in another series.
        if node.is_some_and(|node| node.listing.series() != subject.series) {
            self.list(&run, subject, self.since);
        }
        run
    }

    /// Does nothing unless it is running.
    #[inline(never)]
    pub(crate) fn suspend(&mut self, subject: Subject) {
        let Some(run) = self.run() else { return };
        let now = subject.stopwatch.start();
        self.list(&run, subject, now);
        let own = Frame {
            node: run.node,
            ..Frame::current()
        };
        let ran = subject.stopwatch.nanos_between(run.start, now);
        let caller = run.stop(ran, now, subject.stopwatch);
        caller.make_current();
        let caller = caller.node.and_then(|_| current_ticket(now));
        caller.inspect(|ticket| ticket.hold());
        self.busy += ran;
        self.longest_poll = self.longest_poll.max(ran);
        self.state = Progress::Suspended {
            own,
            caller,
            is_outermost: run.is_outermost,
        };
        release_if_exiting();
    }

    /// Does nothing unless it is suspended.
    #[inline(never)]
    pub(crate) fn resume(&mut self, stopwatch: &Stopwatch) {
        let Progress::Suspended {
            own,
            caller,
            is_outermost,
        } = self.state
        else {
            return;
        };
        let node = own.node.and_then(|node| Node::of_path(node.path));
        let now = stopwatch.start();
        caller.inspect(|ticket| ticket.let_go(now));
        // Its ticket goes on showing it.
        let run = Run::start(node, Frame { node, ..own }, now, SeriesKey::HIDDEN);
        self.state = Progress::Running(Run {
            is_outermost,
            is_resumed: true,
            ..run
        });
    }

    /// Does what [`Self::end`] does if the call is plain, and otherwise nothing.
    #[inline(always)]
    pub(crate) fn end_if_plain(
        &self,
        nanos_since: impl FnOnce(u64) -> u64,
        is_future: bool,
        outcome: Outcome,
    ) -> Option<Finished> {
        let own = Frame::current();
        let Progress::Plain {
            node,
            caller,
            callees,
        } = self.state
        else {
            return None;
        };
        if !own.is_at(node) || own.ticket.is_some() {
            return None;
        }
        // While the clock is being calibrated, the callees can seem the longer.
        let nanos = nanos_since(self.since).max(own.callees);
        Frame {
            callees: callees.wrapping_add(nanos),
            ..Frame::at(caller)
        }
        .make_current();
        let call = Finished {
            nanos,
            callees: own.callees,
            polled: if is_future {
                Polled::Once
            } else {
                Polled::Never
            },
            outcome,
        };
        node.listing.close();
        node.add(totals(call, true));
        Some(call)
    }

    /// Counts the call on its path, and gives what its series is to record. A call that has not
    /// begun is counted from when it was prepared.
    #[inline(never)]
    pub(crate) fn end(&mut self, subject: Subject, is_future: bool, outcome: Outcome) -> Finished {
        let stopwatch = subject.stopwatch;
        if let Some(call) =
            self.end_if_plain(|since| stopwatch.nanos_since(since), is_future, outcome)
        {
            return call;
        }
        let now = stopwatch.start();
        let finish = |span: &Self, own, last_run| {
            let (nanos, callees, polled) = span.times(own, last_run, now, stopwatch);
            let polled = if is_future { polled } else { Polled::Never };
            Finished {
                nanos,
                callees,
                polled,
                outcome,
            }
        };
        let of_this_thread = |node: Option<&Node>| Node::of_path(node?.path);
        let (node, call, is_outermost);
        if let Progress::Suspended {
            own,
            caller,
            is_outermost: outermost,
        } = self.state
        {
            caller.inspect(|ticket| ticket.let_go(now));
            (node, call, is_outermost) =
                (of_this_thread(own.node), finish(self, own, None), outermost);
        } else {
            let run = self
                .run()
                .unwrap_or_else(|| self.begin_as_prepared(subject));
            is_outermost = run.is_outermost;
            if run.node.is_none_or(|node| Frame::current().is_at(node)) {
                (node, call) = (run.node, finish(self, Frame::current(), Some(&run)));
                let ran = match run.is_resumed {
                    true => stopwatch.nanos_between(run.start, now),
                    false => call.nanos,
                };
                run.stop(ran, now, stopwatch).make_current();
            } else {
                run.abandon();
                (node, call) = (
                    of_this_thread(run.node),
                    finish(self, Frame::at(None), Some(&run)),
                );
            }
        }
        let totals = totals(call, is_outermost);
        match node {
            Some(node) => {
                node.add(totals);
                if is_future {
                    node.path.note_future();
                }
                #[cfg(feature = "testing")]
                crate::registry::capture::offer_path(node.path, totals);
            }
            None => Node::add_later(subject.name, Frame::current().node, totals),
        }
        call
    }

    /// Its duration, its callees' time and its polls. Gives its ticket back.
    #[inline(always)]
    fn times(
        &self,
        own: Frame,
        last_run: Option<&Run>,
        now: u64,
        stopwatch: &Stopwatch,
    ) -> (u64, u64, Polled) {
        let mut callees = own.callees;
        if let Some(ticket) = own.ticket {
            let (from, to) = ticket.take_wait(now);
            callees += stopwatch.nanos_between(from, to);
            ticket.give_back();
        }
        let nanos = stopwatch.nanos_between(self.since, now).max(callees);
        let ran = match last_run {
            Some(run) if !run.is_resumed => return (nanos, callees, Polled::Once),
            Some(run) => stopwatch.nanos_between(run.start, now),
            None => 0,
        };
        let (busy, longest) = (self.busy + ran, self.longest_poll.max(ran));
        (nanos.max(busy), callees, Polled::Again { busy, longest })
    }

    /// The trace that it is in. A future that is dropped has no request around it any more, so its
    /// ticket remembers. To be asked before the end, which gives that back.
    #[inline]
    pub(super) fn trace_id(&self) -> Option<TraceId> {
        match self.state {
            Progress::Suspended { own, .. } => own.ticket?.trace_id(),
            _ => trace::of_request(),
        }
    }

    /// What shows it while it is suspended.
    #[cfg(feature = "testing")]
    pub(super) fn ticket(&self) -> Option<&'static Ticket> {
        match self.state {
            Progress::Suspended { own, .. } => own.ticket,
            _ => None,
        }
    }

    #[inline(always)]
    fn run(&self) -> Option<Run> {
        match self.state {
            Progress::Running(run) => Some(run),
            Progress::Plain {
                node,
                caller,
                callees,
            } => Some(Run {
                node: Some(node),
                caller: Frame {
                    callees,
                    ..Frame::at(caller)
                },
                start: self.since,
                opened: true,
                is_outermost: true,
                is_resumed: false,
            }),
            Progress::Idle | Progress::Suspended { .. } => None,
        }
    }

    /// Gives the current frame a ticket that shows this call.
    #[inline]
    fn list(&self, run: &Run, subject: Subject, now: u64) {
        let Some(node) = run.node else { return };
        let call = Listed {
            since: self.since,
            series: subject.series,
            path: node.path,
            is_outermost: run.is_outermost,
        };
        current_ticket(now).inspect(|ticket| ticket.list(call, trace::of_request));
    }
}

#[inline(always)]
fn totals(call: Finished, is_outermost: bool) -> Totals {
    let (busy, _) = call.busy_and_longest_poll().unwrap_or_default();
    Totals {
        count: 1,
        sum: if is_outermost { call.nanos } else { 0 },
        self_time: call.nanos - call.callees,
        busy: if is_outermost { busy } else { 0 },
    }
}
