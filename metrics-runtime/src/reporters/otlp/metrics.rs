//! Turns rows into OpenTelemetry metrics.

use std::collections::BTreeMap;

use super::proto::{self, Attribute, Data, Metric, NumberPoint, NumberValue};
use super::rows::{Row, Temporality, unix_nanos};
use super::{histograms, units};
use crate::Error;
use crate::data::{
    Calls, Distribution, Kind, Number, Numbers, Outcome, SlowCall, Statistic, Unit, Value,
};
use crate::report::Settings;
use crate::reporters::buckets::{self, Buckets};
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
    (Statistic::SelfTime, About("function.self", "s", "Time of ended calls outside measured callees.")),
    (Statistic::Busy, About("function.busy", "s", "Time of ended futures inside polls.")),
    (Statistic::Oldest, About("function.oldest_call", "s", "The age of the oldest call under way, or 0.")),
];

type CallFilter = fn(&SlowCall) -> bool;

/// What the keys say about the form of metrics.
pub(super) struct Style {
    /// Unless it is set, only a convention's histogram is explicit.
    is_explicit: Option<bool>,
    bounds: Vec<Buckets>,
    is_exemplar: CallFilter,
    is_ucum: bool,
}

impl Style {
    pub(super) fn read(settings: &Settings) -> Result<Self, Error> {
        let kinds = [("exponential", false), ("explicit", true)];
        let filters: [(_, CallFilter); 3] = [
            ("all", |_| true),
            ("traced", |call| call.trace_id().is_some()),
            ("none", |_| false),
        ];
        let units = [("as-declared", false), ("ucum", true)];
        Ok(Self {
            is_explicit: settings.choice("histograms", &kinds)?,
            bounds: buckets::keys::rules(settings)?,
            is_exemplar: (settings.choice("exemplars", &filters)?).unwrap_or(filters[0].1),
            is_ucum: settings.choice("units", &units)? == Some(true),
        })
    }

    /// Each value is divided by `divisor`.
    fn histogram(
        &self,
        row: &Row,
        own: &[(&str, &str)],
        values: &Distribution,
        divisor: f64,
    ) -> Data {
        let slowest = row.slowest.iter().filter(|call| (self.is_exemplar)(call));
        let (attributes, exemplars) = (attributes(row, own), slowest.map(exemplar).collect());
        let aggregation_temporality = code(row.temporality);
        if (self.is_explicit).unwrap_or(row.id.options().convention.is_some()) {
            let data_points = vec![proto::ExplicitPoint {
                attributes,
                start_time_unix_nano: row.start,
                time_unix_nano: row.end,
                exemplars,
                ..histograms::explicit(values, divisor, &row.id, &self.bounds)
            }];
            Data::Explicit(proto::ExplicitHistogram {
                data_points,
                aggregation_temporality,
            })
        } else {
            let data_points = vec![proto::ExponentialPoint {
                attributes,
                start_time_unix_nano: row.start,
                time_unix_nano: row.end,
                exemplars,
                ..histograms::exponential(values, divisor)
            }];
            Data::Exponential(proto::ExponentialHistogram {
                data_points,
                aggregation_temporality,
            })
        }
    }
}

pub(super) fn of(rows: &[Row], style: &Style) -> Vec<Metric> {
    let mut metrics = Metrics::default();
    rows.iter().for_each(|row| metrics.add_row(row, style));
    metrics.0.into_values().collect()
}

/// Points of one name, unit and kind belong in one metric.
#[derive(Default)]
struct Metrics(BTreeMap<(String, String, Kind), Metric>);

impl Metrics {
    fn add_row(&mut self, row: &Row, style: &Style) {
        let is_in_nanos = matches!(row.id.kind(), Kind::Timer | Kind::Function);
        let unit: &str = &match row.id.unit().unwrap_or("") {
            _ if is_in_nanos => "s".to_owned(),
            unit if style.is_ucum || matches!(unit, "bytes" | "seconds") => units::ucum(unit),
            unit => unit.to_owned(),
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
            Value::Calls(_) if row.id.options().only_while_running => {
                self.add_further(row, |statistic| statistic == Statistic::Oldest);
            }
            Value::Calls(calls) if row.id.options().convention.is_none() => {
                self.add_calls(row, calls, style);
            }
            Value::Distribution(_) | Value::Calls(_) => {
                let divisor = if is_in_nanos { NANOS_PER_SECOND } else { 1.0 };
                if let Some(values) = row.value.distribution() {
                    self.add(row, about, style.histogram(row, &[], values, divisor));
                }
            }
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

    fn add_calls(&mut self, row: &Row, calls: &Calls, style: &Style) {
        let function = ("function", row.name.path.as_str());
        for outcome in Outcome::ALL {
            let own = [function, ("outcome", outcome.as_str())];
            let point = number(row, &own, Number::Int(calls.of(outcome).into()));
            self.add(row, CALLS, sum(point, row.temporality, true));
        }
        self.add_further(row, |_| row.id.options().timed);
        if let Some(durations) = calls.durations() {
            let data = style.histogram(row, &[function], durations, NANOS_PER_SECOND);
            self.add(row, DURATION, data);
        }
    }

    fn add_further(&mut self, row: &Row, is_wanted: impl Fn(Statistic) -> bool) {
        let function = ("function", row.name.path.as_str());
        for &(statistic, about) in OF_CALLS.iter().filter(|row| is_wanted(row.0)) {
            let value = match Numbers::of(&row.value).of_timed_function(statistic) {
                Some(nanos) if statistic.has_unit() => {
                    Number::Float(nanos.as_f64() / NANOS_PER_SECOND)
                }
                Some(value) => value,
                None => continue,
            };
            let mut point = number(row, &[function], value);
            if statistic.adds_up() {
                self.add(row, about, sum(point, row.temporality, true));
            } else if statistic.has_unit() {
                // Ages do not add up over processes, as calls in flight do.
                let data_points = vec![point];
                self.add(row, about, Data::Gauge(proto::Gauge { data_points }));
            } else {
                point.start_time_unix_nano = row.origin;
                self.add(row, about, sum(point, Temporality::Cumulative, false));
            }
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
            (Some(Data::Explicit(all)), Data::Explicit(new)) => {
                all.data_points.extend(new.data_points);
            }
            (Some(Data::Exponential(all)), Data::Exponential(new)) => {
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

fn exemplar(call: &SlowCall) -> proto::Exemplar {
    let attribute = |(key, value)| Attribute::new(key, value);
    proto::Exemplar {
        filtered_attributes: call.values().map(attribute).collect(),
        time_unix_nano: unix_nanos(call.time()),
        as_double: Some(call.duration().as_nanos() as f64 / NANOS_PER_SECOND),
        trace_id: (call.trace_id()).map_or(Vec::new(), |id| id.to_bytes().into()),
    }
}

fn code(temporality: Temporality) -> i32 {
    match temporality {
        Temporality::Cumulative => proto::CUMULATIVE,
        Temporality::Delta => proto::DELTA,
    }
}
