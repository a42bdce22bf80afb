//! The integrations, each against the real crate.

#[cfg(feature = "metrics")]
mod metrics;
#[cfg(all(feature = "process", target_os = "linux"))]
mod process;
#[cfg(feature = "tower")]
mod tower;
#[cfg(feature = "tracing")]
mod tracing;

/// The series whose names end in `suffix`, as sorted `series value` lines.
#[cfg(any(feature = "tower", feature = "tracing"))]
fn readings(registry: &metertree::Registry, suffix: &str) -> Vec<String> {
    let mut lines: Vec<String> = (registry.snapshot().iter())
        .filter(|series| series.id().name().ends_with(suffix))
        .filter_map(|series| Some(format!("{} {}", series.id(), series.total().datum()?)))
        .collect();
    lines.sort();
    lines
}
