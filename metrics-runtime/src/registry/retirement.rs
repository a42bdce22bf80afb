//! Takes a series out of the registry without losing what it last recorded.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::inbox::Inbox;
use super::shared::Lists;
use super::{LiveSeries, Problem, Reading, Registry};
use crate::data::SeriesId;

impl Registry {
    /// Leaves the series' last values for every reader. It can be attached again afterwards.
    pub(crate) fn retire(&self, series: &LiveSeries) {
        let Some(id) = series.id() else { return };
        let Some(audience) = self.0.lists.lock().remove(series, &id) else {
            return;
        };
        let now = self.now();
        let cursors: Vec<_> = audience
            .iter()
            .map(|inbox| inbox.as_ref().map(|inbox| inbox.key))
            .collect();
        let mut kept = true;
        for (inbox, row) in audience.iter().zip(series.finish(&cursors, now)) {
            let Some(mut row) = row else { continue };
            let since = inbox
                .as_ref()
                .map_or(self.0.started, |inbox| inbox.progress.since(id.interval()));
            let reading = Reading {
                registry: self,
                reader: inbox.as_ref().map(|inbox| inbox.key),
                pull: false,
                last: true,
                now,
                elapsed: now.since(since),
                running: Default::default(),
            };
            series.source.complete(&reading, &mut row);
            row.removed = true;
            match inbox {
                Some(inbox) => kept &= inbox.progress.removed_rows.lock().bury(row),
                None => _ = self.0.lists.lock().unclaimed.bury(row),
            }
        }
        series.source.reset();
        if !kept {
            self.last_values_dropped(1);
        }
    }

    pub(super) fn last_values_dropped(&self, count: u64) {
        self.problems(Problem::EVENT_DROPPED, count, "removed", || {
            "the last value of a removed reducer or custom metric was dropped, because its name was used again \
             within one interval or too many removed series were waiting"
                .into()
        });
    }
}

impl Lists {
    /// Returns who gets its last values, where none stands for the readers that are yet to come; or
    /// nothing if the series was not in the list.
    fn remove(&mut self, series: &LiveSeries, id: &SeriesId) -> Option<Vec<Option<Arc<Inbox>>>> {
        let at = series.position.load(Relaxed) as usize;
        if !std::ptr::addr_eq(Arc::as_ptr(self.series.get(at)?), series) {
            return None;
        }
        self.generation += 1;
        let all = Arc::make_mut(&mut self.series);
        all.swap_remove(at);
        if let Some(moved) = all.get(at) {
            moved.position.store(at as u32, Relaxed);
        }
        if let Some(count) = id
            .interval()
            .and_then(|interval| self.intervals.get_mut(&interval))
        {
            *count -= 1;
        }
        let readers = self.readers.iter().flatten();
        let newcomers = (!self.was_read || readers.clone().next().is_none()).then_some(None);
        Some(
            newcomers
                .into_iter()
                .chain(readers.filter(|inbox| inbox.accepts(id)).cloned().map(Some))
                .collect(),
        )
    }
}
