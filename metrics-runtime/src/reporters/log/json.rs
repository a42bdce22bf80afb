//! One JSON object per series and interval. Users store these lines: never change or remove a
//! field, only add.

use std::fmt::{Display, Write};

use super::sorted;
use crate::data::{Datum, Kind, Number, Numbers, Rates, Series, Span, Statistic, Value, Window};
use crate::id::text::is_unprintable;
use crate::report::timestamp::rfc3339;
use crate::report::{Batch, kind};

const VERSION: u32 = 1;

/// The numbers of a row after its count, as far as it has them.
#[rustfmt::skip]
const NUMBERS: &[Statistic] = {
    use Statistic as S;
    &[
        S::Errors, S::Panics, S::Cancelled, S::InFlight,
        S::Sum, S::Min, S::Max, S::Mean, S::P50, S::P90, S::P99, S::P999,
    ]
};

pub(super) fn lines(batch: &Batch<'_>) -> Vec<String> {
    let time = rfc3339(batch.time());
    let line = |(name, series): (String, &Series)| {
        let id = series.id();
        let mut line = String::new();
        object(&mut line, |fields| {
            fields.integer("v", VERSION);
            fields.text("time", &time);
            fields.float("interval_s", batch.snapshot().elapsed().as_secs_f64());
            fields.text("name", &name);
            fields.texts("labels", id.labels());
            let variables = batch.naming().variables(id);
            if !variables.is_empty() {
                fields.texts("variables", variables);
            }
            fields.text("kind", kind::name(id.kind()));
            measurements(fields, series);
            trends(fields, series);
            if series.is_removed() {
                fields.key("removed").push_str("true");
            }
        });
        line
    };
    sorted(batch, |_| true).into_iter().map(line).collect()
}

fn measurements(fields: &mut Fields<'_>, series: &Series) {
    let (interval, kind) = (series.interval(), series.id().kind());
    let is_reading = matches!(kind, Kind::Gauge | Kind::Custom);
    if !is_reading {
        for (key, value) in [("count", interval), ("total", series.total())] {
            let count = Numbers::of(value).get(Statistic::Count);
            fields.integer(key, count.unwrap_or(Number::Int(0)));
        }
    }
    match interval {
        Value::Datum(value) => datum(fields.key("value"), value),
        Value::Tally(_) if interval.is_idle() => {}
        _ => {
            for (statistic, number) in Numbers::of(interval).each(NUMBERS) {
                match number {
                    Number::Int(value) => fields.integer(&statistic.to_string(), value),
                    Number::Float(value) => fields.float(&statistic.to_string(), value),
                }
            }
        }
    }
    let has_quantity = match interval {
        Value::Count(_) | Value::SignedCount(_) => true,
        Value::Calls(calls) => calls.durations().is_some(),
        _ => !interval.is_idle(),
    };
    if let Some(unit) = series.id().unit().filter(|_| has_quantity) {
        fields.text("unit", unit);
    }
}

fn trends(fields: &mut Fields<'_>, series: &Series) {
    if let Some(rates) = series.rates() {
        object(fields.key("rates"), |fields| moving_rates(fields, rates));
    }
    // A window that covers no time yet has no data, which is not zero.
    let covers_time = |window: &Window| !window.covered().is_zero();
    let windows = Span::ALL.map(|span| Some((span, series.window(span).filter(covers_time)?)));
    if windows.iter().any(Option::is_some) {
        object(fields.key("windows"), |fields| {
            for (span, totals) in windows.into_iter().flatten() {
                object(fields.key(span.as_str()), |fields| window(fields, totals));
            }
        });
    }
}

fn moving_rates(fields: &mut Fields<'_>, rates: &Rates) {
    fields.float("mean", rates.mean());
    fields.float("m1", rates.one_minute());
    fields.float("m5", rates.five_minutes());
    fields.float("m15", rates.fifteen_minutes());
    fields.float("span", rates.over_span());
    fields.float("span_s", rates.span().as_secs_f64());
}

fn window(fields: &mut Fields<'_>, window: Window) {
    fields.float("covered_s", window.covered().as_secs_f64());
    fields.integer("sum", window.sum());
    fields.integer("times", window.times());
    fields.float("tps", window.tps());
    if let Some(average) = window.average() {
        fields.float("average", average);
    }
}

/// The inside of an object that is being written.
struct Fields<'a> {
    out: &'a mut String,
    empty: bool,
}

fn object(out: &mut String, fill: impl FnOnce(&mut Fields<'_>)) {
    out.push('{');
    fill(&mut Fields { out, empty: true });
    out.push('}');
}

impl Fields<'_> {
    /// Starts a field. The caller writes its value to the result.
    fn key(&mut self, key: &str) -> &mut String {
        if !std::mem::take(&mut self.empty) {
            self.out.push(',');
        }
        string(self.out, key);
        self.out.push(':');
        self.out
    }

    fn integer(&mut self, key: &str, value: impl Display) {
        _ = write!(self.key(key), "{value}");
    }

    fn float(&mut self, key: &str, value: f64) {
        datum(self.key(key), &Datum::Float(value));
    }

    fn text(&mut self, key: &str, value: &str) {
        string(self.key(key), value);
    }

    fn texts<'t>(&mut self, key: &str, pairs: impl IntoIterator<Item = (&'t str, &'t str)>) {
        object(self.key(key), |fields| {
            pairs
                .into_iter()
                .for_each(|(key, value)| fields.text(key, value));
        });
    }
}

fn datum(out: &mut String, value: &Datum) {
    match value {
        // Always with a fraction or exponent, for stores that infer a column's type.
        Datum::Float(number) if number.is_finite() => _ = write!(out, "{number:?}"),
        Datum::Float(_) | Datum::Null => out.push_str("null"),
        Datum::Bool(_) | Datum::Int(_) | Datum::UInt(_) => _ = write!(out, "{value}"),
        Datum::Text(text) => string(out, text),
        Datum::List(items) => {
            out.push('[');
            for (at, item) in items.iter().enumerate() {
                if at > 0 {
                    out.push(',');
                }
                datum(out, item);
            }
            out.push(']');
        }
        Datum::Map(entries) => object(out, |fields| {
            entries
                .iter()
                .for_each(|(key, value)| datum(fields.key(key), value));
        }),
    }
}

fn string(out: &mut String, text: &str) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(character.escape_default()),
            _ if is_unprintable(character) => _ = write!(out, "\\u{:04x}", u32::from(character)),
            _ => out.push(character),
        }
    }
    out.push('"');
}
