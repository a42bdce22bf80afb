use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use metertree::{counted, metered, time, timed};

use super::*;

#[timed(name = "load", labels(table))]
fn load(table: &str, millis: u64) {
    work(millis);
}

#[metered(name = "checkout")]
fn checkout() {
    work(3);
    load("user", 5);
    load("cart", 7);
}

#[test]
fn a_callee_with_two_callers_is_told_apart() {
    on_manual_clock(|| {
        checkout();
        time!("browse", load("user", 100));
        load("user", 1);
        let expected = [
            "browse > load: 1 100 100",
            "browse: 1 100 0",
            "checkout > load: 2 12 12",
            "checkout: 1 15 3",
            "load: 1 1 1",
        ];
        assert_eq!(paths(), expected);
        assert_eq!(times("checkout"), (15, 3, None));
        assert_eq!(times("load{table=user}"), (106, 106, None));
    });
}

#[test]
fn counted_functions_timers_and_threads_stay_out_of_a_path() {
    #[counted(name = "counted")]
    fn counted() {
        metertree::root().timer("timer").time(|| load("user", 2));
    }

    on_manual_clock(|| {
        time!("outer", {
            counted();
            std::thread::spawn(|| load("user", 4)).join().unwrap();
        });
        assert_eq!(
            paths(),
            ["load: 1 4 4", "outer > load: 1 2 2", "outer: 1 6 4"]
        );
    });
}

#[timed(name = "even")]
fn even(depth: u32) {
    work(1);
    if depth > 0 {
        odd(depth - 1)
    } else {
        load("leaf", 100)
    }
}

#[timed(name = "odd")]
fn odd(depth: u32) {
    work(10);
    even(depth - 1);
}

#[test]
fn recursion_is_folded_and_its_time_counted_once() {
    on_manual_clock(|| {
        even(6);
        let expected = [
            "even > load: 1 100 100",
            "even > odd: 3 133 30",
            "even: 4 134 4",
        ];
        assert_eq!(paths(), expected);
        assert_eq!(times("even"), (134 + 123 + 112 + 101, 4, None));
    });
}

#[test]
fn a_panic_ends_every_call_that_it_passes() {
    #[timed(name = "fails")]
    fn fails() {
        load("user", 2);
        std::panic::resume_unwind(Box::new(()));
    }

    #[timed(name = "builds")]
    fn builds() -> impl Future<Output = ()> {
        work(8);
        if now() > 0 {
            std::panic::resume_unwind(Box::new(()));
        }
        async {}
    }

    on_manual_clock(|| {
        time!("outer", {
            assert!(std::panic::catch_unwind(|| time!("middle", fails())).is_err());
            assert!(std::panic::catch_unwind(|| drop(builds())).is_err());
            load("user", 1);
        });
        let expected = [
            "outer > builds: 1 8 8",
            "outer > load: 1 1 1",
            "outer > middle > fails > load: 1 2 2",
            "outer > middle > fails: 1 2 0",
            "outer > middle: 1 2 0",
            "outer: 1 11 0",
        ];
        assert_eq!(paths(), expected);
    });
}

#[timed(name = "split")]
fn split(depth: u32) {
    if depth == 0 {
        return leaf();
    }
    rayon::join(|| split(depth - 1), || other_half(depth - 1));
}

#[timed(name = "other_half")]
fn other_half(depth: u32) {
    split(depth);
}

#[timed(name = "leaf")]
fn leaf() {
    std::hint::black_box((0..200_u64).map(std::hint::black_box).sum::<u64>());
}

#[test]
fn own_times_add_up_to_the_roots_under_work_stealing() {
    alone(|| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(4)
            .build()
            .unwrap();
        pool.install(|| split(12));
        let snapshot = metertree::snapshot();
        let roots = snapshot
            .paths()
            .iter()
            .filter(|calls| calls.path().parent().is_none());
        let whole: Duration = roots.map(|calls| calls.sum()).sum();
        let of_paths: Duration = snapshot.paths().iter().map(|calls| calls.self_time()).sum();
        let rows = ["split", "other_half", "leaf"].map(|name| calls_in(&snapshot, name));
        let of_rows: Duration = rows.iter().map(|row| row.self_time().unwrap()).sum();
        assert_eq!((of_paths, of_rows), (whole, whole));
        assert_eq!(rows.map(|row| row.count()), [8191, 4095, 4096]);
        assert_eq!(
            snapshot
                .paths()
                .iter()
                .map(|calls| calls.count())
                .sum::<u64>(),
            16_382
        );
    });
}

#[test]
fn every_reader_gets_each_call_whole_while_it_is_being_written() {
    on_manual_clock(|| {
        let is_done = AtomicBool::new(false);
        let mut readers = [(); 2].map(|()| (metertree::groups::reader(), 0, 0));
        let mut read = || {
            for (reader, of_row, of_path) in &mut readers {
                let snapshot = reader.get_value_and_reset();
                if let Some(row) = snapshot
                    .get("checkout")
                    .and_then(|row| row.interval().calls())
                {
                    assert_eq!(row.self_time().unwrap_or_default(), ms(3 * row.count()));
                    *of_row += row.count();
                }
                if let Some(path) = snapshot.path("checkout") {
                    let count = path.count();
                    assert_eq!(
                        (path.sum(), path.self_time()),
                        (ms(15 * count), ms(3 * count))
                    );
                    *of_path += count;
                }
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (0..10_000).for_each(|_| checkout());
                is_done.store(true, Relaxed);
            });
            while !is_done.load(Relaxed) {
                read();
            }
        });
        read();
        assert_eq!(
            readers.map(|(_, of_row, of_path)| (of_row, of_path)),
            [(10_000, 10_000); 2]
        );
    });
}

#[test]
fn a_capture_has_its_own_paths_and_own_times() {
    on_manual_clock(|| {
        checkout();
        let ((), captured) = metertree::testing::capture(checkout);
        assert_eq!(
            paths_in(&captured),
            ["checkout > load: 2 12 12", "checkout: 1 15 3"]
        );
        assert_eq!(calls_in(&captured, "checkout").self_time(), Some(ms(3)));
        assert_eq!(paths(), ["checkout > load: 4 24 24", "checkout: 2 30 6"]);
    });
}
