//! Turns rows into OpenTelemetry metrics.

use std::collections::BTreeMap;

use super::exponential;
use super::proto::{self, Attribute, Data, Metric, NumberPoint, NumberValue};
use super::rows::{Row, Temporality};
use crate::data::{Calls, Distribution, Kind, Number, Numbers, Outcome, Statistic, Unit, Value};
use crate::reporters::push::fields;

const NANOS_PER_SECOND: f64 = Unit::SECOND.size as f64;

/// The name, unit and description of a metric.
#[derive(Clone, Copy)]
struct About<'a>(&'a str, &'a str, &'a str);

// All functions share these, with the function as an attribute, as they do in Prometheus.
const CALLS: About = About("function.calls", "{call}", "Calls that have ended.");
const DURATION: About = About("function.duration", "s", "How long calls took.");

/// The further numbers of a function. Durations are sent in seconds.
#[rustfmt::skip]
const OF_CALLS: &[(Statistic, About)] = &[
    (Statistic::InFlight, About("function.calls.in_flight", "{call}", "Calls under way.")),
];

pub(super) fn of(rows: &[Row]) -> Vec<Metric> {
    let mut metrics = Metrics::default();
    rows.iter().for_each(|row| metrics.add_row(row));
    metrics.0.into_values().collect()
}

/// Points of one name, unit and kind belong in one metric.
#[derive(Default)]
struct Metrics(BTreeMap<(String, String, Kind), Metric>);

impl Metrics {
    fn add_row(&mut self, row: &Row) {
        let is_timer = row.id.kind() == Kind::Timer;
        let unit = match row.id.unit() {
            _ if is_timer => "s",
            Some("bytes") => "By",
            Some("seconds") => "s",
            unit => unit.unwrap_or(""),
        };
        let (name, help) = (&row.name.path, row.id.help().unwrap_or(""));
        let about = About(name, unit, help);
        let sum = |value: i128, is_monotonic| {
            let point = number(row, &[], Number::Int(value));
            sum(point, row.temporality, is_monotonic)
        };
        match &row.value {
            Value::Empty => {}
            Value::Count(count) => self.add(row, about, sum((*count).into(), true)),
            Value::SignedCount(count) => self.add(row, about, sum((*count).into(), false)),
            Value::Tally(tally) => {
                let [of_values, of_times] = [".sum", ".count"].map(|end| format!("{name}{end}"));
                let [values, times] = [tally.sum(), tally.times()].map(|n| sum(n.into(), false));
                self.add(row, About(&of_values, unit, help), values);
                self.add(row, About(&of_times, "", help), times);
            }
            Value::Distribution(values) => {
                let divisor = if is_timer { NANOS_PER_SECOND } else { 1.0 };
                self.add(row, about, histogram(row, &[], values, divisor));
            }
            Value::Calls(calls) => self.add_calls(row, calls),
            Value::Datum(datum) => {
                for (keys, datum) in fields::entries(datum, str::to_owned) {
                    let key = keys.strip_prefix('.').map(|key| ("key", key));
                    if let Some(value) = datum.number().and_then(Number::finite) {
                        let data_points = vec![number(row, key.as_slice(), value)];
                        self.add(row, about, Data::Gauge(proto::Gauge { data_points }));
                    }
                }
            }
        }
    }

    fn add_calls(&mut self, row: &Row, calls: &Calls) {
        let function = ("function", row.name.path.as_str());
        for outcome in Outcome::ALL {
            let own = [function, ("outcome", outcome.as_str())];
            let point = number(row, &own, Number::Int(calls.of(outcome).into()));
            self.add(row, CALLS, sum(point, row.temporality, true));
        }
        for &(statistic, about) in OF_CALLS {
            let value = match Numbers::of(&row.value).get(statistic) {
                Some(nanos) if statistic.has_unit() => {
                    Number::Float(nanos.as_f64() / NANOS_PER_SECOND)
                }
                Some(value) => value,
                None => continue,
            };
            let mut point = number(row, &[function], value);
            if statistic.adds_up() {
                self.add(row, about, sum(point, row.temporality, true));
            } else {
                point.start_time_unix_nano = row.origin;
                self.add(row, about, sum(point, Temporality::Cumulative, false));
            }
        }
        if let Some(durations) = calls.durations() {
            let data = histogram(row, &[function], durations, NANOS_PER_SECOND);
            self.add(row, DURATION, data);
        }
    }

    fn add(&mut self, row: &Row, About(name, unit, description): About<'_>, data: Data) {
        let key = (name.to_owned(), unit.to_owned(), row.id.kind());
        let metric = self.0.entry(key).or_insert_with(|| Metric {
            name: name.to_owned(),
            description: description.to_owned(),
            unit: unit.to_owned(),
            data: None,
        });
        match (&mut metric.data, data) {
            (Some(Data::Gauge(all)), Data::Gauge(new)) => all.data_points.extend(new.data_points),
            (Some(Data::Sum(all)), Data::Sum(new)) => all.data_points.extend(new.data_points),
            (Some(Data::Histogram(all)), Data::Histogram(new)) => {
                all.data_points.extend(new.data_points);
            }
            (none, data) => *none = Some(data),
        }
    }
}

/// `own`, then the series' tags. A tag whose key is taken gets a prefix, as in Prometheus.
fn attributes(row: &Row, own: &[(&str, &str)]) -> Vec<Attribute> {
    let tags = row.name.tags.iter().map(|(key, value)| (&**key, &**value));
    let mut all: Vec<Attribute> = Vec::new();
    for (key, value) in own.iter().copied().chain(tags) {
        let mut attribute = Attribute::new(key, value);
        while all.iter().any(|other| other.key == attribute.key) {
            attribute.key.insert_str(0, "exported_");
        }
        all.push(attribute);
    }
    all
}

fn number(row: &Row, own: &[(&str, &str)], value: Number) -> NumberPoint {
    let int = match value {
        Number::Int(value) => i64::try_from(value).ok(),
        Number::Float(_) => None,
    };
    NumberPoint {
        attributes: attributes(row, own),
        start_time_unix_nano: row.start,
        time_unix_nano: row.end,
        value: Some(int.map_or(NumberValue::Double(value.as_f64()), NumberValue::Int)),
    }
}

fn sum(point: NumberPoint, temporality: Temporality, is_monotonic: bool) -> Data {
    Data::Sum(proto::Sum {
        data_points: vec![point],
        aggregation_temporality: code(temporality),
        is_monotonic,
    })
}

fn histogram(row: &Row, own: &[(&str, &str)], values: &Distribution, divisor: f64) -> Data {
    let point = proto::HistogramPoint {
        attributes: attributes(row, own),
        start_time_unix_nano: row.start,
        time_unix_nano: row.end,
        ..exponential::point(values, divisor)
    };
    Data::Histogram(proto::Histogram {
        data_points: vec![point],
        aggregation_temporality: code(row.temporality),
    })
}

fn code(temporality: Temporality) -> i32 {
    match temporality {
        Temporality::Cumulative => proto::CUMULATIVE,
        Temporality::Delta => proto::DELTA,
    }
}
