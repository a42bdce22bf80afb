//! Functions whose paths the binary `tests/metertree_tests.rs` has too.

#[metertree::counted]
pub fn run() {}

#[metertree::timed]
pub fn load() {}

#[metertree::metered]
pub fn save() {}
