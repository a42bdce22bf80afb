//! What a reporter is given: once when it opens, and with each report.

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
}

impl Shared {
    /// Takes the keys under `metrics.scope.` and under `metrics.task.`.
    pub(crate) fn parse(scope: &Settings, task: &Settings) -> Result<Self, Error> {
        Ok(Self {
            formats: ScopeFormats::parse(scope)?,
            task: Task::parse(task)?,
        })
    }
}

/// The settings that every reporter has, whatever its type.
#[derive(Debug)]
pub(crate) struct Profile {
    naming: Naming,
    filter: Filter,
    task: Task,
}

impl Profile {
    pub(crate) fn parse(shared: &Shared, reporter: &Settings) -> Result<Self, Error> {
        Ok(Self {
            naming: Naming::parse(&shared.formats, reporter)?,
            filter: Filter::parse(reporter, shared.formats.delimiter())?,
            task: shared.task.clone(),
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

    /// A new reader of the series that pass the reporter's filters.
    pub fn reader(&self) -> Reader {
        // The registry keeps this closure, so holding the context here would be a reference cycle.
        let profile = Arc::clone(&self.profile);
        self.registry
            .reader_where(move |id: &SeriesId| profile.filter.accepts(id))
    }

    #[cfg(feature = "admin")]
    pub(crate) fn accepts(&self, id: &SeriesId) -> bool {
        self.profile.filter.accepts(id)
    }
}

/// One interval, as a [`Reporter`](super::Reporter) gets it.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    context: &'a Context,
    snapshot: &'a Snapshot,
    interval: Duration,
    scheduled: bool,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(
        context: &'a Context,
        snapshot: &'a Snapshot,
        interval: Duration,
        scheduled: bool,
    ) -> Self {
        Self {
            context,
            snapshot,
            interval,
            scheduled,
        }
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
        self.scheduled
    }
}
