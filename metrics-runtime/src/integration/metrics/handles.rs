//! The facade's operations on metertree's handles.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use metrics::{CounterFn, GaugeFn, HistogramFn};

use crate::id::Spec;
use crate::metric::{Counter, Gauge, Histogram, Timer};
use crate::registry::{Group, Problem, Registry};
use crate::sync::Lock;

const ROUNDED: Problem = Problem::new("value_rounded");

pub(super) struct CounterHandle {
    counter: Counter,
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
}

impl CounterFn for CounterHandle {
    fn increment(&self, amount: u64) {
        self.counter.add(amount);
    }

    fn absolute(&self, total: u64) {
        let _setting = self.setting.lock();
        self.counter.add(total.saturating_sub(self.counter.total()));
    }
}

pub(super) struct GaugeHandle(pub(super) Gauge);

impl GaugeFn for GaugeHandle {
    fn increment(&self, amount: f64) {
        self.0.add(amount);
    }

    fn decrement(&self, amount: f64) {
        self.0.sub(amount);
    }

    fn set(&self, value: f64) {
        self.0.set(value);
    }
}

/// The facade records floats, and a distribution holds whole numbers from zero up.
pub(super) enum HistogramHandle {
    Timer {
        timer: Timer,
        nanos_per_unit: f64,
    },
    Scaled {
        histogram: Histogram,
        factor: f64,
    },
    Whole {
        histogram: Histogram,
        name: String,
        registry: Registry,
        warned: AtomicBool,
    },
}

impl HistogramHandle {
    pub(super) fn timer(group: &Group, mut spec: Spec, nanos_per_unit: f64) -> Self {
        spec.options.unit = None;
        Self::Timer {
            timer: group.timer(spec),
            nanos_per_unit,
        }
    }

    pub(super) fn scaled(group: &Group, spec: Spec, factor: f64) -> Self {
        Self::Scaled {
            histogram: group.histogram(spec),
            factor,
        }
    }

    pub(super) fn whole(group: &Group, spec: Spec, name: &str) -> Self {
        let registry = group.registry().clone();
        Self::Whole {
            histogram: group.histogram(spec),
            name: name.to_owned(),
            registry,
            warned: false.into(),
        }
    }
}

impl HistogramFn for HistogramHandle {
    fn record(&self, value: f64) {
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
            Self::Whole {
                histogram,
                name,
                registry,
                warned,
            } => {
                histogram.record(whole(1.0));
                // Within the 1 % of a percentile, rounding is not worth a warning.
                let distorted = (whole(1.0) as f64 - value).abs() > value.abs() / 100.0;
                if distorted && !warned.load(Relaxed) && !warned.swap(true, Relaxed) {
                    registry.problem(ROUNDED, name, || {
                        format!(
                            "the histogram {name} holds whole numbers from 0, and rounded {value}; \
                             describe it with a unit of time, or give it a Recorder::scale"
                        )
                    });
                }
            }
        }
    }
}
