//! Gives each series the value and the stretch of time that its temporality calls for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use crate::data::{Kind, Series, SeriesId, SlowCall, Snapshot, Value};
use crate::report::timestamp::since_epoch;
use crate::reporters::push::Shape;
use crate::reporters::push::carry::Item;
use crate::reporters::push::names::Name;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Temporality {
    Cumulative,
    Delta,
}

/// One series in one report. Times are nanoseconds since 1970.
pub(super) struct Row {
    pub(super) id: SeriesId,
    pub(super) name: Arc<Name>,
    pub(super) value: Value,
    /// Those since the last report, whatever the temporality.
    pub(super) slowest: Vec<SlowCall>,
    pub(super) temporality: Temporality,
    /// When counting began for `value`.
    pub(super) start: u64,
    /// When counting began for the series' totals.
    pub(super) origin: u64,
    pub(super) end: u64,
    is_last: bool,
}

impl Item for Row {
    type Key = (SeriesId, Option<u64>);

    /// The last total of one life of a series is not made up for by the next life's.
    fn key(&self) -> Self::Key {
        let life = (self.temporality == Temporality::Cumulative).then_some(self.origin);
        (self.id.clone(), life)
    }

    fn is_irreplaceable(&self) -> bool {
        self.is_last || (self.temporality == Temporality::Delta && !self.value.is_idle())
    }

    fn absorb(&mut self, mut earlier: Self) {
        if self.temporality == Temporality::Delta {
            SlowCall::accumulate(&mut self.slowest, earlier.slowest);
            earlier.value.merge(&self.value);
            (self.value, self.start) = (earlier.value, earlier.start);
        }
    }
}

pub(super) struct Rows {
    temporality: Temporality,
    runs: HashMap<SeriesId, Run>,
}

/// A series from its first report until one shows it as removed.
struct Run {
    origin: u64,
    /// The sum of its intervals. The series' own total starts again if it is removed and created
    /// anew between two reports, and a back end would miss the counts on both sides of that.
    total: Value,
}

impl Rows {
    pub(super) fn new(temporality: Temporality) -> Self {
        let runs = HashMap::new();
        Self { temporality, runs }
    }
}

impl Shape for Rows {
    type Item = Row;

    fn suffixes(&self, id: &SeriesId) -> Vec<&'static str> {
        match id.kind() {
            Kind::Stats => vec![".sum", ".count"],
            _ => vec![""],
        }
    }

    fn add(&mut self, series: &Series, name: &Arc<Name>, snapshot: &Snapshot, rows: &mut Vec<Row>) {
        let [start, end] = [snapshot.start(), snapshot.end()].map(|at| unix_nanos(at.wall()));
        let run = self.runs.entry(series.id().clone()).or_insert(Run {
            origin: start,
            total: Value::Empty,
        });
        // The wall clock may have been set back.
        let origin = run.origin.min(end);
        let (temporality, value, start) = match (series.id().kind(), self.temporality) {
            (Kind::SignedCounter | Kind::Gauge | Kind::Custom, _) => {
                (Temporality::Cumulative, series.total(), origin)
            }
            (_, Temporality::Cumulative) => {
                run.total.merge(series.interval());
                (Temporality::Cumulative, &run.total, origin)
            }
            (_, Temporality::Delta) => (Temporality::Delta, series.interval(), start.min(end)),
        };
        rows.push(Row {
            id: series.id().clone(),
            name: Arc::clone(name),
            value: value.clone(),
            slowest: (series.interval().calls()).map_or(Vec::new(), |all| all.slowest().to_vec()),
            temporality,
            start,
            origin,
            end,
            is_last: series.is_removed(),
        });
    }

    fn forget(&mut self, id: &SeriesId) {
        self.runs.remove(id);
    }
}

pub(super) fn unix_nanos(time: SystemTime) -> u64 {
    u64::try_from(since_epoch(time).as_nanos()).unwrap_or(u64::MAX)
}
