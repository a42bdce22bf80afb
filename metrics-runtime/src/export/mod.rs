//! Reporters that push to a metrics back end.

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
mod common;

#[cfg(feature = "datadog")]
pub(crate) mod datadog;
#[cfg(feature = "ganglia")]
pub(crate) mod ganglia;
#[cfg(feature = "graphite")]
pub(crate) mod graphite;
#[cfg(feature = "otlp")]
pub(crate) mod otlp;
#[cfg(feature = "statsd")]
pub(crate) mod statsd;
