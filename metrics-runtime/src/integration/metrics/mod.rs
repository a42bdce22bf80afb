//! A recorder for the [`metrics`](https://docs.rs/metrics) facade, so that libraries that use it
//! appear in the same tree and reports.

mod handles;
mod series;
mod versions;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use metrics::Unit;

use self::handles::{CounterHandle, GaugeHandle, HistogramHandle};
use self::series::MAX_NAMES;
use self::versions::{Handles024, Handles025};
use crate::data;
use crate::error::Error;
use crate::id::Spec;
use crate::registry::Group;
use crate::sync::Lock;

/// Records the counters, gauges and histograms of `metrics` 0.24 and 0.25 in a group.
///
/// A histogram is a [`Timer`](crate::Timer) if it is described with a unit of time, or if its name
/// ends in one (`_seconds`, `_ms`). Any other is a [`FloatHistogram`](crate::FloatHistogram).
///
/// ```
/// metertree::metrics::Recorder::new(metertree::root()).install()?;
///
/// metrics::counter!("pool.checkouts", "pool" => "main").increment(2);
/// let snapshot = metertree::snapshot();
/// assert_eq!(snapshot.find("pool.checkouts", &[("pool", "main")]).unwrap().total().count(), Some(2));
/// # Ok::<(), metertree::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Recorder {
    group: Group,
    scales: HashMap<String, (f64, &'static str)>,
    names_in_seconds: bool,
    shared: Arc<Shared>,
}

/// What a recorder has in common with its clones.
#[derive(Default)]
struct Shared {
    descriptions: Lock<HashMap<String, (Option<Unit>, String)>>,
    v0_24: Handles024,
    v0_25: Handles025,
}

impl Recorder {
    /// Records in `group`, below which the dots of a name make further groups.
    pub fn new(group: Group) -> Self {
        Self {
            group,
            scales: HashMap::new(),
            names_in_seconds: false,
            shared: Arc::default(),
        }
    }

    /// Makes this the global recorder of both versions of the facade. A library that uses one
    /// version never sees the recorder of the other.
    ///
    /// # Errors
    ///
    /// If a version has a recorder already. The other version still gets this one.
    pub fn install(self) -> Result<(), Error> {
        let has_0_24 = metrics_0_24::set_global_recorder(self.clone()).is_err();
        let taken = match (has_0_24, metrics::set_global_recorder(self).is_err()) {
            (false, false) => return Ok(()),
            (true, false) => "0.24",
            (false, true) => "0.25",
            (true, true) => "0.24 and 0.25",
        };
        Err(Error::new(format!(
            "a recorder is already installed for `metrics` {taken}"
        )))
    }

    /// Renames timers such as `db_wait_ms` to `db_wait_seconds`. Back ends get every timer in
    /// seconds, so Prometheus would otherwise have `db_wait_ms_seconds`.
    pub fn names_in_seconds(mut self) -> Self {
        self.names_in_seconds = true;
        self
    }

    /// Changes the unit of a histogram: its values are multiplied by `factor` and rounded, and are
    /// then in `unit`. For a ratio, that might be `100.0` and `"%"`.
    pub fn scale(mut self, histogram: impl Into<String>, factor: f64, unit: &'static str) -> Self {
        self.scales.insert(histogram.into(), (factor, unit));
        self
    }

    fn counter(&self, name: &str, spec: Spec) -> CounterHandle {
        CounterHandle::new(self.group.counter(self.shared.described(name, spec).0))
    }

    fn gauge(&self, name: &str, spec: Spec) -> GaugeHandle {
        GaugeHandle(self.group.gauge(self.shared.described(name, spec).0))
    }

    fn histogram(&self, name: &str, spec: Spec) -> HistogramHandle {
        let (mut spec, unit) = self.shared.described(name, spec);
        if let Some(&(factor, unit)) = self.scales.get(name) {
            let histogram = self.group.histogram(spec.unit(unit));
            return HistogramHandle::Scaled { histogram, factor };
        }
        let Some(nanos) = nanos_in(unit, name) else {
            return HistogramHandle::Plain {
                histogram: self.group.float_histogram(spec),
                name: name.to_owned(),
                registry: self.group.registry().clone(),
                warned: false.into(),
            };
        };
        if self.names_in_seconds && nanos_in(None, name).is_some() {
            let stem = spec.leaf.trim_end_matches(|c| c != '_');
            spec.leaf = format!("{stem}seconds").into();
        }
        spec.options.unit = None;
        HistogramHandle::Timer {
            timer: self.group.timer(spec),
            nanos_per_unit: nanos,
        }
    }
}

impl Shared {
    fn describe(&self, name: &str, unit: Option<Unit>, help: &str) {
        let mut descriptions = self.descriptions.lock();
        if descriptions.len() < MAX_NAMES {
            // The first stays, so that all series of a name are of one kind and unit.
            descriptions
                .entry(name.to_owned())
                .or_insert_with(|| (unit, help.to_owned()));
        }
    }

    /// Adds what is known of the name, and gives its unit.
    fn described(&self, name: &str, mut spec: Spec) -> (Spec, Option<Unit>) {
        let mut descriptions = self.descriptions.lock();
        let (unit, help) = descriptions.entry(name.to_owned()).or_default().clone();
        spec.options.help = (!help.is_empty()).then_some(help.into());
        spec.options.unit = unit.and_then(unit_name).map(Into::into);
        (spec, unit)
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
