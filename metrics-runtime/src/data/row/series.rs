//! Makes rows of what a reader has read.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use super::{Events, Origin, Row, State, TIMES, duration_of};
use crate::data::{
    Calls, Kind, Number, Numbers, PathCalls, Series, Snapshot, Span, Statistic, Value, Window,
};

impl<'a> Row<'a> {
    /// It has no origin and no variables yet.
    pub(crate) fn of_series(snapshot: &Snapshot, name: Cow<'a, str>, series: &'a Series) -> Self {
        let (id, interval) = (series.id(), series.interval());
        let kind = match id.kind() {
            Kind::SignedCounter => Kind::Counter,
            Kind::Custom => Kind::Gauge,
            Kind::Stats => Kind::Histogram,
            same => same,
        };
        let count = |value| (kind != Kind::Gauge).then(|| count_of(value).unwrap_or(0));
        let has_quantity = match interval {
            Value::Count(_) | Value::SignedCount(_) => true,
            Value::Calls(calls) => calls.durations().is_some(),
            _ => !interval.is_idle(),
        };
        // A window that covers no time yet has no data, which is not zero.
        let window = |span| {
            series
                .window(span)
                .filter(|window| !window.covered().is_zero())
        };
        let windows = Span::ALL.map(|span| window(span).unwrap_or_default());
        let numbers = Numbers::of(interval);
        let extremes = numbers.get(Statistic::Min).zip(numbers.get(Statistic::Max));
        Self {
            name,
            labels: id
                .labels()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
            kind,
            unit: id.unit().filter(|_| has_quantity).map(Cow::from),
            events: Events {
                count: count(interval),
                sum: numbers.get(Statistic::Sum).filter(|_| has_quantity),
                extremes: extremes.map(Into::into),
                distribution: interval.distribution().cloned(),
                times: TIMES.map(|time| duration_of(numbers.get(time)?.whole()?)),
                ..interval.calls().map(Events::of_calls).unwrap_or_default()
            },
            state: State {
                total: count(series.total()),
                in_flight: interval.calls().and_then(Calls::in_flight),
                rates: series.rates().copied(),
                windows: (windows != [Window::default(); 3]).then(|| Box::new(windows)),
                removed: series.is_removed(),
            },
            value: interval.datum().cloned(),
            ..Self::blank(snapshot.end().wall(), snapshot.elapsed())
        }
    }

    pub(crate) fn of_path(snapshot: &Snapshot, calls: &PathCalls) -> Self {
        Self {
            name: PathCalls::SERIES.into(),
            labels: vec![("path".into(), calls.path().to_string().into())],
            events: Events {
                count: Some(calls.count().into()),
                sum: Some(Number::Int(calls.sum().as_nanos() as i128)),
                times: TIMES.map(|time| match time {
                    Statistic::SelfTime => Some(calls.self_time()),
                    Statistic::Busy => calls.busy(),
                    _ => None,
                }),
                oldest: calls.oldest().map(|age| (age, None)),
                ..Events::default()
            },
            state: State {
                in_flight: Some(calls.running()).filter(|running| *running > 0),
                ..State::default()
            },
            ..Self::blank(snapshot.end().wall(), snapshot.elapsed())
        }
    }

    pub(crate) fn blank(time: SystemTime, interval: Duration) -> Self {
        Self {
            time,
            interval,
            name: Cow::default(),
            labels: Vec::new(),
            variables: Vec::new(),
            kind: Kind::Gauge,
            unit: None,
            origin: Origin::default(),
            events: Events::default(),
            state: State::default(),
            value: None,
        }
    }

    /// Keeps the percentiles that follow from them.
    pub(crate) fn drop_buckets(&mut self) {
        self.events.percentiles = self.events.derived_percentiles();
        self.events.distribution = None;
    }
}

fn count_of(value: &Value) -> Option<i128> {
    Numbers::of(value).get(Statistic::Count)?.whole()
}

impl Events {
    fn of_calls(calls: &Calls) -> Self {
        Self {
            failures: Some([calls.errors(), calls.panics(), calls.cancelled()]),
            oldest: calls
                .oldest()
                .map(|age| (age, calls.oldest_path().cloned())),
            slowest: calls.slowest().to_vec(),
            ..Self::default()
        }
    }
}
