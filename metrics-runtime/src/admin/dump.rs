//! The document that `/api/dump` and `/api/select` answer with. The same types write and read it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::json;
use crate::Error;
use crate::data::{Datum, Distribution, Kind, Series, Span, Value};

pub(super) const VERSION: u32 = 1;

/// The series of a process at one time, as `/api/dump` and `/api/select` give them.
///
/// Numbers are totals since each series began, and durations are in nanoseconds.
///
/// ```
/// let body = r#"{"v":1,"time_ms":0,"matched":1,
///                "series":[{"id":7,"name":"queue.puts","kind":"counter","count":3}]}"#;
/// let dump = metertree::admin::Dump::decode(body)?;
/// assert_eq!(dump.find("queue.puts", &[]).unwrap().count, Some(3));
/// # Ok::<(), metertree::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dump {
    pub(super) v: u32,
    /// When it was taken, in milliseconds since 1970.
    pub time_ms: u64,
    /// How many series matched, which is more than are listed if a `limit` was reached.
    pub matched: usize,
    /// Sorted by name and labels.
    pub series: Vec<DumpedSeries>,
}

impl Dump {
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
#[non_exhaustive]
pub struct DumpedSeries {
    /// Stands for the series in other queries, for as long as it lives.
    pub id: u64,
    /// Its dotted path.
    pub name: String,
    /// Its labels.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// The variables of its groups.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// What it measures.
    #[serde(with = "json::kind")]
    pub kind: Kind,
    /// The unit of its values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Its description.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// Its events: for a function, calls of all outcomes, and for stats, the times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// The value of a gauge, signed counter or custom metric, or the sum of stats. Otherwise, and
    /// for NaN and the infinities, it is [`Datum::Null`].
    #[serde(
        default,
        with = "json::datum",
        skip_serializing_if = "json::datum::is_null"
    )]
    pub value: Datum,
    /// How a function's calls ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<DumpedCalls>,
    /// The recorded values or durations, if there were any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distribution: Option<DumpedDistribution>,
    /// Its rates, if it keeps them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rates: Option<DumpedRates>,
    /// Its last `minute`, `hour` and `day`, if it keeps windows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub windows: BTreeMap<String, DumpedWindow>,
}

/// The calls of a function that did not end well, or have not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DumpedCalls {
    /// Calls that returned an error.
    pub errors: u64,
    /// Calls that panicked.
    pub panics: u64,
    /// Futures dropped after their first poll.
    pub cancelled: u64,
    /// Calls under way, for a metered function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_flight: Option<u64>,
}

/// The statistics of a [`Distribution`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DumpedDistribution {
    /// The sum of the values.
    pub sum: u128,
    /// The smallest.
    pub min: u64,
    /// The largest.
    pub max: u64,
    /// Their mean.
    pub mean: f64,
    /// Their sample standard deviation.
    pub stddev: f64,
    /// The median.
    pub p50: u64,
    /// The 75th percentile.
    pub p75: u64,
    /// The 90th percentile.
    pub p90: u64,
    /// The 95th percentile.
    pub p95: u64,
    /// The 98th percentile.
    pub p98: u64,
    /// The 99th percentile.
    pub p99: u64,
    /// The 99.9th percentile.
    pub p999: u64,
}

/// Events per second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DumpedRates {
    /// Since the series began.
    pub mean: f64,
    /// The one-minute moving average.
    pub m1: f64,
    /// The five-minute moving average.
    pub m5: f64,
    /// The fifteen-minute moving average.
    pub m15: f64,
    /// Over the series' own span.
    pub over_span: f64,
}

/// A window over the recent past.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DumpedWindow {
    /// The sum of the values in it.
    pub sum: i128,
    /// How many times went into that sum.
    pub times: i64,
    /// The seconds that it covers.
    pub covered_s: f64,
}

impl DumpedSeries {
    pub(super) fn of(series: &Series) -> Self {
        let (id, total) = (series.id(), series.total());
        let owned = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
        let window = |span: Span| {
            let window = series.window(span)?;
            let dumped = DumpedWindow {
                sum: window.sum(),
                times: window.times(),
                covered_s: window.covered().as_secs_f64(),
            };
            Some((span.as_str().to_owned(), dumped))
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
            calls: total.calls().map(|calls| DumpedCalls {
                errors: calls.errors(),
                panics: calls.panics(),
                cancelled: calls.cancelled(),
                in_flight: calls.in_flight(),
            }),
            distribution: total.distribution().map(DumpedDistribution::of),
            rates: series.rates().map(|rates| DumpedRates {
                mean: rates.mean(),
                m1: rates.one_minute(),
                m5: rates.five_minutes(),
                m15: rates.fifteen_minutes(),
                over_span: rates.over_span(),
            }),
            windows: Span::ALL.into_iter().filter_map(window).collect(),
        }
    }
}

/// A series' total of events. A histogram without values has had 0.
pub(super) fn count(series: &Series) -> Option<u64> {
    let is_distribution = matches!(series.id().kind(), Kind::Histogram | Kind::Timer);
    series.total().count().or(is_distribution.then_some(0))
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

impl DumpedDistribution {
    pub(super) fn of(values: &Distribution) -> Self {
        let [p50, p75, p90, p95, p98, p99, p999] =
            values.percentiles([0.5, 0.75, 0.9, 0.95, 0.98, 0.99, 0.999]);
        Self {
            sum: values.sum(),
            min: values.min(),
            max: values.max(),
            mean: values.mean(),
            stddev: values.std_dev(),
            p50,
            p75,
            p90,
            p95,
            p98,
            p99,
            p999,
        }
    }
}
