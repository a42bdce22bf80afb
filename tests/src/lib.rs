//! Shared support for the tests in `tests/`.

#[cfg(doctest)]
mod manual;

pub mod exporting;
pub mod namesake;
#[cfg(feature = "hooks")]
pub mod notifying;
pub mod peers;
