//! What every public handle wraps.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::{LiveSeries, Source};
use crate::cell::count_dropped_event;
use crate::data::{Trends, Value};

/// A way to record into a series. Families count these, to know when a series may go.
pub(crate) struct Handle<S>(Option<Arc<LiveSeries<S>>>);

impl<S> Handle<S> {
    /// For a stand-in, which must be made without allocating.
    pub(crate) const NONE: Self = Self(None);

    pub(crate) fn new(series: Arc<LiveSeries<S>>) -> Self {
        series.handles.fetch_add(1, Relaxed);
        Self(Some(series))
    }

    pub(crate) fn series(&self) -> Option<&Arc<LiveSeries<S>>> {
        self.0.as_ref()
    }

    #[inline(always)]
    pub(crate) fn source(&self) -> Option<&S> {
        Some(&self.0.as_ref()?.source)
    }

    /// Records one event in the source, or else counts it as dropped.
    #[inline(always)]
    pub(crate) fn write(&self, record: impl FnOnce(&S)) {
        self.source().map_or_else(count_dropped_event, record);
    }
}

impl<S: Source> Handle<S> {
    pub(crate) fn total(&self) -> Value {
        self.series().map_or(Value::Empty, |series| series.total())
    }

    pub(crate) fn trends(&self) -> Option<Trends> {
        self.series()?.trends()
    }

    /// Shows an event that is about to be recorded to the tests that capture this thread.
    #[inline(always)]
    pub(crate) fn offer(&self, _event: impl FnOnce() -> Value) {
        #[cfg(feature = "testing")]
        super::capture::offer(|| Some((self.series()?.id()?, _event())));
    }
}

impl<S> Clone for Handle<S> {
    fn clone(&self) -> Self {
        self.0.clone().map_or(Self::NONE, Self::new)
    }
}

impl<S> Drop for Handle<S> {
    fn drop(&mut self) {
        if let Some(series) = &self.0 {
            series.handles.fetch_sub(1, Release);
        }
    }
}

impl<S: Source> fmt::Debug for Handle<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.series().and_then(|series| series.id()) {
            Some(id) => write!(f, "{id}"),
            None => f.write_str("unregistered"),
        }
    }
}
