//! `flink-filters.json`
