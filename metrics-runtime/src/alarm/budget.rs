//! Shares out the memory for windows among all the rules.
//!
//! Half is divided evenly, so that greedy rules cannot starve a modest one. The other half goes
//! to whichever needs it first.

/// In points of 8 bytes.
const TOTAL: usize = 16_000_000;
pub(super) const MEGABYTES: usize = TOTAL * 8 / 1_000_000;
/// What a row costs besides its points.
const ROW_OVERHEAD: usize = 64;

pub(super) struct Budget {
    reserved: usize,
    pool: usize,
}

/// The rows of one rule.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub(super) rows: usize,
    pub(super) width: usize,
}

impl Usage {
    fn beyond(self, reserved: usize) -> usize {
        (self.rows.saturating_mul(self.width + ROW_OVERHEAD)).saturating_sub(reserved)
    }
}

impl Budget {
    pub(super) fn left_by(rules: impl ExactSizeIterator<Item = Usage>) -> Self {
        let reserved = TOTAL / 2 / rules.len().max(1);
        let pool = rules.fold(TOTAL / 2, |pool, rule| {
            pool.saturating_sub(rule.beyond(reserved))
        });
        Self { reserved, pool }
    }

    /// How many rows the rule may have in all.
    pub(super) fn room_for(&self, rule: Usage) -> usize {
        (self.reserved + rule.beyond(self.reserved) + self.pool) / (rule.width + ROW_OVERHEAD)
    }

    /// Pays for a row on top of those that the rule has.
    pub(super) fn add_row(&mut self, rule: Usage) {
        let rows = rule.rows + 1;
        let cost = Usage { rows, ..rule }.beyond(self.reserved) - rule.beyond(self.reserved);
        self.pool = self.pool.saturating_sub(cost);
    }
}
