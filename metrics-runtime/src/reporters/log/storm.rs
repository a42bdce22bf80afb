//! The layout of Storm's `LoggingMetricsConsumer`.

use std::collections::BTreeMap;

use super::{sorted, with_labels};
use crate::data::{Calls, Datum, Series, SeriesId, Value};
use crate::id::text::one_line;
use crate::report::Batch;
use crate::report::timestamp::since_epoch;

pub(super) fn lines(batch: &Batch<'_>) -> Vec<String> {
    // A family is one data point whose value is a map, as Storm's multi metrics are.
    let mut points = BTreeMap::<_, Vec<&Series>>::new();
    for (name, series) in sorted(batch, |_| true) {
        let id = series.id();
        let name = with_labels(&name, id.labels().take(id.options().constant_labels.len()));
        let place: Vec<_> = id.scope().steps_upward().collect();
        points
            .entry((name, place, id.options().label_keys.len()))
            .or_default()
            .push(series);
    }
    let mut lines = Vec::new();
    for ((name, _, family_labels), members) in points {
        let mut line = |id, value: String| {
            let name = left(&name, 23);
            lines.push(format!(
                "{}\t{name}\t{}",
                origin(batch, id),
                one_line(&value)
            ));
        };
        if family_labels > 0 {
            line(members[0].id(), family(&members));
        } else {
            for series in members {
                value(series)
                    .into_iter()
                    .for_each(|value| line(series.id(), value));
            }
        }
    }
    lines
}

/// The first three columns. One process may run many tasks, so groups can say which they are.
fn origin(batch: &Batch<'_>, id: &SeriesId) -> String {
    let task = batch.task();
    let variable = |name| {
        id.variables()
            .find(|(key, _)| *key == name)
            .map(|(_, value)| value)
    };
    let task_id = variable("task_id")
        .and_then(|text| text.parse().ok())
        .unwrap_or(task.id());
    let host = one_line(task.host());
    format!(
        "{}\t{}{host}:{:<4}\t{task_id:>3}:{}",
        since_epoch(batch.time()).as_secs(),
        padding(&host, 15),
        task.port(),
        left(variable("component").unwrap_or(task.component()), 11),
    )
}

fn left(text: &str, width: usize) -> String {
    let text = one_line(text);
    format!("{text}{}", padding(&text, width))
}

/// Java counts UTF-16 units.
fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(text.encode_utf16().count()))
}

fn family(members: &[&Series]) -> String {
    let entries = members.iter().filter_map(|series| {
        let key = series.id().label_values().collect::<Vec<_>>().join(":");
        let value = value(series)?;
        Some(match series.interval() {
            Value::Count(_) | Value::SignedCount(_) | Value::Datum(_) => format!("{key}={value}"),
            // These have commas of their own.
            _ => format!("{key}={{{value}}}"),
        })
    });
    format!("{{{}}}", comma_separated(entries))
}

/// None stands for Storm's null: nothing to send. A count of zero is sent.
fn value(series: &Series) -> Option<String> {
    Some(match series.interval() {
        Value::Count(count) => count.to_string(),
        Value::SignedCount(change) => change.to_string(),
        Value::Empty | Value::Datum(Datum::Null) => return None,
        idle if idle.is_idle() => return None,
        // This format has no place for the age of a call.
        Value::Calls(calls) if calls.count() == 0 && calls.in_flight().unwrap_or(0) == 0 => {
            return None;
        }
        Value::Datum(datum) => java(datum),
        Value::Calls(calls) => function(series, calls),
        Value::Distribution(values) => series.time_cost().map_or_else(
            || {
                let (count, scaled) = (values.count(), values.fixed_point().0);
                let [min, max] = [scaled.min(), scaled.max()].map(|end| values.unscale(end.into()));
                format!(
                    "count: {count}, min: {min}, max: {max}, mean: {}",
                    double(values.mean())
                )
            },
            |cost| cost.to_string(),
        ),
        Value::Tally(tally) => format!("count: {}, sum: {}", tally.times(), tally.sum()),
    })
}

fn function(series: &Series, calls: &Calls) -> String {
    let cost = series.time_cost();
    let first = cost.map_or_else(
        || format!("count: {}", calls.count()),
        |cost| cost.to_string(),
    );
    let rest = super::text::notable_outcomes(series.interval())
        .map(|(name, count)| format!("{name}: {count}"));
    comma_separated(std::iter::once(first).chain(rest))
}

/// What Java's `toString` gives for the like.
fn java(datum: &Datum) -> String {
    match datum {
        Datum::Float(number) => double(*number),
        Datum::List(items) => format!("[{}]", comma_separated(items.iter().map(java))),
        Datum::Map(entries) => {
            let entries = entries
                .iter()
                .map(|(key, value)| format!("{key}={}", java(value)));
            format!("{{{}}}", comma_separated(entries))
        }
        other => other.to_string(),
    }
}

fn double(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 {
            "Infinity"
        } else {
            "-Infinity"
        }
        .to_owned();
    }
    if number == 0.0 || number.is_nan() || (1e-3..1e7).contains(&number.abs()) {
        return format!("{number:?}");
    }
    let text = format!("{number:E}");
    if text.contains('.') {
        text
    } else {
        text.replace('E', ".0E")
    }
}

fn comma_separated(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
