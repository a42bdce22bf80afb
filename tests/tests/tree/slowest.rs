use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use metertree::data::{Outcome, TraceId};
use metertree::timed;
use metertree_tests::allocator::allocations;

use super::*;

#[timed(name = "load", labels(table), keep(order, customer = customer))]
fn load(table: &str, order: i64, customer: &str, millis: u64) -> Result<(), ()> {
    work(millis);
    if order < 0 { Err(()) } else { Ok(()) }
}

#[timed(name = "plain")]
fn plain(millis: u64) {
    work(millis);
}

/// Each as `millis value value`.
fn slowest_in(snapshot: &Snapshot, series: &str) -> Vec<String> {
    let calls = calls_in(snapshot, series);
    let lines = calls.slowest().iter().map(|call| {
        let values = call.values().map(|(_, value)| format!(" {value}"));
        format!(
            "{}{}",
            call.duration().as_millis(),
            values.collect::<String>()
        )
    });
    lines.collect()
}

#[test]
fn each_reader_gets_the_three_slowest_of_its_own_interval() {
    on_manual_clock(|| {
        let [mut often, mut seldom] = [(); 2].map(|()| metertree::groups::reader());
        let read = |reader: &mut metertree::Reader| {
            slowest_in(&reader.get_value_and_reset(), "load{table=user}")
        };
        for (order, millis) in [(1, 50), (2, 90), (3, 10), (4, 70), (5, 20)] {
            load("user", order, "ann", millis).unwrap();
        }
        load("cart", 6, "ann", 900).unwrap();
        assert_eq!(read(&mut often), ["90 2 ann", "70 4 ann", "50 1 ann"]);
        std::thread::spawn(|| load("user", 7, "bo", 60))
            .join()
            .unwrap()
            .unwrap();
        load("user", 8, "cy", 1).unwrap();
        assert_eq!(read(&mut often), ["60 7 bo", "1 8 cy"]);
        assert_eq!(read(&mut often), [""; 0]);
        assert_eq!(read(&mut seldom), ["90 2 ann", "70 4 ann", "60 7 bo"]);
    });
}

#[test]
fn a_slow_call_has_its_time_its_outcome_and_bounded_values() {
    on_manual_clock(|| {
        load("user", -7, &"€".repeat(100), 912).unwrap_err();
        let ended = CLOCK.now().wall();
        work(1_000);
        let calls = calls("load{table=user}");
        let [call] = calls.slowest() else {
            panic!("{calls:?}")
        };
        assert_eq!(
            (call.time(), call.outcome(), call.trace_id()),
            (ended, Outcome::Error, None)
        );
        let values: Vec<_> = call.values().collect();
        assert_eq!(values, [("order", "-7"), ("customer", &"€".repeat(21))]);
    });
}

#[test]
fn a_future_keeps_its_values_even_if_it_is_cancelled() {
    #[timed(name = "waits", keep(customer))]
    async fn waits(customer: String) {
        drop(customer);
        sleep(100).await;
    }

    on_manual_clock(|| {
        let future = started(waits("ann".into()));
        work(40);
        drop(future);
        assert_eq!(slowest_in(&metertree::snapshot(), "waits"), ["40 ann"]);
        let ((), captured) = metertree::testing::capture(|| block_on(waits("bo".into())));
        assert_eq!(slowest_in(&captured, "waits"), ["100 bo"]);
    });
}

#[test]
fn the_first_is_always_the_maximum_while_calls_go_on() {
    on_manual_clock(|| {
        let (is_done, mut reader, mut count) =
            (AtomicBool::new(false), metertree::groups::reader(), 0);
        load("user", 0, "", 0).unwrap();
        let mut read = || {
            let calls = calls_in(&reader.get_value_and_reset(), "load{table=user}");
            assert_eq!(calls.slowest().len() as u64, calls.count().min(3));
            if let Some(first) = calls.slowest().first() {
                assert_eq!(
                    first.duration().as_nanos(),
                    calls.durations().unwrap().max().into()
                );
                assert_eq!(
                    first.values().next().unwrap().1,
                    first.duration().as_millis().to_string()
                );
            }
            count += calls.count();
        };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let mut random = fastrand::Rng::with_seed(3);
                for millis in std::iter::repeat_with(|| random.u64(..50)).take(20_000) {
                    load("user", millis as i64, "", millis).unwrap();
                }
                is_done.store(true, Relaxed);
            });
            while !is_done.load(Relaxed) {
                read();
            }
        });
        read();
        assert_eq!(count, 20_001);
    });
}

#[test]
fn keeping_allocates_nothing_once_warm() {
    #[timed(keep(order, customer))]
    fn subject(order: u64, customer: &str) {}

    alone(|| {
        // A call may be in a new power of two, which allocates; that cannot go on for long.
        let round = || allocations(|| (0..200).for_each(|order| subject(order, "ann")));
        assert!((0..50).any(|_| {
            drop(metertree::snapshot());
            round() == 0
        }));
    });
}

#[test]
fn a_source_of_ids_is_asked_only_about_calls_that_are_kept() {
    static ASKED: AtomicU8 = AtomicU8::new(0);

    on_manual_clock(|| {
        plain(1);
        assert_eq!(calls("plain").slowest(), []);
        let source = || {
            metertree::time!("in_the_source", ());
            TraceId::from_bytes([ASKED.fetch_add(1, Relaxed) + 1; 16])
        };
        metertree::setup::set_trace_id_source(source).unwrap();
        assert!(metertree::setup::set_trace_id_source(|| None).is_err());
        [30, 10, 20, 5, 5, 40, 5].into_iter().for_each(plain);
        let calls = calls("plain");
        let ids = calls
            .slowest()
            .iter()
            .map(|call| call.trace_id().unwrap().to_bytes()[0]);
        assert_eq!((ids.collect(), ASKED.load(Relaxed)), (vec![4, 1, 3], 4));
    });
}

#[test]
fn a_source_that_panics_fails_no_call() {
    on_manual_clock(|| {
        metertree::setup::set_trace_id_source(|| std::panic::resume_unwind(Box::new(()))).unwrap();
        plain(1);
        assert_eq!(
            (calls("plain").count(), calls("plain").slowest().len()),
            (1, 0)
        );
        assert!(
            metertree::snapshot()
                .find("metertree.problems", &[("cause", "callback_panic")])
                .is_some()
        );
    });
}
