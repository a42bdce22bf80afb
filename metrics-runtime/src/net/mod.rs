//! HTTP with limits, for the reporters that serve it or send it.

#[cfg(any(feature = "datadog", feature = "otlp", feature = "hooks"))]
pub(crate) mod client;
#[cfg(any(feature = "prometheus", feature = "admin"))]
pub(crate) mod server;
