//! Runs reporters: on a thread each, or by hand through `tick(now)`.

mod builder;
mod failure;
mod manual;
mod roster;
mod runner;
mod threads;
mod timetable;
mod timing;
mod worker;

pub use builder::{Builder, builder, start};
pub use manual::Pipeline;
pub use threads::Reporting;

#[cfg(feature = "serde")]
pub use crate::wiring::Config;
pub use crate::wiring::ReporterConfig;
