//! Rule expressions: parsed, and then judged over a few buckets.

#![no_main]

use std::time::Duration;

use metertree::alarm::{Alarms, Rule};
use metertree_fuzz::{assert_is_one_line, assert_no_reporter_failed, record, registry};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let operand = |name| Rule::threshold(name, "depth", ">", 1);
    for rule in [
        Rule::expression("c", text).period(3),
        Rule::composite("c", text),
        Rule::threshold("c", text, ">", 1),
        Rule::threshold("c", "shop.db.load", ">", text),
    ] {
        let alarms = Alarms::new()
            .rule(operand("a"))
            .rule(operand("b"))
            .rule(rule);
        if let Err(error) = alarms.check() {
            assert_is_one_line(&error);
            continue;
        }
        let (clock, registry) = registry();
        let builder = metertree::builder().registry(registry.clone());
        let builder = builder.set("metrics.reporters", "none").alarms(alarms);
        let mut pipeline = builder.manual().unwrap();
        for amount in [0, 7, u64::MAX, 3] {
            record(&registry, amount);
            pipeline.tick(clock.advance(Duration::from_secs(60)));
        }
        assert_no_reporter_failed(&registry);
    }
});
