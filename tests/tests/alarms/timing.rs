//! Only whole buckets are judged.

use std::time::Duration;

use metertree::alarm::{self, Alarms, Rule};
use metertree::oal::{Call, Peer, RequestType, Stock};
use metertree::report::{Batch, Context, Reporter};
use metertree::{CustomMetric, Error, ManualClock, ReporterConfig};

use crate::{MINUTE, NOTHING, Rig};

const SECOND: Duration = Duration::from_secs(1);

/// Fires at every check, so that its readings show each bucket's figure.
fn probe(metric: &str) -> Rule {
    Rule::threshold(metric, metric, ">=", 0)
        .period(4)
        .silence_period(0)
}

fn figures(rig: &Rig, rule: &str) -> Vec<Option<f64>> {
    let firing = alarm::firing(&rig.registry);
    firing
        .iter()
        .find(|alarm| alarm.rule() == rule)
        .unwrap()
        .values()[0]
        .points()
        .to_vec()
}

#[test]
fn a_flush_neither_judges_nor_splits_the_open_bucket() {
    let mut rig = Rig::new([probe("jobs")]);
    let jobs = rig.root.counter("jobs");
    jobs.add(4);
    rig.pass(SECOND * 59);
    rig.pipeline.flush().unwrap();
    assert_eq!(rig.firing(), NOTHING);
    jobs.add(6);
    rig.pass(SECOND);
    assert_eq!(figures(&rig, "jobs"), [None, None, None, Some(10.0)]);
}

#[test]
fn shutdown_judges_a_closed_bucket_but_not_a_part() {
    for (seconds, expected) in [(59, &[][..]), (60, &["1 few"])] {
        let rig = Rig::new([Rule::threshold("few", "jobs", "<", 10)]);
        let registry = rig.registry.clone();
        rig.root.counter("jobs").inc();
        rig.clock.advance(SECOND * seconds);
        assert_eq!(rig.history(), expected);
        assert_eq!(alarm::firing(&registry), []);
    }
}

#[test]
fn a_late_check_gives_figures_for_one_bucket() {
    let metrics = [
        "jobs",
        "rare",
        "service_cpm",
        "service_mq_consume_count",
        "service_resp_time",
    ];
    let mut rig = Rig::new(metrics.map(probe));
    let stock = Stock::register(&rig.registry);
    rig.root.counter("jobs").add(30);
    rig.root.counter("rare").inc();
    let call = Call::served(Peer::service("shop"), SECOND).request_type(RequestType::Mq);
    (0..30).for_each(|_| stock.dispatch(&call));
    rig.pass(MINUTE * 3);
    for (metric, expected) in metrics.into_iter().zip([10.0, 1.0, 10.0, 10.0, 1000.0]) {
        assert_eq!(
            figures(&rig, metric),
            [None, None, None, Some(expected)],
            "{metric}"
        );
    }
}

#[test]
fn missed_buckets_are_empty_and_the_next_is_whole() {
    let mut rig = Rig::new([probe("jobs")]);
    let jobs = rig.root.counter("jobs");
    for seconds in [60, 105].into_iter().chain([3; 20]) {
        jobs.add(seconds.into());
        rig.pass(SECOND * seconds);
    }
    assert_eq!(
        figures(&rig, "jobs"),
        [Some(60.0), None, Some(60.0), Some(60.0)]
    );
    assert_eq!(rig.history(), ["1 jobs", "2 jobs", "3 jobs"]);
}

#[test]
fn a_steady_rate_reads_the_same_however_checks_fall() {
    let rules = [
        Rule::threshold("many", "jobs", ">", 600),
        Rule::threshold("few", "jobs", "<", 600),
    ];
    let mut rig = Rig::new(rules.into_iter().chain([probe("jobs")]));
    let jobs = rig.root.counter("jobs");
    for seconds in [63, 57, 3, 65, 55, 6, 60] {
        jobs.add(10 * u64::from(seconds));
        rig.pass(SECOND * seconds);
    }
    assert_eq!(figures(&rig, "jobs"), [Some(600.0); 4]);
    assert!(rig.history().iter().all(|line| line.ends_with("jobs")));
}

/// Makes the engine open a moment after the pipeline's start, as on a real clock.
struct SlowToOpen(ManualClock);

impl SlowToOpen {
    const TIME: Duration = Duration::from_millis(50);
}

impl Reporter for SlowToOpen {
    fn open(&mut self, _: &Context) -> Result<(), Error> {
        self.0.advance(Self::TIME);
        Ok(())
    }

    fn report(&mut self, _: &Batch<'_>) -> Result<(), Error> {
        Ok(())
    }
}

/// As a real thread wakes: on the pipeline's grid, and a varying moment after each point.
#[test]
fn jitter_neither_moves_a_bucket_nor_alters_its_count() {
    for (bucket, waking) in [(MINUTE, SECOND * 3), (SECOND * 105, SECOND * 5)] {
        let alarms = Alarms::new().bucket(bucket).rule(probe("jobs"));
        let mut rig = Rig::configured(alarms, |builder, _, clock| {
            builder.reporter(ReporterConfig::instance("a", SlowToOpen(clock.clone())))
        });
        let jobs = rig.root.counter("jobs");
        let wakings = bucket.div_duration_f64(waking) as u32;
        let mut late = SlowToOpen::TIME;
        for millis in [90, 1, 400, 20] {
            for _ in 0..wakings {
                jobs.add(1000);
                let later = Duration::from_millis(millis);
                rig.pass(waking + later - late);
                late = later;
            }
        }
        assert_eq!(figures(&rig, "jobs"), [Some(f64::from(1000 * wakings)); 4]);
    }
}

#[test]
fn a_custom_metric_has_no_figure_for_a_late_bucket() {
    struct Seven;
    impl CustomMetric for Seven {
        type Value = u64;
        fn get_value_and_reset(&self) -> Option<u64> {
            Some(7)
        }
        fn merge(earlier: u64, later: u64) -> u64 {
            earlier + later
        }
    }
    let mut rig = Rig::new([probe("own"), Rule::no_data("silent", "own")]);
    rig.root.custom("own", Seven);
    for seconds in [60, 63, 75, 60] {
        rig.pass(SECOND * seconds);
        assert_eq!(rig.firing(), ["own: own"]);
    }
    assert_eq!(
        figures(&rig, "own"),
        [Some(7.0), Some(7.0), None, Some(7.0)]
    );
}

#[test]
fn events_before_the_start_count_unless_they_may_be_old() {
    for (age, expected) in [(SECOND, 12.0), (MINUTE * 60, 7.0)] {
        let mut rig = Rig::configured(
            Alarms::new().rule(probe("jobs")),
            |builder, registry, clock| {
                registry.root().counter("jobs").add(5);
                clock.advance(age);
                builder
            },
        );
        rig.root.counter("jobs").add(7);
        rig.check();
        assert_eq!(figures(&rig, "jobs")[3], Some(expected));
    }
}

#[test]
fn a_step_of_the_wall_clock_changes_nothing() {
    let mut rig = Rig::new([probe("jobs")]);
    rig.root.counter("jobs").add(9);
    rig.clock.set_wall(std::time::UNIX_EPOCH + MINUTE * 1000);
    rig.pass(SECOND * 30);
    assert_eq!(rig.firing(), NOTHING);
    rig.pass(SECOND * 30);
    assert_eq!(figures(&rig, "jobs")[3], Some(9.0));
}
