//! The registry: which series and readers there are.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use once_cell::sync::OnceCell;

use super::LiveSeries;
use super::group::{Group, Node};
use super::inbox::Inbox;
use super::problem::Problems;
use super::removed_rows::RemovedRows;
use crate::cell::WaitBudget;
use crate::clock::{Clock, Moment, Watcher};
use crate::data::Kind;
use crate::error::Error;
use crate::id::SeriesId;
use crate::sync::{Lock, ReentryGuard};

/// A tree of groups and their metrics. Clones refer to the same one.
///
/// Attributes record into [`Registry::global`]. A private registry suits tests, and components
/// that report by themselves.
///
/// ```
/// let registry = metertree::Registry::new();
/// let mut reader = registry.reader();
/// registry.root().counter("jobs").add(2);
///
/// let interval = reader.get_value_and_reset();
/// assert_eq!(interval.get("jobs").unwrap().interval().count(), Some(2));
/// ```
#[derive(Clone)]
pub struct Registry(pub(super) Arc<Shared>);

/// For what the registry itself owns.
#[derive(Clone)]
pub(crate) struct WeakRegistry(Weak<Shared>);

pub(super) struct Shared {
    pub(super) clock: Clock,
    pub(super) started: Moment,
    root: Arc<Node>,
    pub(super) lists: Lock<Lists>,
    pub(super) problems: Lock<Problems>,
    maintenance: Lock<Vec<Weak<dyn Maintenance>>>,
    extensions: Lock<Vec<Arc<dyn Any + Send + Sync>>>,
}

#[derive(Default)]
pub(super) struct Lists {
    /// Copied on write, so that a read does not hold up a first use.
    pub(super) series: Arc<Vec<Arc<LiveSeries>>>,
    /// Changes whenever `series` does.
    pub(super) generation: u64,
    /// Indexed by reader key.
    pub(super) readers: Vec<Option<Arc<Inbox>>>,
    /// Series that were removed before the first read, or while there was no reader. New readers get
    /// them, until one reads.
    pub(super) unclaimed: RemovedRows,
    pub(super) was_read: bool,
    /// In a forked child, when it forgot its parent's events.
    pub(super) forked: Option<Moment>,
    /// How many series have each own interval.
    pub(super) intervals: BTreeMap<Duration, usize>,
    any_history: bool,
}

/// Upkeep that a family or an upper layer needs from time to time. No lock is held.
pub(crate) trait Maintenance: Send + Sync {
    /// Every five seconds while reporting runs, and around each step of a manual clock.
    fn sample(&self, _now: Moment) {}

    fn before_read(&self, _now: Moment) {}
}

static GLOBAL: OnceCell<Registry> = OnceCell::new();

impl Registry {
    /// The registry of attributes, of `Metrics::global` and of `start()`.
    pub fn global() -> &'static Registry {
        GLOBAL.get().unwrap_or_else(|| {
            let _reentry = ReentryGuard::enter();
            GLOBAL.get_or_init(Registry::new)
        })
    }

    /// Gives the global registry another clock, for tests.
    ///
    /// # Errors
    /// If the global registry was used before.
    pub fn set_global_clock(clock: Clock) -> Result<(), Error> {
        let too_late = |_| {
            Error::new("the global registry is already in use; set its clock before any metric")
        };
        GLOBAL.set(Self::with_clock(clock)).map_err(too_late)
    }

    /// An empty registry on the system's clock.
    pub fn new() -> Self {
        Self::with_clock(Clock::default())
    }

    /// An empty registry on this clock.
    pub fn with_clock(clock: Clock) -> Self {
        let shared = Arc::new(Shared {
            started: clock.now(),
            clock,
            root: Node::root(),
            lists: Lock::default(),
            problems: Lock::default(),
            maintenance: Lock::default(),
            extensions: Lock::default(),
        });
        shared
            .clock
            .watch(Arc::downgrade(&shared) as Weak<dyn Watcher>);
        let registry = Self(shared);
        super::fork::watch(&registry);
        registry
    }

    /// The group at the top of the tree.
    pub fn root(&self) -> Group {
        Group::new(self.clone(), self.0.root.clone())
    }

    /// The time on its clock.
    pub fn now(&self) -> Moment {
        self.0.clock.now()
    }

    /// When it was created, which is where every reader's first interval starts.
    #[cfg(any(feature = "admin", feature = "alarms", feature = "prometheus"))]
    pub(crate) fn started(&self) -> Moment {
        self.0.started
    }

    pub(crate) fn downgrade(&self) -> WeakRegistry {
        WeakRegistry(Arc::downgrade(&self.0))
    }

    #[cfg(feature = "report")]
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    #[cfg(feature = "report")]
    pub(super) fn all_series(&self) -> Arc<Vec<Arc<LiveSeries>>> {
        self.0.lists.lock().series.clone()
    }

    #[cfg(feature = "report")]
    pub(crate) fn ids(&self) -> Vec<SeriesId> {
        self.all_series().iter().filter_map(|it| it.id()).collect()
    }

    /// A number that changes when the program records. No user's callback runs for it.
    #[cfg(feature = "report")]
    pub(crate) fn activity(&self) -> u64 {
        let all = self.all_series();
        let own = all
            .iter()
            .filter(|it| it.id().is_some_and(|id| !id.is_system()));
        own.fold(0, |sum, series| {
            let total = series.total();
            let events = total
                .count()
                .or(total.signed_count().map(i64::cast_unsigned));
            (sum.wrapping_add(events.unwrap_or(0))).wrapping_add(series.source.writes())
        })
    }

    pub(crate) fn is_global(&self) -> bool {
        GLOBAL
            .get()
            .is_some_and(|global| Arc::ptr_eq(&global.0, &self.0))
    }

    /// Makes a series that has no identity visible under `id`.
    pub(crate) fn attach(&self, series: Arc<LiveSeries>, id: SeriesId) {
        let has_history = series.name(id.clone(), &self.0.clock);
        let mut lists = self.0.lists.lock();
        lists.generation += 1;
        lists.any_history |= has_history;
        if let Some(interval) = id.interval() {
            *lists.intervals.entry(interval).or_default() += 1;
        }
        if id.kind() == Kind::Custom {
            let audience = lists
                .readers
                .iter()
                .flatten()
                .filter(|inbox| inbox.accepts(&id));
            audience.for_each(|inbox| series.source.admit(inbox.key));
        }
        series.position.store(lists.series.len() as u32, Relaxed);
        let all = Arc::make_mut(&mut lists.series);
        if all.len() == all.capacity() {
            // Doubling would add up to 16 bytes to each series.
            all.reserve_exact(all.len() / 8 + 4);
        }
        all.push(series);
    }

    /// Brings histories up to date, and runs the maintenance.
    pub(crate) fn sample(&self, now: Moment) {
        let lists = self.0.lists.lock();
        let series = lists.any_history.then(|| lists.series.clone());
        drop(lists);
        let mut wait = WaitBudget::new();
        for series in series.iter().flat_map(|all| all.iter()) {
            series.sample(now, &mut wait);
        }
        self.maintenance().iter().for_each(|task| task.sample(now));
    }

    /// The intervals that series have asked for, past ones included.
    #[cfg(feature = "report")]
    pub(crate) fn intervals(&self) -> Vec<Duration> {
        self.0.lists.lock().intervals.keys().copied().collect()
    }

    /// It runs for as long as it lives.
    pub(crate) fn add_maintenance(&self, task: Weak<dyn Maintenance>) {
        let mut maintenance = self.0.maintenance.lock();
        if maintenance.len() == maintenance.capacity() {
            maintenance.retain(|task| task.strong_count() > 0);
        }
        maintenance.push(task);
    }

    pub(super) fn maintenance(&self) -> Vec<Arc<dyn Maintenance>> {
        self.0
            .maintenance
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .collect()
    }

    /// This registry's one `T`, in which an upper layer keeps its state.
    pub(crate) fn extension<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut extensions = self.0.extensions.lock();
        extensions
            .iter()
            .find_map(|extension| extension.clone().downcast().ok())
            .unwrap_or_else(|| {
                let extension = Arc::<T>::default();
                extensions.push(extension.clone());
                extension
            })
    }
}

impl Watcher for Shared {
    fn time_is(self: Arc<Self>, now: Moment) {
        Registry(self).sample(now);
    }
}

impl WeakRegistry {
    pub(super) fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub(crate) fn upgrade(&self) -> Option<Registry> {
        self.0.upgrade().map(Registry)
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let series = self.0.lists.lock().series.len();
        f.debug_struct("Registry")
            .field("series", &series)
            .finish_non_exhaustive()
    }
}
