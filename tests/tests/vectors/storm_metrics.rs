//! `storm-metrics.json`
