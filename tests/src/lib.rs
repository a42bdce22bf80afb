//! Shared support for the tests in `tests/`.

pub mod exporting;
pub mod peers;
