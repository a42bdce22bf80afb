//! Bounded sets of series that differ in their label values.

mod entry;
mod forms;
mod handle;
mod index;
mod key;
mod labels;
mod members;
mod table;
mod version;

pub use forms::{FamilyKey, KeyTraits, Lacks, Probe};
pub use handle::{Family, Member};
pub use labels::LabelValues;
#[cfg(feature = "oal")]
pub(crate) use {
    entry::Pinned,
    table::{Lookup, Table},
};
