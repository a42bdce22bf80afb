//! A series while it records: a source, and what each reader has yet to see of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use super::{ReaderKey, Reading, Source};
use crate::cell::WaitBudget;
use crate::clock::{Clock, Moment};
use crate::data::{Kind, Series, Trends, Value};
use crate::id::SeriesId;
use crate::sync::{Guard, Lock};
use crate::window::History;

/// It has an identity only between `Registry::attach` and `Registry::retire`, and may get another.
pub(crate) struct LiveSeries<S: ?Sized = dyn Source> {
    state: Lock<Collected>,
    pub(super) handles: AtomicU32,
    /// Its index in the registry's list, guarded by that list's lock.
    pub(super) position: AtomicU32,
    pub(crate) source: S,
}

#[derive(Default)]
struct Collected {
    id: Option<SeriesId>,
    total: Value,
    /// Readers that have read it before. The others are owed the total.
    seen_by: u64,
    extras: Option<Box<Extras>>,
}

/// What an idle, ordinary series does not need.
#[derive(Default)]
struct Extras {
    /// What other readers drained, for each reader that has yet to see it.
    owed: Vec<(ReaderKey, Value)>,
    timeline: Option<Box<Timeline>>,
    hidden_until_used: bool,
}

/// For the series that care when things happened.
struct Timeline {
    clock: Clock,
    history: Option<Box<History>>,
    last_write: Moment,
    writes: u64,
}

impl<S> LiveSeries<S> {
    pub(crate) fn new(source: S) -> Arc<Self> {
        let (handles, position) = (AtomicU32::new(0), AtomicU32::new(0));
        Arc::new(Self {
            state: Lock::default(),
            handles,
            position,
            source,
        })
    }
}

impl<S: Source + ?Sized> LiveSeries<S> {
    pub(crate) fn id(&self) -> Option<SeriesId> {
        self.state.lock().id.clone()
    }

    /// How many [`Handle`](super::Handle)s there are. All writes through the dropped ones are visible.
    pub(crate) fn handles(&self) -> u32 {
        self.handles.load(Ordering::Acquire)
    }

    /// Keeps it out of snapshots until something is recorded in it.
    pub(crate) fn hide_until_used(&self) {
        self.state
            .lock()
            .extras
            .get_or_insert_default()
            .hidden_until_used = true;
    }

    /// Undoes `hide_until_used`.
    pub(crate) fn show(&self) {
        if let Some(extras) = &mut self.state.lock().extras {
            extras.hidden_until_used = false;
        }
    }

    /// All the events that it has recorded.
    pub(crate) fn total(&self) -> Value {
        let mut state = self.state.lock();
        state.refresh_now(&self.source);
        state.total.clone()
    }

    /// Its rates and windows, brought up to date.
    pub(crate) fn trends(&self) -> Option<Trends> {
        let mut state = self.state.lock();
        let now = state.refresh_now(&self.source)?;
        state.trends(now)
    }

    /// Brings its history up to date. Returns for how long nothing was recorded, if it keeps track.
    pub(crate) fn sample(&self, now: Moment, wait: &mut WaitBudget) -> Option<Duration> {
        let mut state = self.state.lock();
        state.timeline()?;
        state.refresh(&self.source, None, Some(now), wait);
        Some(now.since(state.timeline()?.last_write))
    }

    /// Puts off its expiry as an event would.
    pub(crate) fn note_use(&self, now: Moment) {
        let mut state = self.state.lock();
        let extras = state.extras.as_mut();
        if let Some(timeline) = extras.and_then(|extras| extras.timeline.as_mut()) {
            timeline.last_write = now;
        }
    }

    /// Returns whether it wants to be sampled.
    pub(super) fn name(&self, id: SeriesId, clock: &Clock) -> bool {
        let now = clock.now();
        let history = History::for_series(&id, now);
        let sampled = history.is_some();
        let mut state = self.state.lock();
        if sampled || id.options().expire_after.is_some() {
            let timeline = Timeline {
                clock: clock.clone(),
                history,
                last_write: now,
                writes: 0,
            };
            state.extras.get_or_insert_default().timeline = Some(Box::new(timeline));
        }
        state.id = Some(id);
        sampled
    }

    /// A row whose interval is what `cursor` has not seen, or without a cursor the total.
    #[inline]
    pub(super) fn read(
        &self,
        cursor: Option<ReaderKey>,
        reading: &Reading<'_>,
        wanted: impl FnOnce(&SeriesId) -> bool,
        wait: &mut WaitBudget,
    ) -> Option<Series> {
        let mut state = self.state.lock();
        if !wanted(state.id.as_ref()?) {
            return None;
        }
        let fresh = state.refresh(&self.source, cursor, Some(reading.now), wait);
        let mut row = state.row(&self.source, cursor, fresh, reading.now)?;
        if matches!(row.interval, Value::Empty) {
            self.source.shrink();
        }
        self.complete(state, reading, &mut row);
        (!row.id.options().only_while_running || !row.interval.is_idle()).then_some(row)
    }

    #[inline]
    fn complete(&self, state: Guard<'_, Collected>, reading: &Reading<'_>, row: &mut Series) {
        let _state = (!self.source.calls_out()).then_some(state);
        self.source.complete(reading, row);
    }

    /// Brings a row's total up to date. If the series has been removed, the row stays as it is.
    #[cfg(feature = "prometheus")]
    pub(super) fn update(&self, row: &mut Series, reading: &Reading<'_>, wait: &mut WaitBudget) {
        let mut state = self.state.lock();
        if state
            .id
            .as_ref()
            .is_some_and(|id| id.serial() == row.id.serial())
        {
            let count_before = row.total.count();
            // Lets go of a distribution, which the merge would otherwise have to copy.
            (row.interval, row.total) = (Value::Empty, Value::Empty);
            state.refresh(&self.source, None, Some(reading.now), wait);
            row.total = state.total.clone();
            if row.total.count() == count_before {
                self.source.shrink();
            }
            self.complete(state, reading, row);
        }
    }

    /// Takes its identity away, and gives the last row for each of `cursors`.
    pub(super) fn finish(&self, cursors: &[Option<ReaderKey>], now: Moment) -> Vec<Option<Series>> {
        let mut state = self.state.lock();
        state.refresh(&self.source, None, Some(now), &mut WaitBudget::new());
        let rows = cursors
            .iter()
            .map(|cursor| state.row(&self.source, *cursor, Value::Empty, now))
            .collect();
        *state = Collected::default();
        rows
    }

    /// Gives a new reader what `other` has yet to see, in place of the total.
    #[cfg(feature = "report")]
    pub(super) fn inherit(&self, heir: ReaderKey, other: ReaderKey) {
        let mut state = self.state.lock();
        let mut all_owed = state.extras.iter().flat_map(|extras| &extras.owed);
        let owed = all_owed.find(|(key, _)| *key == other).cloned();
        if owed.is_some() || state.seen_by & other.bit() != 0 {
            state.seen_by |= heir.bit();
            if owed.is_some() || heir.bit() == 0 {
                let owed = owed.map_or(Value::Empty, |(_, value)| value);
                state.extras.get_or_insert_default().owed.push((heir, owed));
            }
        }
        drop(state);
        self.source.inherit(heir, other);
    }

    /// Forgets its events, but not a level. Readers of a custom kind must be admitted again.
    pub(super) fn restart(&self, clock: &Clock) {
        let mut state = self.state.lock();
        let is_level = |id: &SeriesId| {
            matches!(id.kind(), Kind::Gauge | Kind::SignedCounter)
                && !id.options().is_work_in_progress
        };
        let Some(id) = state.id.clone().filter(|id| !is_level(id)) else {
            return;
        };
        self.source.drain(&mut WaitBudget::none());
        self.source.reset();
        (state.total, state.seen_by) = (Value::Empty, 0);
        state
            .extras
            .iter_mut()
            .for_each(|extras| extras.owed.clear());
        drop(state);
        self.name(id, clock);
    }

    pub(super) fn forget(&self, reader: ReaderKey) {
        let mut state = self.state.lock();
        state.take_owed(reader);
        state.seen_by &= !reader.bit();
        drop(state);
        self.source.forget(reader);
    }
}

impl Collected {
    fn timeline(&self) -> Option<&Timeline> {
        self.extras.as_ref()?.timeline.as_deref()
    }

    fn trends(&self, now: Moment) -> Option<Trends> {
        Some(self.timeline()?.history.as_ref()?.trends(now))
    }

    fn refresh_now(&mut self, source: &(impl Source + ?Sized)) -> Option<Moment> {
        let now = self.timeline().map(|timeline| timeline.clock.now());
        self.refresh(source, None, now, &mut WaitBudget::new());
        now
    }

    /// Drains the source for all readers. Returns what was new, which `drainer` is not owed again.
    #[inline]
    fn refresh(
        &mut self,
        source: &(impl Source + ?Sized),
        drainer: Option<ReaderKey>,
        now: Option<Moment>,
        wait: &mut WaitBudget,
    ) -> Value {
        let fresh = match source.running_total() {
            Some(cell) => match cell.total().wrapping_sub(self.total.count().unwrap_or(0)) {
                0 => Value::Empty,
                increase => Value::Count(increase),
            },
            None => source.drain(wait),
        };
        let any = !matches!(fresh, Value::Empty);
        if any {
            self.total.merge(&fresh);
            self.owe_to_others(&fresh, drainer);
        }
        if let Some(timeline) = self
            .extras
            .as_mut()
            .and_then(|extras| extras.timeline.as_mut())
            && let Some(now) = now
        {
            let writes = source.writes();
            if std::mem::replace(&mut timeline.writes, writes) != writes || any {
                timeline.last_write = now;
            }
            if let Some(history) = &mut timeline.history {
                history.advance(now, &self.total);
            }
        }
        fresh
    }

    fn owe_to_others(&mut self, fresh: &Value, drainer: Option<ReaderKey>) {
        let mut others = self.seen_by & !drainer.map_or(0, ReaderKey::bit);
        if others == 0 && self.extras.is_none() {
            return;
        }
        let owed = &mut self.extras.get_or_insert_default().owed;
        for (reader, value) in owed
            .iter_mut()
            .filter(|(reader, _)| Some(*reader) != drainer)
        {
            value.merge(fresh);
            others &= !reader.bit();
        }
        owed.reserve_exact(others.count_ones() as usize);
        while others != 0 {
            owed.push((ReaderKey(others.trailing_zeros()), fresh.clone()));
            others &= others - 1;
        }
    }

    fn take_owed(&mut self, reader: ReaderKey) -> Option<Value> {
        let extras = self.extras.as_mut()?;
        let at = extras.owed.iter().position(|(key, _)| *key == reader)?;
        let (_, value) = extras.owed.swap_remove(at);
        if extras.owed.is_empty() && extras.timeline.is_none() && !extras.hidden_until_used {
            self.extras = None;
        }
        Some(value)
    }

    /// What `reader` has not seen, `fresh` included. After this it has.
    fn settle(&mut self, reader: ReaderKey, fresh: Value) -> Value {
        let unseen = match self.take_owed(reader) {
            Some(mut owed) => {
                owed.merge(&fresh);
                owed
            }
            None if self.seen_by & reader.bit() != 0 => fresh,
            None => self.total.clone(),
        };
        self.seen_by |= reader.bit();
        if reader.bit() == 0 {
            self.extras
                .get_or_insert_default()
                .owed
                .push((reader, Value::Empty));
        }
        unseen
    }

    #[inline]
    fn row(
        &mut self,
        source: &(impl Source + ?Sized),
        cursor: Option<ReaderKey>,
        fresh: Value,
        now: Moment,
    ) -> Option<Series> {
        let hidden = self
            .extras
            .as_ref()
            .is_some_and(|extras| extras.hidden_until_used);
        if hidden && matches!(self.total, Value::Empty) && source.writes() == 0 {
            return None;
        }
        Some(Series {
            id: self.id.clone()?,
            interval: match cursor {
                Some(reader) => self.settle(reader, fresh),
                None => self.total.clone(),
            },
            total: self.total.clone(),
            trends: self.trends(now).map(Box::new),
            removed: false,
        })
    }
}
