//! The call tree at the end of a text report.

use std::collections::HashMap;
use std::time::Duration;

use super::{name_width, scaled};
use crate::data::{Branch, CallTree, PathCalls};
use crate::id::text::one_line;

const MAX_LINES: usize = 30;
const TITLE: &str = "where the time went";
/// About what timing one call costs.
const COST_NANOS: u128 = if cfg!(debug_assertions) { 400 } else { 35 };

/// Nothing unless some call had a measured caller.
pub(super) fn lines(paths: &[PathCalls]) -> Vec<String> {
    let tree = CallTree::new(paths.iter().filter(|calls| calls.count() > 0));
    let branches = tree.branches();
    if branches.iter().all(|branch| branch.depth() == 0) {
        return Vec::new();
    }
    // A caller is never lighter than its callee and comes before it, so none is left out alone.
    let mut heaviest: Vec<usize> = (0..branches.len()).collect();
    heaviest.sort_by(|a, b| branches[*b].share().total_cmp(&branches[*a].share()));
    let shown = if branches.len() > MAX_LINES {
        MAX_LINES - 1
    } else {
        branches.len()
    };
    let rest: Vec<_> = heaviest
        .drain(shown..)
        .map(|at| branches[at].calls())
        .collect();
    heaviest.sort_unstable();

    let sums: HashMap<_, _> = paths
        .iter()
        .map(|calls| (calls.path(), calls.sum()))
        .collect();
    let mut rows = vec![(
        TITLE.to_owned(),
        ["calls", "total", "share", "self", "busy"].map(String::from),
        "",
    )];
    for branch in heaviest.into_iter().map(|at| &branches[at]) {
        let (calls, indent) = (branch.calls(), 2 * branch.depth());
        let of_caller = calls
            .path()
            .parent()
            .and_then(|caller| sums.get(&caller).copied());
        let advice = match of_caller.is_some_and(|sum| is_mostly_overhead(calls, sum)) {
            true => "  too short to time; use #[counted]",
            false => "",
        };
        rows.push((
            format!("{:indent$}{}", "", one_line(calls.path().name())),
            cells(branch),
            advice,
        ));
    }
    if !rest.is_empty() {
        let count: u64 = rest.iter().map(|calls| calls.count()).sum();
        let own = scaled(rest.iter().map(|calls| calls.self_time()).sum());
        let cells = [
            count.to_string(),
            String::new(),
            String::new(),
            own,
            String::new(),
        ];
        rows.push((format!("… {} more paths", rest.len()), cells, ""));
    }

    let names: Vec<_> = rows.iter().map(|row| row.0.clone()).collect();
    let width = name_width(&names).max(26);
    let digits = rows.iter().map(|row| row.1[0].len()).fold(7, usize::max);
    let has_futures = paths.iter().any(|calls| calls.busy().is_some());
    let line = |(name, [calls, total, share, own, busy], advice): (String, [String; 5], &str)| {
        let busy = if has_futures {
            format!(" {busy:>7}")
        } else {
            String::new()
        };
        let line =
            format!("{name:width$} {calls:>digits$} {total:>7} {share:>6} {own:>7}{busy}{advice}");
        line.trim_end().to_owned()
    };
    rows.into_iter().map(line).collect()
}

fn cells(branch: &Branch) -> [String; 5] {
    let calls = branch.calls();
    // A caller that has not ended has no times yet.
    let time = |time| {
        if calls.count() > 0 {
            scaled(time)
        } else {
            "-".to_owned()
        }
    };
    [
        calls.count().to_string(),
        time(calls.sum()),
        format!("{:.0}%", 100.0 * branch.share()),
        time(calls.self_time()),
        calls.busy().map(time).unwrap_or_default(),
    ]
}

/// Whether timing these calls took a tenth or more of their caller's time.
fn is_mostly_overhead(calls: &PathCalls, of_caller: Duration) -> bool {
    let cost = u128::from(calls.count()) * COST_NANOS;
    calls.count() >= 1_000
        && 10 * cost >= of_caller.max(calls.sum()).as_nanos()
        && !of_caller.is_zero()
}
