//! Shared support for the tests in `tests/`.

#[cfg(doctest)]
mod manual;

pub mod allocator;
pub mod exporting;
pub mod namesake;
#[cfg(feature = "hooks")]
pub mod notifying;
pub mod peers;
pub mod problems;
pub mod process;
pub mod protobuf;
