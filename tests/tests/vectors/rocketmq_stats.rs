//! `rocketmq-stats.json`
