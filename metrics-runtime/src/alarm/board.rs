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
    let board = registry.extension::<Board>();
    let mut alarms: Vec<_> = board.postings.lock().values().flatten().cloned().collect();
    alarms.sort_by(|a, b| (&a.rule, &a.name, &a.id0).cmp(&(&b.rule, &b.name, &b.id0)));
    alarms
}

/// A registry may have several pipelines, each with its own rules.
#[derive(Default)]
struct Board {
    postings: Lock<HashMap<usize, Vec<Alarm>>>,
    next: AtomicUsize,
}

/// One engine's place on the board, cleared when dropped.
pub(super) struct Posting {
    board: Arc<Board>,
    place: usize,
}

impl Posting {
    pub(super) fn new(registry: &Registry) -> Self {
        let board = registry.extension::<Board>();
        Self {
            place: board.next.fetch_add(1, Ordering::Relaxed),
            board,
        }
    }

    pub(super) fn set(&self, alarms: Vec<Alarm>) {
        self.board.postings.lock().insert(self.place, alarms);
    }
}

impl Drop for Posting {
    fn drop(&mut self) {
        self.board.postings.lock().remove(&self.place);
    }
}
