//! A reporter's filter rules, and selectors of series.

#![no_main]

use metertree::ReporterConfig;
use metertree::data::Selector;
use metertree_fuzz::{assert_is_one_line, registry};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (_, registry) = registry();
    if let Ok(selector) = text.parse::<Selector>() {
        for series in &registry.snapshot() {
            selector.matches(series.id());
        }
    }
    let log = ReporterConfig::new("r", "log").set("filter.includes", text);
    match metertree::builder()
        .registry(registry)
        .reporter(log)
        .manual()
    {
        Ok(mut pipeline) => pipeline.flush().unwrap(),
        Err(error) => assert_is_one_line(&error),
    }
});
