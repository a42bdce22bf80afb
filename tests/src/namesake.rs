//! A function whose path the binary `tests/metertree_tests.rs` has too.

#[metertree::counted]
pub fn run() {}
