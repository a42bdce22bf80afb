//! What a series is called: its place in the group tree, its labels, and how it was declared.

#[cfg(any(feature = "report", feature = "tower", feature = "tracing"))]
mod host;
pub(crate) mod label;
mod scope;
mod series;
mod spec;
pub(crate) mod text;

#[cfg(any(feature = "report", feature = "tower", feature = "tracing"))]
pub(crate) use host::host_name;
pub use scope::Level;
pub(crate) use scope::{Scope, Step};
pub(crate) use series::Descriptor;
pub use series::{Kind, SeriesId};
#[cfg(feature = "tower")]
pub(crate) use spec::Convention;
pub(crate) use spec::Options;
pub use spec::Spec;
