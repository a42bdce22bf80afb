//! What generated code calls. Not part of the public API: the macro crate is pinned to this
//! exact version, so anything here may change in any release.

pub use crate::instrument::*;
#[cfg(feature = "oal")]
pub use crate::oal::generated as oal;
