//! Put an attribute on a function and one line in `main`, and read in the log how often the
//! function ran, how long it took and how it ended.
//!
//! ```
//! #[metertree::timed(labels(table = table))]
//! fn load(table: &str) -> std::io::Result<String> {
//!     std::fs::read_to_string(table)
//! }
//!
//! fn main() -> Result<(), metertree::Error> {
//!     let _reporting = metertree::start()?; // a report every 60 s, and a last one when dropped
//!     let _ = load("user");
//!     Ok(())
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | Measure a function | [`counted`], [`timed`], [`metered`]; [`time!`] for an expression |
//! | Record values | [`Counter`], [`Gauge`], [`Histogram`], [`Timer`], [`Meter`], [`Stats`]; [`Family`] for labels |
//! | Declare metrics | [`derive@Metrics`], or a [`Group`] at run time |
//! | Report | `start`, `builder` and the module `report` (the default features) |
//! | Read from code | [`reader`], [`snapshot`] and the module [`data`] |
//!
//! Some items need a Cargo feature:
//!
//! | Feature | Items |
//! |---|---|
//! | `report` (default) | `start`, `builder`, `Builder`, `ReporterConfig`, `Reporting`, `Pipeline`, the module `report` |
//! | `config` (default) | `Builder::file`, `Builder::yaml` |
//! | `serde` | `Config`, `Builder::config` |
//! | `alarms` | The module `alarm`, `Builder::alarms` |
//! | `admin`, `metrics`, `oal`, `process`, `prometheus`, `testing`, `tower`, `tracing` | The module of that name |
//! | `admin` or `prometheus` | `Registry::local_addr` |
//!
//! Recording takes no lock, and every event is in exactly one interval of every reader. The manual
//! is in the repository's `docs` folder.

#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(missing_docs, missing_debug_implementations)]

// Lets the crate use its own macros, which name it by this path.
extern crate self as metertree;

mod clock;
mod error;
mod id;
mod route;
mod sync;

pub mod data;
mod window;

mod cell;
mod family;
mod metric;
mod registry;
#[cfg(feature = "testing")]
pub mod testing;

mod instrument;
#[cfg(feature = "oal")]
pub mod oal;

#[cfg(feature = "alarms")]
pub mod alarm;
#[cfg(feature = "report")]
mod net;
#[cfg(feature = "report")]
pub mod report;
#[cfg(feature = "report")]
mod reporters;
#[cfg(feature = "report")]
mod settings;

#[cfg(feature = "report")]
mod pipeline;
#[cfg(feature = "report")]
mod wiring;

mod integration;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use clock::{Clock, ManualClock, Moment};
pub use error::Error;
pub use family::{Family, LabelValues, Member};
pub use id::{Level, Spec};
pub use instrument::api::*;
#[cfg(feature = "metrics")]
pub use integration::metrics;
#[cfg(feature = "process")]
pub use integration::process;
#[cfg(feature = "tower")]
pub use integration::tower;
#[cfg(feature = "tracing")]
pub use integration::tracing;
pub use metric::{
    Assignable, Counter, CustomMetric, FamilyMetric, Gauge, GaugeValue, Histogram, Mean, Meter,
    Metric, Metrics, Reduced, Reducer, SignedCounter, Stats, Timer, TimerGuard,
};
#[cfg(feature = "serde")]
pub use pipeline::Config;
#[cfg(feature = "report")]
pub use pipeline::{Builder, Pipeline, ReporterConfig, Reporting, builder, start};
pub use registry::{Group, Reader, Registry};
#[cfg(feature = "admin")]
pub use reporters::admin;
#[cfg(feature = "prometheus")]
pub use reporters::prometheus;

/// The top of the global group tree.
pub fn root() -> Group {
    Registry::global().root()
}

/// A new, independent reader of the global registry.
pub fn reader() -> Reader {
    Registry::global().reader()
}

/// All that the global registry has recorded since the program started. It disturbs no reader.
pub fn snapshot() -> data::Snapshot {
    Registry::global().snapshot()
}
