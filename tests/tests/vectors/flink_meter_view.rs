//! `flink-meter-view.json`
