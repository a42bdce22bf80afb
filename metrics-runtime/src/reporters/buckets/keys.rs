//! The keys under `buckets.` that give bounds.

use super::Buckets;
use crate::Error;
use crate::report::Settings;
use crate::settings::parse_duration;

const MAX_BOUNDS: usize = 1_000;

/// The rules from the most general to the most particular.
pub(crate) fn rules(settings: &Settings) -> Result<Vec<Buckets>, Error> {
    let mut rules = vec![
        bounds(settings, "buckets.durations", durations)?
            .unwrap_or_else(Buckets::default_durations),
        bounds(settings, "buckets.values", values)?.unwrap_or_else(Buckets::default_values),
    ];
    let by_name = settings.section("buckets.for");
    for pattern in by_name.keys() {
        let selector = pattern
            .parse()
            .map_err(|why| by_name.invalid(&pattern, why))?;
        let either = |items: &[String]| match items[0].ends_with(char::is_alphabetic) {
            true => durations(items),
            false => values(items),
        };
        rules.extend(bounds(&by_name, &pattern, either)?.map(|rule| rule.only(selector)));
    }
    Ok(rules)
}

fn bounds(
    settings: &Settings,
    key: &str,
    parse: impl FnOnce(&[String]) -> Result<Buckets, String>,
) -> Result<Option<Buckets>, Error> {
    let parsed = settings.list(key, ',')?.map(|items| match items.len() {
        1..=MAX_BOUNDS => parse(&items),
        _ => Err(format!("expected from 1 to {MAX_BOUNDS} bounds")),
    });
    parsed.transpose().map_err(|why| settings.invalid(key, why))
}

fn durations(items: &[String]) -> Result<Buckets, String> {
    // Elsewhere a bare number is milliseconds, but users of Prometheus would mean seconds.
    let parse = |item: &String| match item.ends_with(char::is_alphabetic) {
        true => parse_duration(item),
        false => Err(format!("{item:?} needs a unit, as in `250 ms`")),
    };
    let bounds: Result<Vec<_>, _> = items.iter().map(parse).collect();
    bounds.map(Buckets::durations)
}

fn values(items: &[String]) -> Result<Buckets, String> {
    let parse = |item: &String| match item.parse() {
        Ok(bound @ 0.0..=f64::MAX) => Ok(bound),
        _ => Err(format!("{item:?} is not a number from 0 up")),
    };
    let bounds: Result<Vec<_>, _> = items.iter().map(parse).collect();
    bounds.map(Buckets::fractions)
}
