//! Each version of the facade has its own traits and its own global recorder. They differ in
//! little, so one macro implements them all.

use std::sync::Arc;

use super::handles::{CounterHandle, GaugeHandle, HistogramHandle};
use super::series::{Key, Series};
use super::{Recorder, Shared};

macro_rules! version {
    ($facade:ident, $handles:ident, $field:ident, retain: $retain:ident) => {
        #[derive(Default)]
        pub(super) struct $handles {
            counters: Series<$facade::Key, $facade::Counter>,
            gauges: Series<$facade::Key, $facade::Gauge>,
            histograms: Series<$facade::Key, $facade::Histogram>,
        }

        const _: () = {
            use $facade::{Counter, Gauge, Histogram, KeyName, Metadata, SharedString, Unit};

            fn describe(shared: &Shared, name: &KeyName, unit: Option<Unit>, help: &str) {
                let unit = unit.and_then(|unit| metrics::Unit::from_string(unit.as_str()));
                shared.describe(name.as_str(), unit, help);
            }

            impl $facade::Recorder for Recorder {
                fn describe_counter(&self, name: KeyName, unit: Option<Unit>, help: SharedString) {
                    describe(&self.shared, &name, unit, &help);
                }

                fn describe_gauge(&self, name: KeyName, unit: Option<Unit>, help: SharedString) {
                    describe(&self.shared, &name, unit, &help);
                }

                fn describe_histogram(
                    &self,
                    name: KeyName,
                    unit: Option<Unit>,
                    help: SharedString,
                ) {
                    describe(&self.shared, &name, unit, &help);
                }

                fn register_counter(&self, key: &$facade::Key, _: &Metadata<'_>) -> Counter {
                    let create = |spec| Counter::from_arc(Arc::new(self.counter(key.name(), spec)));
                    let found = self
                        .shared
                        .$field
                        .counters
                        .get(key, self.group.registry(), create);
                    found.unwrap_or_else(Counter::noop)
                }

                fn register_gauge(&self, key: &$facade::Key, _: &Metadata<'_>) -> Gauge {
                    let create = |spec| Gauge::from_arc(Arc::new(self.gauge(key.name(), spec)));
                    let found = self
                        .shared
                        .$field
                        .gauges
                        .get(key, self.group.registry(), create);
                    found.unwrap_or_else(Gauge::noop)
                }

                fn register_histogram(&self, key: &$facade::Key, _: &Metadata<'_>) -> Histogram {
                    let create =
                        |spec| Histogram::from_arc(Arc::new(self.histogram(key.name(), spec)));
                    let found =
                        self.shared
                            .$field
                            .histograms
                            .get(key, self.group.registry(), create);
                    found.unwrap_or_else(Histogram::noop)
                }
            }

            impl Key for $facade::Key {
                fn name(&self) -> &str {
                    self.name()
                }

                fn labels(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
                    self.labels().map(|label| (label.key(), label.value()))
                }

                fn retained(&self) -> Self {
                    self.$retain()
                }
            }

            impl $facade::CounterFn for CounterHandle {
                fn increment(&self, amount: u64) {
                    self.counter.add(amount);
                }

                fn absolute(&self, total: u64) {
                    self.raise_to(total);
                }
            }

            impl $facade::GaugeFn for GaugeHandle {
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

            impl $facade::HistogramFn for HistogramHandle {
                fn record(&self, value: f64) {
                    self.add(value);
                }
            }
        };
    };
}

version!(metrics, Handles025, v0_25, retain: to_retained);
version!(metrics_0_24, Handles024, v0_24, retain: clone);
