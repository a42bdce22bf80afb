//! Configuration, scheduling and shutdown.

mod builder;
#[cfg(feature = "serde")]
mod embedded;
mod environment;
#[cfg(unix)]
mod examples;
mod failures;
mod files;
mod flink;
mod mistakes;
mod schedule;
mod support;
mod threads;
