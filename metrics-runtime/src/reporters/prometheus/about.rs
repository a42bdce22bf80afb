//! Two series about the process itself, which Prometheus' own clients also add to a scrape.

use crate::data::Series;
use crate::report::timestamp::since_epoch;
use crate::{Registry, Spec};

/// `process_start_time_seconds`, and `build_info` with these labels.
pub(super) fn rows(registry: &Registry, labels: &[(String, String)]) -> Vec<Series> {
    // They are no part of the program's registry, since other reporters have no use for them.
    let own = Registry::new();
    let start = Spec::new("process.start_time").unit("s");
    let start = start.help("When the process began to count, in seconds since 1970.");
    let started = since_epoch(registry.started().wall());
    (own.root().gauge(start)).set(started.as_millis() as f64 / 1e3);

    let build = Spec::new("build_info").help("What is running. The value is always 1.");
    let build = build.constant_label("metertree_version", env!("CARGO_PKG_VERSION"));
    let labelled = |spec: Spec, (key, value): &(String, String)| spec.constant_label(key, value);
    own.root().gauge(labels.iter().fold(build, labelled)).set(1);

    let snapshot = own.snapshot();
    let rows = snapshot.iter().filter(|row| !row.id().is_system());
    rows.cloned().collect()
}
