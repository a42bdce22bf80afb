//! The part of a reader that the registry knows: what it wants, and how far it has read.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::carry::Carry;
use super::removed_rows::RemovedRows;
use super::{LiveSeries, ReaderKey, Registry, WeakRegistry, paths};
use crate::cell::tree::PathCursor;
use crate::clock::Moment;
use crate::data::{Kind, SeriesId};
use crate::sync::Lock;

pub(super) type Filter = Box<dyn Fn(&SeriesId) -> bool + Send + Sync>;

pub(super) struct Inbox {
    pub(super) key: ReaderKey,
    pub(super) filter: Option<Filter>,
    pub(super) progress: Arc<Progress>,
}

/// What a reader has yet to see, apart from what each series keeps under its key.
pub(super) struct Progress {
    pub(super) removed_rows: Lock<RemovedRows>,
    pub(super) carry: Lock<Carry>,
    pub(super) starts: Lock<Starts>,
    pub(super) paths: Lock<PathCursor>,
}

/// When the current intervals began.
#[derive(Clone)]
pub(super) struct Starts {
    all: Moment,
    /// For the series with one own interval, or none, that were read apart since then.
    pub(super) apart: HashMap<Option<Duration>, Moment>,
}

impl Starts {
    pub(super) fn at(all: Moment) -> Self {
        let apart = HashMap::new();
        Self { all, apart }
    }
}

impl Progress {
    pub(super) fn restart(&self, now: Moment) {
        *self.removed_rows.lock() = RemovedRows::default();
        *self.carry.lock() = Carry::default();
        *self.starts.lock() = Starts::at(now);
        *self.paths.lock() = paths::origin();
    }

    pub(super) fn since(&self, own_interval: Option<Duration>) -> Moment {
        let starts = self.starts.lock();
        *starts.apart.get(&own_interval).unwrap_or(&starts.all)
    }
}

impl Inbox {
    #[inline]
    pub(super) fn accepts(&self, id: &SeriesId) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter(id))
    }

    /// Introduces the reader to the sources that keep an accumulator for each.
    pub(super) fn admit_to(&self, all: &[Arc<LiveSeries>]) {
        for series in all {
            if (series.id()).is_some_and(|id| id.kind() == Kind::Custom && self.accepts(&id)) {
                series.source.admit(self.key);
            }
        }
    }
}

/// A reader's place. While it lives, the registry keeps what that reader has not seen.
pub(crate) struct Bookmark {
    pub(super) key: ReaderKey,
    pub(super) progress: Arc<Progress>,
    /// Weak, so that the registry can keep a bookmark.
    registry: WeakRegistry,
}

impl Bookmark {
    /// At the registry's start. It accepts nothing until it is opened.
    pub(super) fn new(registry: &Registry) -> Arc<Self> {
        let paths = paths::origin();
        let mut lists = registry.0.lists.lock();
        let free = lists.readers.iter().position(Option::is_none);
        let at = free.unwrap_or_else(|| {
            lists.readers.push(None);
            lists.readers.len() - 1
        });
        let bookmark = Self {
            key: ReaderKey(at as u32),
            progress: Arc::new(Progress {
                removed_rows: Lock::default(),
                carry: Lock::default(),
                paths: Lock::new(paths),
                starts: Lock::new(Starts::at(lists.forked.unwrap_or(registry.0.started))),
            }),
            registry: registry.downgrade(),
        };
        lists.readers[at] = Some(bookmark.closed_inbox());
        Arc::new(bookmark)
    }

    /// Lets in what passes `filter`, in place of whatever did before. `backlog` gives the last
    /// rows of series that went earlier.
    pub(super) fn open(
        &self,
        registry: &Registry,
        filter: Option<Filter>,
        backlog: impl FnOnce(&RemovedRows) -> RemovedRows,
    ) -> Arc<Inbox> {
        let inbox = self.inbox(filter);
        let mut lists = registry.0.lists.lock();
        let mut removed_rows = self.progress.removed_rows.lock();
        let own = std::mem::take(&mut *removed_rows);
        let mut earlier = backlog(&lists.unclaimed).or(own);
        *removed_rows = earlier.take_where(|id| inbox.accepts(id));
        drop(removed_rows);
        lists.readers[self.key.0 as usize] = Some(inbox.clone());
        let existing = lists.series.clone();
        drop(lists);
        inbox.admit_to(&existing);
        inbox
    }

    /// Where its current interval began.
    #[cfg(feature = "report")]
    pub(crate) fn since(&self) -> Moment {
        self.progress.since(None)
    }

    fn inbox(&self, filter: Option<Filter>) -> Arc<Inbox> {
        Arc::new(Inbox {
            key: self.key,
            filter,
            progress: self.progress.clone(),
        })
    }

    fn closed_inbox(&self) -> Arc<Inbox> {
        self.inbox(Some(Box::new(|_| false)))
    }
}

impl Drop for Bookmark {
    fn drop(&mut self) {
        let Some(registry) = self.registry.upgrade() else {
            return;
        };
        let (lists, at) = (&registry.0.lists, self.key.0 as usize);
        // The key stays taken until no series remembers it.
        lists.lock().readers[at] = Some(self.closed_inbox());
        let all = lists.lock().series.clone();
        all.iter().for_each(|series| series.forget(self.key));
        lists.lock().readers[at] = None;
    }
}
