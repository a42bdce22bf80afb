//! One number from a series.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::{Distribution, Kind, Series, Value};
use crate::error::Error;

/// One number that describes an interval of a series. Durations are in nanoseconds.
///
/// It parses from `count`, `rate`, `error_ratio`, `sum`, `mean`, `min`, `max`, `value`, and
/// percentiles such as `p50`, `p99` and `p999`.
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
}

const NAMED: [(&str, Statistic); 8] = [
    ("count", Statistic::Count),
    ("rate", Statistic::Rate),
    ("error_ratio", Statistic::ErrorRatio),
    ("sum", Statistic::Sum),
    ("mean", Statistic::Mean),
    ("min", Statistic::Min),
    ("max", Statistic::Max),
    ("value", Statistic::Value),
];

impl Statistic {
    /// This statistic over the series' interval, which lasted `elapsed`. None if the series has no
    /// such statistic, or no data for it.
    pub fn of(self, series: &Series, elapsed: Duration) -> Option<f64> {
        let interval = series.interval();
        let spread = |pick: &dyn Fn(&Distribution) -> f64| interval.distribution().map(pick);
        match (self, interval) {
            (Self::Count, Value::Empty) => {
                matches!(series.id().kind(), Kind::Histogram | Kind::Timer).then_some(0.0)
            }
            (Self::Count, Value::SignedCount(change)) => Some(*change as f64),
            (Self::Count, _) => interval.count().map(|count| count as f64),
            (Self::Rate, _) if elapsed.is_zero() => None,
            (Self::Rate, _) => Some(Self::Count.of(series, elapsed)? / elapsed.as_secs_f64()),
            (Self::ErrorRatio, _) => {
                let calls = interval.calls().filter(|calls| calls.count() > 0)?;
                Some((calls.errors() + calls.panics()) as f64 / calls.count() as f64)
            }
            (Self::Sum, Value::Tally(tally)) => Some(tally.sum() as f64),
            (Self::Sum, _) => spread(&|values| values.sum() as f64),
            (Self::Mean, Value::Tally(tally)) => tally.mean(),
            (Self::Mean, _) => spread(&Distribution::mean),
            (Self::Min, _) => spread(&|values| values.min() as f64),
            (Self::Max, _) => spread(&|values| values.max() as f64),
            (Self::Quantile(quantile), _) => spread(&|values| values.quantile(quantile) as f64),
            (Self::Value, _) => match series.total() {
                Value::Count(total) => Some(*total as f64),
                Value::SignedCount(total) => Some(*total as f64),
                total => total.datum()?.as_f64(),
            },
        }
    }
}

impl FromStr for Statistic {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_ascii_lowercase();
        if let Some((_, statistic)) = NAMED.iter().find(|(name, _)| *name == lower) {
            return Ok(*statistic);
        }
        let digits = lower
            .strip_prefix('p')
            .filter(|digits| digits.bytes().all(|b| b.is_ascii_digit()));
        let quantile = match digits {
            Some("100") => Some(1.0),
            Some(digits) if digits.len() == 1 => format!("0.0{digits}").parse().ok(),
            Some(digits) if (2..=6).contains(&digits.len()) => format!("0.{digits}").parse().ok(),
            _ => None,
        };
        quantile.map(Self::Quantile).ok_or_else(|| {
            let names = NAMED.map(|(name, _)| name).join(", ");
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
            _ => f.write_str(
                NAMED
                    .iter()
                    .find(|(_, named)| named == self)
                    .map_or("", |(name, _)| name),
            ),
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
