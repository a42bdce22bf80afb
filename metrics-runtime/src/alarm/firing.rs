//! The alarms that are firing, for whoever asks.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Alarm;
use crate::Registry;
use crate::sync::Lock;

/// The alarms that have fired and not yet recovered, sorted by rule and name. Each is its latest
/// notification.
///
/// ```
/// for alarm in metertree::alarm::firing(metertree::Registry::global()) {
///     println!("{alarm}");
/// }
/// ```
pub fn firing(registry: &Registry) -> Vec<Alarm> {
    let all = registry.extension::<FiringAlarms>();
    let mut alarms: Vec<_> = all.by_engine.lock().values().flatten().cloned().collect();
    alarms.sort_by(|a, b| (&a.rule, &a.name, &a.id0).cmp(&(&b.rule, &b.name, &b.id0)));
    alarms
}

/// A registry may have several pipelines, each with its own rules.
#[derive(Default)]
struct FiringAlarms {
    by_engine: Lock<HashMap<usize, Vec<Alarm>>>,
    next: AtomicUsize,
}

/// Where one engine publishes its firing alarms. Dropping it withdraws them.
pub(super) struct Registration {
    all: Arc<FiringAlarms>,
    place: usize,
}

impl Registration {
    pub(super) fn new(registry: &Registry) -> Self {
        let all = registry.extension::<FiringAlarms>();
        Self {
            place: all.next.fetch_add(1, Ordering::Relaxed),
            all,
        }
    }

    pub(super) fn set(&self, alarms: Vec<Alarm>) {
        self.all.by_engine.lock().insert(self.place, alarms);
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.all.by_engine.lock().remove(&self.place);
    }
}
