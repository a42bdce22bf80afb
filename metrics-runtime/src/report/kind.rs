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
