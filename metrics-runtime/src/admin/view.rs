//! What one query sees of the registry.

use crate::data::Series;
use crate::report::Context;

/// The live series that pass the reporter's filters and `wanted`, with their totals, sorted.
/// They come from one snapshot, so the numbers in one answer agree with each other.
pub(super) fn sorted_series(context: &Context, wanted: impl Fn(&Series) -> bool) -> Vec<Series> {
    let mut all = context.registry().snapshot().series;
    all.retain(|series| !series.is_removed() && context.accepts(series.id()) && wanted(series));
    all.sort_unstable_by(|a, b| a.id().cmp(b.id()));
    all
}
