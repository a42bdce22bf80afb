//! Which measured call a thread is running.

use std::cell::Cell;

use super::{Node, Ticket};
use crate::sync::with_local;

/// What the callees of a call need of it. The innermost call's is in a thread-local, and each call
/// holds its caller's meanwhile.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    /// None outside all measured calls.
    pub(crate) node: Option<&'static Node>,
    /// For how many nanoseconds a callee has been in progress.
    pub(crate) callees: u64,
    /// Made when the call or one of its callees first suspends.
    pub(crate) ticket: Option<&'static Ticket>,
}

thread_local! {
    static CURRENT: Cell<Frame> = const { Cell::new(Frame::at(None)) };
}

impl Frame {
    #[inline(always)]
    pub(crate) const fn at(node: Option<&'static Node>) -> Self {
        Self {
            node,
            callees: 0,
            ticket: None,
        }
    }

    #[inline(always)]
    pub(crate) fn is_at(self, node: &Node) -> bool {
        self.node.is_some_and(|own| std::ptr::eq(own, node))
    }

    #[inline(always)]
    pub(crate) fn current() -> Self {
        with_local(&CURRENT, Cell::get)
    }

    #[inline(always)]
    pub(crate) fn make_current(self) {
        with_local(&CURRENT, |current| current.set(self));
    }
}
