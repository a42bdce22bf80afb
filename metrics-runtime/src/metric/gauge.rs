//! Current values.

use std::sync::atomic::Ordering::Relaxed;

use portable_atomic::AtomicU64;

use super::guarded::Guarded;
use super::{OFF, recorder};
use crate::cell::{LevelCell, Number, SumCell};
use crate::data::{Datum, Kind, Series, Value};
use crate::id::Spec;
use crate::registry::{Group, Handle, LiveSeries, Reading, Source};
use crate::sync::Lock;

/// A current value. Integers stay exact; once a float is added it is a float. It starts at zero.
///
/// For a value that is cheaper to compute when asked, see [`Group::gauge_fn`].
///
/// ```
/// let entries = metertree::Registry::new().root().gauge("cache.entries");
/// entries.set(vec!["a", "b"].len());
/// entries.add(0.5);
/// assert_eq!(entries.get(), 2.5);
/// ```
#[derive(Clone)]
pub struct Gauge(Handle<Level>);

recorder!(Gauge, Gauge, Level, |_| Level {
    value: LevelCell::default(),
    writes: SumCell::new()
});

/// The primitive integers of up to 64 bits, and the floats.
pub trait GaugeValue: sealed::IntoNumber {}

mod sealed {
    pub trait IntoNumber {
        fn into_number(self) -> super::Number;
    }
}

macro_rules! gauge_values {
    ($variant:ident as $wide:ty: $($number:ty),+) => {$(
        impl GaugeValue for $number {}

        impl sealed::IntoNumber for $number {
            #[inline]
            fn into_number(self) -> Number {
                Number::$variant(self as $wide)
            }
        }
    )+};
}

gauge_values!(Int as i128: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
gauge_values!(Float as f64: f32, f64);

impl Gauge {
    /// Replaces the value.
    #[inline]
    pub fn set(&self, value: impl GaugeValue) {
        self.write(|level| level.set(value.into_number()));
    }

    /// Adds to the value.
    #[inline]
    pub fn add(&self, amount: impl GaugeValue) {
        self.write(|level| level.add(amount.into_number()));
    }

    /// Subtracts from the value.
    #[inline]
    pub fn sub(&self, amount: impl GaugeValue) {
        self.write(|level| level.add(amount.into_number().negated()));
    }

    /// The value now.
    pub fn get(&self) -> f64 {
        (self.0.source()).map_or(0.0, |level| level.value.get().as_f64())
    }

    #[inline(always)]
    fn write(&self, change: impl FnOnce(&LevelCell)) {
        if !OFF {
            self.0.write(|level| {
                change(&level.value);
                if !level.writes.try_add(1) {
                    self.count_write_slowly(level);
                }
            });
        }
    }

    #[cold]
    fn count_write_slowly(&self, level: &Level) {
        self.0.offer(|| Value::Datum(level.value.get().into()));
        level.writes.add_slowly(1);
    }
}

pub(crate) struct Level {
    value: LevelCell,
    /// A gauge that is set to what it was is still in use.
    writes: SumCell,
}

impl Source for Level {
    fn complete(&self, _: &Reading<'_>, row: &mut Series) {
        row.set_reading(self.value.get().into());
    }

    fn writes(&self) -> u64 {
        self.writes.total()
    }

    fn reset(&self) {
        self.value.set(Number::Int(0));
    }
}

/// A gauge for what is not a number: text, a list, a map, or nothing. Setting it takes a lock.
///
/// ```
/// let state: metertree::Assignable = metertree::root().metric("replica.state");
/// state.set("leader");
/// ```
#[derive(Clone)]
pub struct Assignable(Handle<Assigned>);

recorder!(Assignable, Gauge, Assigned, |_| Assigned::default());

impl Assignable {
    /// Replaces the value. It has none at first, and none again after `set(())`.
    pub fn set(&self, value: impl Into<Datum>) {
        if !OFF {
            let value = value.into();
            self.0.offer(|| Value::Datum(value.clone()));
            self.0.write(|assigned| {
                *assigned.value.lock() = value;
                assigned.writes.fetch_add(1, Relaxed);
            });
        }
    }
}

#[derive(Default)]
pub(crate) struct Assigned {
    value: Lock<Datum>,
    writes: AtomicU64,
}

impl Source for Assigned {
    fn complete(&self, _: &Reading<'_>, row: &mut Series) {
        row.set_reading(self.value.lock().clone());
    }

    fn writes(&self) -> u64 {
        self.writes.load(Relaxed)
    }

    fn reset(&self) {
        *self.value.lock() = Datum::Null;
    }
}

struct Computed {
    callback: Box<dyn Fn() -> Datum + Send + Sync>,
    guarded: Guarded,
    latest: Lock<Datum>,
}

impl Source for Computed {
    /// The thread that removes the gauge may hold a lock that the callback needs.
    fn complete(&self, reading: &Reading<'_>, row: &mut Series) {
        if reading.last {
            return row.set_reading(self.latest.lock().clone());
        }
        let value = self
            .guarded
            .call(reading, &row.id, &self.callback)
            .unwrap_or_default();
        self.latest.lock().clone_from(&value);
        row.set_reading(value);
    }

    fn calls_out(&self) -> bool {
        true
    }
}

impl Group {
    /// Registers a gauge whose value is computed whenever somebody reads it.
    ///
    /// The callback runs only on readers' threads, so the last value of a removed gauge is that of its
    /// last read. It may record and register metrics. If it panics the gauge has no value for that read.
    ///
    /// ```
    /// use std::sync::{Arc, Mutex};
    ///
    /// let queue = Arc::new(Mutex::new(vec![1, 2, 3]));
    /// metertree::root().gauge_fn("queue.length", move || queue.lock().unwrap().len());
    /// ```
    #[track_caller]
    pub fn gauge_fn<T: Into<Datum>>(
        &self,
        spec: impl Into<Spec>,
        callback: impl Fn() -> T + Send + Sync + 'static,
    ) {
        let source = Computed {
            callback: Box::new(move || callback().into()),
            guarded: Guarded::default(),
            latest: Lock::default(),
        };
        self.register(spec.into(), Kind::Gauge, false, |_| LiveSeries::new(source));
    }
}
