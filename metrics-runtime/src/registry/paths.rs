//! Brings the call tree, of which a process has one, to the readers of the global registry.

use once_cell::sync::Lazy;

use super::{Problem, Reading, Registry};
use crate::cell::tree::{self, MAX_DEPTH, MAX_PATHS, MAX_TICKETS, PathCursor, Running};
use crate::data::{Kind, PathCalls, SeriesId};
use crate::id::text::OVERFLOW;
use crate::id::{Descriptor, Scope, Spec, Step};
use crate::sync::Lock;

/// Where new readers begin: at zero, or in a forked child at the fork.
static ORIGIN: Lock<PathCursor> = Lock::new(PathCursor::new());

pub(super) fn origin() -> PathCursor {
    ORIGIN.lock().clone()
}

pub(super) fn forget_parent() {
    ORIGIN.lock().advance(&Running::default());
}

/// What stands for all paths before a filter.
pub(crate) fn paths_id() -> &'static SeriesId {
    static ID: Lazy<SeriesId> = Lazy::new(|| {
        let (group, leaf) = PathCalls::SERIES.split_once('.').unwrap_or_default();
        let scope = Scope::ROOT.child(Step::Name(group.into()));
        SeriesId::new(
            Descriptor::new(&scope, Spec::segment(leaf), Kind::Gauge),
            &[],
        )
    });
    &ID
}

impl Reading<'_> {
    /// The calls in progress, looked up once for all series.
    pub(crate) fn running(&self) -> &Running {
        self.running.get_or_init(Running::now)
    }

    /// The paths that `cursor` has not seen.
    pub(super) fn paths(&self, cursor: &mut PathCursor) -> Vec<PathCalls> {
        match self.registry.is_global() {
            true => cursor.advance(self.running()),
            false => Vec::new(),
        }
    }
}

impl Registry {
    pub(super) fn warn_if_the_tree_is_full(&self) {
        if tree::paths_overflowed() {
            self.problem(Problem::OVERFLOW, "paths", || {
                format!(
                    "the call tree has reached {MAX_PATHS} paths or a depth of {MAX_DEPTH}; calls on further paths \
                     are counted under {OVERFLOW}. #[counted] keeps a function out of the tree"
                )
            });
        }
        if tree::tickets_ran_out() {
            self.problem(Problem::OVERFLOW, "suspended", || {
                format!(
                    "the room for {MAX_TICKETS} suspended calls is taken; further ones are not shown as running, \
                     and their callers count the wait as their own time"
                )
            });
        }
    }
}
