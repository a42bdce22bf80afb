//! Runs reporters: on a thread each, or by hand through `tick(now)`.

mod builder;
mod dropped_guard;
mod exit;
mod failure;
mod manual;
mod reporting;
mod roster;
mod run;
mod runner;
#[cfg(feature = "signals")]
mod signals;
mod succession;
mod timetable;
mod timing;
mod worker;

pub use builder::{Builder, builder, start};
pub use manual::Pipeline;
pub use reporting::Reporting;

#[cfg(feature = "serde")]
pub use crate::wiring::Config;
pub use crate::wiring::ReporterConfig;
