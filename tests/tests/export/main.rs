//! The push exporters against mock servers on loopback.

#[cfg(feature = "datadog")]
mod datadog;
#[cfg(feature = "ganglia")]
mod ganglia;
#[cfg(feature = "graphite")]
mod graphite;
#[cfg(all(feature = "statsd", feature = "graphite"))]
mod names;
#[cfg(feature = "otlp")]
mod otlp;
#[cfg(all(
    feature = "statsd",
    feature = "graphite",
    feature = "ganglia",
    feature = "datadog",
    feature = "otlp"
))]
mod settings;
#[cfg(feature = "statsd")]
mod statsd;
#[cfg(all(feature = "statsd", feature = "datadog", feature = "otlp"))]
mod variables;
