//! One stretch in which a call is its thread's current one: a synchronous call, or one poll.

use crate::cell::tree::{Frame, Node, SeriesKey, Ticket};
use crate::clock::Stopwatch;

#[derive(Clone, Copy)]
pub(super) struct Run {
    /// None if the thread could not make one.
    pub(super) node: Option<&'static Node>,
    pub(super) caller: Frame,
    pub(super) start: u64,
    /// Whether this run opened the node, which then stands for it.
    pub(super) opened: bool,
    /// Whether its first run did. If not, the call is recursive and its time is part of another's.
    pub(super) is_outermost: bool,
    pub(super) is_resumed: bool,
}

impl Run {
    /// Makes `own` the current frame.
    #[inline]
    pub(super) fn start(
        node: Option<&'static Node>,
        own: Frame,
        now: u64,
        series: SeriesKey,
    ) -> Self {
        let caller = Frame::current();
        let closed = node.filter(|node| !node.listing.is_open());
        closed.inspect(|node| node.listing.open(now, series));
        Frame {
            node: node.or(caller.node),
            ..own
        }
        .make_current();
        Self {
            node,
            caller,
            start: now,
            opened: closed.is_some(),
            is_outermost: closed.is_some() || node.is_none(),
            is_resumed: false,
        }
    }

    /// For a run that was suspended out of sight, as by an `.await` in a macro. Others have run on
    /// its thread since, so its caller's frame is out of date.
    #[cold]
    pub(super) fn abandon(self) {
        let opened = self.node.filter(|_| self.opened);
        opened.inspect(|node| node.listing.close_if_since(self.start));
        self.caller.ticket.inspect(|ticket| ticket.give_back());
    }

    /// Gives the caller's frame, with the `nanos` of this run counted.
    #[inline]
    pub(super) fn stop(self, mut nanos: u64, now: u64, stopwatch: &Stopwatch) -> Frame {
        if let Some(node) = self.node.filter(|_| self.opened) {
            node.listing.close();
        }
        // Time in which another callee was suspended too counts once.
        if let Some((from, to)) = self.caller.ticket.map(|ticket| ticket.take_wait(now)) {
            nanos = if to <= self.start {
                nanos + stopwatch.nanos_between(from, to)
            } else {
                stopwatch.nanos_between(from, now)
            };
        }
        Frame {
            callees: self.caller.callees.wrapping_add(nanos),
            ..self.caller
        }
    }
}

/// False for the frame of a call that has ended out of sight, which nothing will replace.
#[inline(always)]
pub(super) fn is_sound(frame: Frame) -> bool {
    frame.node.is_none_or(|node| node.listing.is_open())
}

/// The current frame's ticket, which it gets now if it has none.
#[inline]
pub(super) fn current_ticket(now: u64) -> Option<&'static Ticket> {
    Frame::current().ticket.or_else(|| {
        // This may allocate, and a measured allocator changes the frame.
        let ticket = Ticket::take(now);
        Frame {
            ticket,
            ..Frame::current()
        }
        .make_current();
        ticket
    })
}
