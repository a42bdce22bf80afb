//! Independent cursors over a registry.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::graveyard::Graveyard;
use super::{Problem, ReaderKey, Reading, Registry};
use crate::cell::{Patience, take_dropped_events};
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
    pub(super) graveyard: Lock<Graveyard>,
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
    #[cfg(any(feature = "report", feature = "oal"))]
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
            now: end,
            elapsed: end.since(start),
        };
        self.prepare_read(end);
        let mut series = Vec::new();
        self.visit(&reading, None, |_| true, |row| series.push(row));
        self.log_problems();
        Snapshot { start, end, series }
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
            graveyard: Lock::default(),
            starts,
        });
        *inbox.graveyard.lock() = lists.unclaimed.clone().take_where(|id| inbox.accepts(id));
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
        self.chores()
            .iter()
            .for_each(|chore| chore.before_read(now));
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

    fn visit(
        &self,
        reading: &Reading<'_>,
        cursor: Option<ReaderKey>,
        wanted: impl Fn(&SeriesId) -> bool,
        mut take: impl FnMut(Series),
    ) {
        let all = self.0.lists.lock().series.clone();
        // A key that is removed and used again during this read could turn up twice in `all`, since
        // families reuse their series. Its new life waits for the next read.
        let watermark = SeriesId::serial_watermark();
        let wanted = |id: &SeriesId| id.serial() < watermark && wanted(id);
        let mut patience = Patience::new();
        for series in all.iter() {
            if let Some(mut row) = series.read(cursor, reading.now, wanted, &mut patience) {
                series.source.complete(reading, &mut row);
                take(row);
            }
        }
    }
}

impl Reader {
    /// All that happened since this reader's last call.
    pub fn get_value_and_reset(&mut self) -> Snapshot {
        self.read_at(self.registry.now())
    }

    pub(crate) fn read_at(&mut self, now: Moment) -> Snapshot {
        let start = self.restart_all(now);
        self.read(Some(self.inbox.key), start, now, |_| true)
    }

    /// Reads only the series with this own interval, or with none.
    #[cfg(feature = "report")]
    pub(crate) fn read_due(&mut self, own_interval: Option<Duration>, now: Moment) -> Snapshot {
        let start = self.inbox.since(own_interval);
        self.inbox.starts.lock().apart.insert(own_interval, now);
        self.read(Some(self.inbox.key), start, now, |id| {
            id.interval() == own_interval
        })
    }

    /// For readers that only ever want totals: the series keep nothing for them. Removed series
    /// still appear once, last; the others keep their order while none is added or removed.
    #[cfg(any(feature = "prometheus", feature = "admin"))]
    pub(crate) fn read_totals(&mut self, now: Moment) -> Snapshot {
        let start = self.restart_all(now);
        self.read(None, start, now, |_| true)
    }

    fn restart_all(&self, now: Moment) -> Moment {
        let start = self.inbox.since(None);
        *self.inbox.starts.lock() = Starts {
            all: now,
            apart: HashMap::new(),
        };
        start
    }

    fn read(
        &self,
        cursor: Option<ReaderKey>,
        start: Moment,
        end: Moment,
        due: impl Fn(&SeriesId) -> bool,
    ) -> Snapshot {
        let (registry, inbox) = (&self.registry, &self.inbox);
        registry.prepare_read(end);
        let mut series = {
            let mut lists = registry.0.lists.lock();
            lists.unclaimed = Graveyard::default();
            Vec::with_capacity(if inbox.filter.is_none() {
                lists.series.len()
            } else {
                0
            })
        };
        // Taken first, so that a removed series always comes before a live one of its identity.
        let removed = inbox.graveyard.lock().take_where(&due);
        let reading = Reading {
            registry,
            reader: Some(inbox.key),
            pull: cursor.is_none(),
            now: end,
            elapsed: end.since(start),
        };
        registry.visit(
            &reading,
            cursor,
            |id| due(id) && inbox.accepts(id),
            |row| series.push(row),
        );
        removed.add_to(&mut series);
        if self.logs_problems {
            registry.log_problems();
        }
        Snapshot { start, end, series }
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
            graveyard: Lock::default(),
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
