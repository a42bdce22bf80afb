//! The built-in reporters, one module for each `type`. What the pushing ones share is in `push`.

// Each exporter uses its own part of what they share, so only all together use the whole.
#[cfg_attr(
    not(all(
        feature = "statsd",
        feature = "graphite",
        feature = "ganglia",
        feature = "datadog",
        feature = "otlp"
    )),
    allow(dead_code)
)]
#[cfg(any(
    feature = "statsd",
    feature = "graphite",
    feature = "ganglia",
    feature = "datadog",
    feature = "otlp"
))]
mod push;

#[cfg(feature = "admin")]
pub mod admin;
#[cfg(any(feature = "prometheus", feature = "otlp"))]
#[cfg_attr(not(feature = "prometheus"), allow(dead_code))]
mod buckets;
#[cfg(feature = "csv")]
pub(crate) mod csv;
#[cfg(feature = "datadog")]
pub(crate) mod datadog;
#[cfg(feature = "ganglia")]
pub(crate) mod ganglia;
#[cfg(feature = "graphite")]
pub(crate) mod graphite;
pub(crate) mod log;
#[cfg(feature = "otlp")]
pub(crate) mod otlp;
#[cfg(feature = "prometheus")]
pub mod prometheus;
mod rocketmq;
#[cfg(feature = "statsd")]
pub(crate) mod statsd;
