//! Makes a forked child start from zero, since the events so far are its parent's to report.

use super::removed_rows::RemovedRows;
use super::{Registry, WeakRegistry};
use crate::sync::{Lock, ReentryGuard, fork};
use crate::{cell, os};

static REGISTRIES: Lock<Vec<WeakRegistry>> = Lock::new(Vec::new());

pub(super) fn watch(registry: &Registry) {
    if !cfg!(unix) || cfg!(metertree_off) {
        return;
    }
    if fork::on_first_use_in_child(forget_parent) {
        os::at_fork(before, in_parent, in_child);
    }
    let mut registries = REGISTRIES.lock();
    if registries.len() == registries.capacity() {
        registries.retain(WeakRegistry::is_alive);
    }
    registries.push(registry.downgrade());
}

extern "C" fn before() {
    fork::close_gate();
}

extern "C" fn in_parent() {
    fork::resume_in_parent();
}

extern "C" fn in_child() {
    cell::tree::disown_running_calls();
    fork::resume_in_child();
    cell::force_slow_path();
}

fn forget_parent() {
    let _reentry = ReentryGuard::enter();
    super::paths::forget_parent();
    let registries = REGISTRIES.lock().clone();
    for registry in registries.iter().filter_map(WeakRegistry::upgrade) {
        // It drops and clones users' reducers, and the gate must open whatever they do.
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| registry.forget_events()));
    }
}

impl Registry {
    fn forget_events(&self) {
        let now = self.now();
        let mut lists = self.0.lists.lock();
        (lists.unclaimed, lists.was_read) = (RemovedRows::default(), false);
        lists.forked = Some(now);
        let (all, readers) = (lists.series.clone(), lists.readers.clone());
        drop(lists);
        all.iter().for_each(|series| series.restart(&self.0.clock));
        for inbox in readers.iter().flatten() {
            inbox.progress.restart(now);
            inbox.admit_to(&all);
        }
        self.0.problems.lock().forget_unlogged();
    }
}
