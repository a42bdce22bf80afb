//! The named numbers of a series. Formats, exporters and alarms all read them from here.
//!
//! To add one, add a variant to [`Statistic`] and its row to [`DEFINITIONS`]. Alarm rules then
//! know it, and each format that should show it adds it to its own list.

use std::cell::OnceCell;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::{Distribution, Kind, Number, Series, Value};
use crate::error::Error;

/// One number that describes an interval of a series. Durations are in nanoseconds.
///
/// It parses from `count`, `rate`, `error_ratio`, `sum`, `mean`, `min`, `max`, `stddev`, `value`,
/// the fields of a function's row such as `errors` and `in_flight`, and percentiles such as `p50`,
/// `p99` and `p999`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statistic {
    /// The number of events; for a counter, its change.
    Count,
    /// The count per second.
    Rate,
    /// The share of a function's calls, from 0 to 1, that ended in an error or a panic.
    ErrorRatio,
    /// The sum of the values.
    Sum,
    /// Their mean.
    Mean,
    /// The smallest.
    Min,
    /// The largest.
    Max,
    /// The value at this quantile, from 0 to 1.
    Quantile(f64),
    /// The reading of a gauge or custom metric, or a counter's total.
    Value,
    /// The sample standard deviation of the values.
    StdDev,
    /// A function's calls that returned an error.
    Errors,
    /// A function's calls that panicked.
    Panics,
    /// A function's futures that were dropped after their first poll.
    Cancelled,
    /// A metered function's calls under way.
    InFlight,
    /// The part of a function's time in which no measured callee was in progress.
    SelfTime,
    /// The part of its futures' time that was spent inside polls.
    Busy,
    /// The longest of those polls.
    LongestPoll,
    /// The age of its oldest call in progress.
    Oldest,
}

/// What a statistic counts in, and whether it adds up over intervals.
#[derive(Clone, Copy, PartialEq)]
enum Measure {
    /// A number of events. It has no unit, and adds up.
    Events,
    /// In the series' unit, and adds up.
    Total,
    /// In the series' unit, and does not add up.
    Level,
    /// Has no unit, and does not add up.
    Plain,
}

type Definition = (
    Statistic,
    &'static str,
    Measure,
    fn(&Value) -> Option<Number>,
);

#[rustfmt::skip]
const DEFINITIONS: &[Definition] = {
    use {Measure::*, Statistic as S};
    &[
        (S::Count, "count", Events, count),
        // It needs the interval's length, which only `Statistic::of` has.
        (S::Rate, "rate", Plain, |_| None),
        (S::ErrorRatio, "error_ratio", Plain, error_ratio),
        (S::Sum, "sum", Total, sum),
        (S::Mean, "mean", Level, mean),
        (S::Min, "min", Level, |value| spread(value, |all| all.min().into())),
        (S::Max, "max", Level, |value| spread(value, |all| all.max().into())),
        (S::StdDev, "stddev", Level, |value| Some(Number::Float(value.distribution()?.std_dev()))),
        (S::Value, "value", Level, reading),
        (S::Errors, "errors", Events, |value| Some(value.calls()?.errors().into())),
        (S::Panics, "panics", Events, |value| Some(value.calls()?.panics().into())),
        (S::Cancelled, "cancelled", Events, |value| Some(value.calls()?.cancelled().into())),
        (S::InFlight, "in_flight", Plain, |value| Some(value.calls()?.in_flight()?.into())),
        (S::SelfTime, "self", Total, |value| value.calls()?.self_time().map(nanos)),
        (S::Busy, "busy", Total, |value| value.calls()?.busy().map(nanos)),
        (S::LongestPoll, "longest_poll", Level, |value| value.calls()?.longest_poll().map(nanos)),
        (S::Oldest, "oldest", Level, |value| value.calls()?.oldest().map(nanos)),
    ]
};

fn nanos(time: Duration) -> Number {
    Number::Int(time.as_nanos() as i128)
}

fn count(value: &Value) -> Option<Number> {
    match value {
        Value::Empty => Some(Number::Int(0)),
        Value::SignedCount(change) => Some(Number::Int((*change).into())),
        Value::Tally(tally) => Some(Number::Int(tally.times().into())),
        _ => value.count().map(Number::from),
    }
}

fn error_ratio(value: &Value) -> Option<Number> {
    let calls = value.calls().filter(|calls| calls.count() > 0)?;
    let failed = calls.errors().saturating_add(calls.panics());
    Some(Number::Float(failed as f64 / calls.count() as f64))
}

fn sum(value: &Value) -> Option<Number> {
    match value {
        Value::Tally(tally) => Some(Number::Int(tally.sum().into())),
        _ => spread(value, Distribution::sum),
    }
}

/// A figure of a distribution, with its fraction if the values have any.
fn spread(value: &Value, figure: impl FnOnce(&Distribution) -> u128) -> Option<Number> {
    let values = value.distribution()?;
    Some(values.unscale(figure(values.fixed_point().0)))
}

fn mean(value: &Value) -> Option<Number> {
    match value {
        Value::Tally(tally) => tally.mean().map(Number::Float),
        _ => Some(Number::Float(value.distribution()?.mean())),
    }
}

fn reading(value: &Value) -> Option<Number> {
    match value {
        Value::Count(_) | Value::SignedCount(_) => count(value),
        _ => value.datum()?.number(),
    }
}

/// The percentiles that formats choose from: p50, p75, p90, p95, p98, p99 and p999.
pub(crate) const QUANTILES: [f64; 7] = [0.5, 0.75, 0.9, 0.95, 0.98, 0.99, 0.999];

#[allow(dead_code, reason = "each format uses its own choice of these")]
impl Statistic {
    pub(crate) const P50: Self = Self::Quantile(QUANTILES[0]);
    pub(crate) const P75: Self = Self::Quantile(QUANTILES[1]);
    pub(crate) const P90: Self = Self::Quantile(QUANTILES[2]);
    pub(crate) const P95: Self = Self::Quantile(QUANTILES[3]);
    pub(crate) const P98: Self = Self::Quantile(QUANTILES[4]);
    pub(crate) const P99: Self = Self::Quantile(QUANTILES[5]);
    pub(crate) const P999: Self = Self::Quantile(QUANTILES[6]);

    /// Whether it is in the unit of the series' values.
    pub(crate) fn has_unit(self) -> bool {
        matches!(self.measure(), Measure::Total | Measure::Level)
    }

    /// Whether that of two intervals together is the sum of theirs.
    pub(crate) fn adds_up(self) -> bool {
        matches!(self.measure(), Measure::Events | Measure::Total)
    }

    /// Empty for a percentile.
    #[cfg(feature = "report")]
    pub(crate) fn name(self) -> &'static str {
        self.definition().map_or("", |row| row.1)
    }

    fn measure(self) -> Measure {
        self.definition().map_or(Measure::Level, |row| row.2)
    }
}

impl Statistic {
    /// This statistic over the series' interval, which lasted `elapsed`. None if the series has no
    /// such statistic, or no data for it.
    pub fn of(self, series: &Series, elapsed: Duration) -> Option<f64> {
        let counts_when_empty = matches!(series.id().kind(), Kind::Histogram | Kind::Timer);
        match (self, series.interval()) {
            (Self::Count, Value::Empty) if !counts_when_empty => None,
            (Self::Rate, _) if elapsed.is_zero() => None,
            (Self::Rate, _) => Some(Self::Count.of(series, elapsed)? / elapsed.as_secs_f64()),
            (Self::Value, _) => Numbers::of(series.total()).get(self).map(Number::as_f64),
            (_, interval) => Numbers::of(interval).get(self).map(Number::as_f64),
        }
    }

    /// The percentile of this rank, such as `5`, `99` or `999`.
    pub(crate) fn percentile(rank: &str) -> Option<Self> {
        let quantile = match rank.len() {
            _ if !rank.bytes().all(|b| b.is_ascii_digit()) => None,
            _ if rank == "100" => Some(1.0),
            1 => format!("0.0{rank}").parse().ok(),
            2..=6 => format!("0.{rank}").parse().ok(),
            _ => None,
        };
        quantile.map(Self::Quantile)
    }

    fn definition(self) -> Option<&'static Definition> {
        DEFINITIONS.iter().find(|row| row.0 == self)
    }
}

/// Reads statistics from one value. It works out all of [`QUANTILES`] at once, as that costs
/// little more than one.
pub(crate) struct Numbers<'a> {
    value: &'a Value,
    quantiles: OnceCell<[u64; QUANTILES.len()]>,
}

impl<'a> Numbers<'a> {
    pub(crate) fn of(value: &'a Value) -> Self {
        let quantiles = OnceCell::new();
        Self { value, quantiles }
    }

    /// None if the value has no such statistic, or no data for it.
    pub(crate) fn get(&self, statistic: Statistic) -> Option<Number> {
        let Statistic::Quantile(quantile) = statistic else {
            return statistic.definition()?.3(self.value);
        };
        let known = QUANTILES.iter().position(|known| *known == quantile);
        spread(self.value, |values| match known {
            Some(at) => self.quantiles.get_or_init(|| values.quantiles(QUANTILES))[at].into(),
            None => values.quantile(quantile).into(),
        })
    }

    /// The same for a timed function's lasting series, in which no call means no self time and
    /// nothing running means an age of 0.
    #[cfg(any(feature = "prometheus", feature = "otlp"))]
    pub(crate) fn of_timed_function(&self, statistic: Statistic) -> Option<Number> {
        let is_zero = matches!(statistic, Statistic::SelfTime | Statistic::Oldest);
        self.get(statistic).or(is_zero.then_some(Number::Int(0)))
    }

    /// Those of `wanted` that the value has, in that order.
    #[cfg(feature = "report")]
    pub(crate) fn each(self, wanted: &[Statistic]) -> impl Iterator<Item = (Statistic, Number)> {
        (wanted.iter()).filter_map(move |&statistic| Some((statistic, self.get(statistic)?)))
    }
}

impl FromStr for Statistic {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_ascii_lowercase();
        let named = DEFINITIONS
            .iter()
            .find(|row| row.1 == lower)
            .map(|row| row.0);
        let percentile = || Self::percentile(lower.strip_prefix('p')?);
        named.or_else(percentile).ok_or_else(|| {
            let names = Vec::from_iter(DEFINITIONS.iter().map(|row| row.1)).join(", ");
            Error::new(format!(
                "{text:?} is not a statistic; use {names}, or a percentile such as p50, p99 or p999"
            ))
        })
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Quantile(1.0..) => f.write_str("p100"),
            Self::Quantile(quantile) => {
                write!(f, "p{:0<2}", quantile.to_string().trim_start_matches("0."))
            }
            _ => f.write_str(self.definition().map_or("", |row| row.1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip() {
        for name in [
            "count",
            "error_ratio",
            "value",
            "p05",
            "p50",
            "p99",
            "p999",
            "p100",
        ] {
            assert_eq!(name.parse::<Statistic>().unwrap().to_string(), name);
        }
        assert_eq!("P999".parse(), Ok(Statistic::Quantile(0.999)));
        assert_eq!("p5".parse(), Ok(Statistic::Quantile(0.05)));
    }

    #[test]
    fn an_unknown_name_lists_the_valid_ones() {
        for name in ["median", "p", "p9x", ""] {
            assert!(
                name.parse::<Statistic>()
                    .unwrap_err()
                    .to_string()
                    .contains("error_ratio")
            );
        }
    }
}
