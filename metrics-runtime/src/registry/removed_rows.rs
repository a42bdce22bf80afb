//! The last values of removed series, waiting for one reader.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::data::{Kind, Series, Value};
use crate::id::text::OVERFLOW;
use crate::id::{Descriptor, Options, Scope, SeriesId, Spec, Step};

/// Rows kept under their own identity.
const MAX_ROWS: usize = 10_000;
/// Further rows, each of which stands for many.
const MAX_FOLDED: usize = 256;

#[derive(Clone, Default)]
pub(super) struct RemovedRows {
    rows: HashMap<SeriesId, Series>,
}

impl RemovedRows {
    /// Beyond the cap, events fold into their family's overflow series, or into
    /// `__overflow__.<last segment>`, or at last into `__overflow__.<kind>`. Readings do not add
    /// up, so for those the result is false: lost.
    pub(super) fn bury(&mut self, mut row: Series) -> bool {
        if !self.has_room(&row.id, MAX_ROWS) {
            if row.interval.is_idle() || row.id.kind() == Kind::Gauge {
                return true;
            }
            if matches!(row.interval, Value::Datum(_)) {
                return false;
            }
            row = Series {
                id: self.folded_id(&row.id),
                total: row.interval.clone(),
                trends: None,
                ..row
            };
        }
        match self.rows.entry(row.id.clone()) {
            Entry::Vacant(vacant) => _ = vacant.insert(row),
            Entry::Occupied(mut earlier) => {
                let kept = !replaces(&row, earlier.get());
                earlier.get_mut().interval.merge(&row.interval);
                earlier.get_mut().total.merge(&row.total);
                return kept;
            }
        }
        true
    }

    #[cfg(feature = "report")]
    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn has_room(&self, id: &SeriesId, limit: usize) -> bool {
        self.rows.len() < limit || self.rows.contains_key(id)
    }

    fn folded_id(&self, id: &SeriesId) -> SeriesId {
        let labels = id.options().label_keys.len();
        if labels > 0 {
            let in_family = SeriesId::new(id.descriptor().clone(), &vec![OVERFLOW; labels]);
            if self.has_room(&in_family, MAX_ROWS + MAX_FOLDED / 2) {
                return in_family;
            }
        }
        let named = |leaf: &str, unit| {
            let mut spec = Spec::segment(leaf);
            spec.options = Options {
                unit,
                timed: id.options().timed,
                interval: id.interval(),
                ..Options::default()
            };
            SeriesId::new(
                Descriptor::new(
                    &Scope::ROOT.child(Step::Name(OVERFLOW.into())),
                    spec,
                    id.kind(),
                ),
                &[],
            )
        };
        Some(named(id.leaf(), id.options().unit.clone()))
            .filter(|by_leaf| self.has_room(by_leaf, MAX_ROWS + MAX_FOLDED))
            .unwrap_or_else(|| named(&id.kind().to_string(), None))
    }

    pub(super) fn take_where(&mut self, wanted: impl Fn(&SeriesId) -> bool) -> Self {
        let taken = Self {
            rows: self.rows.extract_if(|id, _| wanted(id)).collect(),
        };
        self.rows.shrink_to_fit();
        taken
    }

    /// A series that was created again under the same identity gets one row for both lives: the
    /// events of both in the interval, and the total of the new one. Returns how many values were lost.
    pub(super) fn add_to(mut self, live: &mut Vec<Series>) -> u64 {
        let mut lost = 0;
        for row in live.iter_mut() {
            if self.rows.is_empty() {
                break;
            }
            if let Some(mut earlier) = self.rows.remove(&row.id) {
                lost += u64::from(replaces(row, &earlier));
                earlier.interval.merge(&row.interval);
                row.interval = earlier.interval;
            }
        }
        live.extend(self.rows.into_values());
        lost
    }
}

/// What a user's code made of two intervals cannot be added up, so only the later is kept.
fn replaces(later: &Series, earlier: &Series) -> bool {
    later.id.kind() == Kind::Custom && !later.interval.is_idle() && !earlier.interval.is_idle()
}
