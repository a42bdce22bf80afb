//! All series at one time.

use std::time::Duration;

use super::{
    CallPath, Datum, Kind, PathCalls, Rates, SeriesId, Span, TimeCost, Trends, Value, Window,
};
use crate::clock::Moment;

/// One series in a [`Snapshot`].
#[derive(Clone, Debug)]
pub struct Series {
    pub(crate) id: SeriesId,
    pub(crate) interval: Value,
    pub(crate) total: Value,
    pub(crate) trends: Option<Box<Trends>>,
    pub(crate) removed: bool,
}

impl Series {
    /// Replaces "no data" in the interval and the total, for kinds whose idle value is a zero.
    #[inline]
    pub(crate) fn fill_empty(&mut self, zero: impl Fn() -> Value) {
        for value in [&mut self.interval, &mut self.total] {
            if matches!(value, Value::Empty) {
                *value = zero();
            }
        }
    }

    /// Makes the row show one reading.
    pub(crate) fn set_reading(&mut self, reading: Datum) {
        self.total = if reading == Datum::Null {
            Value::Empty
        } else {
            Value::Datum(reading)
        };
        self.interval = self.total.clone();
    }

    /// Its name, labels and kind.
    pub fn id(&self) -> &SeriesId {
        &self.id
    }

    /// What it recorded in the snapshot's interval. For a gauge, its value now.
    pub fn interval(&self) -> &Value {
        &self.interval
    }

    /// What it recorded since it was created. For a gauge or custom metric, the same as
    /// [`interval`](Self::interval).
    pub fn total(&self) -> &Value {
        &self.total
    }

    /// Whether these are the last values of a series that is gone.
    pub fn is_removed(&self) -> bool {
        self.removed
    }

    /// The durations of a timer or function in the interval; none if it was idle.
    pub fn time_cost(&self) -> Option<TimeCost> {
        let timed = matches!(self.id.kind(), Kind::Timer | Kind::Function);
        self.interval
            .distribution()
            .filter(|_| timed)
            .cloned()
            .map(TimeCost)
    }

    /// The rates of a meter or a `#[metered]` function.
    pub fn rates(&self) -> Option<&Rates> {
        self.trends.as_ref()?.rates()
    }

    /// The last minute, hour or day, for series that keep windows.
    pub fn window(&self, span: Span) -> Option<Window> {
        self.trends.as_ref()?.window(span)
    }
}

/// What a registry's series recorded over one interval: one row per identity, in no fixed order,
/// idle series included.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(crate) start: Moment,
    pub(crate) end: Moment,
    pub(crate) series: Vec<Series>,
    pub(crate) paths: Vec<PathCalls>,
}

impl Snapshot {
    /// It has no paths.
    #[cfg(any(feature = "report", feature = "testing"))]
    pub(crate) fn new(start: Moment, end: Moment, series: Vec<Series>) -> Self {
        Self {
            start,
            end,
            series,
            paths: Vec::new(),
        }
    }

    /// When the interval began.
    pub fn start(&self) -> Moment {
        self.start
    }

    /// When it ended.
    pub fn end(&self) -> Moment {
        self.end
    }

    /// Its measured length.
    pub fn elapsed(&self) -> Duration {
        self.end.since(self.start)
    }

    /// Every series.
    pub fn iter(&self) -> std::slice::Iter<'_, Series> {
        self.series.iter()
    }

    /// The paths of the call tree on which a call ended in the interval or is in progress, in no
    /// fixed order. Only the global registry has them.
    pub fn paths(&self) -> &[PathCalls] {
        &self.paths
    }

    /// The one of those that displays as `path`, such as `shop.checkout > shop.db.load`.
    pub fn path(&self, path: &str) -> Option<&PathCalls> {
        let path = CallPath::parse(path);
        self.paths.iter().find(|calls| calls.path == path)
    }

    /// The series with this dotted name and no labels.
    pub fn get(&self, name: &str) -> Option<&Series> {
        self.find(name, &[])
    }

    /// The series with this dotted name and exactly these labels, in any order.
    pub fn find(&self, name: &str, labels: &[(&str, &str)]) -> Option<&Series> {
        self.iter().find(|Series { id, .. }| {
            id.name() == name
                && id.labels().count() == labels.len()
                && labels
                    .iter()
                    .all(|(key, value)| id.label(key) == Some(value))
        })
    }
}

impl<'a> IntoIterator for &'a Snapshot {
    type Item = &'a Series;
    type IntoIter = std::slice::Iter<'a, Series>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
