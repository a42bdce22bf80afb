//! The words by which a reader sees a call that has not ended.

use crate::sync::modelled::Ordering::{Acquire, Relaxed, Release};
use crate::sync::modelled::{AtomicU32, AtomicU64, essential};

/// Tells a function's series from all others, for as long as it has a call in progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SeriesKey(pub(in crate::cell) u32);

impl SeriesKey {
    /// The call is not to be shown here, because it is shown elsewhere.
    pub(crate) const HIDDEN: Self = Self(u32::MAX);
    /// It is shown on its path, but in no series.
    #[cfg(feature = "tower")]
    pub(crate) const NONE: Self = Self(u32::MAX - 1);
}

/// No stamp is zero.
const CLOSED: u64 = 0;

/// It has one writer at a time.
pub(crate) struct Listing {
    since: AtomicU64,
    series: AtomicU32,
}

impl Listing {
    pub(super) fn new() -> Self {
        Self {
            since: AtomicU64::new(CLOSED),
            series: AtomicU32::new(0),
        }
    }

    #[inline(always)]
    pub(crate) fn is_open(&self) -> bool {
        self.since.load(Relaxed) != CLOSED
    }

    #[inline(always)]
    pub(crate) fn series(&self) -> SeriesKey {
        SeriesKey(self.series.load(Relaxed))
    }

    #[inline(always)]
    pub(crate) fn open(&self, since: u64, series: SeriesKey) {
        // A reader that sees this series also sees that the call before was closed.
        self.series.store(series.0, essential("series", Release));
        self.since.store(since, Release);
    }

    #[inline(always)]
    pub(crate) fn close(&self) {
        self.since.store(CLOSED, Relaxed);
    }

    /// For a thread that may not be the writer.
    pub(crate) fn close_if_since(&self, since: u64) {
        _ = self.since.compare_exchange(since, CLOSED, Relaxed, Relaxed);
    }

    /// The start and series of the open call, with what `more` reads of it. `more` must acquire
    /// what was released before `open`. A call that ends meanwhile is left out.
    pub(super) fn read<T>(&self, more: impl FnOnce() -> T) -> Option<(u64, SeriesKey, T)> {
        let since = self.since.load(Acquire);
        if since == CLOSED {
            return None;
        }
        let (series, more) = (SeriesKey(self.series.load(Acquire)), more());
        let is_shown = self.since.load(Relaxed) == since && series != SeriesKey::HIDDEN;
        is_shown.then_some((since, series, more))
    }
}

#[cfg(all(test, metertree_loom))]
mod loom_tests {
    use loom::sync::Arc;

    use super::*;
    use crate::sync::modelled::check;

    fn two_calls() {
        let listing = Arc::new(Listing::new());
        let writer = loom::thread::spawn({
            let listing = listing.clone();
            move || {
                listing.open(1, SeriesKey(1));
                listing.close();
                listing.open(2, SeriesKey(2));
            }
        });
        if let Some((since, series, ())) = listing.read(|| ()) {
            assert!(since == u64::from(series.0), "the age is that series' own");
        }
        writer.join().unwrap();
    }

    #[test]
    fn a_start_is_never_seen_with_another_series() {
        check("", two_calls);
    }

    #[test]
    #[should_panic = "the age is that series' own"]
    fn the_listing_fails_without_the_release_of_the_series() {
        check("series", two_calls);
    }
}
