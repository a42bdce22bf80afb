//! Stops labels that call measured functions from recursing.

use std::cell::Cell;

thread_local! {
    static LABELLING: Cell<bool> = const { Cell::new(false) };
}

/// Marks the thread as evaluating labels that call functions, which may have such labels too.
pub struct Labelling(());

impl Labelling {
    /// Gives nothing inside another evaluation, which could otherwise recurse without end.
    #[inline]
    pub fn enter() -> Option<Self> {
        if LABELLING.replace(true) {
            None
        } else {
            Some(Self(()))
        }
    }
}

impl Drop for Labelling {
    #[inline]
    fn drop(&mut self) {
        LABELLING.set(false);
    }
}
