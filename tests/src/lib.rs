//! Shared support for the tests in `tests/`.

pub mod peers;
