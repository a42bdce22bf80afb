//! A recorder for the [`metrics`](https://docs.rs/metrics) facade, so that libraries that use it
//! appear in the same tree and reports.

mod handles;
mod series;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, SharedString, Unit};

use self::handles::{CounterHandle, GaugeHandle, HistogramHandle};
use self::series::{MAX_NAMES, Series};
use crate::data;
use crate::id::Spec;
use crate::registry::Group;
use crate::sync::Lock;

/// Records the facade's counters, gauges and histograms in a group.
///
/// A histogram is a [`Timer`](crate::Timer) if it is described with a unit of time, or if its name
/// ends in one (`_seconds`, `_ms`). Any other is a [`Histogram`](crate::Histogram) of whole numbers.
///
/// ```
/// metrics::set_global_recorder(metertree::metrics::Recorder::new(metertree::root()))?;
///
/// metrics::counter!("pool.checkouts", "pool" => "main").increment(2);
/// let snapshot = metertree::snapshot();
/// assert_eq!(snapshot.find("pool.checkouts", &[("pool", "main")]).unwrap().total().count(), Some(2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Recorder {
    group: Group,
    descriptions: Lock<HashMap<String, (Option<Unit>, String)>>,
    scales: HashMap<String, (f64, &'static str)>,
    counters: Series<Counter>,
    gauges: Series<Gauge>,
    histograms: Series<Histogram>,
}

impl Recorder {
    /// Records in `group`, below which the dots of a name make further groups.
    pub fn new(group: Group) -> Self {
        Self {
            group,
            descriptions: Lock::default(),
            scales: HashMap::new(),
            counters: Series::default(),
            gauges: Series::default(),
            histograms: Series::default(),
        }
    }

    /// Keeps the fractions of a histogram: its values are multiplied by `factor` before they are
    /// rounded, and are then in `unit`. For a ratio, that might be `100.0` and `"%"`.
    pub fn scale(mut self, histogram: impl Into<String>, factor: f64, unit: &'static str) -> Self {
        self.scales.insert(histogram.into(), (factor, unit));
        self
    }

    fn describe(&self, name: &KeyName, unit: Option<Unit>, help: &str) {
        let mut descriptions = self.descriptions.lock();
        if descriptions.len() < MAX_NAMES {
            // The first stays, so that all series of a name are of one kind and unit.
            descriptions
                .entry(name.as_str().to_owned())
                .or_insert_with(|| (unit, help.to_owned()));
        }
    }

    /// Adds what is known of the name, and gives its unit.
    fn described(&self, key: &Key, mut spec: Spec) -> (Spec, Option<Unit>) {
        let (unit, help) = self
            .descriptions
            .lock()
            .entry(key.name().to_owned())
            .or_default()
            .clone();
        spec.options.help = (!help.is_empty()).then_some(help.into());
        spec.options.unit = unit.and_then(unit_name).map(Into::into);
        (spec, unit)
    }
}

impl metrics::Recorder for Recorder {
    fn describe_counter(&self, name: KeyName, unit: Option<Unit>, help: SharedString) {
        self.describe(&name, unit, &help);
    }

    fn describe_gauge(&self, name: KeyName, unit: Option<Unit>, help: SharedString) {
        self.describe(&name, unit, &help);
    }

    fn describe_histogram(&self, name: KeyName, unit: Option<Unit>, help: SharedString) {
        self.describe(&name, unit, &help);
    }

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        let create = |spec| {
            Counter::from_arc(Arc::new(CounterHandle::new(
                self.group.counter(self.described(key, spec).0),
            )))
        };
        self.counters
            .get(key, self.group.registry(), create)
            .unwrap_or_else(Counter::noop)
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        let create = |spec| {
            Gauge::from_arc(Arc::new(GaugeHandle(
                self.group.gauge(self.described(key, spec).0),
            )))
        };
        self.gauges
            .get(key, self.group.registry(), create)
            .unwrap_or_else(Gauge::noop)
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        let create = |spec| {
            let (spec, unit) = self.described(key, spec);
            let handle = match (self.scales.get(key.name()), nanos_in(unit, key.name())) {
                (Some(&(factor, unit)), _) => {
                    HistogramHandle::scaled(&self.group, spec.unit(unit), factor)
                }
                (None, Some(nanos)) => HistogramHandle::timer(&self.group, spec, nanos),
                (None, None) => HistogramHandle::whole(&self.group, spec, key.name()),
            };
            Histogram::from_arc(Arc::new(handle))
        };
        self.histograms
            .get(key, self.group.registry(), create)
            .unwrap_or_else(Histogram::noop)
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recorder").field(&self.group).finish()
    }
}

/// In the spelling that the reporters know.
fn unit_name(unit: Unit) -> Option<&'static str> {
    match unit {
        Unit::Count => None,
        Unit::Kibibytes | Unit::Mebibytes | Unit::Gibibytes | Unit::Tebibytes => {
            Some(unit.as_canonical_label())
        }
        _ => Some(unit.as_str()),
    }
}

/// The nanoseconds in a histogram's unit, if that is one of time.
fn nanos_in(described: Option<Unit>, name: &str) -> Option<f64> {
    let mut words = name.rsplit(['_', '.']);
    // In `bytes_per_ms`, the last word is not the unit.
    let ending = words.next().filter(|_| words.next() != Some("per"));
    // A name that ends in `_s`, `_min` or `_h` too often means something else.
    let word = described.map(|unit| unit.as_str()).or(ending)?;
    let unit = data::Unit::named(word).filter(|_| !matches!(word, "s" | "sec"))?;
    let is_time = unit.dimension == data::Dimension::Time && unit.size <= data::Unit::SECOND.size;
    is_time.then_some(unit.size as f64)
}
