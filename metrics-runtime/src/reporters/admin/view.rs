//! What one query sees of the registry.

use crate::data::{PathCalls, Series, Snapshot};
use crate::registry::paths_id;
use crate::report::Context;

/// The totals of all that is live and passes the reporter's filters. They come from one snapshot.
pub(super) struct View(Snapshot);

/// The first so many of the series that were wanted, sorted.
pub(super) struct Found<'a> {
    pub(super) series: Vec<&'a Series>,
    /// How many there are in all.
    pub(super) matched: usize,
}

impl View {
    pub(super) fn read(context: &Context) -> Self {
        let mut snapshot = context.registry().snapshot();
        (snapshot.series).retain(|series| !series.is_removed() && context.accepts(series.id()));
        if !context.accepts(paths_id()) {
            snapshot.paths.clear();
        }
        snapshot
            .paths
            .sort_unstable_by(|a, b| a.path().cmp(b.path()));
        Self(snapshot)
    }

    pub(super) fn find(&self, limit: Option<usize>, wanted: impl Fn(&Series) -> bool) -> Found<'_> {
        let mut series = Vec::from_iter(self.0.iter().filter(|series| wanted(series)));
        let (matched, by_id) = (series.len(), |a: &&Series, b: &&Series| a.id().cmp(b.id()));
        if let Some(limit) = limit.filter(|limit| *limit < matched) {
            series.select_nth_unstable_by(limit, by_id);
            series.truncate(limit);
        }
        series.sort_unstable_by(by_id);
        Found { series, matched }
    }

    /// Each caller before its callees.
    pub(super) fn paths(&self) -> &[PathCalls] {
        self.0.paths()
    }
}
