//! What goes wrong after start-up: counted always, logged once, and never passed to the program.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use portable_atomic::AtomicU64;

use super::{LiveSeries, Reading, Registry, Source};
use crate::cell::WaitBudget;
use crate::data::{Kind, Series, Value};
use crate::id::text::one_line;
use crate::id::{Descriptor, Scope, SeriesId, Spec, Step};
use crate::route::Route;
use crate::sync::is_reentrant;

/// Distinct problems of one cause that are remembered as logged. Further ones are only counted.
const MAX_KNOWN: usize = 256;
const MAX_UNLOGGED: usize = 4096;
const LOGGING_PATIENCE: Duration = Duration::from_millis(250);

/// A cause, as it appears in `metertree.problems{cause=...}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Problem(&'static str);

impl Problem {
    pub(crate) const NAME_CLASH: Self = Self::new("name_clash");
    pub(crate) const OVERFLOW: Self = Self::new("overflow");
    pub(crate) const CALLBACK_PANIC: Self = Self::new("callback_panic");
    pub(super) const EVENT_DROPPED: Self = Self::new("event_dropped");

    pub(crate) const fn new(cause: &'static str) -> Self {
        Self(cause)
    }

    fn with(self, key: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self, key).hash(&mut hasher);
        hasher.finish()
    }
}

#[derive(Default)]
pub(super) struct Problems {
    counts: BTreeMap<&'static str, Arc<LiveSeries<Occurrences>>>,
    known: BTreeMap<&'static str, HashSet<u64>>,
    unlogged: Vec<String>,
}

impl Problems {
    pub(super) fn forget_unlogged(&mut self) {
        self.unlogged.clear();
    }
}

/// Problems are rare, so one shared word will do.
#[derive(Default)]
struct Occurrences(AtomicU64);

impl Source for Occurrences {
    fn drain(&self, _: &mut WaitBudget) -> Value {
        Some(self.0.swap(0, Relaxed))
            .filter(|count| *count > 0)
            .map_or(Value::Empty, Value::Count)
    }

    fn complete(&self, _: &Reading<'_>, row: &mut Series) {
        row.fill_empty(|| Value::Count(0));
    }
}

impl Registry {
    /// Counts a problem, and queues `message` for the log unless this `key` has had it before.
    ///
    /// Nothing is logged here: the caller may be the program's own logger.
    pub(crate) fn problem(
        &self,
        problem: Problem,
        key: impl Hash,
        message: impl FnOnce() -> String,
    ) {
        self.problems(problem, 1, key, message);
    }

    pub(super) fn problems(
        &self,
        problem: Problem,
        count: u64,
        key: impl Hash,
        message: impl FnOnce() -> String,
    ) {
        let mut problems = self.0.problems.lock();
        let series = problems.counts.entry(problem.0).or_insert_with(|| {
            let spec = Spec::segment("problems")
                .labels(["cause"])
                .help("What went wrong inside metertree.");
            let scope = Scope::ROOT.child(Step::Name("metertree".into()));
            let series = LiveSeries::new(Occurrences::default());
            self.attach(
                series.clone(),
                SeriesId::new(Descriptor::new(&scope, spec, Kind::Counter), &[problem.0]),
            );
            series
        });
        series.source.0.fetch_add(count, Relaxed);
        let can_queue = problems.unlogged.len() < MAX_UNLOGGED;
        let known = problems.known.entry(problem.0).or_default();
        if can_queue && known.len() < MAX_KNOWN && known.insert(problem.with(key)) {
            problems.unlogged.push(message());
        }
    }

    /// The problem is over, so that it is logged if it comes back. Returns whether there was one.
    #[cfg(feature = "report")]
    pub(crate) fn resolved(&self, problem: Problem, key: impl Hash) -> bool {
        let mut problems = self.0.problems.lock();
        problems
            .known
            .get_mut(problem.0)
            .is_some_and(|known| known.remove(&problem.with(key)))
    }

    /// Queues a warning about the program's set-up, which is no problem to be counted.
    #[cfg(feature = "report")]
    pub(crate) fn warn(&self, message: String) {
        let unlogged = &mut self.0.problems.lock().unlogged;
        if unlogged.len() < MAX_UNLOGGED {
            unlogged.push(message);
        }
    }

    /// Writes the queued messages to the program's log, which may block.
    pub(crate) fn log_problems(&self) {
        if is_reentrant() {
            return;
        }
        let messages = std::mem::take(&mut self.0.problems.lock().unlogged);
        for message in messages {
            let line = one_line(&message);
            match Route::current() {
                Route::StandardError => {
                    Route::StandardError.write(log::Level::Warn, &format!("metertree: {line}"))
                }
                route => route.write(log::Level::Warn, &line),
            }
        }
    }

    /// The same for a thread that may be inside the logger, formatting a record under its lock.
    /// Another thread does the logging, and this one waits only briefly for it.
    pub(super) fn log_problems_aside(&self) {
        static IS_LOGGING: AtomicBool = AtomicBool::new(false);

        if is_reentrant() || self.0.problems.lock().unlogged.is_empty() {
            return;
        }
        if Route::current() != Route::Log {
            // Neither standard error nor `tracing` minds being entered twice.
            return self.log_problems();
        }
        // One at a time, so that a stuck logger does not collect threads.
        if IS_LOGGING.swap(true, Relaxed) {
            return;
        }
        let (registry, (done, finished)) = (self.clone(), mpsc::channel::<()>());
        let log = move || {
            let _ = catch_unwind(AssertUnwindSafe(|| registry.log_problems()));
            IS_LOGGING.store(false, Relaxed);
            drop(done);
        };
        match (thread::Builder::new().name("metertree-problems".into())).spawn(log) {
            Ok(_) => _ = finished.recv_timeout(LOGGING_PATIENCE),
            Err(_) => {
                IS_LOGGING.store(false, Relaxed);
                self.log_problems();
            }
        }
    }
}
