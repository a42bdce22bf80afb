//! All that is known of one series, as `/api/history` gives it.

use serde::Serialize;

use super::calls;
use super::dump::{self, DumpedSeries};
use super::figures::{DumpedCalls, DumpedDistribution};
use super::history::{History, Plot};
use crate::data::{Distribution, Series, SlowCall, Value};

/// The lowest and highest value that it can hold, and its count.
type Bucket = (f64, f64, u64);

#[derive(Serialize)]
pub(super) struct Detail {
    series: DumpedSeries,
    /// How many series have this name and these labels, this one included.
    matched: usize,
    plot: Plot,
    buckets: Vec<Bucket>,
    /// Only functions have it.
    recent: Option<Recent>,
}

/// Its fields are named as those of the totals.
#[derive(Serialize)]
struct Recent {
    covered_s: f64,
    count: u64,
    calls: Option<DumpedCalls>,
    distribution: Option<DumpedDistribution>,
    buckets: Vec<Bucket>,
    #[serde(with = "calls::slowest", skip_serializing_if = "Vec::is_empty")]
    slowest: Vec<SlowCall>,
}

impl Detail {
    pub(super) fn of(series: &Series, matched: usize, history: &mut History) -> Self {
        Self {
            series: DumpedSeries::of(series),
            matched,
            plot: history.plot(series.id()),
            buckets: buckets(series.total()),
            recent: history.recent(series.id()).map(|(value, covered)| Recent {
                covered_s: covered.as_secs_f64(),
                count: value.count().unwrap_or(0),
                calls: value.calls().map(|calls| DumpedCalls::of(calls).ended()),
                distribution: value.distribution().map(DumpedDistribution::of),
                buckets: buckets(&value),
                slowest: dump::slowest(&value),
            }),
        }
    }
}

/// The outer ones end at the true minimum and maximum.
fn buckets(value: &Value) -> Vec<Bucket> {
    let Some((values, factor)) = value.distribution().map(Distribution::scaled) else {
        return Vec::new();
    };
    let edge = |edge: &u64| (*edge).max(values.min()).min(values.max()) as f64 / factor;
    let all = values.buckets();
    all.map(|(range, count)| (edge(range.start()), edge(range.end()), count))
        .collect()
}
