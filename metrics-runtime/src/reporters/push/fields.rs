//! The single values that a series is made of.

use std::collections::HashSet;

use super::spelling::{Filter, mark};
use crate::data::{Datum, Kind, SeriesId, Statistic};

const MAX_MAP_DEPTH: usize = 4;
const MAX_MAP_ENTRIES: usize = 2_000;

/// One value that a series can give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Field {
    /// The reading of a gauge or custom metric.
    Value,
    /// All that a counter or signed counter has.
    Counter,
    /// A statistic, and its suffix.
    Of(Statistic, &'static str),
    /// The rate over the series' span.
    Rate,
    /// The same, where it is the main thing that the series measures.
    MeterRate,
    MeanRate,
    /// The moving average over 1, 5 or 15 minutes.
    MovingRate(u8),
}

impl Field {
    /// Dropwizard's suffix, which Flink uses too.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Value => "",
            Self::Counter => ".count",
            Self::Of(_, suffix) => suffix,
            Self::Rate | Self::MeterRate => ".rate",
            Self::MeanRate => ".mean_rate",
            Self::MovingRate(1) => ".m1_rate",
            Self::MovingRate(5) => ".m5_rate",
            Self::MovingRate(_) => ".m15_rate",
        }
    }

    pub(super) fn all_of(id: &SeriesId) -> impl Iterator<Item = Self> {
        use Field::*;
        const COUNT: Field = Of(Statistic::Count, ".count");
        const MEAN: Field = Of(Statistic::Mean, ".mean");
        const CALLS: &[Field] = &[
            COUNT,
            Of(Statistic::Errors, ".errors"),
            Of(Statistic::Panics, ".panics"),
            Of(Statistic::Cancelled, ".cancelled"),
            Of(Statistic::InFlight, ".in_flight"),
        ];
        const SPREAD: &[Field] = &[
            Of(Statistic::Min, ".min"),
            Of(Statistic::Max, ".max"),
            MEAN,
            Of(Statistic::StdDev, ".stddev"),
            Of(Statistic::P50, ".p50"),
            Of(Statistic::P75, ".p75"),
            Of(Statistic::P95, ".p95"),
            Of(Statistic::P98, ".p98"),
            Of(Statistic::P99, ".p99"),
            Of(Statistic::P999, ".p999"),
        ];
        const AVERAGES: &[Field] = &[MovingRate(1), MovingRate(5), MovingRate(15), MeanRate];
        let parts: &[&[Field]] = match id.kind() {
            Kind::Gauge | Kind::Custom => &[&[Value]],
            Kind::Counter | Kind::SignedCounter => &[&[Counter]],
            Kind::Histogram | Kind::Timer => &[&[COUNT], SPREAD],
            Kind::Function => &[CALLS, SPREAD],
            Kind::Meter => &[&[COUNT, MeterRate], AVERAGES],
            Kind::Stats => &[&[COUNT, Of(Statistic::Sum, ".sum"), MEAN]],
        };
        let has_rates = id.options().metered || id.options().span.is_some();
        let rates: &[&[Field]] = match has_rates && id.kind() != Kind::Meter {
            true => &[&[Rate], AVERAGES],
            false => &[],
        };
        parts.iter().chain(rates).copied().flatten().copied()
    }

    /// Its statistic, if that adds up over intervals.
    pub(super) fn additive(self) -> Option<Statistic> {
        match self {
            Self::Counter => Some(Statistic::Count),
            Self::Of(statistic, _) if statistic.adds_up() => Some(statistic),
            _ => None,
        }
    }
}

/// The plain values in a datum, each with the map keys that lead to it, as in `.outer.inner`.
pub(crate) fn entries(datum: &Datum, spell_key: Filter) -> impl Iterator<Item = (String, &Datum)> {
    let mut seen = HashSet::new();
    let join = move |path: &str, key: &str| {
        let path = format!("{path}.{}", spell_key(key));
        match seen.insert(path.clone()) {
            true => path,
            false => format!("{path}_{}", mark(key)),
        }
    };
    (datum.leaves(MAX_MAP_DEPTH, join))
        .filter(|(_, leaf)| !matches!(leaf, Datum::Null | Datum::List(_)))
        .take(MAX_MAP_ENTRIES)
}
