//! The last buckets of one input for one subject.

use std::collections::{BTreeMap, VecDeque};

use super::unit::Scale;

/// The key and value that name one entry of a map, or one percentile; none for a plain value.
pub(super) type Label = Option<(String, String)>;

/// A bucket without data. As NaN, it stays empty through all arithmetic.
pub(super) const EMPTY: f64 = f64::NAN;

#[derive(Clone, Debug)]
pub(super) struct Window {
    /// Rows of equal length, oldest bucket first.
    pub(super) rows: BTreeMap<Label, VecDeque<f64>>,
    pub(super) unit: Scale,
    /// Buckets since the last with an event or a reading. A count of 0 is a value but no event.
    pub(super) idle: usize,
}

impl Window {
    pub(super) fn new() -> Self {
        Self {
            rows: BTreeMap::new(),
            unit: Scale::NONE,
            idle: usize::MAX,
        }
    }

    /// Adds empty buckets, and frees the rows that have nothing left.
    pub(super) fn advance(&mut self, buckets: usize) {
        self.idle = self.idle.saturating_add(buckets);
        self.rows.retain(|_, row| {
            let width = row.len();
            row.drain(..buckets.min(width));
            row.resize(width, EMPTY);
            row.iter().any(|point| !point.is_nan())
        });
    }

    /// Sets the newest bucket of a row.
    pub(super) fn set(&mut self, label: Label, value: f64, width: usize) {
        let row = self
            .rows
            .entry(label)
            .or_insert_with(|| vec![EMPTY; width].into());
        row[width - 1] = value;
    }
}
