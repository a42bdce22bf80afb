//! The handles of one kind by key, within limits.

use std::collections::HashMap;
use std::sync::PoisonError;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::sync::ShardedLock;
use metrics::Key;

use crate::id::Spec;
use crate::id::text::OVERFLOW;
use crate::registry::{Problem, Registry};

pub(super) const MAX_NAMES: usize = 10_000;
const MAX_SERIES_PER_NAME: usize = 2_000;

/// The facade asks for a handle at each use, so readers must not contend for one lock word.
pub(super) struct Series<H> {
    known: ShardedLock<Known<H>>,
    warned: AtomicBool,
}

struct Known<H> {
    handles: HashMap<Key, H>,
    names: HashMap<String, Name<H>>,
}

struct Name<H> {
    series: usize,
    overflow: Option<H>,
}

impl<H> Default for Series<H> {
    fn default() -> Self {
        Self {
            known: ShardedLock::new(Known {
                handles: HashMap::new(),
                names: HashMap::new(),
            }),
            warned: false.into(),
        }
    }
}

impl<H: Clone> Known<H> {
    fn find(&self, key: &Key) -> Option<H> {
        self.handles
            .get(key)
            .or_else(|| self.names.get(key.name())?.overflow.as_ref())
            .cloned()
    }

    fn has_room_for(&self, key: &Key) -> bool {
        self.names.len() < MAX_NAMES || self.names.contains_key(key.name())
    }
}

impl<H: Clone> Series<H> {
    /// None if the name is one too many.
    pub(super) fn get(
        &self,
        key: &Key,
        registry: &Registry,
        create: impl FnOnce(Spec) -> H,
    ) -> Option<H> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(handle) = known.find(key) {
            return Some(handle);
        }
        let has_room = known.has_room_for(key);
        drop(known);
        let handle = if has_room {
            self.insert(key, registry, create)
        } else {
            None
        };
        if handle.is_none() && !self.warned.swap(true, Relaxed) {
            registry.problem(Problem::OVERFLOW, "metrics facade", || {
                format!(
                    "the metrics facade has used {MAX_NAMES} names; further ones are not recorded"
                )
            });
        }
        handle
    }

    #[cold]
    fn insert(&self, key: &Key, registry: &Registry, create: impl FnOnce(Spec) -> H) -> Option<H> {
        let known = &mut *self.known.write().unwrap_or_else(PoisonError::into_inner);
        let raced = known.find(key);
        if raced.is_some() || !known.has_room_for(key) {
            return raced;
        }
        let name = known.names.entry(key.name().to_owned()).or_insert(Name {
            series: 0,
            overflow: None,
        });
        let full = name.series >= MAX_SERIES_PER_NAME && key.labels().len() > 0;
        let handle = create(key.labels().fold(Spec::new(key.name()), |spec, label| {
            spec.constant_label(label.key(), if full { OVERFLOW } else { label.value() })
        }));
        if full {
            name.overflow = Some(handle.clone());
            registry.problem(Problem::OVERFLOW, key.name(), || {
                format!("{} has reached its {MAX_SERIES_PER_NAME} series; further labels are counted under {OVERFLOW}", key.name())
            });
        } else {
            name.series += 1;
            known.handles.insert(key.to_retained(), handle.clone());
        }
        Some(handle)
    }
}
