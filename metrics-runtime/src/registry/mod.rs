//! The group tree, the list of series, and their readers.
//!
//! Locks are taken in this order: a group or a family, the registry's lists, a series. Recording
//! through a handle takes none of them, and users' callbacks run outside them all, reducers excepted.

#[cfg(feature = "testing")]
pub(crate) mod capture;
mod carry;
mod fork;
mod group;
mod handle;
mod inbox;
mod paths;
mod per_reader;
mod problem;
mod reader;
mod removed_rows;
mod retirement;
mod series;
mod shared;
mod source;
#[cfg(feature = "prometheus")]
mod totals;

pub(crate) use group::Entry;
pub use group::Group;
pub(crate) use handle::Handle;
#[cfg(feature = "report")]
pub(crate) use inbox::Bookmark;
#[cfg(feature = "report")]
pub(crate) use paths::paths_id;
pub(crate) use per_reader::PerReader;
pub(crate) use problem::Problem;
pub use reader::Reader;
pub(crate) use series::LiveSeries;
pub use shared::Registry;
pub(crate) use shared::{Maintenance, WeakRegistry};
pub(crate) use source::{ReaderKey, Reading, Source};
#[cfg(feature = "prometheus")]
pub(crate) use totals::Totals;
