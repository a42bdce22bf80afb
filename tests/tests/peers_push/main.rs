//! The push exporters against real servers. Each test reads known values back, then kills its
//! server, reports while it is down, and starts it again.

#![cfg(all(
    feature = "statsd",
    feature = "graphite",
    feature = "ganglia",
    feature = "datadog",
    feature = "otlp"
))]

mod carbon;
mod gmond;
mod reference;
mod statsd;
mod victoria;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::panic::{self, AssertUnwindSafe};

use metertree_tests::peers::wait_for;

/// Waits until `read` gives every expected value, and returns all that it gave.
fn read_back<V: Debug + PartialEq<E>, E: Debug>(
    mut read: impl FnMut() -> BTreeMap<String, V>,
    expected: &[(&str, E)],
) -> BTreeMap<String, V> {
    let mut found = BTreeMap::new();
    let waited = panic::catch_unwind(AssertUnwindSafe(|| {
        wait_for("the values", || {
            found = read();
            let has = |(name, value): &(&str, E)| found.get(*name).is_some_and(|v| v == value);
            expected.iter().all(has).then_some(())
        });
    }));
    assert!(waited.is_ok(), "expected {expected:?}\nin {found:#?}");
    found
}

/// Checks what `Program::record_awkward` records that has no fixed name or must not arrive.
fn check_the_rest<V: Debug + PartialEq<E>, E: Debug>(found: &BTreeMap<String, V>, seventeen: E) {
    let long = found
        .iter()
        .find(|(name, _)| name.starts_with(&"x".repeat(100)));
    assert_eq!(*long.expect("the long name is missing").1, seventeen);
    let non_finite = |name: &&String| name.contains("not_a_number") || name.contains("endless");
    assert_eq!(found.keys().find(non_finite), None);
}
