//! Reporters that keep failing or panicking.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use metertree::report::Schedule;
use metertree::{Pipeline, ReporterConfig};
use metertree_tests::problems;

use crate::support::{Probe, seconds, setup};

#[test]
fn a_reporter_that_keeps_panicking_is_called_ever_more_rarely() {
    for method in ["ready", "report"] {
        let (panics, is_mended) = (Arc::<AtomicU32>::default(), Arc::<AtomicBool>::default());
        let seen = (Arc::clone(&panics), Arc::clone(&is_mended));
        let probe = Probe::with(move |called| {
            if called == method && !seen.1.load(Relaxed) {
                seen.0.fetch_add(1, Relaxed);
                panic!("on purpose");
            }
            Ok(())
        });
        let (clock, registry, builder) = setup();
        let reporter = ReporterConfig::instance("p", probe.clone()).interval(seconds(1));
        let mut pipeline = builder.reporter(reporter).manual().unwrap();
        let events = registry.root().counter("n");
        let run = |pipeline: &mut Pipeline, ticks| {
            for _ in 0..ticks {
                events.inc();
                pipeline.tick(clock.advance(seconds(1)));
            }
        };

        // Ticks 1, 2, 4, 8, 16, 32, 64, 128 and 192.
        run(&mut pipeline, 200);
        assert_eq!(panics.load(Relaxed), 9);
        assert!(pipeline.flush().is_err(), "a flush always tries");

        is_mended.store(true, Relaxed);
        run(&mut pipeline, 65);
        let first = match method {
            "ready" => "report 264s n=264",
            _ => "report 64s n=64",
        };
        assert_eq!(probe.reports(), [first, "report 1s n=1"]);
    }
}

#[test]
fn a_schedule_that_panics_is_reported_and_gives_way_to_the_interval() {
    let calls = Arc::<AtomicU32>::default();
    let seen = Arc::clone(&calls);
    let probe = Probe::scheduled(Schedule::boundaries(move |after| {
        assert_eq!(seen.fetch_add(1, Relaxed), 0, "on purpose");
        after + seconds(3)
    }));
    let (clock, registry, builder) = setup();
    let reporter = ReporterConfig::instance("p", probe.clone()).interval(seconds(10));
    let mut pipeline = builder.reporter(reporter).manual().unwrap();
    for _ in 0..23 {
        pipeline.tick(clock.advance(seconds(1)));
    }
    assert_eq!(probe.reports(), ["report 3s", "report 10s", "report 10s"]);
    assert_eq!((calls.load(Relaxed), problems::all(&registry)), (2, 1));
}
