//! What `metertree.problems` has counted.

use metertree::Registry;

/// How often something has gone wrong, whatever the cause.
pub fn all(registry: &Registry) -> u64 {
    count(registry, |_| true)
}

/// How often something has gone wrong for this cause.
pub fn of(registry: &Registry, cause: &str) -> u64 {
    count(registry, |own| own == cause)
}

fn count(registry: &Registry, is_wanted: impl Fn(&str) -> bool) -> u64 {
    let snapshot = registry.snapshot();
    let wanted = (snapshot.iter())
        .filter(|series| series.id().name() == "metertree.problems")
        .filter(|series| is_wanted(series.id().label("cause").unwrap()));
    wanted.map(|series| series.total().count().unwrap()).sum()
}
