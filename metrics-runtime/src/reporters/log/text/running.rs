//! The lines that name calls which have run for a whole interval.

use std::collections::BTreeMap;
use std::time::Duration;

use super::age;
use crate::data::{CallPath, Snapshot};
use crate::id::text::one_line;

const MAX_LINES: usize = 10;

/// One line for each deepest path. The youngest come first, since a call that lasts for ever by
/// design, such as an accept loop, is older than one that got stuck.
pub(super) fn lines(snapshot: &Snapshot, interval: Duration) -> Vec<String> {
    // The functions' own rows serve a reporter that has no paths.
    let calls = snapshot
        .iter()
        .filter_map(|series| series.interval().calls());
    let of_series = calls.filter_map(|calls| Some((calls.oldest_path()?, (calls.oldest()?, 1))));
    let paths = snapshot.paths().iter();
    let of_paths =
        paths.filter_map(|calls| Some((calls.path(), (calls.oldest()?, calls.running()))));
    let mut long = BTreeMap::<&CallPath, (Duration, u64)>::new();
    for (path, found) in of_series
        .chain(of_paths)
        .filter(|(_, (age, _))| *age > interval)
    {
        let known = long.entry(path).or_default();
        *known = found.max(*known);
    }

    // In this order, a path's callees come right after it.
    let next = long.keys().skip(1).map(Some).chain([None]);
    let deepest = (long.iter().zip(next))
        .filter(|((path, _), next)| !next.is_some_and(|next| next.starts_with(path)));
    let mut deepest: Vec<_> = deepest.map(|(entry, _)| entry).collect();
    deepest.sort_by_key(|(_, (oldest, _))| *oldest);

    let line = |&(path, &(oldest, count)): &(&&CallPath, &(Duration, u64))| {
        let line = format!("running {}  {}", age(oldest), one_line(&path.to_string()));
        match count {
            ..2 => line,
            _ => format!("{line}  (the oldest of {count})"),
        }
    };
    let mut lines: Vec<_> = deepest.iter().take(MAX_LINES).map(line).collect();
    if deepest.len() > MAX_LINES {
        lines.push(format!(
            "running longer still on {} more paths",
            deepest.len() - MAX_LINES
        ));
    }
    lines
}
