//! A user's own read-and-reset metric.

use std::sync::Arc;

use super::guarded::Guarded;
use crate::data::{Datum, Kind, Series};
use crate::id::Spec;
use crate::registry::{Group, LiveSeries, PerReader, ReaderKey, Reading, Source};
use crate::sync::fork::ForkGuard;
use crate::sync::{Lock, ReaderLock};

/// A metric of your own, which gives up what it has gathered when it is read.
///
/// It is read whenever any reader or reporter reads, and each reading goes to all of them. One
/// that reads less often gets the readings since its last time, joined by [`merge`](Self::merge).
/// So nobody steals another's data. It is read a last time by the thread that removes it or closes
/// its group, which must not hold a lock that it needs.
///
/// ```
/// use std::sync::Arc;
/// use std::sync::atomic::{AtomicU64, Ordering};
///
/// #[derive(Default)]
/// struct Peak(AtomicU64);
///
/// impl metertree::CustomMetric for Peak {
///     type Value = u64;
///     fn get_value_and_reset(&self) -> Option<u64> {
///         Some(self.0.swap(0, Ordering::Relaxed)).filter(|peak| *peak > 0)
///     }
///     fn merge(earlier: u64, later: u64) -> u64 {
///         earlier.max(later)
///     }
/// }
///
/// let peak = metertree::root().custom("queue.peak", Peak::default());
/// peak.0.fetch_max(17, Ordering::Relaxed);
/// ```
pub trait CustomMetric: Send + Sync + 'static {
    /// One reading. For a type of your own, implement `From` for [`Datum`], with
    /// [`Datum::display`] or [`Datum::map`].
    type Value: Clone + Into<Datum> + Send;

    /// What happened since the last call; none if there is nothing to send.
    fn get_value_and_reset(&self) -> Option<Self::Value>;

    /// The value of two consecutive intervals together.
    fn merge(earlier: Self::Value, later: Self::Value) -> Self::Value;
}

/// Each reader's share of a metric, and what to show to a snapshot, which has none.
pub(super) struct Shares<T> {
    pub(super) readers: PerReader<T>,
    last_read: Datum,
}

impl<T> Default for Shares<T> {
    fn default() -> Self {
        Self {
            readers: PerReader::default(),
            last_read: Datum::Null,
        }
    }
}

impl<T: Clone> Shares<T> {
    pub(super) fn read(
        &mut self,
        reader: Option<ReaderKey>,
        result: impl FnOnce(T) -> Datum,
    ) -> Datum {
        match reader {
            Some(reader) => {
                self.last_read = self.readers.take(reader).map(result).unwrap_or_default();
                self.last_read.clone()
            }
            None => self
                .readers
                .unclaimed()
                .cloned()
                .map_or_else(|| self.last_read.clone(), result),
        }
    }
}

struct Custom<M: CustomMetric> {
    metric: Arc<M>,
    /// Held while the metric is read, so that readings are merged in their order.
    reading: ReaderLock<()>,
    shares: Lock<Shares<M::Value>>,
    guarded: Guarded,
}

impl<M: CustomMetric> Source for Custom<M> {
    fn complete(&self, reading: &Reading<'_>, row: &mut Series) {
        let read = || {
            let _fork = ForkGuard::enter();
            let _reading = self.reading.lock();
            let fresh = self.metric.get_value_and_reset();
            let mut shares = self.shares.lock();
            if let Some(fresh) = fresh {
                for share in shares.readers.iter_mut() {
                    *share = Some(match share.take() {
                        Some(earlier) => M::merge(earlier, fresh.clone()),
                        None => fresh.clone(),
                    });
                }
            }
            shares.read(reading.reader, Into::into)
        };
        row.set_reading(
            self.guarded
                .call(reading, &row.id, read)
                .unwrap_or_default(),
        );
    }

    fn calls_out(&self) -> bool {
        true
    }

    fn admit(&self, reader: ReaderKey) {
        self.shares.lock().readers.admit(reader);
    }

    fn inherit(&self, heir: ReaderKey, other: ReaderKey) {
        self.shares.lock().readers.inherit(heir, other);
    }

    fn forget(&self, reader: ReaderKey) {
        self.shares.lock().readers.forget(reader);
    }

    fn reset(&self) {
        *self.shares.lock() = Shares::default();
    }
}

impl Group {
    /// Registers a [`CustomMetric`], and gives it back to be updated.
    #[track_caller]
    pub fn custom<M: CustomMetric>(&self, spec: impl Into<Spec>, metric: M) -> Arc<M> {
        let metric = Arc::new(metric);
        let source = Custom {
            metric: metric.clone(),
            reading: ReaderLock::new(()),
            shares: Lock::default(),
            guarded: Guarded::default(),
        };
        self.register(spec.into(), Kind::Custom, false, |_| {
            LiveSeries::new(source)
        });
        metric
    }
}
