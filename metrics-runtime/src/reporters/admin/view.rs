//! What one query sees of the registry.

use crate::data::Series;
use crate::report::Context;

/// The first `limit` of the live series that pass the reporter's filters and `wanted`, sorted, and
/// how many there are in all. They come from one snapshot, so their totals agree with each other.
pub(super) fn sorted_series(
    context: &Context,
    limit: Option<usize>,
    wanted: impl Fn(&Series) -> bool,
) -> (Vec<Series>, usize) {
    let mut all = context.registry().snapshot().series;
    all.retain(|series| !series.is_removed() && context.accepts(series.id()) && wanted(series));
    let (matched, by_id) = (all.len(), |a: &Series, b: &Series| a.id().cmp(b.id()));
    if let Some(limit) = limit.filter(|limit| *limit < matched) {
        all.select_nth_unstable_by(limit, by_id);
        all.truncate(limit);
    }
    all.sort_unstable_by(by_id);
    (all, matched)
}
