//! Children of `fork` without `exec`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Waker};
use std::time::Duration;

use metertree::report::{Batch, Reporter};
use metertree::{Counter, Error, Family, ReporterConfig, Spec};
use metertree_tests::process::{alone, fork, in_own_process, run};

use crate::endings::Prints;

fn start() -> metertree::Reporting {
    let reporter = ReporterConfig::instance("prints", Prints);
    let builder = metertree::builder().shutdown_timeout(Duration::from_secs(600));
    builder.reporter(reporter).start().unwrap()
}

#[test]
fn each_process_reports_only_its_own_events() {
    let Some(mut test) = in_own_process(|| {
        let orders = metertree::root().counter("n");
        let child = || {
            orders.add(1);
            start().until_exit();
            orders.add(2);
        };
        orders.add(100);
        assert!(fork(child).success());
        let _reporting = start();
        assert!(fork(child).success());
        assert!(fork(|| {}).success());
    }) else {
        return;
    };
    let expected = [3, 3, 100].map(|count| format!("report n={count} last=true\n"));
    assert_eq!(run(&mut test).1, expected.concat());
}

#[test]
fn a_child_forgets_events_but_keeps_levels() {
    alone(|| {
        let root = metertree::root();
        let (sizes, depth) = (root.histogram("sizes"), root.signed_counter("depth"));
        (0..100).for_each(|size| sizes.record(size));
        depth.add(4);
        root.gauge("workers").set(8);
        root.counter("gone").inc();
        root.remove("gone");
        let status = fork(|| {
            sizes.record(7);
            let seen = metertree::reader().get_value_and_reset();
            let total = |name| seen.get(name).unwrap().total();
            assert_eq!(total("sizes").count(), Some(1));
            assert_eq!(total("depth").signed_count(), Some(4));
            assert_eq!(total("workers").datum(), Some(&8.into()));
            assert!(seen.get("gone").is_none());
        });
        assert!(status.success());
    });
}

#[test]
fn a_child_has_only_its_own_calls_in_flight() {
    #[metertree::metered(name = "job")]
    async fn job() {
        std::future::pending().await
    }

    let begin = || {
        let mut call = Box::pin(job());
        let context = &mut Context::from_waker(Waker::noop());
        assert!(call.as_mut().poll(context).is_pending());
        call
    };
    let in_flight = || {
        let snapshot = metertree::snapshot();
        let calls = snapshot.get("job").unwrap().total().calls().unwrap();
        (calls.in_flight().unwrap(), calls.oldest().is_some())
    };
    alone(|| {
        let mut inherited = vec![begin(), begin(), begin()];
        let status = fork(|| {
            inherited.pop();
            assert_eq!(in_flight(), (0, false));
            let own = begin();
            inherited.pop();
            assert_eq!(in_flight(), (1, true));
            drop(own);
            assert_eq!(in_flight(), (0, false));
        });
        assert!(status.success());
        assert_eq!(in_flight(), (3, true));
    });
}

#[test]
fn a_child_does_not_wait_for_its_parents_threads() {
    alone(|| {
        let mut reporting = Some(start());
        let status = fork(|| {
            let inherited = reporting.take().unwrap();
            let error = inherited.flush().unwrap_err().to_string();
            assert!(error.contains("parent process"), "{error}");
            drop(inherited);
        });
        assert!(status.success());
    });
}

fn scrape() {
    #[cfg(feature = "prometheus")]
    metertree::prometheus::render(
        metertree::Registry::global(),
        metertree::prometheus::Format::Text,
    );
}

#[test]
fn a_child_inherits_no_lock_in_use() {
    alone(|| {
        let spec = Spec::new("puts").labels(["key"]);
        let puts: Family<Counter> =
            metertree::root().metric(spec.expire_after(Duration::from_secs(600)));
        (0..200).for_each(|key| puts.with(key.to_string().as_str()).inc());
        let is_done = AtomicBool::new(false);
        let hung = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    metertree::snapshot();
                    scrape();
                }
            });
            let child = || {
                puts.with("new").inc();
                scrape();
                assert_eq!(metertree::snapshot().iter().count(), 201);
            };
            let hung = (0..100).position(|_| !fork(child).success());
            is_done.store(true, Relaxed);
            hung
        });
        assert_eq!(hung, None);
    });
}

#[test]
fn call_paths_are_sent_once_across_restarts_and_forks() {
    #[metertree::timed(name = "outer")]
    fn outer(calls: u64) {
        (0..calls).for_each(|_| metertree::time!("inner", ()));
    }

    struct Expects(u64);

    impl Reporter for Expects {
        fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
            let paths = batch.snapshot().paths().iter();
            assert_eq!(paths.map(|path| path.count()).sum::<u64>(), 1 + self.0);
            Ok(())
        }
    }

    let report = |name, calls| {
        outer(calls);
        let reporter = ReporterConfig::instance(name, Expects(calls));
        let reporting = metertree::builder().reporter(reporter).start().unwrap();
        reporting.shutdown().unwrap();
    };
    alone(|| {
        report("a", 5);
        report("a", 3);
        report("b", 2);
        outer(100);
        assert!(fork(|| report("b", 7)).success());
        assert!(fork(|| report("c", 7)).success());
    });
}
