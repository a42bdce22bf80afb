//! Handles in statics.

use std::time::Duration;

use metertree::{
    Assignable, Counter, Family, Gauge, Histogram, Mean, Meter, Reduced, SignedCounter, Spec,
    Static, Stats, Timer,
};

use crate::{count, interval, reading, warnings_about};

#[test]
fn every_handle_registers_at_its_first_use() {
    static COUNTER: Static<Counter> = Static::new("statics.counter");
    static SIGNED: Static<SignedCounter> = Static::new("statics.signed");
    static GAUGE: Static<Gauge> = Static::new("statics.gauge");
    static HISTOGRAM: Static<Histogram> = Static::new("statics.histogram");
    static TIMER: Static<Timer> = Static::new("statics.timer");
    static METER: Static<Meter> = Static::new("statics.meter");
    static STATS: Static<Stats> = Static::new("statics.stats");
    static STATE: Static<Assignable> = Static::new("statics.state");
    static MEAN: Static<Reduced<Mean>> = Static::new("statics.mean");
    static FAMILY: Static<Family<Counter, 2>> =
        Static::from_spec(|| Spec::new("statics.family").labels(["topic", "shard"]));

    let mut reader = metertree::reader();
    assert!(metertree::snapshot().get("statics.counter").is_none());
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| COUNTER.add(2))));
    SIGNED.dec();
    GAUGE.set(3);
    HISTOGRAM.record(9);
    TIMER.record(Duration::from_millis(1));
    METER.add(5);
    STATS.add(10, 2);
    STATE.set("up");
    MEAN.record(4.0);
    FAMILY.with(("orders", 7)).inc();

    let read = reader.get_value_and_reset();
    let counts = ["counter", "histogram", "timer", "meter", "stats"]
        .map(|name| count(&read, &format!("statics.{name}")));
    assert_eq!(counts, [8, 1, 1, 5, 2]);
    assert_eq!(count(&read, "statics.family{topic=orders,shard=7}"), 1);
    assert_eq!(interval(&read, "statics.gauge"), &reading(3));
    assert_eq!(interval(&read, "statics.state"), &reading("up"));
    assert_eq!(interval(&read, "statics.mean"), &reading(4.0));
    assert_eq!(SIGNED.total(), -1);
}

#[test]
fn a_clash_names_the_lines_of_the_statics() {
    const LINE: u32 = line!();
    static FIRST: Static<Counter> = Static::new("clashing.static");
    static SECOND: Static<Gauge> = Static::new("clashing.static");

    warnings_about("");
    FIRST.inc();
    SECOND.set(1);
    metertree::reader().get_value_and_reset();
    let warning = warnings_about("clashing.static").concat();
    for line in [LINE + 1, LINE + 2] {
        assert!(warning.contains(&format!("statics.rs:{line}")), "{warning}");
    }
}
