//! The statements of one block on one source, and the entities that they have seen.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Weak};
use std::time::Duration;

use once_cell::sync::OnceCell;

use super::aggregate::Aggregate;
use super::apdex::Thresholds;
use super::entity::{End, Entity, Scope};
use super::function::Function;
use super::history::Minute;
use super::samples::Samples;
use crate::cell::{WaitBudget, count_dropped_event};
use crate::family::{Lookup, Pinned, Table};
use crate::id::text::OVERFLOW;
use crate::id::{Descriptor, Kind, SeriesId, Spec};
use crate::registry::{Entry, LiveSeries, Problem, Registry, WeakRegistry};
use crate::sync::{Lock, is_reentrant};

/// After a source has run out of room, entities that were idle this long make way.
const EVICTABLE_AFTER_MINUTES: u64 = 15;

/// What `oal!` knows of a statement beside its code.
#[derive(Clone, Copy, Debug)]
pub struct Statement {
    /// The name of its series.
    pub name: &'static str,
    /// Its doc comment.
    pub help: &'static str,
    /// Its function.
    pub function: Function,
    /// False if its own block disables it.
    pub enabled: bool,
}

pub(super) struct Stream {
    pub(super) scope: Scope,
    pub(super) metrics: Box<[Metric]>,
    pub(super) thresholds: Arc<Thresholds>,
    /// One of which there is another `Arc` is in use, and keeps its place however idle it is.
    entities: Table<Arc<EntitySeries>>,
    overflow: EntitySeries,
    max_entities: usize,
    /// Whether an entity found no room during the open minute.
    crowded: AtomicBool,
    registry: WeakRegistry,
}

pub(super) struct Metric {
    pub(super) statement: Statement,
    enabled: AtomicBool,
    warned: AtomicBool,
}

/// An entity's series, one for each statement. A table reuses this for another entity.
pub(super) struct EntitySeries {
    /// Its lock also guards the attaching and retiring of the series.
    entity: Lock<Option<Entity>>,
    series: Box<[LazySeries]>,
}

/// A series is attached by its first sample, so a statement whose filters never pass has none.
#[derive(Default)]
struct LazySeries {
    attached: AtomicBool,
    series: OnceCell<Arc<LiveSeries<Aggregate>>>,
}

impl LazySeries {
    #[inline]
    fn get(&self) -> Option<&Arc<LiveSeries<Aggregate>>> {
        if self.attached.load(Acquire) {
            self.series.get()
        } else {
            None
        }
    }

    fn retire(&self, registry: &Registry) {
        if let Some(series) = self.get() {
            self.attached.store(false, Relaxed);
            registry.retire(&**series);
        }
    }
}

impl EntitySeries {
    fn new(statements: usize, entity: Option<Entity>) -> Self {
        Self {
            entity: Lock::new(entity),
            series: (0..statements).map(|_| LazySeries::default()).collect(),
        }
    }

    fn attached(&self) -> impl Iterator<Item = &Arc<LiveSeries<Aggregate>>> {
        self.series.iter().filter_map(LazySeries::get)
    }
}

impl Metric {
    #[inline]
    pub(super) fn is_enabled(&self) -> bool {
        self.enabled.load(Relaxed)
    }
}

impl Stream {
    /// Its statements are off until they are [registered](Self::register).
    pub(super) fn new(
        registry: &Registry,
        scope: Scope,
        max_entities: usize,
        statements: &[Statement],
        thresholds: Arc<Thresholds>,
    ) -> Self {
        let metric = |&statement| Metric {
            statement,
            enabled: false.into(),
            warned: false.into(),
        };
        Self {
            scope,
            metrics: statements.iter().map(metric).collect(),
            thresholds,
            entities: Table::new(max_entities),
            overflow: EntitySeries::new(statements.len(), Some(Entity::overflow(scope))),
            max_entities,
            crowded: false.into(),
            registry: registry.downgrade(),
        }
    }

    /// Claims a statement's name in the root group, and switches it on if nothing else has it.
    #[track_caller]
    pub(super) fn register(self: &Arc<Self>, registry: &Registry, index: usize) {
        let spec = Spec::segment(self.metrics[index].statement.name);
        registry
            .root()
            .register(spec, Kind::Custom, false, |descriptor| {
                Arc::new(StatementEntry {
                    descriptor: descriptor.clone(),
                    stream: Arc::downgrade(self),
                    index,
                })
            });
    }

    pub(super) fn disable(&self, registry: &Registry, index: usize) {
        self.metrics[index].enabled.store(false, Relaxed);
        self.for_each(|entity| {
            let _guard = entity.entity.lock();
            entity.series[index].retire(registry);
        });
    }

    #[inline]
    pub(super) fn find(
        &self,
        key: &[&str],
        ends: [End<'_>; 2],
    ) -> Option<Pinned<'_, Arc<EntitySeries>>> {
        self.entities.find(key).or_else(|| self.insert(key, ends))
    }

    #[cold]
    #[inline(never)]
    fn insert(&self, key: &[&str], ends: [End<'_>; 2]) -> Option<Pinned<'_, Arc<EntitySeries>>> {
        if key
            .iter()
            .all(|value| value.is_empty() || *value == OVERFLOW)
        {
            return None;
        }
        let create = || Arc::new(EntitySeries::new(self.metrics.len(), None));
        let bind = |series: &Arc<EntitySeries>| {
            *series.entity.lock() = Some(Entity::new(self.scope, ends))
        };
        match self.entities.find_or_insert(key, create, bind) {
            Lookup::Found(series) => return Some(series),
            Lookup::Full if !self.crowded.load(Relaxed) && !is_reentrant() => {
                self.report_crowding()
            }
            Lookup::Full | Lookup::Busy => {}
        }
        None
    }

    fn report_crowding(&self) {
        self.crowded.store(true, Relaxed);
        let (Some(registry), Some(first)) = (self.registry.upgrade(), self.metrics.first()) else {
            return;
        };
        let (name, limit) = (first.statement.name, self.max_entities);
        registry.problem(Problem::OVERFLOW, name, || {
            format!("the source of {name} has reached its {limit} entities; further ones are counted under {OVERFLOW}")
        });
    }

    #[inline]
    pub(super) fn overflow(&self) -> &EntitySeries {
        &self.overflow
    }

    #[inline]
    pub(super) fn samples<'a>(
        &self,
        entity: &'a EntitySeries,
        index: usize,
        unit: Option<&'static str>,
    ) -> Option<&'a Samples> {
        let lazy = entity.series.get(index)?;
        let series = lazy.get().or_else(|| {
            self.attach(entity, index, unit);
            lazy.get()
        });
        Some(&series?.source.samples)
    }

    #[cold]
    #[inline(never)]
    fn attach(&self, of: &EntitySeries, index: usize, unit: Option<&'static str>) {
        if is_reentrant() {
            return count_dropped_event();
        }
        let Some(registry) = self.registry.upgrade() else {
            return;
        };
        let (lazy, metric, root) = (&of.series[index], &self.metrics[index], registry.root());
        let entity = of.entity.lock();
        let Some(entity) = entity
            .as_ref()
            .filter(|_| metric.is_enabled() && lazy.get().is_none())
        else {
            return;
        };

        let Statement {
            name,
            help,
            function,
            ..
        } = metric.statement;
        let (keys, values): (Vec<_>, Vec<_>) = entity.labels().into_iter().unzip();
        let mut spec = Spec::segment(name).labels(keys);
        spec.options.help = (!help.is_empty()).then_some(help.into());
        spec.options.unit = unit.filter(|_| function.keeps_unit()).map(Into::into);
        let series = lazy
            .series
            .get_or_init(|| LiveSeries::new(Aggregate::new(function)));
        registry.attach(
            series.clone(),
            SeriesId::new(root.describe(spec, Kind::Custom), &values),
        );
        lazy.attached.store(true, Release);
    }

    /// Reports the first fault of a statement's input. Later ones cost no lock.
    #[cold]
    pub(super) fn warn_once(&self, index: usize, problem: Problem, what: fmt::Arguments<'_>) {
        let Metric {
            statement, warned, ..
        } = &self.metrics[index];
        if !warned.load(Relaxed)
            && !is_reentrant()
            && !warned.swap(true, Relaxed)
            && let Some(registry) = self.registry.upgrade()
        {
            registry.problem(problem, (statement.name, "input"), || {
                format!("{}: {what}", statement.name)
            });
        }
    }

    /// Ends a minute for every entity, and evicts idle ones. Must not run twice at once.
    pub(super) fn close(&self, minute: Minute, length: Duration, wait: &mut WaitBudget) {
        // Collected first, so that a new entity does not wait for the work.
        let mut all = Vec::new();
        self.for_each(|entity| all.extend(entity.attached().cloned()));
        all.iter()
            .for_each(|series| series.source.close(minute, length, wait));

        if self.crowded.swap(false, Relaxed) {
            self.entities.mark_removed_where(|entity| {
                Arc::strong_count(entity) == 1
                    && entity
                        .attached()
                        .all(|series| series.source.idle_minutes() >= EVICTABLE_AFTER_MINUTES)
            });
        }
        let Some(registry) = self.registry.upgrade() else {
            return;
        };
        self.entities.sweep(|entity| {
            // It may have been taken hold of just as it was marked.
            if Arc::strong_count(entity) > 1 {
                return false;
            }
            let mut name = entity.entity.lock();
            entity
                .series
                .iter()
                .for_each(|series| series.retire(&registry));
            *name = None;
            true
        });
    }

    /// Shows each entity that has a series of this statement.
    pub(super) fn visit(&self, index: usize, mut visit: impl FnMut(&Entity, &Aggregate)) {
        self.for_each(|of| {
            if let (Some(entity), Some(series)) = (&*of.entity.lock(), of.series[index].get()) {
                visit(entity, &series.source);
            }
        });
    }

    fn for_each(&self, mut visit: impl FnMut(&EntitySeries)) {
        self.entities.for_each(|entity| visit(entity));
        visit(&self.overflow);
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.metrics.iter().map(|metric| metric.statement.name))
            .finish()
    }
}

/// A statement as the root group holds it, so that it clashes and is removed like any metric.
struct StatementEntry {
    descriptor: Arc<Descriptor>,
    stream: Weak<Stream>,
    index: usize,
}

impl Entry for StatementEntry {
    fn descriptor(&self) -> Option<Arc<Descriptor>> {
        Some(self.descriptor.clone())
    }

    fn open(self: Arc<Self>, _: &Registry, _: Arc<Descriptor>) {
        if let Some(stream) = self.stream.upgrade() {
            stream.metrics[self.index].enabled.store(true, Relaxed);
        }
    }

    fn close(&self, registry: &Registry) {
        if let Some(stream) = self.stream.upgrade() {
            stream.disable(registry, self.index);
        }
    }
}
