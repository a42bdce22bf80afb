use std::future::poll_fn;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use metertree::testing::{capture, capture_async};
use metertree::{Counter, Family, Registry};

use crate::{count, ids, interval, reading};

#[test]
fn a_capture_has_its_own_events_and_the_registry_has_all() {
    let registry = Registry::new();
    let root = registry.root();
    let (jobs, puts) = (root.counter("jobs"), root.metric::<Family<Counter>>("puts"));
    jobs.add(100);
    root.counter("untouched").inc();

    let (result, captured) = capture(|| {
        std::thread::scope(|scope| _ = scope.spawn(|| jobs.add(1_000)));
        (0..3).for_each(|_| jobs.inc());
        puts.with("a").inc();
        root.gauge("level").set(4);
        (0..70).for_each(|_| root.timer("work").record(Duration::from_millis(2)));
        "done"
    });
    jobs.add(100);

    assert_eq!(result, "done");
    assert_eq!(ids(&captured), ["jobs", "level", "puts{key=a}", "work"]);
    assert_eq!(
        (count(&captured, "jobs"), count(&captured, "work")),
        (3, 70)
    );
    assert_eq!(interval(&captured, "level"), &reading(4));
    assert_eq!(jobs.total(), 1_203);
}

#[test]
fn captures_nest_and_survive_a_panic() {
    let jobs = Registry::new().root().counter("jobs");
    let (inner, outer) = capture(|| {
        let failing = std::panic::AssertUnwindSafe(|| capture(|| panic!("on purpose")));
        assert!(std::panic::catch_unwind(failing).is_err());
        let ((), inner) = capture(|| jobs.add(2));
        jobs.inc();
        inner
    });
    assert_eq!((count(&inner, "jobs"), count(&outer, "jobs")), (2, 3));
}

#[test]
fn a_captured_future_may_move_between_threads() {
    let jobs = Registry::new().root().counter("jobs");
    let mut polls = 0;
    let mut future = Box::pin(capture_async(poll_fn(|_| {
        jobs.inc();
        polls += 1;
        if polls < 3 {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    })));
    let captured = loop {
        let poll = || {
            let poll = future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()));
            jobs.add(100);
            poll
        };
        if let Poll::Ready(((), captured)) =
            std::thread::scope(|scope| scope.spawn(poll).join().unwrap())
        {
            break captured;
        }
    };
    assert_eq!(count(&captured, "jobs"), 3);
}
