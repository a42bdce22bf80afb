//! A look inside a running process: a web page, a JSON query API and the Jolokia protocol.
//!
//! A reporter of type `admin` serves all three. [`ManagedObject`] adds the application's own
//! attributes and operations, and [`Dump`] decodes what the API answers.
//!
//! ```no_run
//! use metertree::ReporterConfig;
//!
//! let admin = ReporterConfig::new("admin", "admin").set("port", 8778);
//! let _reporting = metertree::builder().reporter(admin).start()?;
//! // The page is at http://127.0.0.1:8778/ until `_reporting` is dropped.
//! # Ok::<(), metertree::Error>(())
//! ```

mod access;
mod api;
mod assets;
mod calls;
mod detail;
mod dump;
mod figures;
mod functions;
mod history;
mod jolokia;
mod json;
mod managed;
mod object_name;
mod query;
mod reporter;
mod tree;
mod url;
mod view;

pub use dump::{Dump, DumpedSeries};
pub use figures::{DumpedCalls, DumpedDistribution, DumpedFractions, DumpedRates, DumpedWindow};
pub use managed::{Arguments, ManagedObject, Operation, Registration};
pub(crate) use reporter::create;
