//! Paths and slow calls in JSON, for `#[serde(with)]`. Both are read back into the types of `data`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::json;
use crate::data::{CallPath, Outcome, PathCalls, SlowCall, TraceId};

#[derive(Serialize, Deserialize)]
struct PathRow {
    path: Vec<String>,
    count: u64,
    sum: Nanos,
    #[serde(rename = "self")]
    self_time: Nanos,
    #[serde(skip_serializing_if = "Option::is_none")]
    busy: Option<Nanos>,
    running: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    oldest: Option<Nanos>,
}

#[derive(Serialize, Deserialize)]
struct SlowCallRow {
    duration: Nanos,
    time_ms: u64,
    outcome: String,
    values: BTreeMap<Box<str>, Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_id: Option<String>,
}

/// A duration as whole nanoseconds. The sum of many calls at once can outgrow 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Nanos(u128);

impl From<Duration> for Nanos {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos())
    }
}

impl From<Nanos> for Duration {
    fn from(Nanos(nanos): Nanos) -> Self {
        let seconds = (nanos / 1_000_000_000).try_into().unwrap_or(u64::MAX);
        Self::new(seconds, (nanos % 1_000_000_000) as u32)
    }
}

pub(super) mod paths {
    use serde::de::Error;

    use super::*;

    pub(in crate::reporters::admin) fn serialize<S: Serializer>(
        paths: &[PathCalls],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(paths.iter().map(|calls| PathRow {
            path: calls.path().names().map(str::to_owned).collect(),
            count: calls.count(),
            sum: calls.sum().into(),
            self_time: calls.self_time().into(),
            busy: calls.busy().map(Nanos::from),
            running: calls.running(),
            oldest: calls.oldest().map(Nanos::from),
        }))
    }

    pub(in crate::reporters::admin) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<PathCalls>, D::Error> {
        let read = |row: PathRow| match row.path.is_empty() {
            true => Err(D::Error::custom("a path has no names")),
            false => Ok(PathCalls {
                path: CallPath::new(row.path.into_iter().map(Into::into).collect()),
                count: row.count,
                sum: row.sum.into(),
                self_time: row.self_time.into(),
                busy: row.busy.map(Duration::from),
                running: row.running,
                oldest: row.oldest.map(Duration::from),
            }),
        };
        Vec::deserialize(deserializer)?
            .into_iter()
            .map(read)
            .collect()
    }
}

pub(super) mod slowest {
    use super::*;

    pub(in crate::reporters::admin) fn serialize<S: Serializer>(
        slowest: &[SlowCall],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(slowest.iter().map(|call| SlowCallRow {
            duration: call.duration().into(),
            time_ms: json::epoch_millis(call.time()),
            outcome: call.outcome().as_str().to_owned(),
            values: call.values().map(|(k, v)| (k.into(), v.into())).collect(),
            trace_id: call.trace_id().map(|id| id.to_string()),
        }))
    }

    /// A call with an outcome that a later version adds is skipped.
    pub(in crate::reporters::admin) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<SlowCall>, D::Error> {
        let trace_id =
            |hex: String| TraceId::from_bytes(u128::from_str_radix(&hex, 16).ok()?.to_be_bytes());
        let read = |row: SlowCallRow| {
            Some(SlowCall {
                duration: row.duration.into(),
                time: json::from_epoch_millis(row.time_ms),
                outcome: (Outcome::ALL.into_iter()).find(|it| it.as_str() == row.outcome)?,
                values: row.values.into_iter().collect(),
                trace_id: row.trace_id.and_then(trace_id),
            })
        };
        Ok(Vec::deserialize(deserializer)?
            .into_iter()
            .filter_map(read)
            .collect())
    }
}
