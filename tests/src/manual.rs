//! Makes every Rust block of the manual a doctest. `tests/manual.rs` checks that no page is missing.

#![cfg(feature = "manual")]

macro_rules! pages {
    ($($module:ident: $path:literal,)+) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $module {}
    )+};
}

pages! {
    readme: "README.md",
    admin: "docs/admin.md",
    aggregation: "docs/aggregation.md",
    alarms: "docs/alarms.md",
    architecture: "docs/architecture.md",
    attributes: "docs/attributes.md",
    command: "docs/command.md",
    call_tree: "docs/call-tree.md",
    configuration: "docs/configuration.md",
    contributing: "docs/contributing.md",
    exporters: "docs/exporters.md",
    from_java: "docs/from-java.md",
    groups: "docs/groups.md",
    integrations: "docs/integrations.md",
    libraries: "docs/libraries.md",
    limits: "docs/limits.md",
    metric_structs: "docs/metric-structs.md",
    notifications: "docs/notifications.md",
    performance: "docs/performance.md",
    prometheus: "docs/prometheus.md",
    rates: "docs/rates.md",
    reports: "docs/reports.md",
    testing: "docs/testing.md",
}
