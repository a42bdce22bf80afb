//! Mean rates, moving averages and the rate over a span.

use metertree::data::{Rates, Span};
use metertree::{ManualClock, Registry, Spec, metered, timed};

use crate::{NEW_YEAR, registry_at, secs};

fn recent(rates: &Rates) -> [f64; 4] {
    [
        rates.over_span(),
        rates.one_minute(),
        rates.five_minutes(),
        rates.fifteen_minutes(),
    ]
}

#[test]
fn rates_reach_exactly_zero_and_pick_up_again_after_a_century() {
    let (clock, registry) = registry_at(NEW_YEAR);
    let meter = registry.root().meter("requests");
    meter.add(1_000_000);
    clock.advance(secs(6));
    assert_eq!(recent(&meter.rates()), [200_000.0; 4]);

    clock.advance(secs(30 * 60));
    assert_eq!(recent(&meter.rates())[..2], [0.0; 2]);
    clock.advance(secs(7 * 3600));
    assert_eq!(recent(&meter.rates()), [0.0; 4]);

    clock.advance(secs(100 * 365 * 86_400));
    meter.add(600);
    clock.advance(secs(10));
    assert_eq!(meter.rate(), 10.0);
    assert!(meter.rates().one_minute() > 8.0);
}

#[test]
fn readers_and_the_time_of_day_do_not_change_a_rate() {
    let rates = |disturb: bool| {
        let (clock, registry) = registry_at(NEW_YEAR);
        let (meter, mut reader) = (registry.root().meter("requests"), registry.reader());
        for second in 0..100 {
            meter.add(second);
            if disturb {
                reader.get_value_and_reset();
                clock.set_wall(crate::unix(second * 1_000_003));
            }
            clock.advance(secs(1));
        }
        meter.rates()
    };
    assert_eq!(rates(true), rates(false));
    assert_eq!(rates(true).over_span(), 69.5);
}

#[test]
fn a_meter_made_late_divides_by_its_own_age() {
    let (clock, registry) = registry_at(NEW_YEAR);
    clock.advance(secs(1003));
    let meter = registry.root().meter("requests");
    meter.add(50);
    clock.advance(secs(10));
    assert_eq!((meter.rate(), meter.rates().mean()), (5.0, 5.0));
}

#[test]
fn a_long_span_takes_longer_steps() {
    let (clock, registry) = registry_at(NEW_YEAR);
    let jobs = registry
        .root()
        .counter(Spec::new("jobs").span(secs(86_400)));
    let forever = registry
        .root()
        .meter(Spec::new("forever").span(std::time::Duration::MAX));
    jobs.add(43_200);
    clock.advance(secs(86_400 + 119));
    let rates = jobs.rates().unwrap();
    assert_eq!((rates.span(), rates.over_span()), (secs(86_400), 0.5));
    clock.advance(secs(1));
    assert_eq!(jobs.rates().unwrap().over_span(), 0.0);
    assert_eq!(forever.rate(), 0.0);
}

#[metered(name = "checkout")]
fn checkout() {}

#[timed(name = "lookup", windows)]
fn lookup() {}

/// The only test here that uses the global registry, as functions do.
#[test]
fn functions_have_rates_and_windows() {
    let clock = ManualClock::new();
    Registry::set_global_clock(clock.clock()).unwrap();
    let mut reader = metertree::reader();
    for _ in 0..30 {
        checkout();
        lookup();
    }
    clock.advance(secs(6));
    let snapshot = reader.get_value_and_reset();
    let rates = snapshot.get("checkout").unwrap().rates().unwrap();
    assert_eq!((rates.mean(), recent(rates)), (5.0, [6.0; 4]));

    clock.advance(secs(54));
    let minute = metertree::snapshot()
        .get("lookup")
        .unwrap()
        .window(Span::Minute)
        .unwrap();
    assert_eq!((minute.times(), minute.tps()), (30, 0.5));

    clock.advance(secs(86_400));
    let snapshot = reader.get_value_and_reset();
    let quiet = snapshot.get("checkout").unwrap();
    assert_eq!(recent(quiet.rates().unwrap()), [0.0; 4]);
    assert!(quiet.time_cost().is_none());

    #[cfg(feature = "csv")]
    crate::csv::check_the_files_of_checkout();
}
