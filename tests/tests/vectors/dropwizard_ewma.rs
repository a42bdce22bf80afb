//! Dropwizard's `Meter`. Four differences are deliberate:
//!
//! - The weight that no tick has earned yet is left out, where Dropwizard gives it to the first
//!   tick. The test adds it back, and must then get Dropwizard's number.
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
        let (mut last_tick, mut first_tick_rate) = (0, 0.0);
        for step in steps {
            let at = Duration::from_nanos(step["at_ns"].as_u64().unwrap());
            clock.advance(at - clock.now().monotonic());
            if at > Duration::from_secs(last_tick + 5) {
                last_tick = at.as_secs() / 5 * 5;
            }
            if let Some(events) = step["mark"].as_u64() {
                first_tick_rate += if last_tick == 0 {
                    events as f64 / 5.0
                } else {
                    0.0
                };
                meter.add(events);
                continue;
            }
            let (read, rates) = (&step["read"], meter.rates());
            let place = format!("{} at {at:?}", case["name"]);
            assert_eq!(read["count"], meter.total(), "{place}");
            let unearned = |minutes: f64| {
                if last_tick == 0 {
                    0.0
                } else {
                    (last_tick as f64 / -60.0 / minutes).exp()
                }
            };
            for (field, ours, unearned) in [
                ("mean", rates.mean(), 0.0),
                ("m1", rates.one_minute(), unearned(1.0)),
                ("m5", rates.five_minutes(), unearned(5.0)),
                ("m15", rates.fifteen_minutes(), unearned(15.0)),
            ] {
                let actual = ours * (1.0 - unearned) + first_tick_rate * unearned;
                let expected = read[field].as_f64().unwrap_or(0.0);
                let tolerance = if ours == 0.0 && field != "mean" {
                    1e-6
                } else {
                    expected * 1e-9
                };
                let is_close = (actual - expected).abs() <= tolerance;
                assert!(is_close, "{place}: {field} is {actual}, not {expected}");
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}
