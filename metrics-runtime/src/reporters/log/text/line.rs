//! The fields of one series' line.

use std::fmt::{Display, Write};

use super::age;
use crate::data::digits::{decimals, significant};
use crate::data::{Calls, Datum, Dimension, Number, Numbers, Series, Statistic, Unit, Value};
use crate::id::text::Quoted;
use crate::reporters::log::with_labels;

/// `name`, which is padded already, and the series' fields.
pub(super) fn line(name: String, series: &Series, rate: Option<f64>) -> String {
    let mut line = Line(name);
    line.describe(series, rate);
    line.0
}

/// The outcomes other than success, and the calls in flight, where there are any.
pub(in crate::reporters::log) fn notable_outcomes(
    value: &Value,
) -> impl Iterator<Item = (Statistic, Number)> {
    use Statistic::{Cancelled, Errors, InFlight, Panics};
    let all = Numbers::of(value).each(&[Errors, Panics, Cancelled, InFlight]);
    all.filter(|(_, count)| *count != Number::Int(0))
}

struct Line(String);

impl Line {
    fn field(&mut self, name: impl Display, value: impl Display) {
        _ = write!(self.0, " {name}={value}");
    }

    fn rate(&mut self, name: &str, per_second: f64) {
        self.field(name, format_args!("{}/s", rounded(per_second)));
    }

    /// A field for each of `wanted` that the series has.
    fn numbers(&mut self, series: &Series, wanted: &[Statistic]) {
        for (statistic, number) in Numbers::of(series.interval()).each(wanted) {
            let unit = series.id().unit().filter(|_| statistic.has_unit());
            let plain = match number {
                Number::Int(value) => value.to_string(),
                Number::Float(value) => rounded(value),
            };
            self.field(statistic, quantity(plain, number.as_f64(), unit));
        }
    }

    /// The count stays exact; only its rate is scaled.
    fn count(&mut self, count: Number, rate: Option<f64>, unit: Option<&str>) {
        self.field("count", count);
        if let Some(rate) = rate {
            self.field("rate", quantity(rounded(rate), rate, unit) + "/s");
        }
    }

    /// A map of numbers gets a field for each.
    fn reading(&mut self, datum: &Datum, unit: Option<&str>) {
        let is_number = |(_, value): &(String, Datum)| value.as_f64().is_some();
        let entries = match datum {
            Datum::Map(entries) if !entries.is_empty() && entries.iter().all(is_number) => entries,
            _ => return self.field("value", shown(datum, unit)),
        };
        for ((key, _), (_, value)) in datum.numbers().zip(entries.iter()) {
            // Entries other than percentiles may be counts, to which the unit does not apply.
            match key.percentile().and(key.label()) {
                Some((label, rank)) => self.field(format!("{label}{rank}"), shown(value, unit)),
                None => self.field(format!("value[{}]", Quoted(&key.0)), shown(value, None)),
            }
        }
    }

    fn describe(&mut self, series: &Series, rate: Option<f64>) {
        use Statistic as S;
        let (interval, unit) = (series.interval(), series.id().unit());
        match (interval, Numbers::of(interval).get(S::Count)) {
            (Value::Datum(datum), _) => self.reading(datum, unit),
            (Value::Empty, _) | (_, None) => {}
            (Value::Count(_) | Value::SignedCount(_), Some(count)) => self.count(count, rate, unit),
            (_, Some(events)) => self.count(events, rate, None),
        }
        notable_outcomes(interval).for_each(|(name, count)| self.field(name, count));
        match series.total() {
            Value::Count(total) => self.field("total", total),
            Value::SignedCount(total) => self.field("total", total),
            _ => {}
        }
        match interval {
            Value::Tally(_) => self.numbers(series, &[S::Sum, S::Mean]),
            _ => self.numbers(series, &[S::Min, S::Mean, S::P50, S::P99, S::Max]),
        }
        // The moving rates are zero until their first step, which would contradict the count.
        if let Some(rates) = series
            .rates()
            .filter(|rates| rates.fifteen_minutes() != 0.0)
        {
            self.rate("m1", rates.one_minute());
            self.rate("m5", rates.five_minutes());
            self.rate("m15", rates.fifteen_minutes());
        }
        if series.time_cost().is_some() {
            self.numbers(series, &[S::Sum, S::SelfTime, S::Busy, S::LongestPoll]);
        }
        interval.calls().inspect(|calls| self.single_calls(calls));
    }

    fn single_calls(&mut self, calls: &Calls) {
        if let Some(oldest) = calls.oldest() {
            self.field(Statistic::Oldest, age(oldest));
        }
        if let Some(slowest) = calls.slowest().first() {
            let trace_id = slowest.trace_id().map(|id| id.to_string());
            let values = (slowest.values()).chain(trace_id.as_deref().map(|id| ("trace_id", id)));
            let values = with_labels("", values);
            if !values.is_empty() {
                self.field("slowest", values);
            }
        }
    }
}

fn shown(datum: &Datum, unit: Option<&str>) -> String {
    match datum {
        Datum::Int(value) => quantity(value, *value as f64, unit),
        Datum::UInt(value) => quantity(value, *value as f64, unit),
        Datum::Float(value) => quantity(significant(*value, 6), *value, unit),
        // Quoted, so that text cannot pass for further fields.
        _ => Quoted(&datum.to_string()).to_string(),
    }
}

/// Scales bytes, and seconds and their fractions. Any other unit is written after `plain`.
fn quantity(plain: impl Display, value: f64, unit: Option<&str>) -> String {
    let is_scaled = |unit: &Unit| match unit.dimension {
        Dimension::Time => unit.size <= Unit::SECOND.size,
        _ => unit.size == 1,
    };
    match (unit, unit.and_then(Unit::named).filter(is_scaled)) {
        _ if !value.is_finite() => plain.to_string(),
        (_, Some(unit)) => unit.format(value),
        (Some(unit), _) if unit.chars().all(|c| c.is_alphabetic() || "%/°".contains(c)) => {
            format!("{plain}{unit}")
        }
        _ => plain.to_string(),
    }
}

/// To one decimal, or to two digits where that would leave fewer: `20.1`, `0.017`.
fn rounded(value: f64) -> String {
    if value.abs() < 1.0 {
        significant(value, 2)
    } else {
        decimals(value, 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_rates_are_not_rounded_to_zero() {
        let shown = [
            0.0,
            1.0 / 3600.0,
            0.996,
            1.467,
            20.066,
            100.0,
            -2.25e6,
            3e-40,
        ]
        .map(rounded);
        assert_eq!(
            shown,
            [
                "0", "0.00028", "1", "1.5", "20.1", "100", "-2250000", "3.0e-40"
            ]
        );
    }
}
