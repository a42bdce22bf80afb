//! Keeps a family's table and the registry in step.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::entry::{self, Pinned};
use super::table::{Lookup, Table};
use crate::cell::WaitBudget;
use crate::clock::Moment;
use crate::id::text::OVERFLOW;
use crate::id::{Descriptor, Kind, SeriesId};
use crate::metric::Recorder;
use crate::registry::{Entry, LiveSeries, Maintenance, Problem, Registry, WeakRegistry};
use crate::sync::{Lock, is_reentrant};

const DEFAULT_MAX_SERIES: usize = 2_000;

pub(super) struct Members<M> {
    pub(super) table: Table<M>,
    overflow: entry::Entry<M>,
    pub(super) descriptor: Arc<Descriptor>,
    /// Present from open to close. Taken after the table's lock.
    registry: Lock<Option<WeakRegistry>>,
    itself: Weak<Self>,
    maintenance_added: AtomicBool,
    warned: AtomicBool,
    overflow_shown: AtomicBool,
}

impl<M: Recorder> Members<M> {
    pub(super) fn new(descriptor: &Arc<Descriptor>) -> Arc<Self> {
        let options = descriptor.options();
        let limit = options.max_series.unwrap_or(DEFAULT_MAX_SERIES);
        // A program has no handle to a function's family, so only expiry removes its keys. Each
        // call in flight holds one.
        let table = match (M::KIND, options.expire_after) {
            (Kind::Function, None) => Table::permanent(limit),
            (Kind::Function, Some(_)) => Table::for_many_pins(limit),
            _ => Table::new(limit),
        };
        Arc::new_cyclic(|itself| Self {
            table,
            overflow: entry::Entry::fixed(M::detached(options), &overflow_key(descriptor)),
            descriptor: descriptor.clone(),
            registry: Lock::new(None),
            itself: itself.clone(),
            maintenance_added: AtomicBool::new(false),
            warned: AtomicBool::new(false),
            overflow_shown: AtomicBool::new(false),
        })
    }

    #[inline]
    pub(super) fn overflow(&self) -> Pinned<'_, M> {
        self.overflow.as_fixed()
    }

    #[cold]
    #[inline(never)]
    pub(super) fn find_or_insert(&self, key: &[&str]) -> Pinned<'_, M> {
        self.within_limit(key)
            .unwrap_or_else(|| self.shown_overflow())
    }

    /// For a key whose first `kept` values are those of a series. If there is no room for it, only
    /// its other values overflow. That takes at most one more series for each within the limit.
    #[cold]
    #[inline(never)]
    pub(super) fn find_or_overflow_after(&self, kept: usize, key: &mut [&str]) -> Pinned<'_, M> {
        if let Some(member) = self.within_limit(key) {
            return member;
        }
        key[kept..].fill(OVERFLOW);
        if is_overflow(key) {
            return self.shown_overflow();
        }
        let insert = || {
            let (create, bind) = (|| self.create(), |member: &M| self.bind(member, key));
            match self.table.find_or_insert_beyond_limit(key, create, bind) {
                Lookup::Found(member) => member,
                Lookup::Full | Lookup::Busy => self.shown_overflow(),
            }
        };
        self.table.find(key).unwrap_or_else(insert)
    }

    fn within_limit(&self, key: &[&str]) -> Option<Pinned<'_, M>> {
        if is_overflow(key) {
            return None;
        }
        let (create, bind) = (|| self.create(), |member: &M| self.bind(member, key));
        match self.table.find_or_insert(key, create, bind) {
            Lookup::Found(member) => return Some(member),
            Lookup::Full => self.warn_once(),
            Lookup::Busy => {}
        }
        None
    }

    fn create(&self) -> M {
        M::detached(self.descriptor.options())
    }

    fn bind(&self, member: &M, key: &[&str]) {
        if let Some(registry) = self.registry() {
            let id = SeriesId::new(self.descriptor.clone(), key);
            registry.attach(member.series().clone(), id);
        }
    }

    /// Like any other series, it is reported from its first lookup: a call may be long in ending.
    fn shown_overflow(&self) -> Pinned<'_, M> {
        if is_first_time(&self.overflow_shown) {
            self.overflow().series().show();
        }
        self.overflow()
    }

    pub(super) fn remove(&self, key: &[&str]) -> bool {
        let found = self.table.mark_removed(key);
        self.sweep_some(Some(key));
        found
    }

    /// Retires the marked series that nobody holds. The others are tried again before each read.
    pub(super) fn sweep(&self) {
        self.sweep_some(None);
    }

    /// A closed family leaves its series to `close`.
    fn sweep_some(&self, only: Option<&[&str]>) {
        let Some(registry) = self.registry() else {
            return;
        };
        let left_over = self.table.sweep_some(only, |member| {
            let unheld = member.series().handles() == 1;
            if unheld {
                registry.retire(&**member.series());
            }
            unheld
        });
        if left_over {
            self.ask_for_upkeep(&registry);
        }
    }

    fn registry(&self) -> Option<Registry> {
        self.registry.lock().as_ref()?.upgrade()
    }

    fn ask_for_upkeep(&self, registry: &Registry) {
        if !self.maintenance_added.swap(true, Relaxed) {
            registry.add_maintenance(self.itself.clone());
        }
    }

    fn warn_once(&self) {
        if !is_first_time(&self.warned) {
            return;
        }
        let Some(registry) = self.registry() else {
            return;
        };
        let (name, options) = (self.descriptor.name(), self.descriptor.options());
        registry.problem(Problem::OVERFLOW, name, || {
            format!(
                "{name}, declared at {}, has reached its {} series; further label values are counted under \
                 {OVERFLOW}. Raise max_series if that many are meant",
                self.descriptor.location(),
                options.max_series.unwrap_or(DEFAULT_MAX_SERIES),
            )
        });
    }
}

/// True once, for a thread that may take a lock.
fn is_first_time(done: &AtomicBool) -> bool {
    !done.load(Relaxed) && !is_reentrant() && !done.swap(true, Relaxed)
}

fn is_overflow(key: &[&str]) -> bool {
    key.iter().all(|value| *value == OVERFLOW)
}

fn overflow_key(descriptor: &Descriptor) -> Vec<&'static str> {
    vec![OVERFLOW; descriptor.options().label_keys.len()]
}

impl<M: Recorder> Entry for Members<M> {
    fn descriptor(&self) -> Option<Arc<Descriptor>> {
        Some(self.descriptor.clone())
    }

    fn open(self: Arc<Self>, registry: &Registry, descriptor: Arc<Descriptor>) {
        *self.registry.lock() = Some(registry.downgrade());
        if descriptor.options().expire_after.is_some() {
            self.ask_for_upkeep(registry);
        }
        let (overflow, key) = (self.overflow(), overflow_key(&descriptor));
        overflow.series().hide_until_used();
        registry.attach(overflow.series().clone(), SeriesId::new(descriptor, &key));
    }

    fn close(&self, registry: &Registry) {
        *self.registry.lock() = None;
        self.table
            .for_each(|member| registry.retire(&**member.series()));
        registry.retire(&**self.overflow().series());
    }
}

impl<M: Recorder> Maintenance for Members<M> {
    fn sample(&self, now: Moment) {
        if let Some(limit) = self.descriptor.options().expire_after {
            let is_idle = |series: &LiveSeries, wait: &mut WaitBudget| {
                series.sample(now, wait).is_some_and(|idle| idle >= limit)
            };
            // A call uses the series that it begins in, though its result may put it in another.
            let mut used = Vec::new();
            self.table
                .for_each_looked_up(|member| used.push(member.series().clone()));
            used.iter().for_each(|series| series.note_use(now));
            // Sampling may wait for a writer or a reader, and a new key needs the table's lock.
            let (mut all, mut wait) = (Vec::new(), WaitBudget::new());
            self.table
                .for_each(|member| all.push(member.series().clone()));
            all.retain(|series| is_idle(&**series, &mut wait));
            let idle: HashSet<_> = all.iter().map(|it| Arc::as_ptr(it).addr()).collect();
            self.table.mark_removed_where(|member| {
                let series = member.series();
                // The key may have been used since.
                idle.contains(&Arc::as_ptr(series).addr())
                    && series.handles() == 1
                    && is_idle(&**series, &mut WaitBudget::none())
            });
        }
        self.sweep();
    }

    fn before_read(&self, now: Moment) {
        Maintenance::sample(self, now);
    }
}
