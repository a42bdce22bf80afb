//! Reads the call tree of all threads.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use portable_atomic::AtomicU64;

use super::{Listed, Node, Path, SeriesKey, Totals};
use crate::cell::thread::TABLES;
use crate::clock::Stopwatch;
use crate::data::{CallPath, PathCalls};

fn nodes() -> impl Iterator<Item = &'static Node> {
    TABLES.iter().flat_map(|table| table.nodes.iter())
}

/// The stamp at which this process was forked, or zero.
static FORKED_AT: AtomicU64 = AtomicU64::new(0);

/// For a forked child, in which most of its parent's calls will never end.
pub(crate) fn disown_running_calls() {
    if nodes().next().is_some() {
        FORKED_AT.store(Stopwatch::get().start(), Relaxed);
    }
}

/// Whether a call that began at this stamp did so in a parent process.
#[inline(always)]
pub(crate) fn is_inherited(since: u64) -> bool {
    since < FORKED_AT.load(Relaxed)
}

/// The calls that were in progress at about one moment.
#[derive(Default)]
pub(crate) struct Running {
    oldest_of_series: HashMap<SeriesKey, Listed>,
    /// By the path's id: the oldest call, and how many there are.
    on_path: HashMap<u32, (Listed, u64)>,
    now: u64,
}

impl Running {
    pub(crate) fn now() -> Self {
        // A call that suspends gets its ticket before it leaves its node, so this order misses none.
        let on_threads = nodes().filter_map(|node| {
            let (since, series, ()) = node.listing.read(|| ())?;
            Some(Listed {
                since,
                series,
                path: node.path,
                is_outermost: true,
            })
        });
        let tickets = TABLES.iter().flat_map(|table| table.tickets.tickets());
        let all = on_threads.chain(tickets.filter_map(|ticket| ticket.listed()));
        Self::of(all.filter(|call| !is_inherited(call.since)))
    }

    pub(crate) fn of(calls: impl Iterator<Item = Listed>) -> Self {
        let mut running = Self::default();
        for call in calls {
            let of_series = running.oldest_of_series.entry(call.series).or_insert(call);
            let (on_path, count) = running.on_path.entry(call.path.id).or_insert((call, 0));
            *count += u64::from(call.is_outermost);
            for oldest in [of_series, on_path] {
                if call.since < oldest.since {
                    *oldest = call;
                }
            }
        }
        if !running.on_path.is_empty() {
            running.now = Stopwatch::get().start();
        }
        running
    }

    /// The age and the path of a series' oldest call.
    pub(crate) fn oldest(&self, series: SeriesKey) -> Option<(Duration, CallPath)> {
        let call = self.oldest_of_series.get(&series)?;
        Some((self.age(call), call.path.spelt()))
    }

    /// The paths in `ended` and those on which a call is in progress, each once.
    pub(crate) fn paths(
        &self,
        ended: impl Iterator<Item = (&'static Path, Totals)>,
    ) -> Vec<PathCalls> {
        let mut paths = HashMap::<u32, PathCalls>::new();
        let idle = |path: &Path| PathCalls::idle(path.spelt());
        for (path, totals) in ended {
            let has_futures = totals.busy > 0 || path.has_futures();
            paths
                .entry(path.id)
                .or_insert_with(|| idle(path))
                .merge(&PathCalls {
                    count: totals.count,
                    sum: Duration::from_nanos(totals.sum),
                    self_time: Duration::from_nanos(totals.self_time),
                    busy: has_futures.then(|| Duration::from_nanos(totals.busy)),
                    ..idle(path)
                });
        }
        for (id, (oldest, count)) in &self.on_path {
            let calls = paths.entry(*id).or_insert_with(|| idle(oldest.path));
            (calls.running, calls.oldest) = ((*count).max(1), Some(self.age(oldest)));
        }
        paths.into_values().collect()
    }

    fn age(&self, call: &Listed) -> Duration {
        Duration::from_nanos(Stopwatch::get().nanos_between(call.since, self.now))
    }
}

/// How far one reader has got. Nodes hold running totals, so readers need nothing of each other.
#[derive(Clone)]
pub(crate) struct PathCursor {
    /// By the path's id.
    seen: Vec<Totals>,
}

impl PathCursor {
    pub(crate) const fn new() -> Self {
        Self { seen: Vec::new() }
    }

    /// The paths that have been active since the last call.
    pub(crate) fn advance(&mut self, running: &Running) -> Vec<PathCalls> {
        let mut all: Vec<Option<(&Path, Totals)>> = Vec::new();
        for node in nodes() {
            let at = node.path.id as usize;
            all.resize(all.len().max(at + 1), None);
            let (_, totals) = all[at].get_or_insert((node.path, Totals::default()));
            *totals = totals.combine(node.totals(), u64::wrapping_add);
        }
        self.seen
            .resize(all.len().max(self.seen.len()), Totals::default());
        let unseen = all
            .into_iter()
            .zip(&mut self.seen)
            .filter_map(|(now, seen)| {
                let (path, totals) = now?;
                let new = totals.combine(std::mem::replace(seen, totals), u64::wrapping_sub);
                (new.count > 0).then_some((path, new))
            });
        running.paths(unseen)
    }
}
