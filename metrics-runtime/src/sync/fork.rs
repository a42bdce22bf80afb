//! Keeps a `fork` from copying a lock that another thread holds, which nobody would ever release.
//!
//! A thread counts itself in before its outermost lock, then looks whether the gate is closed. A
//! fork closes the gate, then waits for the count to reach zero. All four steps are sequentially
//! consistent, so at least one side sees the other.
//!
//! In the child the gate stays closed until one thread has forgotten the parent's events. That is
//! put off until the child uses metertree, since most children only go on to `exec`.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

/// A fork goes ahead after this long, since a user's code may be blocking under a lock.
const PATIENCE: Duration = Duration::from_secs(1);
const NAP: Duration = Duration::from_micros(50);

/// The number of forks under way, and these two flags. The gate is open at zero.
static GATE: AtomicU32 = AtomicU32::new(0);
const INHERITED: u32 = 1 << 31;
const FORGETTING: u32 = 1 << 30;

/// Spread out, so that threads with different locks share no cache line.
static INSIDE: [CachePadded<AtomicU32>; 16] = [const { CachePadded::new(AtomicU32::new(0)) }; 16];
static FORGET_PARENT: OnceLock<fn()> = OnceLock::new();
static GENERATION: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static STRIPE: Cell<Option<&'static AtomicU32>> = const { Cell::new(None) };
    /// Whether this thread's latest fork found all other threads outside.
    static WAS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// While it lives, a fork by another thread waits.
pub(crate) struct ForkGuard(());

impl ForkGuard {
    #[inline]
    pub(crate) fn enter() -> Self {
        if cfg!(unix) && DEPTH.replace(DEPTH.get() + 1) == 0 {
            stripe().fetch_add(1, SeqCst);
            if GATE.load(SeqCst) != 0 {
                wait_at_gate();
            }
        }
        Self(())
    }
}

impl Drop for ForkGuard {
    #[inline]
    fn drop(&mut self) {
        if cfg!(unix) && DEPTH.replace(DEPTH.get() - 1) == 1 {
            stripe().fetch_sub(1, Release);
        }
    }
}

#[inline]
fn stripe() -> &'static AtomicU32 {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    STRIPE.get().unwrap_or_else(|| {
        let stripe = &*INSIDE[THREADS.fetch_add(1, Relaxed) % INSIDE.len()];
        STRIPE.set(Some(stripe));
        stripe
    })
}

#[cold]
fn wait_at_gate() {
    while let Err(gate) = GATE.compare_exchange(INHERITED, FORGETTING, SeqCst, SeqCst) {
        if gate == 0 {
            return;
        }
        stripe().fetch_sub(1, SeqCst);
        thread::sleep(NAP);
        stripe().fetch_add(1, SeqCst);
    }
    if let Some(forget_parent) = FORGET_PARENT.get() {
        forget_parent();
    }
    GATE.fetch_and(!FORGETTING, SeqCst);
}

/// Sets what a child does before it first takes a lock or records. Returns false if that is set.
pub(crate) fn on_first_use_in_child(forget_parent: fn()) -> bool {
    FORGET_PARENT.set(forget_parent).is_ok()
}

/// For recording, which takes no lock. A child's first event always finds its way here.
#[inline]
pub(crate) fn before_recording() {
    if GATE.load(Relaxed) & (INHERITED | FORGETTING) != 0 {
        drop(ForkGuard::enter());
    }
}

/// Differs between a process and its forked children.
#[cfg(feature = "report")]
pub(crate) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// Before a fork. The calling thread can still take locks, as others' fork handlers may make it.
pub(crate) fn close_gate() {
    let own = u32::from(DEPTH.replace(DEPTH.get() + 1) > 0);
    GATE.fetch_add(1, SeqCst);
    let is_quiet = || INSIDE.iter().map(|count| count.load(SeqCst)).sum::<u32>() == own;
    let begun = Instant::now();
    WAS_QUIET.set(loop {
        match is_quiet() {
            false if begun.elapsed() < PATIENCE => thread::sleep(NAP),
            quiet => break quiet,
        }
    });
}

pub(crate) fn resume_in_parent() {
    GATE.fetch_sub(1, SeqCst);
    DEPTH.set(DEPTH.get() - 1);
}

/// Only stores to atomics, as is allowed between `fork` and `exec`.
pub(crate) fn resume_in_child() {
    DEPTH.set(DEPTH.get() - 1);
    INSIDE.iter().for_each(|count| count.store(0, Relaxed));
    stripe().store(u32::from(DEPTH.get() > 0), Relaxed);
    GENERATION.fetch_add(1, Relaxed);
    // Forgetting takes every lock, and so would hang on one that was copied.
    GATE.store(if WAS_QUIET.get() { INHERITED } else { 0 }, SeqCst);
}
