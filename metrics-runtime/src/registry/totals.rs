//! The totals of all series, kept from one scrape to the next.

use super::reader::Reader;
use crate::cell::{SumAddress, WaitBudget};
use crate::clock::Moment;
use crate::data::{Series, Value};

/// A reader that only ever wants totals, so that the series keep nothing for it. It updates its
/// rows in place, and of each row only the total.
pub(crate) struct Totals {
    reader: Reader,
    rows: Vec<Series>,
    /// Where each of the registry's series stood, in the list of this generation.
    places: Vec<Place>,
    generation: Option<u64>,
}

#[derive(Clone, Copy)]
enum Place {
    /// Filtered out, or hidden until it is used.
    Absent,
    Row,
    /// A row whose total can be read straight from its cell.
    Counter(SumAddress),
}

impl Totals {
    pub(crate) fn new(reader: Reader) -> Self {
        Self {
            reader,
            rows: Vec::new(),
            places: Vec::new(),
            generation: None,
        }
    }

    /// Removed series are in them once, last.
    pub(crate) fn rows(&self) -> &[Series] {
        &self.rows
    }

    /// Makes the next update report a change.
    pub(crate) fn forget(&mut self) {
        self.generation = None;
    }

    /// Returns whether the rows are of the same series as before.
    pub(crate) fn update(&mut self, now: Moment) -> bool {
        let Self {
            reader,
            rows,
            places,
            generation,
        } = self;
        let (reading, removed) = reader.begin_totals(now);
        read_counters(places, rows);
        // Only now is it known that no counter was removed, and its cell reused, meanwhile.
        let (all, current) = {
            let lists = reading.registry.0.lists.lock();
            (lists.series.clone(), lists.generation)
        };
        let mut same = generation.replace(current) == Some(current);
        if !same {
            rows.clear();
            *places = vec![Place::Absent; all.len()];
        }

        let (wanted, mut wait, mut next) = (reader.wanted(), WaitBudget::new(), 0);
        for (series, place) in all.iter().zip(places) {
            match place {
                Place::Counter(_) => {}
                Place::Row => series.update(&mut rows[next], &reading, &mut wait),
                Place::Absent => {
                    let Some(row) = series.read(None, &reading, &wanted, &mut wait) else {
                        continue;
                    };
                    *place = series
                        .source
                        .running_total()
                        .map_or(Place::Row, Place::Counter);
                    rows.insert(next, row);
                    same = false;
                }
            }
            next += 1;
        }
        removed.add_to(rows);
        reader.log_problems();
        if rows.len() > next {
            *generation = None;
        }
        same && rows.len() == next
    }
}

fn read_counters(places: &[Place], rows: &mut [Series]) {
    let with_rows = places
        .iter()
        .filter(|place| !matches!(place, Place::Absent));
    for (place, row) in with_rows.zip(rows) {
        if let (Place::Counter(address), Value::Count(total)) = (place, &mut row.total) {
            *total = address.total();
        }
    }
}
