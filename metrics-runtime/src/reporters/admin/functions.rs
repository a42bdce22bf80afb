//! The table of functions, as `/api/functions` gives it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::history::History;
use super::view::Found;
use crate::data::{Calls, Series, Value};
use crate::sync::Lock;

/// Every row has every field, with `null` for no data. Durations are nanoseconds.
#[derive(Serialize)]
pub(super) struct Table<'a> {
    matched: usize,
    functions: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    id: u64,
    name: &'a str,
    labels: BTreeMap<&'a str, &'a str>,
    full_name: String,
    in_flight: Option<u64>,
    oldest: Option<u128>,
    oldest_path: Option<String>,
    total: Figures,
    recent: Option<RecentFigures>,
}

#[derive(Serialize)]
struct Figures {
    count: Option<u64>,
    /// Errors and panics.
    failed: Option<u64>,
    p50: Option<u64>,
    p99: Option<u64>,
    sum: Option<u128>,
    #[serde(rename = "self")]
    self_time: Option<u128>,
    busy: Option<u128>,
    longest_poll: Option<u128>,
}

#[derive(Serialize)]
struct RecentFigures {
    #[serde(flatten)]
    figures: Figures,
    covered_s: f64,
    rate: f64,
}

impl<'a> Table<'a> {
    pub(super) fn of(found: Found<'a>, history: &Lock<History>) -> Self {
        let row = |series| Row::of(series, history);
        Self {
            matched: found.matched,
            functions: found.series.into_iter().map(row).collect(),
        }
    }
}

impl<'a> Row<'a> {
    fn of(series: &'a Series, history: &Lock<History>) -> Self {
        let (id, calls) = (series.id(), series.total().calls());
        let recent = history.lock().recent(id);
        Self {
            id: id.serial(),
            name: id.name(),
            labels: id.labels().collect(),
            full_name: id.to_string(),
            in_flight: calls.and_then(Calls::in_flight),
            oldest: calls.and_then(Calls::oldest).map(|age| age.as_nanos()),
            oldest_path: calls.and_then(Calls::oldest_path).map(ToString::to_string),
            total: Figures::of(series.total()),
            recent: recent.map(|(value, covered)| RecentFigures {
                figures: Figures::of(&value),
                covered_s: covered.as_secs_f64(),
                rate: value.count().unwrap_or(0) as f64 / covered.as_secs_f64(),
            }),
        }
    }
}

impl Figures {
    fn of(value: &Value) -> Self {
        let (calls, durations) = (value.calls(), value.distribution());
        let [p50, p99] = durations.map_or([None; 2], |all| all.quantiles([0.5, 0.99]).map(Some));
        let nanos = |time: fn(&Calls) -> Option<Duration>| Some(time(calls?)?.as_nanos());
        Self {
            count: value.count(),
            failed: calls.map(|calls| calls.errors().saturating_add(calls.panics())),
            p50,
            p99,
            sum: durations.map(|all| all.sum()),
            self_time: nanos(Calls::self_time),
            busy: nanos(Calls::busy),
            longest_poll: nanos(Calls::longest_poll),
        }
    }
}
