//! The kinds that stored reports and filters know.

use crate::data::Kind;

/// Fixed by version 1 of the JSON format: a new [`Kind`] must map to one of these.
pub(crate) const NAMES: [&str; 6] = [
    "counter",
    "function",
    "gauge",
    "histogram",
    "meter",
    "timer",
];

/// The plainest of the kinds that have this name.
#[cfg(feature = "read")]
pub(crate) fn named(name: &str) -> Option<Kind> {
    use Kind::{Counter, Function, Gauge, Histogram, Meter, Timer};
    let kinds = [Counter, Function, Gauge, Histogram, Meter, Timer];
    kinds.into_iter().find(|kind| self::name(*kind) == name)
}

pub(crate) fn name(kind: Kind) -> &'static str {
    match kind {
        Kind::Counter | Kind::SignedCounter => "counter",
        Kind::Function => "function",
        Kind::Gauge | Kind::Custom => "gauge",
        Kind::Histogram | Kind::Stats => "histogram",
        Kind::Meter => "meter",
        Kind::Timer => "timer",
    }
}
