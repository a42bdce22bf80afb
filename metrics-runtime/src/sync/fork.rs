//! Keeps a `fork` from copying a lock that another thread holds, which nobody would ever release.
//!
//! Each thread passes one [`Gate`] before its outermost lock. Forgetting the parent's events is put
//! off until a child uses metertree, since most children only go on to `exec`.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use super::gate::Gate;

/// A fork goes ahead after this long, since a user's code may be blocking under a lock.
const PATIENCE: Duration = Duration::from_secs(1);
/// Loom's atomics cannot be in a `static`, so its models make gates of their own.
const HAS_GATE: bool = cfg!(unix) && !cfg!(all(test, metertree_loom));

#[cfg(not(all(test, metertree_loom)))]
static GATE: Gate<16> = Gate::new();
#[cfg(all(test, metertree_loom))]
static GATE: std::sync::LazyLock<Gate<1>> = std::sync::LazyLock::new(Gate::new);
static FORGET_PARENT: OnceLock<fn()> = OnceLock::new();
static GENERATION: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static NUMBER: Cell<Option<usize>> = const { Cell::new(None) };
    /// Whether this thread's latest fork found all other threads outside.
    static WAS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// While it lives, a fork by another thread waits.
pub(crate) struct ForkGuard(());

impl ForkGuard {
    #[inline]
    pub(crate) fn enter() -> Self {
        if HAS_GATE && DEPTH.replace(DEPTH.get() + 1) == 0 {
            let forget_parent = || FORGET_PARENT.get().map_or((), |forget| forget());
            GATE.enter(thread_number(), nap, forget_parent);
        }
        Self(())
    }
}

impl Drop for ForkGuard {
    #[inline]
    fn drop(&mut self) {
        if HAS_GATE && DEPTH.replace(DEPTH.get() - 1) == 1 {
            GATE.leave(thread_number());
        }
    }
}

#[inline]
fn thread_number() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    NUMBER.get().unwrap_or_else(|| {
        let number = THREADS.fetch_add(1, Relaxed);
        NUMBER.set(Some(number));
        number
    })
}

fn nap() {
    thread::sleep(Duration::from_micros(50));
}

/// Sets what a child does before it first takes a lock or records. Returns false if that is set.
pub(crate) fn on_first_use_in_child(forget_parent: fn()) -> bool {
    FORGET_PARENT.set(forget_parent).is_ok()
}

/// For recording, which takes no lock. A child's first event always finds its way here.
#[inline]
pub(crate) fn before_recording() {
    if HAS_GATE && GATE.is_inherited() {
        drop(ForkGuard::enter());
    }
}

/// Differs between a process and its forked children.
#[cfg(any(feature = "report", feature = "tower"))]
#[inline]
pub(crate) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// Before a fork. The calling thread can still take locks, as others' fork handlers may make it.
pub(crate) fn close_gate() {
    let own = u32::from(DEPTH.replace(DEPTH.get() + 1) > 0);
    GATE.close();
    let begun = Instant::now();
    WAS_QUIET.set(loop {
        match GATE.threads_inside() == own {
            false if begun.elapsed() < PATIENCE => nap(),
            quiet => break quiet,
        }
    });
}

pub(crate) fn resume_in_parent() {
    GATE.reopen();
    DEPTH.set(DEPTH.get() - 1);
}

/// Only stores to atomics, as is allowed between `fork` and `exec`.
pub(crate) fn resume_in_child() {
    DEPTH.set(DEPTH.get() - 1);
    GENERATION.fetch_add(1, Relaxed);
    // Forgetting takes every lock, and so would hang on one that was copied.
    GATE.inherit((DEPTH.get() > 0).then(thread_number), WAS_QUIET.get());
}
