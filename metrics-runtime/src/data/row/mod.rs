//! A row of a JSON report: one series over one interval, apart from the process that wrote it.

#[cfg(feature = "read")]
mod error;
#[cfg(feature = "read")]
mod merge;
#[cfg(feature = "read")]
mod merged;
#[cfg(feature = "read")]
mod seen;
mod series;

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

#[cfg(feature = "read")]
use once_cell::sync::Lazy;

#[cfg(feature = "read")]
pub use error::RowError;
#[cfg(feature = "read")]
pub use merged::MergedRows;
#[cfg(feature = "read")]
pub use seen::{SeenRows, Sighting};

use super::{
    CallPath, Datum, Distribution, Kind, Number, PathCalls, Rates, Selector, SlowCall, Statistic,
    Window,
};
use crate::id::text::{Quoted, one_line};

pub(crate) type Pairs<'a> = Vec<(Cow<'a, str>, Cow<'a, str>)>;

/// One line of a JSON report. It displays as that line.
///
/// With the feature `read`, `Row::parse` and `Row::find_in` read rows back, borrowing their text,
/// and `MergedRows` adds them up.
#[derive(Clone, Debug, PartialEq)]
pub struct Row<'a> {
    pub(crate) time: SystemTime,
    pub(crate) interval: Duration,
    pub(crate) name: Cow<'a, str>,
    pub(crate) labels: Pairs<'a>,
    pub(crate) variables: Pairs<'a>,
    pub(crate) kind: Kind,
    pub(crate) unit: Option<Cow<'a, str>>,
    pub(crate) origin: Origin<'a>,
    pub(crate) events: Events,
    pub(crate) state: State,
    /// A gauge's reading.
    pub(crate) value: Option<Datum>,
}

/// Who wrote a row. Release 0.1 did not say, and merged rows keep only what they share.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Origin<'a> {
    pub(crate) host: Option<Cow<'a, str>>,
    pub(crate) pid: Option<u32>,
    pub(crate) run: Option<u64>,
    pub(crate) reporter: Option<Cow<'a, str>>,
    pub(crate) seq: Option<u64>,
}

/// What happened in the interval. A call path has these too, though JSON calls it a gauge.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Events {
    pub(crate) count: Option<i128>,
    /// Errors, panics and cancelled calls.
    pub(crate) failures: Option<[u64; 3]>,
    pub(crate) sum: Option<Number>,
    /// The minimum and maximum.
    pub(crate) extremes: Option<[Number; 2]>,
    pub(crate) distribution: Option<Distribution>,
    /// The [`PERCENTILES`] of a row that has no buckets to derive them from.
    pub(crate) percentiles: Option<[Number; 4]>,
    /// In the order of [`TIMES`].
    pub(crate) times: [Option<Duration>; TIMES.len()],
    pub(crate) oldest: Option<(Duration, Option<CallPath>)>,
    pub(crate) slowest: Vec<SlowCall>,
}

/// What a function's row says of its calls' time. Each is written, read and merged by its definition.
pub(crate) const TIMES: [Statistic; 3] =
    [Statistic::SelfTime, Statistic::Busy, Statistic::LongestPoll];

pub(crate) const PERCENTILES: [(&str, f64); 4] =
    [("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("p999", 0.999)];

/// What was true of one process when the interval ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct State {
    pub(crate) total: Option<i128>,
    /// For a path, `running`.
    pub(crate) in_flight: Option<u64>,
    pub(crate) rates: Option<Rates>,
    /// In the order of `Span::ALL`. One that covers no time has no data.
    pub(crate) windows: Option<Box<[Window; 3]>>,
    pub(crate) removed: bool,
}

impl Row<'_> {
    /// When the interval began.
    pub fn start(&self) -> SystemTime {
        self.time.checked_sub(self.interval).unwrap_or(self.time)
    }

    /// When it ended.
    pub fn time(&self) -> SystemTime {
        self.time
    }

    /// Its measured length. For merged rows, from the first one's start to the last one's end.
    pub fn interval(&self) -> Duration {
        self.interval
    }

    /// The series' identifier.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its label keys and values.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.labels.iter().map(|(key, value)| (&**key, &**value))
    }

    /// The name and labels as the text report shows them: `shop.load{table=user}`.
    pub fn series(&self) -> String {
        let pair = |(key, value)| format!("{key}={}", Quoted(value));
        let labels: Vec<_> = self.labels().map(pair).collect();
        if labels.is_empty() {
            one_line(&self.name).into()
        } else {
            one_line(&format!("{}{{{}}}", self.name, labels.join(","))).into()
        }
    }

    /// One of the six kinds that JSON knows.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The unit of its values: `ns` for timers and functions.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref()
    }

    /// The machine that wrote it.
    pub fn host(&self) -> Option<&str> {
        self.origin.host.as_deref()
    }

    /// Whether it fits the pattern. A call path does if one of its names does.
    pub fn matches(&self, selector: &Selector) -> bool {
        if let Some(calls) = self.path() {
            return (calls.path().names()).any(|name| selector.matches_name(name));
        }
        let pairs = self.labels.iter().chain(&self.variables);
        selector.matches_name(&self.name)
            && selector.matches_labels(|wanted| {
                let found = pairs.clone().find(|(key, _)| key == wanted);
                found.map(|(_, value)| &**value)
            })
    }

    /// The exact number of events; for a counter, its change. Gauges have none.
    pub fn count(&self) -> Option<i128> {
        self.events.count
    }

    /// One number, as [`Statistic::of`] gives it for a live series. A percentile needs buckets.
    pub fn statistic(&self, statistic: Statistic) -> Option<f64> {
        let events = &self.events;
        let count = events.count.map(|count| count as f64);
        let per_event = |amount: f64| Some(amount / count.filter(|count| *count > 0.0)?);
        let failures = |at: usize| Some(events.failures?[at] as f64);
        let extreme = |at: usize| Some(events.extremes?[at].as_f64());
        let nanos = |time: Option<Duration>| Some(time?.as_nanos() as f64);
        match statistic {
            Statistic::Count => count,
            Statistic::Rate if self.interval.is_zero() => None,
            Statistic::Rate => Some(count? / self.interval.as_secs_f64()),
            Statistic::ErrorRatio => per_event(failures(0)? + failures(1)?),
            Statistic::Sum => Some(events.sum?.as_f64()),
            Statistic::Mean if self.distribution().is_some() => Some(self.distribution()?.mean()),
            Statistic::Mean => {
                // Rounding could take it past an extreme.
                let mean = per_event(events.sum?.as_f64())?;
                Some(
                    mean.max(extreme(0).unwrap_or(mean))
                        .min(extreme(1).unwrap_or(f64::MAX)),
                )
            }
            Statistic::Min => extreme(0),
            Statistic::Max => extreme(1),
            Statistic::Quantile(quantile) => Some(events.quantiles([quantile])?[0].as_f64()),
            Statistic::Value => match &self.value {
                Some(reading) => reading.as_f64(),
                None => Some(self.state.total.filter(|_| events.sum.is_none())? as f64),
            },
            Statistic::StdDev => Some(self.distribution()?.std_dev()),
            Statistic::Errors => failures(0),
            Statistic::Panics => failures(1),
            Statistic::Cancelled => failures(2),
            Statistic::InFlight => Some(self.state.in_flight? as f64),
            Statistic::Oldest => nanos(events.oldest_age()),
            time => nanos(events.time(time)),
        }
    }

    /// The values of a histogram, or the durations of a timer or function. None without buckets.
    pub fn distribution(&self) -> Option<&Distribution> {
        self.events.distribution.as_ref()
    }

    /// A gauge's reading.
    pub fn value(&self) -> Option<&Datum> {
        self.value.as_ref()
    }

    /// Where a function's oldest unfinished call was running.
    pub fn oldest_path(&self) -> Option<&CallPath> {
        self.events.oldest.as_ref()?.1.as_ref()
    }

    /// A function's slowest calls, slowest first.
    pub fn slowest(&self) -> &[SlowCall] {
        &self.events.slowest
    }

    /// Whether it is a row of `metertree.path`.
    pub fn is_path(&self) -> bool {
        self.kind == Kind::Gauge && self.events.count.is_some()
    }

    /// For such a row, the path and its calls.
    pub fn path(&self) -> Option<PathCalls> {
        let (_, path) = self.labels.first().filter(|_| self.is_path())?;
        Some(PathCalls {
            count: self.events.count?.try_into().unwrap_or(u64::MAX),
            sum: duration_of(self.events.sum?.whole()?).unwrap_or(Duration::MAX),
            self_time: self.events.time(Statistic::SelfTime)?,
            busy: self.events.time(Statistic::Busy),
            running: self.state.in_flight.unwrap_or(0),
            oldest: self.events.oldest_age(),
            path: CallPath::parse(path),
        })
    }

    /// Whether there is nothing to tell: no events, no unfinished call and no reading.
    pub fn is_idle(&self) -> bool {
        self.events.are_none() && self.events.oldest.is_none() && self.value.is_none()
    }

    /// A copy that borrows nothing.
    pub fn to_static(&self) -> Row<'static> {
        let text = |text: &Cow<'_, str>| Cow::Owned(text.to_string());
        let pairs = |pairs: &Pairs<'_>| pairs.iter().map(|(a, b)| (text(a), text(b))).collect();
        Row {
            time: self.time,
            interval: self.interval,
            name: text(&self.name),
            labels: pairs(&self.labels),
            variables: pairs(&self.variables),
            kind: self.kind,
            unit: self.unit.as_ref().map(text),
            origin: Origin {
                host: self.origin.host.as_ref().map(text),
                pid: self.origin.pid,
                run: self.origin.run,
                reporter: self.origin.reporter.as_ref().map(text),
                seq: self.origin.seq,
            },
            events: self.events.clone(),
            state: self.state.clone(),
            value: self.value.clone(),
        }
    }
}

impl Events {
    pub(crate) fn time(&self, statistic: Statistic) -> Option<Duration> {
        self.times[TIMES.iter().position(|time| *time == statistic)?]
    }

    /// The place for the one of [`TIMES`] with this name.
    #[cfg(feature = "read")]
    #[inline]
    pub(crate) fn time_named(&mut self, name: &str) -> Option<&mut Option<Duration>> {
        static NAMES: Lazy<[&str; TIMES.len()]> = Lazy::new(|| TIMES.map(Statistic::name));
        Some(&mut self.times[NAMES.iter().position(|known| *known == name)?])
    }

    pub(crate) fn oldest_age(&self) -> Option<Duration> {
        self.oldest.as_ref().map(|(age, _)| *age)
    }

    pub(crate) fn derived_percentiles(&self) -> Option<[Number; 4]> {
        self.quantiles(PERCENTILES.map(|(_, quantile)| quantile))
    }

    fn quantiles<const N: usize>(&self, quantiles: [f64; N]) -> Option<[Number; N]> {
        let values = self.distribution.as_ref()?;
        let scaled = values.fixed_point().0.quantiles(quantiles);
        Some(scaled.map(|value| values.unscale(value.into())))
    }

    /// Takes the sum and extremes from the distribution, which has them without rounding.
    #[cfg(feature = "read")]
    pub(crate) fn follow_distribution(&mut self) {
        if let Some(values) = &self.distribution {
            let (scaled, _) = values.fixed_point();
            self.sum = Some(values.unscale(scaled.sum()));
            self.extremes =
                Some([scaled.min(), scaled.max()].map(|value| values.unscale(value.into())));
        }
    }

    fn are_none(&self) -> bool {
        self.count.unwrap_or(0) == 0 && self.sum.is_none()
    }
}

/// None if it is negative, or longer than any `Duration`.
pub(crate) fn duration_of(nanos: i128) -> Option<Duration> {
    const PER_SECOND: i128 = 1_000_000_000;
    match u64::try_from(nanos) {
        Ok(nanos) => Some(Duration::from_nanos(nanos)),
        Err(_) => Some(Duration::new(
            (nanos / PER_SECOND).try_into().ok()?,
            (nanos % PER_SECOND).try_into().ok()?,
        )),
    }
}
