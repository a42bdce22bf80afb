//! Independent cursors over a registry.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::removed_rows::RemovedRows;
use super::{Problem, ReaderKey, Reading, Registry};
use crate::cell::{WaitBudget, take_dropped_events};
use crate::clock::Moment;
use crate::data::{Kind, Series, SeriesId, Snapshot};
use crate::sync::Lock;

type Filter = Box<dyn Fn(&SeriesId) -> bool + Send + Sync>;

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
    registry: Registry,
    inbox: Arc<Inbox>,
    /// A reporter's reader leaves problems to another thread, so that a blocked log cannot stop it.
    logs_problems: bool,
}

/// The part of a reader that the registry writes to.
pub(super) struct Inbox {
    pub(super) key: ReaderKey,
    filter: Option<Filter>,
    pub(super) removed_rows: Lock<RemovedRows>,
    starts: Lock<Starts>,
}

/// When the current intervals began.
struct Starts {
    all: Moment,
    /// For the series with one own interval, or none, that were read apart since then.
    apart: HashMap<Option<Duration>, Moment>,
}

impl Inbox {
    #[inline]
    pub(super) fn accepts(&self, id: &SeriesId) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter(id))
    }

    pub(super) fn since(&self, own_interval: Option<Duration>) -> Moment {
        let starts = self.starts.lock();
        starts
            .apart
            .get(&own_interval)
            .copied()
            .unwrap_or(starts.all)
    }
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

    /// Everything since the registry was created. It disturbs no reader.
    pub fn snapshot(&self) -> Snapshot {
        let (start, end) = (self.0.started, self.now());
        let reading = Reading {
            registry: self,
            reader: None,
            pull: false,
            last: false,
            now: end,
            elapsed: end.since(start),
        };
        self.prepare_read(end);
        let series = self.collect(&reading, |_| true);
        self.log_problems();
        Snapshot::new(start, end, series)
    }

    fn new_reader(&self, filter: Option<Filter>) -> Reader {
        let logs_problems = filter.is_none();
        let mut lists = self.0.lists.lock();
        let at = lists
            .readers
            .iter()
            .position(Option::is_none)
            .unwrap_or_else(|| {
                lists.readers.push(None);
                lists.readers.len() - 1
            });
        let starts = Lock::new(Starts {
            all: self.0.started,
            apart: HashMap::new(),
        });
        let inbox = Arc::new(Inbox {
            key: ReaderKey(at as u32),
            filter,
            removed_rows: Lock::default(),
            starts,
        });
        *inbox.removed_rows.lock() = lists.unclaimed.clone().take_where(|id| inbox.accepts(id));
        lists.readers[at] = Some(inbox.clone());
        let existing = lists.series.clone();
        drop(lists);
        for series in existing.iter() {
            if series
                .id()
                .is_some_and(|id| id.kind() == Kind::Custom && inbox.accepts(&id))
            {
                series.source.admit(inbox.key);
            }
        }
        Reader {
            registry: self.clone(),
            inbox,
            logs_problems,
        }
    }

    fn prepare_read(&self, now: Moment) {
        self.maintenance()
            .iter()
            .for_each(|task| task.before_read(now));
        let dropped = if self.is_global() {
            take_dropped_events()
        } else {
            0
        };
        if dropped > 0 {
            self.problems(Problem::EVENT_DROPPED, dropped, "inside", || {
                "events were dropped: they were recorded while metertree itself was allocating, for a series \
                 that did not exist yet"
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

    /// Reads only the series with this own interval, or with none.
    #[cfg(feature = "report")]
    pub(crate) fn read_due(&mut self, own_interval: Option<Duration>, now: Moment) -> Snapshot {
        let start = self.inbox.since(own_interval);
        self.inbox.starts.lock().apart.insert(own_interval, now);
        let in_use = |interval| self.registry.0.lists.lock().intervals.get(&interval) != Some(&0);
        if !own_interval.is_none_or(in_use) && self.inbox.removed_rows.lock().is_empty() {
            return Snapshot::new(start, now, Vec::new());
        }
        self.read(start, now, |id| id.interval() == own_interval)
    }

    #[cfg(feature = "prometheus")]
    pub(super) fn begin_totals(&self, now: Moment) -> (Reading<'_>, RemovedRows) {
        let (reading, removed) = self.begin(self.restart_all(now), now, |_| true);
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
        let start = self.inbox.since(None);
        *self.inbox.starts.lock() = Starts {
            all: now,
            apart: HashMap::new(),
        };
        start
    }

    fn read(&self, start: Moment, end: Moment, due: impl Fn(&SeriesId) -> bool) -> Snapshot {
        let (reading, removed) = self.begin(start, end, &due);
        let mut series = self
            .registry
            .collect(&reading, |id| due(id) && self.inbox.accepts(id));
        let dropped = removed.add_to(&mut series);
        if dropped > 0 {
            self.registry.last_values_dropped(dropped);
        }
        self.log_problems();
        Snapshot::new(start, end, series)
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
        };
        (reading, inbox.removed_rows.lock().take_where(due))
    }

    pub(super) fn log_problems(&self) {
        if self.logs_problems {
            self.registry.log_problems();
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let (lists, key) = (&self.registry.0.lists, self.inbox.key);
        // The key stays taken, by an inbox that accepts nothing, until no series remembers it.
        let starts = Lock::new(Starts {
            all: self.registry.0.started,
            apart: HashMap::new(),
        });
        let closed = Inbox {
            key,
            filter: Some(Box::new(|_| false)),
            removed_rows: Lock::default(),
            starts,
        };
        lists.lock().readers[key.0 as usize] = Some(Arc::new(closed));
        let all = lists.lock().series.clone();
        all.iter().for_each(|series| series.forget(key));
        lists.lock().readers[key.0 as usize] = None;
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("since", &self.inbox.since(None))
            .finish_non_exhaustive()
    }
}
