//! Turns files, environment variables and builder calls into a checked plan of reporters.

#[cfg(feature = "serde")]
mod embedded;
mod environment;
#[cfg(feature = "config")]
mod file;
mod flink;
mod otel;
mod plan;
mod reporter;
mod sources;
mod types;

#[cfg(feature = "serde")]
pub use embedded::Config;
pub(crate) use plan::{MIN_INTERVAL, Plan, Planned, Recipe, Request};
pub use reporter::ReporterConfig;
pub(crate) use reporter::duration_text;
pub(crate) use sources::Source;
