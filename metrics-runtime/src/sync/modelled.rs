//! The atomics of the lock-free protocols. Tests built with `--cfg metertree_loom` get loom's.

#[cfg(all(test, metertree_loom))]
pub(crate) use model::*;
#[cfg(not(all(test, metertree_loom)))]
pub(crate) use real::*;
pub(crate) use std::sync::atomic::Ordering;

#[cfg(not(all(test, metertree_loom)))]
mod real {
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, fence};

    /// Hands a box from one thread to another with one atomic swap.
    pub(crate) type Mailbox<T> = crossbeam_utils::atomic::AtomicCell<Option<Box<T>>>;
    pub(crate) use portable_atomic::AtomicU64;

    /// Marks an ordering that a protocol depends on, so that a model can show it fails without.
    #[inline(always)]
    pub(crate) fn essential(_name: &str, ordering: super::Ordering) -> super::Ordering {
        ordering
    }

    #[inline(always)]
    pub(crate) fn essential_fence(_name: &str, ordering: super::Ordering) {
        fence(ordering);
    }
}

#[cfg(all(test, metertree_loom))]
mod model {
    use std::cell::Cell;

    pub(crate) use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

    use super::Ordering;

    thread_local! {
        static WEAKENED: Cell<&'static str> = const { Cell::new("") };
    }

    pub(crate) fn essential(name: &str, ordering: Ordering) -> Ordering {
        if WEAKENED.get() == name {
            Ordering::Relaxed
        } else {
            ordering
        }
    }

    pub(crate) fn essential_fence(name: &str, ordering: Ordering) {
        if WEAKENED.get() != name {
            loom::sync::atomic::fence(ordering);
        }
    }

    /// Checks `model` under every interleaving, with the ordering called `weakened` relaxed.
    pub(crate) fn check(weakened: &'static str, model: impl Fn() + Send + Sync + 'static) {
        WEAKENED.set(weakened);
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound = Some(3);
        builder.check(model);
    }

    pub(crate) struct Mailbox<T>(loom::sync::Mutex<Option<Box<T>>>);

    impl<T> Mailbox<T> {
        pub(crate) fn new(content: Option<Box<T>>) -> Self {
            Self(loom::sync::Mutex::new(content))
        }

        pub(crate) fn take(&self) -> Option<Box<T>> {
            self.0.lock().unwrap().take()
        }

        pub(crate) fn store(&self, content: Option<Box<T>>) {
            *self.0.lock().unwrap() = content;
        }
    }
}
