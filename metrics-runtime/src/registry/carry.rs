//! Keeps one reader's totals rising where the series behind them start again.
//!
//! A back end that takes totals subtracts one from the next. It cannot know that a series was
//! removed and created again in between, or that the row `__overflow__` stands for other series
//! each time.

use std::collections::HashMap;

use crate::data::{Kind, Series, SeriesId, Value};

/// More overflow rows than one read can bring.
const MAX_FOLDED: usize = 1_024;

#[derive(Default)]
pub(super) struct Carry {
    earlier_lives: HashMap<SeriesId, EarlierLives>,
    /// All that was ever folded into each overflow row.
    folded: HashMap<SeriesId, Value>,
}

struct EarlierLives {
    total: Value,
    /// That of the life which continues them.
    serial: u64,
    /// A series that is removed during a read is missing from it, and has its last row in the next.
    was_missing: bool,
}

/// The others are levels, which a new life sets anew.
fn only_rises(id: &SeriesId) -> bool {
    !matches!(id.kind(), Kind::Gauge | Kind::SignedCounter | Kind::Custom)
}

impl Carry {
    pub(super) fn is_empty(&self) -> bool {
        self.earlier_lives.is_empty() && self.folded.is_empty()
    }

    /// `live` has the identity of `ended`, of which the reader has not seen the end.
    pub(super) fn continue_life(&mut self, ended: &Series, live: &SeriesId) {
        if !only_rises(live) {
            return;
        }
        let mut total = (self.earlier_lives.remove(live))
            .filter(|lives| [ended.id.serial(), live.serial()].contains(&lives.serial))
            .map_or(Value::Empty, |lives| lives.total);
        total.merge(&ended.total);
        let lives = EarlierLives {
            total,
            serial: live.serial(),
            was_missing: false,
        };
        self.earlier_lives.insert(live.clone(), lives);
    }

    /// Moves an overflow row's total here, for `add_to` to put back with the earlier ones.
    pub(super) fn fold(&mut self, row: &mut Series) {
        if !only_rises(&row.id) {
            return;
        }
        if self.folded.len() >= MAX_FOLDED && !self.folded.contains_key(&row.id) {
            // To a back end, that is an ordinary restart of the counters.
            self.folded.clear();
        }
        let total = std::mem::take(&mut row.total);
        self.folded.entry(row.id.clone()).or_default().merge(&total);
    }

    /// Adds what is carried to the rows of one read, which covered the `due` series. Returns the
    /// places and former totals of those that it changed.
    pub(super) fn add_to(
        &mut self,
        rows: &mut [Series],
        due: impl Fn(&SeriesId) -> bool,
    ) -> Vec<(usize, Value)> {
        let mut changed = Vec::new();
        if self.is_empty() {
            return changed;
        }
        let mut unseen: HashMap<_, _> = self.earlier_lives.extract_if(|id, _| due(id)).collect();
        for (at, row) in rows.iter_mut().enumerate() {
            let mut total = self.folded.get(&row.id).cloned().unwrap_or_default();
            let lives = unseen.remove(&row.id);
            if let Some(mut lives) = lives.filter(|lives| lives.serial == row.id.serial()) {
                total.merge(&lives.total);
                lives.was_missing = false;
                if !row.removed {
                    self.earlier_lives.insert(row.id.clone(), lives);
                }
            }
            if !matches!(total, Value::Empty) {
                total.merge(&row.total);
                changed.push((at, std::mem::replace(&mut row.total, total)));
            }
        }
        unseen.retain(|_, lives| !std::mem::replace(&mut lives.was_missing, true));
        self.earlier_lives.extend(unseen);
        changed
    }
}
