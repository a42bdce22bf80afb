//! Keeps a family's table and the registry in step.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::table::{self, Lookup, Pinned, Table};
use crate::cell::WaitBudget;
use crate::clock::Moment;
use crate::id::text::OVERFLOW;
use crate::id::{Descriptor, SeriesId};
use crate::metric::Recorder;
use crate::registry::{Entry, LiveSeries, Maintenance, Problem, Registry, WeakRegistry};
use crate::sync::{Lock, is_reentrant};

const DEFAULT_MAX_SERIES: usize = 2_000;

pub(super) struct Members<M> {
    pub(super) table: Table<M>,
    overflow: table::Entry<M>,
    pub(super) descriptor: Arc<Descriptor>,
    /// Present from open to close. Taken after the table's lock.
    registry: Lock<Option<WeakRegistry>>,
    itself: Weak<Self>,
    maintenance_added: AtomicBool,
    warned: AtomicBool,
}

impl<M: Recorder> Members<M> {
    pub(super) fn new(descriptor: &Arc<Descriptor>) -> Arc<Self> {
        let options = descriptor.options();
        Arc::new_cyclic(|itself| Self {
            table: Table::new(options.max_series.unwrap_or(DEFAULT_MAX_SERIES)),
            overflow: table::Entry::fixed(M::detached(options), &overflow_key(descriptor)),
            descriptor: descriptor.clone(),
            registry: Lock::new(None),
            itself: itself.clone(),
            maintenance_added: AtomicBool::new(false),
            warned: AtomicBool::new(false),
        })
    }

    #[inline]
    pub(super) fn overflow(&self) -> Pinned<'_, M> {
        self.overflow.as_fixed()
    }

    #[cold]
    #[inline(never)]
    pub(super) fn find_slowly(&self, key: &[&str]) -> Pinned<'_, M> {
        if key.iter().all(|value| *value == OVERFLOW) {
            return self.overflow();
        }
        let bind = |member: &M| {
            if let Some(registry) = self.registry() {
                registry.attach(
                    member.handle().series(),
                    SeriesId::new(self.descriptor.clone(), key),
                );
            }
        };
        match self
            .table
            .find_or_insert(key, || M::detached(self.descriptor.options()), bind)
        {
            Lookup::Found(member) => return member,
            Lookup::Full => self.warn_once(),
            Lookup::Busy => {}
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
            let unheld = member.handle().handles() == 1;
            if unheld {
                registry.retire(&**member.handle());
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
        if self.warned.load(Relaxed) || is_reentrant() || self.warned.swap(true, Relaxed) {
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
        overflow.handle().hide_until_used();
        registry.attach(overflow.handle().series(), SeriesId::new(descriptor, &key));
    }

    fn close(&self, registry: &Registry) {
        *self.registry.lock() = None;
        self.table
            .for_each(|member| registry.retire(&**member.handle()));
        registry.retire(&**self.overflow().handle());
    }
}

impl<M: Recorder> Maintenance for Members<M> {
    fn sample(&self, now: Moment) {
        if let Some(limit) = self.descriptor.options().expire_after {
            let is_idle = |series: &LiveSeries, wait: &mut WaitBudget| {
                series.sample(now, wait).is_some_and(|idle| idle >= limit)
            };
            // Sampling may wait for a writer or a reader, and a new key needs the table's lock.
            let (mut all, mut wait) = (Vec::new(), WaitBudget::new());
            self.table
                .for_each(|member| all.push(member.handle().series()));
            all.retain(|series| is_idle(series, &mut wait));
            let idle: HashSet<_> = all.iter().map(|it| Arc::as_ptr(it).addr()).collect();
            self.table.mark_removed_where(|member| {
                let series = member.handle().series();
                // The key may have been used since.
                idle.contains(&Arc::as_ptr(&series).addr())
                    && series.handles() == 1
                    && is_idle(&series, &mut WaitBudget::none())
            });
        }
        self.sweep();
    }

    fn before_read(&self, now: Moment) {
        Maintenance::sample(self, now);
    }
}
