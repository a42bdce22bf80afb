//! What the targets share.

use std::time::Duration;

use metertree::{Counter, Family, ManualClock, Registry, Spec};

/// A registry with a few kinds of series. Its warnings go nowhere.
pub fn registry() -> (ManualClock, Registry) {
    log::set_max_level(log::LevelFilter::Trace);
    let clock = ManualClock::new();
    let registry = Registry::with_clock(clock.clock());
    record(&registry, 1);
    (clock, registry)
}

pub fn record(registry: &Registry, amount: u64) {
    let root = registry.root();
    root.counter("shop.orders").add(amount);
    root.gauge("depth").set(amount as f64 / 2.0);
    root.timer("shop.db.load")
        .record(Duration::from_millis(amount));
    let puts: Family<Counter> = root.metric(Spec::new("puts").labels(["topic"]));
    puts.with("é").add(amount);
}

/// Panics inside a reporter are caught, so a failure has to be looked for.
pub fn assert_no_reporter_failed(registry: &Registry) {
    let snapshot = registry.snapshot();
    let mut causes = snapshot.iter().map(|series| series.id().label("cause"));
    assert!(!causes.any(|cause| cause == Some("reporter_failed")));
}

/// A message may quote the input, but must stay on one line of a log.
pub fn assert_is_one_line(error: &metertree::Error) {
    let message = error.to_string();
    assert!(!message.contains(char::is_control), "{message:?}");
}
