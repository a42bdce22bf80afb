//! Configuration, scheduling and shutdown.

mod builder;
#[cfg(feature = "serde")]
mod embedded;
mod endings;
mod environment;
#[cfg(unix)]
mod examples;
mod failures;
mod files;
mod flink;
#[cfg(unix)]
mod fork;
mod mistakes;
mod restart;
mod schedule;
mod support;
mod threads;
