//! The text of RocketMQ's statistics lines.

use crate::data::{Datum, Kind, Series, SeriesId, Span, Unit};
use crate::id::text::one_line;
use crate::report::Naming;
use crate::report::decimal::Fixed;

const NANOS_PER_MILLI: f64 = Unit::MILLISECOND.size as f64;

/// The line for one window, if the series keeps windows.
pub(super) fn window(series: &Series, span: Span, naming: &Naming) -> Option<String> {
    let window = series.window(span)?;
    let subject = subject(series.id(), naming);
    let period = match span {
        Span::Minute => "Minute",
        Span::Hour => "Hour",
        Span::Day => "Day",
    };
    let average = window.average().unwrap_or(0.0);
    Some(if window.timed || series.id().options().response_time {
        let average = Fixed(
            if window.timed {
                average / NANOS_PER_MILLI
            } else {
                average
            },
            2,
        );
        format!(
            "{subject} Stats In One {period}, TIMES: {} AVGRT: {average}",
            window.times()
        )
    } else {
        let (sum, tps, average) = (window.sum(), Fixed(window.tps(), 2), Fixed(average, 2));
        format!("{subject} Stats In One {period}, SUM: {sum} TPS: {tps} AVGPT: {average}")
    })
}

/// The line for a gauge, if the series is one and holds a number.
pub(super) fn gauge(series: &Series, naming: &Naming) -> Option<String> {
    let is_gauge = series.id().kind() == Kind::Gauge;
    match series.total().datum().filter(|_| is_gauge)? {
        value @ (Datum::Int(_) | Datum::UInt(_) | Datum::Float(_)) => Some(format!(
            "{} Stats Every 5 Minutes, Value: {value}",
            subject(series.id(), naming)
        )),
        _ => None,
    }
}

/// `[NAME] [KEY]`, where the key is the label values joined with `@`.
fn subject(id: &SeriesId, naming: &Naming) -> String {
    let has_parts = id.labels().nth(1).is_some();
    let mut key = String::new();
    for (index, (_, value)) in id.labels().enumerate() {
        if index > 0 {
            key.push('@');
        }
        for character in value.chars() {
            // A key of one label may have been joined by the caller, so its `@` stays.
            if matches!(character, '\\' | ']') || (character == '@' && has_parts) {
                key.push('\\');
            }
            key.push(character);
        }
    }
    format!(
        "[{}] [{}]",
        one_line(&naming.identifier(id)),
        one_line(&key)
    )
}
