//! Shared support for the tests in `tests/`.
