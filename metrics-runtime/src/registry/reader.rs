//! Independent cursors over a registry.

use std::fmt;
use std::sync::Arc;
#[cfg(feature = "report")]
use std::time::Duration;

use super::inbox::{Bookmark, Filter, Inbox, Starts};
use super::removed_rows::RemovedRows;
use super::{Problem, Reading, Registry, paths};
use crate::cell::{WaitBudget, take_dropped_events};
use crate::clock::Moment;
use crate::data::{Series, SeriesId, Snapshot};

/// Reads a registry interval by interval. Every event is in exactly one interval of every reader,
/// and readers never disturb each other.
///
/// A reader's first interval starts with the registry, so nothing recorded earlier is missed.
///
/// ```
/// let registry = metertree::Registry::new();
/// let jobs = registry.root().counter("jobs");
/// let (mut fast, mut slow) = (registry.reader(), registry.reader());
/// let count = |reader: &mut metertree::Reader| {
///     reader.get_value_and_reset().get("jobs").unwrap().interval().count()
/// };
///
/// jobs.add(2);
/// assert_eq!(count(&mut fast), Some(2));
/// jobs.add(3);
/// assert_eq!(count(&mut fast), Some(3));
/// assert_eq!(count(&mut slow), Some(5));
/// ```
pub struct Reader {
    inbox: Arc<Inbox>,
    #[cfg_attr(
        not(feature = "report"),
        expect(dead_code, reason = "it only has to live")
    )]
    bookmark: Arc<Bookmark>,
    registry: Registry,
}

impl Registry {
    /// A new, independent reader.
    pub fn reader(&self) -> Reader {
        self.new_reader(None)
    }

    /// A reader that neither sees nor accumulates other series. The filter runs under locks.
    #[cfg(feature = "report")]
    pub(crate) fn reader_where(
        &self,
        filter: impl Fn(&SeriesId) -> bool + Send + Sync + 'static,
    ) -> Reader {
        self.new_reader(Some(Box::new(filter)))
    }

    /// The same, going on from where another reader is or was. The two share that place.
    #[cfg(feature = "report")]
    pub(crate) fn reader_at(
        &self,
        bookmark: &Arc<Bookmark>,
        filter: impl Fn(&SeriesId) -> bool + Send + Sync + 'static,
    ) -> Reader {
        let no_backlog = |_: &RemovedRows| RemovedRows::default();
        self.open_reader(bookmark.clone(), Some(Box::new(filter)), no_backlog)
    }

    /// The same with a place of its own, which begins at `other`.
    #[cfg(feature = "report")]
    pub(crate) fn reader_beside(
        &self,
        other: &Bookmark,
        filter: impl Fn(&SeriesId) -> bool + Send + Sync + 'static,
    ) -> Reader {
        let own = Bookmark::new(self);
        let (all, starts) = (self.all_series(), other.progress.starts.lock().clone());
        *own.progress.starts.lock() = starts;
        let paths = other.progress.paths.lock().clone();
        *own.progress.paths.lock() = paths;
        all.iter()
            .for_each(|series| series.inherit(own.key, other.key));
        let backlog = |_: &RemovedRows| other.progress.removed_rows.lock().clone();
        self.open_reader(own, Some(Box::new(filter)), backlog)
    }

    /// Everything since the registry was created. It disturbs no reader.
    pub fn snapshot(&self) -> Snapshot {
        let start = self.0.lists.lock().forked.unwrap_or(self.0.started);
        let end = self.now();
        let reading = Reading {
            registry: self,
            reader: None,
            pull: false,
            last: false,
            now: end,
            elapsed: end.since(start),
            running: Default::default(),
        };
        self.prepare_read(end);
        let series = self.collect(&reading, |_| true);
        let paths = reading.paths(&mut paths::origin());
        self.log_problems_aside();
        Snapshot {
            start,
            end,
            series,
            paths,
        }
    }

    fn new_reader(&self, filter: Option<Filter>) -> Reader {
        self.open_reader(Bookmark::new(self), filter, RemovedRows::clone)
    }

    fn open_reader(
        &self,
        bookmark: Arc<Bookmark>,
        filter: Option<Filter>,
        backlog: impl FnOnce(&RemovedRows) -> RemovedRows,
    ) -> Reader {
        Reader {
            inbox: bookmark.open(self, filter, backlog),
            bookmark,
            registry: self.clone(),
        }
    }

    fn prepare_read(&self, now: Moment) {
        self.maintenance()
            .iter()
            .for_each(|task| task.before_read(now));
        if !self.is_global() {
            return;
        }
        self.warn_if_the_tree_is_full();
        let dropped = take_dropped_events();
        if dropped > 0 {
            self.problems(Problem::EVENT_DROPPED, dropped, "inside", || {
                "events were dropped: they were recorded while metertree itself was allocating, for a series \
                 that did not exist yet, or a FloatHistogram was given a negative value, infinity or NaN"
                    .into()
            });
        }
    }

    /// A row for every wanted series, whose interval is what `reading`'s reader has not seen.
    fn collect(&self, reading: &Reading<'_>, wanted: impl Fn(&SeriesId) -> bool) -> Vec<Series> {
        let all = self.0.lists.lock().series.clone();
        let (wanted, mut wait) = (existing(wanted), WaitBudget::new());
        let mut rows = Vec::with_capacity(all.len());
        rows.extend(
            all.iter()
                .filter_map(|series| series.read(reading.reader, reading, &wanted, &mut wait)),
        );
        rows.shrink_to_fit();
        rows
    }
}

/// A key that is removed and used again during a read could turn up twice, since families reuse
/// their series. So a read leaves out the identities that are made after it has its list.
fn existing(wanted: impl Fn(&SeriesId) -> bool) -> impl Fn(&SeriesId) -> bool {
    let watermark = SeriesId::serial_watermark();
    move |id| id.serial() < watermark && wanted(id)
}

impl Reader {
    /// All that happened since this reader's last call.
    pub fn get_value_and_reset(&mut self) -> Snapshot {
        self.read_at(self.registry.now())
    }

    pub(crate) fn read_at(&mut self, now: Moment) -> Snapshot {
        let start = self.restart_all(now);
        self.read(start, now, |_| true)
    }

    #[cfg(feature = "report")]
    pub(crate) fn bookmark(&self) -> Arc<Bookmark> {
        self.bookmark.clone()
    }

    /// Reads only the series with this own interval, or with none.
    #[cfg(feature = "report")]
    pub(crate) fn read_due(&mut self, own_interval: Option<Duration>, now: Moment) -> Snapshot {
        let start = self.inbox.progress.since(own_interval);
        self.inbox
            .progress
            .starts
            .lock()
            .apart
            .insert(own_interval, now);
        let in_use = |interval| self.registry.0.lists.lock().intervals.get(&interval) != Some(&0);
        if !own_interval.is_none_or(in_use) && self.inbox.progress.removed_rows.lock().is_empty() {
            return Snapshot::new(start, now, Vec::new());
        }
        self.read(start, now, |id| id.interval() == own_interval)
    }

    #[cfg(feature = "prometheus")]
    pub(super) fn begin_totals(&self, now: Moment) -> (Reading<'_>, RemovedRows) {
        let (reading, removed) = self.begin(self.restart_all(now), now, |_| true);
        (self.inbox.progress.removed_rows.lock()).spare_existing_series();
        (
            Reading {
                pull: true,
                ..reading
            },
            removed,
        )
    }

    #[cfg(feature = "prometheus")]
    pub(super) fn wanted(&self) -> impl Fn(&SeriesId) -> bool {
        existing(|id| self.inbox.accepts(id))
    }

    fn restart_all(&self, now: Moment) -> Moment {
        let start = self.inbox.progress.since(None);
        *self.inbox.progress.starts.lock() = Starts::at(now);
        start
    }

    fn read(&self, start: Moment, end: Moment, due: impl Fn(&SeriesId) -> bool) -> Snapshot {
        let (reading, removed) = self.begin(start, end, &due);
        let mut series = self
            .registry
            .collect(&reading, |id| due(id) && self.inbox.accepts(id));
        let mut paths = Vec::new();
        if due(paths::paths_id()) && self.inbox.accepts(paths::paths_id()) {
            paths = reading.paths(&mut self.inbox.progress.paths.lock());
        }
        // A program's own reader shows each life's total, as the series' handle does.
        let dropped = if self.is_reporters() {
            let mut carry = self.inbox.progress.carry.lock();
            let dropped = removed.add_to(&mut series, Some(&mut *carry));
            carry.add_to(&mut series, due);
            dropped
        } else {
            removed.add_to(&mut series, None)
        };
        if dropped > 0 {
            self.registry.last_values_dropped(dropped);
        }
        self.log_problems();
        Snapshot {
            start,
            end,
            series,
            paths,
        }
    }

    /// Takes the removed series first, so that each comes before a live one of its identity.
    fn begin(
        &self,
        start: Moment,
        end: Moment,
        due: impl Fn(&SeriesId) -> bool,
    ) -> (Reading<'_>, RemovedRows) {
        let (registry, inbox) = (&self.registry, &self.inbox);
        registry.prepare_read(end);
        {
            let mut lists = registry.0.lists.lock();
            (lists.unclaimed, lists.was_read) = (RemovedRows::default(), true);
        }
        let reading = Reading {
            registry,
            reader: Some(inbox.key),
            pull: false,
            last: false,
            now: end,
            elapsed: end.since(start),
            running: Default::default(),
        };
        (reading, inbox.progress.removed_rows.lock().take_where(due))
    }

    fn is_reporters(&self) -> bool {
        self.inbox.filter.is_some()
    }

    /// A reporter's reader leaves that to another thread, so that a blocked log cannot stop it.
    pub(super) fn log_problems(&self) {
        if !self.is_reporters() {
            self.registry.log_problems_aside();
        }
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("since", &self.inbox.progress.since(None))
            .finish_non_exhaustive()
    }
}
