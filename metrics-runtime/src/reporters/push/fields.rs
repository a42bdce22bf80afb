//! The single values that a series is made of.

use std::collections::HashSet;
use std::fmt;

use super::spelling::{Filter, mark};
use crate::data::{Datum, Kind, Outcome, SeriesId, Value};

const MAX_MAP_DEPTH: usize = 4;
const MAX_MAP_ENTRIES: usize = 2_000;

/// One value that a series can give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Field {
    /// The reading of a gauge or custom metric.
    Value,
    /// All that a counter or signed counter has.
    Counter,
    Count,
    Ended(Outcome),
    InFlight,
    Sum,
    Min,
    Max,
    Mean,
    StdDev,
    /// A position in `QUANTILES`.
    Percentile(usize),
    /// The rate over the series' span.
    Rate,
    /// The same, where it is the main thing that the series measures.
    MeterRate,
    MeanRate,
    /// The moving average over 1, 5 or 15 minutes.
    MovingRate(u8),
}

pub(super) const QUANTILES: [f64; 6] = [0.5, 0.75, 0.95, 0.98, 0.99, 0.999];

impl Field {
    /// Dropwizard's suffix, which Flink uses too.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Value => "",
            Self::Counter | Self::Count => ".count",
            Self::Ended(Outcome::Ok) => ".ok",
            Self::Ended(Outcome::Error) => ".errors",
            Self::Ended(Outcome::Panic) => ".panics",
            Self::Ended(Outcome::Cancelled) => ".cancelled",
            Self::InFlight => ".in_flight",
            Self::Sum => ".sum",
            Self::Min => ".min",
            Self::Max => ".max",
            Self::Mean => ".mean",
            Self::StdDev => ".stddev",
            Self::Percentile(at) => [".p50", ".p75", ".p95", ".p98", ".p99", ".p999"][at],
            Self::Rate | Self::MeterRate => ".rate",
            Self::MeanRate => ".mean_rate",
            Self::MovingRate(1) => ".m1_rate",
            Self::MovingRate(5) => ".m5_rate",
            Self::MovingRate(_) => ".m15_rate",
        }
    }

    pub(super) fn all_of(id: &SeriesId) -> impl Iterator<Item = Self> {
        use Field::*;
        const CALLS: &[Field] = &[
            Count,
            Ended(Outcome::Error),
            Ended(Outcome::Panic),
            Ended(Outcome::Cancelled),
            InFlight,
        ];
        const SPREAD: &[Field] = &[
            Min,
            Max,
            Mean,
            StdDev,
            Percentile(0),
            Percentile(1),
            Percentile(2),
            Percentile(3),
            Percentile(4),
            Percentile(5),
        ];
        const AVERAGES: &[Field] = &[MovingRate(1), MovingRate(5), MovingRate(15), MeanRate];
        let parts: &[&[Field]] = match id.kind() {
            Kind::Gauge | Kind::Custom => &[&[Value]],
            Kind::Counter | Kind::SignedCounter => &[&[Counter]],
            Kind::Histogram | Kind::Timer => &[&[Count], SPREAD],
            Kind::Function => &[CALLS, SPREAD],
            Kind::Meter => &[&[Count, MeterRate], AVERAGES],
            Kind::Stats => &[&[Count, Sum, Mean]],
        };
        let has_rates = id.options().metered || id.options().span.is_some();
        let rates: &[&[Field]] = match has_rates && id.kind() != Kind::Meter {
            true => &[&[Rate], AVERAGES],
            false => &[],
        };
        parts.iter().chain(rates).copied().flatten().copied()
    }

    pub(super) fn adds_up(self) -> bool {
        matches!(
            self,
            Self::Counter | Self::Count | Self::Sum | Self::Ended(_)
        )
    }

    /// The value of a field that adds up.
    pub(super) fn count_in(self, value: &Value) -> Option<i128> {
        match (self, value) {
            (Self::Count, Value::Tally(tally)) => Some(tally.times().into()),
            (Self::Sum, Value::Tally(tally)) => Some(tally.sum().into()),
            (Self::Counter | Self::Count, _) => Some(value.count().unwrap_or(0).into()),
            (Self::Ended(outcome), Value::Calls(calls)) => Some(calls.of(outcome).into()),
            _ => None,
        }
    }
}

/// A finite number. It prints in plain decimals, and never as `-0`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub(super) fn float(value: f64) -> Option<Self> {
        value.is_finite().then_some(Self::Float(value + 0.0))
    }

    pub(crate) fn of(datum: &Datum) -> Option<Self> {
        match *datum {
            Datum::Int(value) => Some(Self::Int(value.into())),
            Datum::UInt(value) => Some(Self::Int(value.into())),
            _ => Self::float(datum.as_f64()?),
        }
    }

    pub(crate) fn as_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
        }
    }
}

/// The plain values in a datum, each with the map keys that lead to it, as in `.outer.inner`.
pub(crate) fn entries(datum: &Datum, spell_key: Filter) -> Vec<(String, &Datum)> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![(String::new(), datum, 0)];
    while let Some((path, datum, depth)) = pending.pop() {
        match datum {
            _ if found.len() == MAX_MAP_ENTRIES => break,
            Datum::Map(entries) if depth < MAX_MAP_DEPTH => {
                let first = pending.len();
                for (key, value) in entries.iter().take(MAX_MAP_ENTRIES) {
                    let mut path = format!("{path}.{}", spell_key(key));
                    if !seen.insert(path.clone()) {
                        path = format!("{path}_{}", mark(key));
                    }
                    pending.push((path, value, depth + 1));
                }
                pending[first..].reverse();
            }
            Datum::Null | Datum::List(_) | Datum::Map(_) => {}
            _ => found.push((path, datum)),
        }
    }
    found
}
