//! Numbers as the tables show them. A missing one is empty, never 0.

use std::time::Duration;

use metertree::data::{Row, Statistic, Unit};

pub(crate) fn nanos(nanos: f64) -> String {
    Unit::NANOSECOND.format(nanos)
}

pub(crate) fn duration(time: Duration) -> String {
    nanos(time.as_nanos() as f64)
}

/// Scaled if the library knows the unit, and otherwise to three digits or all the whole ones.
pub(crate) fn quantity(unit: Option<&str>, value: f64) -> String {
    if let Some(unit) = unit.and_then(Unit::named) {
        return unit.format(value);
    }
    let rounded = match value.abs() {
        ..100.0 => format!("{value:.2e}").parse().unwrap_or(value),
        _ => value.round(),
    };
    format!("{rounded}{}", unit.unwrap_or_default())
}

pub(crate) fn percent(share: f64) -> String {
    quantity(Some("%"), 100.0 * share)
}

pub(crate) fn measured(row: &Row<'_>, statistic: Statistic) -> String {
    row.statistic(statistic)
        .map(|value| quantity(row.unit(), value))
        .unwrap_or_default()
}

/// Whether it has values but no buckets, and so no percentiles.
pub(crate) fn lacks_buckets(row: &Row<'_>) -> bool {
    row.statistic(Statistic::Max).is_some() && row.distribution().is_none()
}

pub(crate) fn why_no_percentiles(series: usize) -> Option<String> {
    (series > 0).then(|| {
        format!(
            "no percentiles for {series} series: some of the rows have no buckets, since \
             metertree 0.1 or `buckets: false` wrote them"
        )
    })
}
