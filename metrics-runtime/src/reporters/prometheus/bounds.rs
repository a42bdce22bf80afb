//! The `le` bounds of histograms, and how they meet the buckets that values are recorded in.

use std::sync::Arc;

use super::Buckets;
use super::names::{BaseUnit, Scale};
use crate::data::{Distribution, SeriesId, Unit, bucket};
use crate::reporters::buckets::{Choice, has_fractions};

/// One exposed bucket.
pub(super) struct LeBound {
    /// The bound in the unit that is recorded.
    pub(super) limit: f64,
    pub(super) le: f64,
    /// The line from the `le` label up to the count.
    pub(super) label: Box<str>,
}

/// Both lists end with `+Inf`.
pub(super) struct LeBounds {
    for_whole_values: Vec<LeBound>,
    for_fractions: Vec<LeBound>,
}

impl LeBounds {
    pub(super) fn of(&self, values: Option<&Distribution>) -> &[LeBound] {
        match values.is_some_and(has_fractions) {
            true => &self.for_fractions,
            false => &self.for_whole_values,
        }
    }
}

fn le_bounds(buckets: &Buckets, unit: &BaseUnit, for_fractions: bool) -> Vec<LeBound> {
    let mut all: Vec<LeBound> = Vec::new();
    for bound in buckets.bounds(for_fractions) {
        let limit = bound / unit.nanos().unwrap_or(1) as f64;
        // No whole number can stand for such a bound.
        let is_fraction = bound.fract() != 0.0 || (for_fractions && limit.fract() != 0.0);
        let le = match (buckets.as_given || is_fraction, unit.nanos()) {
            (false, _) => {
                let highest = *bucket::range(bucket::index(limit as u64)).end();
                unit.scale.apply(highest as f64)
            }
            (true, None) => unit.scale.apply(bound),
            (true, Some(_)) => bound / Unit::SECOND.size as f64,
        };
        if all.last().is_none_or(|last| last.le < le) {
            let label = format!("le=\"{le}\"}} ").into();
            all.push(LeBound { limit, le, label });
        }
    }
    all.push(LeBound {
        limit: f64::INFINITY,
        le: f64::INFINITY,
        label: "le=\"+Inf\"} ".into(),
    });
    all
}

/// Shares bounds among the series that have the same ones and the same unit.
#[derive(Default)]
pub(super) struct BoundsCache(Vec<((Choice, Scale), Arc<LeBounds>)>);

impl BoundsCache {
    /// `rules` are the same at each call.
    pub(super) fn of(
        &mut self,
        rules: &[Buckets],
        id: &SeriesId,
        unit: &BaseUnit,
    ) -> Arc<LeBounds> {
        let choice = Buckets::choose(rules, id, unit.nanos().is_some());
        if let Some((_, built)) = self.0.iter().find(|(key, _)| *key == (choice, unit.scale)) {
            return Arc::clone(built);
        }
        let buckets = choice.among(rules);
        let built = Arc::new(LeBounds {
            for_whole_values: le_bounds(&buckets, unit, false),
            for_fractions: le_bounds(&buckets, unit, true),
        });
        self.0.push(((choice, unit.scale), Arc::clone(&built)));
        built
    }
}
