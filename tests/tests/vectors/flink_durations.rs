//! `flink-durations.json`
