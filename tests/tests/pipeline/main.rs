//! Configuration, scheduling and shutdown.

mod builder;
#[cfg(feature = "serde")]
mod embedded;
mod environment;
mod files;
mod flink;
mod mistakes;
mod schedule;
mod support;
mod threads;
