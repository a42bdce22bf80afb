//! When reports happen and what they cover, driven by `tick`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use metertree::report::Schedule;
use metertree::{Counter, Error, Family, ManualClock, Pipeline, Registry, ReporterConfig, Spec};
use metertree_tests::problems;

use crate::support::{Probe, seconds, setup};

fn every_ten_seconds(probe: &Probe) -> (ManualClock, Registry, Pipeline) {
    let (clock, registry, builder) = setup();
    let reporter = ReporterConfig::instance("p", probe.clone()).interval(seconds(10));
    (
        clock,
        registry,
        builder.reporter(reporter).manual().unwrap(),
    )
}

fn each_minute() -> Schedule {
    Schedule::boundaries(|after| {
        let since = after.duration_since(SystemTime::UNIX_EPOCH).unwrap();
        SystemTime::UNIX_EPOCH + seconds((since.as_secs() / 60 + 1) * 60)
    })
}

#[test]
fn each_reporter_gets_every_event_at_its_own_interval() {
    let (clock, registry, builder) = setup();
    let orders = registry.root().counter("orders");
    orders.add(100);
    let (fast, slow) = (Probe::default(), Probe::default());
    let mut pipeline = builder
        .interval(seconds(5))
        .reporter(ReporterConfig::instance("fast", fast.clone()).interval(seconds(2)))
        .reporter(ReporterConfig::instance("slow", slow.clone()))
        .manual()
        .unwrap();
    for _ in 0..7 {
        orders.inc();
        pipeline.tick(clock.advance(seconds(1)));
    }
    drop(pipeline);
    let report = "report 2s orders=2";
    assert_eq!(
        fast.reports(),
        ["report 2s orders=102", report, report, "flush 1s orders=1"]
    );
    let calls = [
        "open slow 5s",
        "added orders",
        "report 5s orders=105",
        "flush 2s orders=2",
        "close",
    ];
    assert_eq!(slow.calls(), calls);
}

#[test]
fn a_late_tick_gives_one_longer_interval_and_keeps_the_beat() {
    let probe = Probe::default();
    let (clock, _, mut pipeline) = every_ten_seconds(&probe);
    for step in [37, 2, 1, 10] {
        pipeline.tick(clock.advance(seconds(step)));
    }
    assert_eq!(probe.reports(), ["report 37s", "report 3s", "report 10s"]);
}

#[test]
fn a_flush_splits_an_interval_without_moving_its_end() {
    let probe = Probe::default();
    let (clock, registry, mut pipeline) = every_ten_seconds(&probe);
    registry.root().counter("n").add(3);
    clock.advance(seconds(4));
    pipeline.flush().unwrap();
    pipeline.tick(clock.advance(seconds(6)));
    assert_eq!(probe.reports(), ["flush 4s n=3", "report 6s n=0"]);
}

#[test]
fn setting_the_time_of_day_moves_no_report() {
    for schedule in [
        Schedule::Interval,
        Schedule::Every(seconds(60)),
        each_minute(),
    ] {
        let (clock, _, builder) = setup();
        let probe = Probe::scheduled(schedule);
        let mut pipeline = builder
            .reporter(ReporterConfig::instance("p", probe.clone()))
            .manual()
            .unwrap();
        for second in 0..180 {
            match second {
                20 => clock.set_wall(clock.now().wall() + seconds(7_200)),
                70 => clock.set_wall(clock.now().wall() - seconds(86_400)),
                _ => {}
            }
            pipeline.tick(clock.advance(seconds(1)));
        }
        assert_eq!(probe.reports(), ["report 60s"; 3]);
    }
}

#[test]
fn a_boundary_is_met_once_although_the_wall_clock_lags() {
    let probe = Probe::scheduled(each_minute());
    let (clock, _, mut pipeline) = every_ten_seconds(&probe);
    clock.set_wall(clock.now().wall() - Duration::from_millis(200));
    for _ in 0..610 {
        pipeline.tick(clock.advance(Duration::from_millis(100)));
    }
    assert_eq!(probe.reports(), ["report 60.2s"]);
}

#[test]
fn a_metric_with_its_own_interval_comes_in_its_own_batches() {
    let probe = Probe::default();
    let (clock, registry, mut pipeline) = every_ten_seconds(&probe);
    let usual = registry.root().counter("usual");
    let quick = registry
        .root()
        .counter(Spec::new("quick").interval(seconds(4)));
    for _ in 0..11 {
        usual.inc();
        quick.inc();
        pipeline.tick(clock.advance(seconds(1)));
    }
    drop(pipeline);
    let expected = [
        "report 4s quick=4",
        "report 4s quick=4",
        "report 10s usual=10",
        "flush 1s usual=1",
        "flush 3s quick=3",
    ];
    assert_eq!(probe.reports(), expected);
}

#[test]
fn a_metric_with_its_own_interval_that_ends_early_is_still_reported() {
    let probe = Probe::default();
    let (clock, registry, mut pipeline) = every_ten_seconds(&probe);
    let job = registry.root().group("job");
    job.counter(Spec::new("rows").interval(seconds(4))).add(7);
    job.close();
    pipeline.tick(clock.advance(seconds(4)));
    assert_eq!(probe.reports(), ["report 4s job.rows=7"]);
}

#[test]
fn the_first_batch_of_a_late_metric_does_not_reach_back_to_the_start() {
    let probe = Probe::default();
    let (clock, registry, mut pipeline) = every_ten_seconds(&probe);
    pipeline.tick(clock.advance(seconds(3_600)));
    let late = Spec::new("late").interval(seconds(4));
    registry.root().counter(late).add(7);
    pipeline.tick(clock.advance(seconds(4)));
    assert_eq!(probe.reports(), ["report 3600s", "report 4s late=7"]);
}

#[test]
fn a_fixed_period_takes_all_metrics_and_a_pull_reporter_none() {
    let (fixed, pull) = (
        Probe::scheduled(Schedule::Every(seconds(3))),
        Probe::scheduled(Schedule::Pull),
    );
    for probe in [&fixed, &pull] {
        let (clock, registry, mut pipeline) = every_ten_seconds(probe);
        registry
            .root()
            .counter(Spec::new("own").interval(seconds(60)))
            .inc();
        pipeline.tick(clock.advance(seconds(3)));
    }
    assert_eq!(fixed.reports(), ["report 3s own=1", "flush 0ns own=0"]);
    assert_eq!(pull.reports(), [""; 0]);
    assert_eq!(pull.calls().last().unwrap(), "close");
}

#[test]
fn a_pull_reporter_hears_of_the_series_that_pass_its_filter() {
    let probe = Probe::scheduled(Schedule::Pull);
    let (clock, registry, builder) = setup();
    let job = registry.root().group("job");
    job.counter("rows").inc();
    registry.root().counter("cache.hits").inc();
    let reporter = ReporterConfig::instance("p", probe.clone()).exclude("cache");
    let mut pipeline = builder.reporter(reporter).manual().unwrap();
    pipeline.tick(clock.now());
    assert_eq!(probe.calls(), ["open p 60s", "added job.rows"]);

    job.close();
    registry.root().counter("late").inc();
    pipeline.tick(clock.advance(seconds(60)));
    drop(pipeline);
    assert_eq!(
        probe.calls()[2..],
        ["added late", "removed job.rows", "close"]
    );
}

#[test]
fn notices_enclose_the_reports_of_each_life_of_a_series() {
    let probe = Probe::default();
    let (clock, registry, mut pipeline) = every_ten_seconds(&probe);
    for rows in [3, 4] {
        let job = registry.root().group("job");
        job.counter("rows").add(rows);
        job.close();
        pipeline.tick(clock.advance(seconds(10)));
    }
    let life = |rows| {
        [
            "added job.rows".into(),
            format!("report 10s job.rows={rows}"),
            "removed job.rows".into(),
        ]
    };
    assert_eq!(probe.calls()[1..], [life(3), life(4)].concat());
}

#[test]
fn a_reporter_that_is_not_ready_loses_nothing() {
    let is_down = Arc::new(AtomicBool::new(true));
    let seen = Arc::clone(&is_down);
    let probe = Probe::with(
        move |method| match method == "ready" && seen.load(Relaxed) {
            true => Err(Error::new("the disk is full")),
            false => Ok(()),
        },
    );
    let (clock, registry, mut pipeline) = every_ten_seconds(&probe);
    registry.root().counter("n").add(2);
    pipeline.tick(clock.advance(seconds(10)));
    assert_eq!(
        pipeline.flush().unwrap_err().to_string(),
        "reporter `p` failed: the disk is full"
    );
    is_down.store(false, Relaxed);
    pipeline.tick(clock.advance(seconds(10)));
    assert_eq!(probe.reports(), ["report 20s n=2"]);
    assert_eq!(problems::all(&registry), 2);
}

#[test]
fn a_panic_in_any_method_costs_only_that_call() {
    for (method, reports) in [("ready", 0), ("added", 2), ("report", 0), ("close", 2)] {
        let probe = Probe::with(move |called| {
            assert_ne!(called, method, "on purpose");
            Ok(())
        });
        let (clock, registry, mut pipeline) = every_ten_seconds(&probe);
        registry.root().counter("n").inc();
        pipeline.tick(clock.advance(seconds(10)));
        drop(pipeline);
        assert_eq!(probe.reports().len(), reports, "{method}");
        assert_eq!(
            probe.calls().contains(&"close".to_owned()),
            method != "close"
        );
        assert!(problems::all(&registry) > 0, "{method}");
    }
}

#[test]
fn every_added_series_is_removed_even_when_its_last_values_are_folded() {
    let probe = Probe::default();
    let (clock, registry, mut pipeline) = every_ten_seconds(&probe);
    let job = registry.root().group("job");
    for task in 0..10_500 {
        job.child(task.to_string()).counter("rows").inc();
    }
    pipeline.tick(clock.advance(seconds(10)));
    job.close();
    pipeline.tick(clock.advance(seconds(10)));
    let calls = probe.calls();
    let count = |prefix| calls.iter().filter(|call| call.starts_with(prefix)).count();
    assert!(count("added") >= 10_500);
    assert_eq!(count("removed"), count("added"));
}

#[test]
fn ticks_sample_the_registry_even_without_a_reporter() {
    let (_, registry, builder) = setup();
    let spec = Spec::new("puts")
        .labels(["topic"])
        .expire_after(seconds(20));
    let puts: Family<Counter> = registry.root().metric(spec);
    puts.with("orders").inc();
    let mut pipeline = builder.set("metrics.reporters", "none").manual().unwrap();
    // A second clock, because stepping the registry's own would sample it too.
    let clock = ManualClock::new();
    let is_kept: Vec<bool> = (0..8)
        .map(|_| {
            pipeline.tick(clock.advance(seconds(5)));
            puts.get("orders").is_some()
        })
        .collect();
    assert!(is_kept[0] && !is_kept[7], "{is_kept:?}");
}
