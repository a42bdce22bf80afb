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
//!     metertree::start()?.until_exit(); // a report every 60 s, and a last one at exit
//!     let _ = load("user");
//!     Ok(())
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | Measure a function | [`counted`], [`timed`], [`metered`]; [`time!`] for an expression |
//! | Record values | [`Counter`], [`Gauge`], [`Histogram`], [`Timer`]; [`Family`] for labels; more in [`record`] |
//! | Declare metrics | [`Static`] or [`derive@Metrics`], or at run time under [`root`]; see [`groups`] |
//! | Report | `start`, or `builder` and [`setup`]; the module `report` for a reporter of your own |
//! | Read from code | [`snapshot`], [`groups::reader`] and [`data`] |
//!
//! Every item of [`record`], [`groups`] and [`setup`] also has a short path, such as
//! `metertree::Registry`.
//!
//! Some items need a Cargo feature:
//!
//! | Feature | Items |
//! |---|---|
//! | `report` (default) | `start`, `builder`, the module `report`, and all of `setup` but the clocks |
//! | `config` (default) | `Builder::file`, `Builder::yaml` |
//! | `signals` | `Builder::report_on_signals` |
//! | `serde` | `Config`, `Builder::config` |
//! | `read` | `data::Row::parse` and `find_in`, `data::MergedRows`, `data::SeenRows` |
//! | `alarms` | The module `alarm`, `Builder::alarms` |
//! | `admin`, `metrics`, `oal`, `process`, `prometheus`, `testing`, `tower`, `tracing` | The module of that name |
//! | `tokio` | The module `tokio_runtime` |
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
mod os;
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

// The front page shows only what a first program needs. Other items go in the modules below.
pub use error::Error;
pub use family::Family;
pub use instrument::api::{Label, Metrics, counted, metered, time, timed};
#[cfg(feature = "metrics")]
pub use integration::metrics;
#[cfg(feature = "process")]
pub use integration::process;
#[cfg(feature = "tokio")]
pub use integration::tokio_runtime;
#[cfg(feature = "tower")]
pub use integration::tower;
#[cfg(feature = "tracing")]
pub use integration::tracing;
pub use metric::{Counter, Gauge, Histogram, Metrics, Static, Timer};
#[cfg(feature = "report")]
pub use pipeline::{builder, start};
#[cfg(feature = "admin")]
pub use reporters::admin;
#[cfg(feature = "prometheus")]
pub use reporters::prometheus;

#[doc(hidden)]
pub use {groups::*, record::*, setup::*};

/// More ways to record: the other handles and macros, and the traits behind them.
pub mod record {
    pub use crate::family::{FamilyKey, LabelValues, Member};
    pub use crate::instrument::api::{count, meter};
    pub use crate::metric::{
        Assignable, CustomMetric, FamilyMetric, FloatHistogram, GaugeValue, Mean, Meter, Metric,
        Reduced, Reducer, SignedCounter, Stats, TimerGuard,
    };
}

/// The tree of groups that metrics are declared in, and its readers.
pub mod groups {
    pub use crate::id::{Level, Spec};
    pub use crate::registry::{Group, Reader, Registry};

    /// A new, independent reader of the global registry.
    pub fn reader() -> Reader {
        Registry::global().reader()
    }
}

/// Choosing and running reporters, and the clocks that drive them.
pub mod setup {
    pub use crate::clock::{Clock, ManualClock, Moment};
    pub use crate::instrument::set_trace_id_source;
    #[cfg(feature = "serde")]
    pub use crate::pipeline::Config;
    #[cfg(feature = "report")]
    pub use crate::pipeline::{Builder, Pipeline, ReporterConfig, Reporting};
}

/// The top of the global group tree.
pub fn root() -> Group {
    Registry::global().root()
}

/// All that the global registry has recorded since the program started. It disturbs no reader.
pub fn snapshot() -> data::Snapshot {
    Registry::global().snapshot()
}
