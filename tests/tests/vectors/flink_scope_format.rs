//! `flink-scope-format.json`
