//! One merged row for each series.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::Row;

/// Adds up rows of any intervals and processes, in any order, to one row for each series.
///
/// Counts, sums, minima and maxima are exact, and percentiles within 1 %. A gauge keeps its latest
/// reading. It adds every row that it is given; [`SeenRows`](super::SeenRows) finds duplicates.
///
/// ```
/// use metertree::data::{MergedRows, Row};
///
/// let log = r#"
/// {"v":1,"time":"2026-03-01T09:01:00Z","interval_s":60,"name":"hits","kind":"counter","count":3}
/// {"v":1,"time":"2026-03-01T09:02:00Z","interval_s":60,"name":"hits","kind":"counter","count":4}"#;
///
/// let mut merged = MergedRows::new();
/// for line in log.trim().lines() {
///     merged.add(&Row::parse(line)?);
/// }
/// let hits = merged.iter().next().unwrap();
/// assert_eq!((hits.count(), hits.interval().as_secs()), (Some(7), 120));
/// # Ok::<(), metertree::data::RowError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct MergedRows {
    /// By the series' hash. A series whose unit changed has a row for each unit.
    rows: HashMap<u64, Vec<Row<'static>>, RandomState>,
}

impl MergedRows {
    /// No rows yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `row` to those of its name, labels, kind and unit.
    pub fn add(&mut self, row: &Row<'_>) {
        let alike = (self.rows.entry(row.series_hash())).or_insert_with(|| Vec::with_capacity(1));
        match alike.iter_mut().find(|sum| takes(sum, row)) {
            Some(sum) => sum.merge(row),
            None => alike.push(Row::begin_sum(row)),
        }
    }

    /// The merged row to which `row` would be added.
    pub fn get(&self, row: &Row<'_>) -> Option<&Row<'static>> {
        let alike = self.rows.get(&row.series_hash())?;
        alike.iter().find(|sum| takes(sum, row))
    }

    /// The merged rows, in the order of their names and labels.
    pub fn iter(&self) -> impl Iterator<Item = &Row<'static>> {
        let mut rows: Vec<_> = self.rows.values().flatten().collect();
        rows.sort_unstable_by_key(|row| (&row.name, &row.labels, row.kind, &row.unit));
        rows.into_iter()
    }
}

fn takes(sum: &Row<'_>, row: &Row<'_>) -> bool {
    sum.is_of_series(row) && sum.has_unit_of(row)
}
