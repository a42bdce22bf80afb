//! The document that `/api/dump` and `/api/select` answer with. The same types write and read it.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::figures::{DumpedCalls, DumpedDistribution, DumpedFractions, DumpedRates, DumpedWindow};
use super::view::Found;
use super::{calls, json};
use crate::Error;
use crate::data::{Calls, Datum, Kind, PathCalls, Series, SlowCall, Span, Value};

const VERSION: u32 = 1;

/// The series of a process at one time, as `/api/dump` and `/api/select` give them.
///
/// Numbers are totals since each series began, and durations are in nanoseconds.
///
/// ```
/// let body = r#"{"v":1,"time_ms":0,"matched":1,
///                "series":[{"id":7,"name":"queue.puts","kind":"counter","count":3}]}"#;
/// let dump = metertree::admin::Dump::decode(body)?;
/// assert_eq!(dump.find("queue.puts", &[]).unwrap().count(), Some(3));
/// # Ok::<(), metertree::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dump {
    v: u32,
    time_ms: u64,
    matched: usize,
    series: Vec<DumpedSeries>,
    #[serde(default, with = "calls::paths", skip_serializing_if = "Vec::is_empty")]
    paths: Vec<PathCalls>,
}

impl Dump {
    pub(super) fn of(found: Found<'_>, paths: &[PathCalls], time_ms: u64) -> Self {
        Self {
            v: VERSION,
            time_ms,
            matched: found.matched,
            series: found.series.into_iter().map(DumpedSeries::of).collect(),
            paths: paths.to_vec(),
        }
    }

    /// Reads a response's body. Fields that a later version adds are skipped.
    pub fn decode(body: impl AsRef<[u8]>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }
        let invalid = |why| Error::new(format!("this is not a metertree dump: {why}"));
        match serde_json::from_slice(body.as_ref()).map_err(invalid)? {
            Versioned { v: VERSION } => serde_json::from_slice(body.as_ref()).map_err(invalid),
            Versioned { v } => Err(Error::new(format!(
                "the dump has version {v}, and only {VERSION} can be read"
            ))),
        }
    }

    /// When it was taken.
    pub fn time(&self) -> SystemTime {
        json::from_epoch_millis(self.time_ms)
    }

    /// How many series matched, which is more than are listed if a `limit` was reached.
    pub fn matched(&self) -> usize {
        self.matched
    }

    /// The series, sorted by name and labels.
    pub fn series(&self) -> &[DumpedSeries] {
        &self.series
    }

    /// The paths of the call tree, which a [`CallTree`](crate::data::CallTree) can arrange. A
    /// selection, or a dump with a `limit`, has none.
    pub fn paths(&self) -> &[PathCalls] {
        &self.paths
    }

    /// The series with this dotted name and exactly these labels, in any order.
    pub fn find(&self, name: &str, labels: &[(&str, &str)]) -> Option<&DumpedSeries> {
        self.series.iter().find(|series| {
            let has = |(key, value): &(&str, &str)| {
                series.labels.get(*key).is_some_and(|own| own == value)
            };
            series.name == name && series.labels.len() == labels.len() && labels.iter().all(has)
        })
    }
}

/// One series in a [`Dump`]. What its kind does not have is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DumpedSeries {
    id: u64,
    name: String,
    #[serde(default)]
    labels: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    variables: BTreeMap<String, String>,
    #[serde(with = "json::kind")]
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    #[serde(
        default,
        with = "json::datum",
        skip_serializing_if = "json::datum::is_null"
    )]
    value: Datum,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<DumpedCalls>,
    #[serde(skip_serializing_if = "Option::is_none")]
    oldest_path: Option<String>,
    #[serde(
        default,
        with = "calls::slowest",
        skip_serializing_if = "Vec::is_empty"
    )]
    slowest: Vec<SlowCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    distribution: Option<DumpedDistribution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fractions: Option<DumpedFractions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rates: Option<DumpedRates>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    windows: BTreeMap<String, DumpedWindow>,
}

impl DumpedSeries {
    /// Stands for the series in other queries, for as long as it lives.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Its dotted path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its labels.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        pairs(&self.labels)
    }

    /// The variables of its groups.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        pairs(&self.variables)
    }

    /// What it measures.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The unit of its values.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref()
    }

    /// Its description.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// Its events: for a function, calls of all outcomes, and for stats, the times.
    pub fn count(&self) -> Option<u64> {
        self.count
    }

    /// The value of a gauge, signed counter or custom metric, or the sum of stats. Otherwise, and
    /// for NaN and the infinities, it is [`Datum::Null`].
    pub fn value(&self) -> &Datum {
        &self.value
    }

    /// How a function's calls ended.
    pub fn calls(&self) -> Option<DumpedCalls> {
        self.calls
    }

    /// Where a function's oldest running call is, as a [`CallPath`](crate::data::CallPath) displays.
    pub fn oldest_path(&self) -> Option<&str> {
        self.oldest_path.as_deref()
    }

    /// A function's slowest calls, as [`Calls::slowest`] gives them. Their times are whole
    /// milliseconds, and their values are sorted by key.
    pub fn slowest(&self) -> &[SlowCall] {
        &self.slowest
    }

    /// The recorded values or durations, if there were any.
    pub fn distribution(&self) -> Option<DumpedDistribution> {
        self.distribution
    }

    /// The same unrounded, for a [`FloatHistogram`](crate::FloatHistogram).
    pub fn fractions(&self) -> Option<DumpedFractions> {
        self.fractions
    }

    /// Its rates, if it keeps them.
    pub fn rates(&self) -> Option<DumpedRates> {
        self.rates
    }

    /// Its last minute, hour or day, if it keeps windows.
    pub fn window(&self, span: Span) -> Option<DumpedWindow> {
        self.windows.get(span.as_str()).copied()
    }

    pub(super) fn of(series: &Series) -> Self {
        let (id, total) = (series.id(), series.total());
        let owned = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
        let window = |span: Span| {
            let window = DumpedWindow::of(series.window(span)?);
            Some((span.as_str().to_owned(), window))
        };
        Self {
            id: id.serial(),
            name: id.name().to_owned(),
            labels: id.labels().map(owned).collect(),
            variables: id.variables().map(owned).collect(),
            kind: id.kind(),
            unit: id.unit().map(str::to_owned),
            help: id.help().map(str::to_owned),
            count: count(series),
            value: value(total),
            calls: total.calls().map(DumpedCalls::of),
            oldest_path: (total.calls().and_then(Calls::oldest_path)).map(ToString::to_string),
            slowest: slowest(total),
            distribution: total.distribution().map(DumpedDistribution::of),
            fractions: DumpedFractions::of(total),
            rates: series.rates().map(DumpedRates::of),
            windows: Span::ALL.into_iter().filter_map(window).collect(),
        }
    }
}

fn pairs(map: &BTreeMap<String, String>) -> impl Iterator<Item = (&str, &str)> {
    map.iter().map(|(key, value)| (&**key, &**value))
}

/// A series' total of events. A histogram without values has had 0.
pub(super) fn count(series: &Series) -> Option<u64> {
    let is_distribution = matches!(series.id().kind(), Kind::Histogram | Kind::Timer);
    series.total().count().or(is_distribution.then_some(0))
}

pub(super) fn slowest(value: &Value) -> Vec<SlowCall> {
    value.calls().map_or(&[][..], Calls::slowest).to_vec()
}

/// See [`DumpedSeries::value`].
pub(super) fn value(total: &Value) -> Datum {
    match total {
        Value::Datum(datum) => datum.clone(),
        Value::SignedCount(count) => (*count).into(),
        Value::Tally(tally) => tally.sum().into(),
        _ => Datum::Null,
    }
}
