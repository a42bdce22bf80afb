//! What a reporter is given: once when it opens, and with each report.

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::filter::Filter;
use super::naming::ScopeFormats;
use super::{Naming, Settings, Task};
use crate::data::{SeriesId, Snapshot};
use crate::error::Error;
use crate::registry::{Reader, Registry};

/// The settings that all reporters share.
#[derive(Debug, Default)]
pub(crate) struct Shared {
    formats: ScopeFormats,
    task: Task,
    run: Run,
}

/// Tells one start of reporting from all others, even where hosts and pids repeat, as they do in
/// containers.
#[derive(Clone, Copy, Debug)]
struct Run(u64);

impl Default for Run {
    fn default() -> Self {
        Self(RandomState::new().hash_one(()))
    }
}

impl Shared {
    /// Takes the keys under `metrics.scope.` and under `metrics.task.`.
    pub(crate) fn parse(scope: &Settings, task: &Settings) -> Result<Self, Error> {
        Ok(Self {
            formats: ScopeFormats::parse(scope)?,
            task: Task::parse(task)?,
            run: Run::default(),
        })
    }
}

/// The settings that every reporter has, whatever its type.
#[derive(Debug)]
pub(crate) struct Profile {
    naming: Naming,
    filter: Filter,
    task: Task,
    run: Run,
}

impl Profile {
    pub(crate) fn parse(shared: &Shared, reporter: &Settings) -> Result<Self, Error> {
        Ok(Self {
            naming: Naming::parse(&shared.formats, reporter)?,
            filter: Filter::parse(reporter, shared.formats.delimiter())?,
            task: shared.task.clone(),
            run: shared.run,
        })
    }
}

/// A reporter's surroundings. Cheap to clone, and usable from any thread.
#[derive(Clone, Debug)]
pub struct Context {
    name: Arc<str>,
    registry: Registry,
    interval: Duration,
    profile: Arc<Profile>,
}

impl Context {
    pub(crate) fn new(
        name: &str,
        registry: Registry,
        interval: Duration,
        profile: Profile,
    ) -> Self {
        Self {
            name: name.into(),
            registry,
            interval,
            profile: Arc::new(profile),
        }
    }

    /// The reporter's name in the configuration.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The registry that it reports on.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Its configured interval.
    pub fn interval(&self) -> Duration {
        self.interval
    }

    /// How it should name series.
    pub fn naming(&self) -> &Naming {
        &self.profile.naming
    }

    /// Who is reporting.
    pub fn task(&self) -> &Task {
        &self.profile.task
    }

    /// The same for all reporters that were started together.
    pub(crate) fn run(&self) -> u64 {
        self.profile.run.0
    }

    /// A new reader of the series that pass the reporter's filters.
    pub fn reader(&self) -> Reader {
        self.registry.reader_where(self.filter())
    }

    pub(crate) fn filter(&self) -> impl Fn(&SeriesId) -> bool + Send + Sync + 'static {
        // The registry keeps this closure, so holding the context here would be a reference cycle.
        let profile = Arc::clone(&self.profile);
        move |id| profile.filter.accepts(id)
    }

    /// Unless `has_had_time`, only of rules that have left every report empty.
    pub(crate) fn warn_of_idle_rules(&self, has_had_time: bool) {
        for warning in (self.profile.filter).idle_rules(|| self.registry.ids(), has_had_time) {
            self.warn(warning);
        }
    }

    /// Logs a doubt about the reporter's settings.
    pub(crate) fn warn(&self, doubt: impl Display) {
        (self.registry).warn(format!("reporter `{}`: {doubt}", self.name));
    }

    #[cfg(feature = "admin")]
    pub(crate) fn accepts(&self, id: &SeriesId) -> bool {
        self.profile.filter.accepts(id)
    }
}

/// Why a report is made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Occasion {
    Scheduled,
    Flush,
    Last,
}

/// One interval, as a [`Reporter`](super::Reporter) gets it.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    context: &'a Context,
    snapshot: &'a Snapshot,
    interval: Duration,
    occasion: Occasion,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(
        context: &'a Context,
        snapshot: &'a Snapshot,
        interval: Duration,
        occasion: Occasion,
    ) -> Self {
        Self {
            context,
            snapshot,
            interval,
            occasion,
        }
    }

    pub(crate) fn context(&self) -> &'a Context {
        self.context
    }

    /// The series that pass the reporter's filters, idle ones included.
    pub fn snapshot(&self) -> &'a Snapshot {
        self.snapshot
    }

    /// How to name them.
    pub fn naming(&self) -> &'a Naming {
        self.context.naming()
    }

    /// Who is reporting.
    pub fn task(&self) -> &'a Task {
        self.context.task()
    }

    /// When the interval ended.
    pub fn time(&self) -> SystemTime {
        self.snapshot.end().wall()
    }

    /// The interval that was asked for. Divide by [`Snapshot::elapsed`] instead, which is measured.
    pub fn interval(&self) -> Duration {
        self.interval
    }

    /// False for the part interval of a flush or of shutdown.
    pub fn is_scheduled(&self) -> bool {
        self.occasion == Occasion::Scheduled
    }

    /// Whether no later batch will hold these series, because reporting or the process is ending.
    ///
    /// Metrics with an interval of their own come in batches of their own, so the last report may
    /// be several batches, each of which says so. [`close`](super::Reporter::close) follows them.
    pub fn is_last(&self) -> bool {
        self.occasion == Occasion::Last
    }
}
