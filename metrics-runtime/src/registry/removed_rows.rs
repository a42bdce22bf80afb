//! The last values of removed series, waiting for one reader.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::carry::Carry;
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
    folded: HashMap<SeriesId, Series>,
    /// Series with a lower serial number keep their own row, whatever the cap.
    spared_below: u64,
}

impl RemovedRows {
    /// Beyond the cap, events fold into their family's overflow series, or into
    /// `__overflow__.<last segment>`, or at last into `__overflow__.<kind>`. Readings do not add
    /// up, so for those the result is false: lost.
    pub(super) fn bury(&mut self, row: Series) -> bool {
        if has_room(&self.rows, &row.id, MAX_ROWS) || row.id.serial() < self.spared_below {
            return add(&mut self.rows, row);
        }
        if row.interval.is_idle() || row.id.kind() == Kind::Gauge {
            return true;
        }
        if matches!(row.interval, Value::Datum(_)) {
            return false;
        }
        let row = Series {
            id: self.folded_id(&row.id),
            total: row.interval.clone(),
            trends: None,
            ..row
        };
        add(&mut self.folded, row)
    }

    /// For a reader that takes only totals. Folding a series that it has shown would count those
    /// events twice, since nobody keeps what is new to it.
    #[cfg(feature = "prometheus")]
    pub(super) fn spare_existing_series(&mut self) {
        self.spared_below = SeriesId::serial_watermark();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.folded.is_empty()
    }

    pub(super) fn or(self, other: Self) -> Self {
        if self.is_empty() { other } else { self }
    }

    fn folded_id(&self, id: &SeriesId) -> SeriesId {
        let labels = id.options().label_keys.len();
        if labels > 0 {
            let in_family = SeriesId::new(id.descriptor().clone(), &vec![OVERFLOW; labels]);
            if has_room(&self.folded, &in_family, MAX_FOLDED / 2) {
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
            .filter(|by_leaf| has_room(&self.folded, by_leaf, MAX_FOLDED))
            .unwrap_or_else(|| named(&id.kind().to_string(), None))
    }

    pub(super) fn take_where(&mut self, wanted: impl Fn(&SeriesId) -> bool) -> Self {
        let [rows, folded] = [&mut self.rows, &mut self.folded].map(|rows| {
            let taken = rows.extract_if(|id, _| wanted(id)).collect();
            rows.shrink_to_fit();
            taken
        });
        Self {
            rows,
            folded,
            spared_below: 0,
        }
    }

    /// A series that was created again under the same identity gets one row for both lives, with
    /// the events of both in the interval. The earlier total goes to `carry`. Returns how many
    /// values were lost.
    pub(super) fn add_to(mut self, live: &mut Vec<Series>, mut carry: Option<&mut Carry>) -> u64 {
        if let Some(carry) = &mut carry {
            self.folded.values_mut().for_each(|row| carry.fold(row));
        }
        let mut lost = 0;
        for row in live.iter_mut() {
            if self.is_empty() {
                break;
            }
            let ended = self.rows.remove(&row.id);
            if let (Some(ended), Some(carry)) = (&ended, &mut carry) {
                carry.continue_life(ended, &row.id);
            }
            for mut earlier in ended.into_iter().chain(self.folded.remove(&row.id)) {
                lost += u64::from(replaces(row, &earlier));
                earlier.interval.merge(&row.interval);
                row.interval = earlier.interval;
            }
        }
        for row in self.folded.into_values() {
            add(&mut self.rows, row);
        }
        live.extend(self.rows.into_values());
        lost
    }
}

fn has_room(rows: &HashMap<SeriesId, Series>, id: &SeriesId, limit: usize) -> bool {
    rows.len() < limit || rows.contains_key(id)
}

/// Returns false if an earlier value was lost.
fn add(rows: &mut HashMap<SeriesId, Series>, row: Series) -> bool {
    match rows.entry(row.id.clone()) {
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

/// What a user's code made of two intervals cannot be added up, so only the later is kept.
fn replaces(later: &Series, earlier: &Series) -> bool {
    later.id.kind() == Kind::Custom && !later.interval.is_idle() && !earlier.interval.is_idle()
}
