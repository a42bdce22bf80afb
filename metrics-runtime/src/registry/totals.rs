//! The totals of all series, kept from one scrape to the next.

use std::sync::Arc;

use super::carry::Carry;
use super::reader::Reader;
use super::{Bookmark, Registry};
use crate::cell::{SumAddress, WaitBudget};
use crate::clock::Moment;
use crate::data::{Kind, Series, Snapshot, Value};
use crate::sync::ReaderLock;

/// A reader that only ever wants totals, so that the series keep nothing for it. It updates its
/// rows in place, and of each row only the total.
pub(crate) struct Totals {
    reader: Reader,
    rows: Vec<Series>,
    /// By row: a counter's total, where that is newer than the row's. A scrape of many counters is
    /// bound by memory, and these are a fifth of the size of rows.
    counts: Vec<Option<u64>>,
    /// Where each of the registry's series stood, in the list of this generation.
    places: Vec<Place>,
    /// The cells of the counters among `places`, in order, each with its row.
    counters: Vec<(SumAddress, u32)>,
    generation: Option<u64>,
    carry: Carry,
    /// The rows to which `carry` was added, with their own totals.
    own_totals: Vec<(usize, Value)>,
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
            counts: Vec::new(),
            places: Vec::new(),
            counters: Vec::new(),
            generation: None,
            carry: Carry::default(),
            own_totals: Vec::new(),
        }
    }

    /// By row, the totals that stand in for those in [`rows`](Self::rows). It may be shorter.
    pub(crate) fn counts(&self) -> &[Option<u64>] {
        &self.counts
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
            counts,
            places,
            counters,
            generation,
            carry,
            own_totals,
        } = self;
        for (at, total) in own_totals.drain(..) {
            rows[at].total = total;
        }
        let (reading, removed) = reader.begin_totals(now);
        SumAddress::totals(counters, |row, total| counts[*row as usize] = Some(total));
        // Only now is it known that no counter was removed, and its cell reused, meanwhile.
        let (all, current) = {
            let lists = reading.registry.0.lists.lock();
            (lists.series.clone(), lists.generation)
        };
        let mut same = generation.replace(current) == Some(current);
        if !same {
            rows.clear();
            counts.clear();
            *places = vec![Place::Absent; all.len()];
        }

        let (wanted, mut wait, mut next) = (reader.wanted(), WaitBudget::new(), 0);
        for (series, place) in all.iter().zip(&mut *places) {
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
                    counts.insert(next, None);
                    same = false;
                }
            }
            next += 1;
        }
        if !same {
            *counters = counters_among(places);
        }
        if !removed.is_empty() || !carry.is_empty() {
            // They add to the rows' own totals.
            for (row, count) in rows.iter_mut().zip(counts) {
                count
                    .take()
                    .inspect(|count| row.total = Value::Count(*count));
            }
        }
        removed.add_to(rows, Some(carry));
        *own_totals = carry.add_to(rows, |_| true);
        reader.log_problems();
        if rows.len() > next {
            *generation = None;
        }
        same && rows.len() == next
    }
}

fn counters_among(places: &[Place]) -> Vec<(SumAddress, u32)> {
    let with_rows = places
        .iter()
        .filter(|place| !matches!(place, Place::Absent));
    let counter = |(place, row): (&Place, u32)| match place {
        Place::Counter(address) => Some((*address, row)),
        Place::Absent | Place::Row => None,
    };
    let mut counters: Vec<_> = with_rows.zip(0..).filter_map(counter).collect();
    counters.sort_unstable();
    counters
}

/// The place of a program that scrapes without keeping a reader.
struct LastScrape(ReaderLock<Option<Arc<Bookmark>>>);

impl Default for LastScrape {
    fn default() -> Self {
        Self(ReaderLock::new(None))
    }
}

impl Registry {
    /// A snapshot in which a series that was created again since the last call goes on counting.
    pub(crate) fn scrape(&self) -> Snapshot {
        let last = self.extension::<LastScrape>();
        let _fork = crate::sync::fork::ForkGuard::enter();
        let mut last = last.0.lock();
        // It never reads, so a custom metric's share for it would only grow.
        let open = || self.reader_where(|id| id.kind() != Kind::Custom).bookmark();
        let progress = &last.get_or_insert_with(open).progress;
        let removed = progress.removed_rows.lock().take_where(|_| true);
        progress.removed_rows.lock().spare_existing_series();
        let mut snapshot = self.snapshot();
        let (live, mut carry) = (snapshot.series.len(), progress.carry.lock());
        removed.add_to(&mut snapshot.series, Some(&mut carry));
        carry.add_to(&mut snapshot.series, |_| true);
        snapshot.series.truncate(live);
        snapshot
    }
}
