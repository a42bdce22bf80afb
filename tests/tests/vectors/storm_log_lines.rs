//! `storm-log-lines.json`
