//! Dropwizard's `Meter`. Three differences are deliberate:
//!
//! - A moving average below one in a million a second is zero.
//! - The mean rate is zero, not infinite, until time has passed.
//! - A meter only counts up, so cases with negative marks do not apply.
//!
//! There are no reservoirs here, so `snapshot_cases` do not apply either.

use std::time::Duration;

use metertree::{ManualClock, Registry};

#[test]
fn mean_rates_and_moving_averages() {
    let mut checked = 0;
    for case in crate::load("dropwizard-ewma.json")["meter_cases"]
        .as_array()
        .unwrap()
    {
        let steps = case["steps"].as_array().unwrap();
        if steps
            .iter()
            .any(|step| step["mark"].as_i64().is_some_and(|mark| mark < 0))
        {
            continue;
        }
        let clock = ManualClock::new();
        let registry = Registry::with_clock(clock.clock());
        let meter = registry.root().meter("m");
        for step in steps {
            let at = Duration::from_nanos(step["at_ns"].as_u64().unwrap());
            clock.advance(at - clock.now().monotonic());
            if let Some(events) = step["mark"].as_u64() {
                meter.add(events);
                continue;
            }
            let (read, rates) = (&step["read"], meter.rates());
            let place = format!("{} at {at:?}", case["name"]);
            assert_eq!(read["count"], meter.total(), "{place}");
            for (field, actual) in [
                ("mean", rates.mean()),
                ("m1", rates.one_minute()),
                ("m5", rates.five_minutes()),
                ("m15", rates.fifteen_minutes()),
            ] {
                let expected = match read[field].as_f64() {
                    Some(rate) if field == "mean" || rate >= 1e-6 => rate,
                    _ => 0.0,
                };
                let is_close = (actual - expected).abs() <= expected * 1e-9;
                assert!(is_close, "{place}: {field} is {actual}, not {expected}");
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}
