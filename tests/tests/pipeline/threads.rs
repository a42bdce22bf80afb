//! Reporters on their threads: isolation, flush and shutdown.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use metertree::{Error, Registry, ReporterConfig};
use metertree_tests::problems;

use crate::support::{Probe, seconds, setup};

/// A probe that stays in `method` until the sender is dropped.
fn stuck_in(method: &'static str) -> (Probe, Sender<()>) {
    let (release, gate) = channel::<()>();
    let gate = Arc::new(Mutex::new(gate));
    let probe = Probe::with(move |called| {
        if called == method {
            gate.lock().unwrap().recv().unwrap_err();
        }
        Ok(())
    });
    (probe, release)
}

#[test]
fn stuck_failing_and_panicking_reporters_hold_up_no_other() {
    let (clock, registry, builder) = setup();
    let (stuck, release) = stuck_in("ready");
    let failing =
        Probe::with(|method| (method != "report").then_some(()).ok_or(Error::new("down")));
    let panicking = Probe::with(|method| {
        assert_ne!(method, "report", "on purpose");
        Ok(())
    });
    let healthy = Probe::default();
    let reporting = [
        ("a", &stuck),
        ("b", &failing),
        ("c", &panicking),
        ("d", &healthy),
    ]
    .into_iter()
    .fold(builder, |builder, (name, probe)| {
        builder.reporter(ReporterConfig::instance(name, probe.clone()))
    })
    .start()
    .unwrap();
    for count in 1..=3 {
        registry.root().counter("n").add(count);
        clock.advance(seconds(60));
        healthy.await_call(&format!("report 60s n={count}"));
    }
    assert_eq!(stuck.reports(), [""; 0]);

    drop(release);
    assert_eq!(
        reporting.shutdown().unwrap_err().to_string(),
        "reporter `b` failed: down"
    );
    let counts = stuck
        .reports()
        .into_iter()
        .map(|report| report.rsplit('=').next().unwrap().parse::<u64>().unwrap());
    assert_eq!(counts.sum::<u64>(), 6, "a late reporter loses nothing");
    assert_eq!(panicking.calls().last().unwrap(), "close");
}

#[test]
fn flush_and_shutdown_leave_a_stuck_reporter_behind() {
    for method in ["report", "close"] {
        let (_, registry, builder) = setup();
        let ((stuck, _release), healthy) = (stuck_in(method), Probe::default());
        let reporting = builder
            .reporter(ReporterConfig::instance("a", stuck))
            .reporter(ReporterConfig::instance("b", healthy.clone()))
            .shutdown_timeout(Duration::from_millis(300))
            .start()
            .unwrap();
        if method == "report" {
            let error = reporting.flush().unwrap_err().to_string();
            assert_eq!(error, "reporter `a` did not flush within 300ms");
        }
        let error = reporting.shutdown().unwrap_err().to_string();
        assert_eq!(error, "reporter `a` did not stop within 300ms");
        healthy.await_call("close");
        assert!(problems::all(&registry) > 0);
    }
}

#[test]
fn the_last_part_interval_is_reported_once() {
    let (clock, registry, builder) = setup();
    let probe = Probe::default();
    let reporting = builder
        .reporter(ReporterConfig::instance("p", probe.clone()))
        .start()
        .unwrap();
    let orders = registry.root().counter("n");
    orders.add(1);
    clock.advance(seconds(2));
    reporting.flush().unwrap();
    assert_eq!(probe.reports(), ["flush 2s n=1"]);
    orders.add(5);
    clock.advance(seconds(3));
    reporting.shutdown().unwrap();
    assert_eq!(
        probe.calls()[2..],
        ["flush 2s n=1", "flush 3s n=5", "close"]
    );
}

#[test]
fn real_intervals_and_concurrent_flushes_add_up_exactly() {
    let (registry, probe) = (Registry::new(), Probe::default());
    let reporter = ReporterConfig::instance("p", probe.clone()).interval(Duration::from_millis(10));
    let reporting = metertree::builder()
        .registry(registry.clone())
        .reporter(reporter)
        .start()
        .unwrap();
    let counter = registry.root().counter("n");
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for _ in 0..50 {
                    counter.add(2);
                    reporting.flush().unwrap();
                }
            });
        }
    });
    probe.await_call("report");
    drop(reporting);
    let reports = probe.reports();
    let counts = reports.iter().filter_map(|report| report.split_once("n="));
    assert_eq!(
        counts
            .map(|(_, count)| count.parse::<u64>().unwrap())
            .sum::<u64>(),
        300
    );
}

#[test]
fn a_failed_start_closes_what_it_opened_and_keeps_the_events() {
    let (_, registry, builder) = setup();
    registry.root().counter("n").add(4);
    let (first, refusing) = (
        Probe::default(),
        Probe::with(|_| Err(Error::new("port in use"))),
    );
    let configure = |builder: metertree::Builder| {
        builder
            .reporter(ReporterConfig::instance("a", first.clone()))
            .reporter(ReporterConfig::instance("b", refusing.clone()))
    };
    let error = configure(builder).start().unwrap_err();
    assert_eq!(error.to_string(), "metrics.reporter.b: port in use");
    assert_eq!(first.calls(), ["open a 60s", "close"]);

    let lenient = configure(metertree::builder())
        .registry(registry.clone())
        .lenient();
    lenient.start().unwrap().shutdown().unwrap();
    assert_eq!(first.reports(), ["flush 0ns n=4"]);
    assert_eq!(problems::all(&registry), 1);
}

#[test]
fn the_start_goes_on_without_a_reporter_that_is_slow_to_open() {
    let (clock, registry, builder) = setup();
    let (slow, release) = stuck_in("open");
    let _reporting = builder
        .reporter(ReporterConfig::instance("p", slow.clone()))
        .start()
        .unwrap();
    assert_eq!(problems::all(&registry), 1);
    registry.root().counter("n").inc();
    clock.advance(seconds(90));
    drop(release);
    slow.await_call("report 90s n=1");
}

#[test]
fn the_default_shutdown_timeout_is_five_seconds() {
    let (stuck, _release) = stuck_in("report");
    let reporter = ReporterConfig::instance("p", stuck);
    let error = setup()
        .2
        .reporter(reporter)
        .start()
        .unwrap()
        .shutdown()
        .unwrap_err();
    assert_eq!(error.to_string(), "reporter `p` did not stop within 5s");
}
