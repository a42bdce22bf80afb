//! Checks metertree against what the Java systems answered for the same input.

#[cfg(feature = "alarms")]
mod alarm_replay;
mod dropwizard_ewma;
#[cfg(feature = "csv")]
mod dropwizard_reporters;
mod flink_durations;
mod flink_filters;
mod flink_meter_view;
mod flink_scope_format;
#[cfg(feature = "hooks")]
mod hook_signatures;
mod rocketmq_stats;
#[cfg(feature = "alarms")]
mod skywalking_alarm_mqe;
#[cfg(feature = "alarms")]
mod skywalking_alarm_window;
#[cfg(feature = "oal")]
mod skywalking_functions;
mod storm_log_lines;
mod storm_metrics;

use std::path::PathBuf;

/// Reads a vector file from `METERTREE_VECTORS` if that is set, else from `tests/vectors`.
fn load(file: &str) -> serde_json::Value {
    let folder = std::env::var_os("METERTREE_VECTORS").map_or_else(
        || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("vectors"),
        PathBuf::from,
    );
    let path = folder.join(file);
    let text = std::fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    serde_json::from_str(&text).expect("a vector file is JSON")
}
