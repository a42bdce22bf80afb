//! The handles of one kind by key, within limits.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::PoisonError;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::sync::ShardedLock;

use crate::id::Spec;
use crate::id::text::OVERFLOW;
use crate::registry::{Problem, Registry};

pub(super) const MAX_NAMES: usize = 10_000;
const MAX_SERIES_PER_NAME: usize = 2_000;

/// A name and labels, in any version of the facade.
pub(super) trait Key: Eq + Hash {
    fn name(&self) -> &str;
    fn labels(&self) -> impl ExactSizeIterator<Item = (&str, &str)>;
    /// A copy to keep.
    fn retained(&self) -> Self;
}

/// The facade asks for a handle at each use, so readers must not contend for one lock word.
pub(super) struct Series<K, H> {
    known: ShardedLock<Known<K, H>>,
    warned: AtomicBool,
}

struct Known<K, H> {
    handles: HashMap<K, H>,
    names: HashMap<String, Name<H>>,
}

struct Name<H> {
    series: usize,
    overflow: Option<H>,
}

impl<K, H> Default for Series<K, H> {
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

impl<K: Key, H: Clone> Known<K, H> {
    fn find(&self, key: &K) -> Option<H> {
        self.handles
            .get(key)
            .or_else(|| self.names.get(key.name())?.overflow.as_ref())
            .cloned()
    }

    fn has_room_for(&self, key: &K) -> bool {
        self.names.len() < MAX_NAMES || self.names.contains_key(key.name())
    }
}

impl<K: Key, H: Clone> Series<K, H> {
    /// None if the name is one too many.
    pub(super) fn get(
        &self,
        key: &K,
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
    fn insert(&self, key: &K, registry: &Registry, create: impl FnOnce(Spec) -> H) -> Option<H> {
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
        let handle = create(
            key.labels()
                .fold(Spec::new(key.name()), |spec, (label, value)| {
                    spec.constant_label(label, if full { OVERFLOW } else { value })
                }),
        );
        if full {
            name.overflow = Some(handle.clone());
            registry.problem(Problem::OVERFLOW, key.name(), || {
                format!("{} has reached its {MAX_SERIES_PER_NAME} series; further labels are counted under {OVERFLOW}", key.name())
            });
        } else {
            name.series += 1;
            known.handles.insert(key.retained(), handle.clone());
        }
        Some(handle)
    }
}
