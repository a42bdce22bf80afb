//! Finds the rows whose events have been counted already.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::BuildHasher;
use std::time::{Duration, SystemTime};

use foldhash::fast::RandomState;
use foldhash::quality::FixedState;

use super::Row;
use crate::data::Number;

/// What [`SeenRows`] makes of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sighting {
    /// Its events have not been counted.
    New,
    /// The same row came before, as in overlapping copies of a log.
    Duplicate,
    /// Another reporter of the same process had this series first, and tells of the same events.
    OtherReporter,
}

/// Remembers rows, so that no event counts twice.
///
/// A reporter numbers its rows, so any stretch of them without gaps takes a few words to remember.
/// Rows without a number, as release 0.1 and [`MergedRows`](super::MergedRows) make them, are
/// compared by their content, for 10 to 20 bytes each.
///
/// ```
/// use metertree::data::{Row, SeenRows, Sighting};
///
/// let line = r#"{"v":1,"time":"2026-03-01T09:01:00Z","interval_s":60,"name":"hits","kind":"counter","count":3}"#;
/// let (row, mut seen) = (Row::parse(line)?, SeenRows::new());
/// assert_eq!([seen.insert(&row), seen.insert(&row)], [Sighting::New, Sighting::Duplicate]);
/// # Ok::<(), metertree::data::RowError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct SeenRows {
    /// By the hash of the host, process and run.
    runs: HashMap<u64, Vec<Reporter>, RandomState>,
    /// A small number for each series' hash.
    series: HashMap<u64, usize, RandomState>,
    unnumbered: HashSet<u64, RandomState>,
}

impl SeenRows {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Remembers `row`, and says whether to count it.
    pub fn insert(&mut self, row: &Row<'_>) -> Sighting {
        let origin = &row.origin;
        let (Some(run), Some(name), Some(seq)) = (origin.run, &origin.reporter, origin.seq) else {
            let is_new = self.unnumbered.insert(content_hash(row));
            return if is_new {
                Sighting::New
            } else {
                Sighting::Duplicate
            };
        };
        let run = FixedState::default().hash_one((row.host(), origin.pid, run));
        let reporters = self
            .runs
            .entry(run)
            .or_insert_with(|| Vec::with_capacity(1));
        let known = reporters.iter().position(|reporter| reporter.name == *name);
        let at = known.unwrap_or_else(|| {
            reporters.push(Reporter::new(name, row));
            reporters.len() - 1
        });
        if !reporters[at].insert(row, seq) {
            return Sighting::Duplicate;
        }

        // Two reporters cut their intervals at different instants, so their rows never fit
        // together. A series stays with the one that had it first.
        let next = self.series.len();
        let series = *self.series.entry(row.series_hash()).or_insert(next);
        match reporters
            .iter()
            .position(|reporter| reporter.series.contains(series))
        {
            Some(owner) if owner != at => {
                if !reporters[at].gave_way_to.contains(&owner) {
                    reporters[at].gave_way_to.push(owner);
                }
                return Sighting::OtherReporter;
            }
            Some(_) => {}
            None => reporters[at].series.insert(series),
        }
        Sighting::New
    }

    /// In how many runs the rows of an [`OtherReporter`](Sighting::OtherReporter) reached more than
    /// an interval beyond the counted ones, so that some of their events were not counted at all.
    pub fn runs_counted_in_part(&self) -> usize {
        let is_partial = |reporters: &&Vec<Reporter>| {
            reporters.iter().any(|left_out| {
                let mut owners = left_out.gave_way_to.iter().map(|&at| &reporters[at]);
                owners.any(|owner| !owner.covers(left_out))
            })
        };
        self.runs.values().filter(is_partial).count()
    }
}

fn content_hash(row: &Row<'_>) -> u64 {
    let (origin, events) = (&row.origin, &row.events);
    let bits = |number: Number| number.as_f64().to_bits();
    FixedState::default().hash_one((
        (row.series_hash(), &row.variables, row.time, row.interval),
        (row.host(), origin.pid, origin.run, row.state.total),
        (events.count, events.failures, events.sum.map(bits)),
        events.extremes.map(|extremes| extremes.map(bits)),
        events.percentiles.map(|percentiles| percentiles.map(bits)),
        row.value().map(ToString::to_string),
    ))
}

/// A row's time and number.
type Position = (SystemTime, u64);

#[derive(Clone, Debug)]
struct Reporter {
    name: String,
    /// The first and last row of each stretch that has been seen whole.
    stretches: BTreeMap<Position, Position>,
    start: SystemTime,
    end: SystemTime,
    longest_interval: Duration,
    /// Those that count from this reporter.
    series: BitSet,
    gave_way_to: Vec<usize>,
}

impl Reporter {
    /// Stretches overlap in time only where the clock was set back, so a few are enough to search.
    const STRETCHES_SEARCHED: usize = 16;

    fn new(name: &str, row: &Row<'_>) -> Self {
        Self {
            name: name.into(),
            stretches: BTreeMap::new(),
            start: row.start(),
            end: row.time,
            longest_interval: row.interval,
            series: BitSet::default(),
            gave_way_to: Vec::new(),
        }
    }

    /// Whether the row is new.
    fn insert(&mut self, row: &Row<'_>, seq: u64) -> bool {
        let time = row.time;
        self.start = self.start.min(row.start());
        self.end = self.end.max(time);
        self.longest_interval = self.longest_interval.max(row.interval);

        let mut continued = None;
        let earlier = self.stretches.range_mut(..=(time, seq)).rev();
        for (first, last) in earlier.take(Self::STRETCHES_SEARCHED) {
            if (first.1..=last.1).contains(&seq) && time <= last.0 {
                return false;
            }
            if last.1.checked_add(1) == Some(seq) && time >= last.0 {
                continued = continued.or(Some(last));
            }
        }
        match continued {
            Some(last) => *last = (time, seq),
            None => _ = self.stretches.insert((time, seq), (time, seq)),
        }
        true
    }

    fn covers(&self, other: &Self) -> bool {
        let slack = self.longest_interval.max(other.longest_interval);
        let beyond = [
            self.start.duration_since(other.start),
            other.end.duration_since(self.end),
        ];
        beyond.into_iter().flatten().all(|time| time <= slack)
    }
}

#[derive(Clone, Debug, Default)]
struct BitSet(Vec<u64>);

impl BitSet {
    fn contains(&self, bit: usize) -> bool {
        self.0
            .get(bit / 64)
            .is_some_and(|word| word >> (bit % 64) & 1 == 1)
    }

    fn insert(&mut self, bit: usize) {
        self.0.resize(self.0.len().max(bit / 64 + 1), 0);
        self.0[bit / 64] |= 1 << (bit % 64);
    }
}
