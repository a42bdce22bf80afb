//! Shared support for the tests in `tests/`.

pub mod exporting;
#[cfg(feature = "hooks")]
pub mod notifying;
pub mod peers;
