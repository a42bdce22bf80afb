//! metertree

#![forbid(unsafe_code)]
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

#[cfg(feature = "admin")]
pub mod admin;
#[cfg(feature = "alarms")]
pub mod alarm;
#[cfg(feature = "report")]
mod export;
#[cfg(feature = "report")]
mod net;
#[cfg(feature = "prometheus")]
pub mod prometheus;
#[cfg(feature = "report")]
pub mod report;
#[cfg(feature = "report")]
mod settings;

#[cfg(feature = "report")]
mod config;
#[cfg(feature = "report")]
mod pipeline;

mod integration;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use clock::{Clock, ManualClock, Moment};
pub use error::Error;
pub use family::{Family, LabelValues, Member};
pub use id::{Level, Spec};
pub use instrument::api::*;
pub use integration::*;
#[cfg(feature = "oal")]
pub use metertree_macros::{Source, oal};
pub use metric::{
    Assignable, Counter, CustomMetric, Gauge, GaugeValue, Histogram, Mean, Meter, Metric, Metrics,
    Reduced, Reducer, SignedCounter, Stats, Timer, TimerGuard,
};
#[cfg(feature = "report")]
pub use pipeline::*;
pub use registry::{Group, Reader, Registry};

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
