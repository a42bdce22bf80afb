//! Bridges to other crates and to the operating system, each behind its own feature.

#[cfg(any(feature = "tower", feature = "tracing"))]
mod calls;
#[cfg(feature = "metrics")]
pub mod metrics;
#[cfg(feature = "process")]
pub mod process;
#[cfg(feature = "tokio")]
pub mod tokio_runtime;
#[cfg(feature = "tower")]
pub mod tower;
#[cfg(feature = "tracing")]
pub mod tracing;
