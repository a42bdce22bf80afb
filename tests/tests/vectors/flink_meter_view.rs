//! Flink's `MeterView`. Three differences are deliberate:
//!
//! - Until the ring has filled, the divisor is the time covered and not the whole span.
//! - A meter starts at zero, so a case's initial count is in neither its counts nor its rates.
//! - A meter only counts up, so cases with negative marks do not apply.

use std::time::Duration;

use metertree::{ManualClock, Registry, Spec};
use serde::Deserialize;

#[derive(Deserialize)]
struct Case {
    name: String,
    span_seconds: Option<i64>,
    initial_count: i64,
    marks: Vec<i64>,
    effective_span_seconds: u64,
    initial_rate: f64,
    counts: Vec<i64>,
    rates: Vec<f64>,
}

#[test]
fn counts_and_rates() {
    let cases = Vec::<Case>::deserialize(&crate::load("flink-meter-view.json")["cases"]).unwrap();
    let mut checked = 0;
    for case in cases
        .iter()
        .filter(|case| case.marks.iter().all(|mark| *mark >= 0))
    {
        let (name, span) = (&case.name, case.effective_span_seconds);
        let clock = ManualClock::new();
        let registry = Registry::with_clock(clock.clock());
        let meter = registry.root().meter(match case.span_seconds {
            Some(seconds) => Spec::new("m").span(Duration::from_secs(seconds.max(0) as u64)),
            None => Spec::new("m"),
        });
        assert_eq!(meter.rates().span(), Duration::from_secs(span), "{name}");
        assert_eq!(meter.rate(), case.initial_rate, "{name}");

        for (step, mark) in case.marks.iter().enumerate() {
            meter.add(*mark as u64);
            let age = clock.advance(Duration::from_secs(5)).monotonic().as_secs();
            let count = case.counts[step].wrapping_sub(case.initial_count) as u64;
            assert_eq!(meter.total(), count, "{name}, step {step}");
            let rate = if age < span || (age == span && case.initial_count != 0) {
                count as f64 / age as f64
            } else {
                case.rates[step]
            };
            assert_eq!(meter.rate(), rate, "{name}, step {step}");
            checked += 1;
        }
    }
    assert!(checked > 0);
}
