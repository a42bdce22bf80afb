//! The integrations, each against the real crate.

#[cfg(feature = "tower")]
mod grpc;
#[cfg(feature = "tower")]
mod http;
#[cfg(feature = "metrics")]
mod metrics;
#[cfg(all(
    feature = "process",
    any(target_os = "linux", target_os = "macos", windows)
))]
mod process;
#[cfg(feature = "tokio")]
mod tokio;
#[cfg(feature = "tower")]
mod tower;
#[cfg(feature = "tracing")]
mod tracing;

// With Rust 1.88 for Windows' GNU toolchain, its thread-locals would allocate without end.
#[cfg(not(windows))]
#[global_allocator]
static ALLOCATOR: metertree_tests::allocator::Counting = metertree_tests::allocator::Counting;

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
