//! The facade's operations on metertree's handles.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::metric::{Counter, FloatHistogram, Gauge, Histogram, Timer};
use crate::registry::{Problem, Registry};
use crate::sync::Lock;

const ROUNDED: Problem = Problem::new("value_rounded");

pub(super) struct CounterHandle {
    pub(super) counter: Counter,
    /// Two threads that set the same total must not both add the difference.
    setting: Lock<()>,
}

impl CounterHandle {
    pub(super) fn new(counter: Counter) -> Self {
        Self {
            counter,
            setting: Lock::default(),
        }
    }

    pub(super) fn raise_to(&self, total: u64) {
        let _setting = self.setting.lock();
        self.counter.add(total.saturating_sub(self.counter.total()));
    }
}

pub(super) struct GaugeHandle(pub(super) Gauge);

/// A distribution starts at zero, so a negative value counts as that.
pub(super) enum HistogramHandle {
    Timer {
        timer: Timer,
        nanos_per_unit: f64,
    },
    Scaled {
        histogram: Histogram,
        factor: f64,
    },
    Plain {
        histogram: FloatHistogram,
        name: String,
        registry: Registry,
        warned: AtomicBool,
    },
}

impl HistogramHandle {
    pub(super) fn add(&self, value: f64) {
        if !value.is_finite() {
            return;
        }
        let whole = |factor: f64| (value * factor).round() as u64;
        match self {
            Self::Timer {
                timer,
                nanos_per_unit,
            } => timer.record(Duration::from_nanos(whole(*nanos_per_unit))),
            Self::Scaled { histogram, factor } => histogram.record(whole(*factor)),
            Self::Plain {
                histogram,
                name,
                registry,
                warned,
            } => {
                histogram.record(value.max(0.0));
                if value < 0.0 && !warned.load(Relaxed) && !warned.swap(true, Relaxed) {
                    registry.problem(ROUNDED, name, || {
                        format!("the histogram {name} starts at 0, and counted {value} as 0")
                    });
                }
            }
        }
    }
}
