use futures_util::future::{join, select};
use metertree::{time, timed};

use super::*;

#[timed(name = "callee")]
async fn callee(millis: u64) {
    sleep(millis).await;
}

#[timed(name = "caller")]
async fn caller(body: impl Future<Output = ()>) {
    body.await;
}

#[test]
fn computing_is_told_from_waiting() {
    on_manual_clock(|| {
        block_on(caller(async {
            work(10);
            callee(50).await;
            sleep(20).await;
            work(2);
        }));
        assert_eq!(times("caller"), (82, 32, Some(12)));
        assert_eq!(calls("caller").longest_poll(), Some(ms(10)));
        assert_eq!(times("callee"), (50, 50, Some(0)));
        assert_eq!(
            metertree::snapshot().path("caller").unwrap().busy(),
            Some(ms(12))
        );
    });
}

#[test]
fn a_future_that_never_suspends_was_busy_throughout() {
    on_manual_clock(|| {
        (1..=100).for_each(|millis| block_on(caller(async { work(millis) })));
        assert_eq!(times("caller"), (5050, 5050, Some(5050)));
        assert_eq!(calls("caller").longest_poll(), Some(ms(100)));
    });
}

#[test]
fn callees_that_overlap_count_once() {
    on_manual_clock(|| {
        block_on(caller(async { _ = join(callee(50), callee(30)).await }));
        assert_eq!(paths(), ["caller > callee: 2 80 80", "caller: 1 50 0"]);
    });
}

#[test]
fn the_loser_of_a_race_ends_when_it_is_dropped() {
    on_manual_clock(|| {
        block_on(caller(async {
            drop(select(Box::pin(callee(500)), Box::pin(sleep(30))).await);
            sleep(5).await;
        }));
        assert_eq!(paths(), ["caller > callee: 1 30 30", "caller: 1 35 5"]);
    });
}

#[test]
fn a_spawned_task_is_a_root() {
    on_manual_clock(|| {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        runtime.block_on(caller(async {
            let task = tokio::spawn(callee(50));
            tokio::task::yield_now().await;
            work(50);
            task.await.unwrap();
        }));
        assert_eq!(paths(), ["callee: 1 50 50", "caller: 1 50 50"]);
    });
}

#[test]
fn a_callee_that_is_dropped_elsewhere_stops_counting_then() {
    on_manual_clock(|| {
        block_on(caller(async {
            let future = started(callee(500));
            sleep(10).await;
            std::thread::spawn(|| drop(future)).join().unwrap();
            sleep(20).await;
        }));
        assert_eq!(paths(), ["caller > callee: 1 10 10", "caller: 1 30 20"]);
    });
}

#[test]
fn a_callee_may_outlive_its_caller() {
    on_manual_clock(|| {
        let future = time!("starts", {
            work(1);
            let future = started(callee(30));
            work(2);
            future
        });
        work(4);
        time!("finishes", block_on(future));
        let expected = [
            "finishes: 1 24 0",
            "starts > callee: 1 30 30",
            "starts: 1 3 1",
        ];
        assert_eq!(paths(), expected);
    });
}

#[test]
fn a_leaked_callee_runs_for_ever_and_disturbs_nobody() {
    on_manual_clock(|| {
        block_on(caller(async {
            work(1);
            std::mem::forget(started(callee(500)));
            sleep(9).await;
        }));
        block_on(caller(sleep(5)));
        assert_eq!(paths(), ["caller: 2 15 6"]);
        assert_eq!(calls("callee").oldest(), Some(ms(14)));
    });
}

#[test]
fn an_expression_that_awaits_is_left_while_it_waits() {
    on_manual_clock(|| {
        let mut future = started(async { time!("expression", callee(20).await) });
        time!("meanwhile", work(20));
        assert!(poll(future.as_mut()).is_ready());
        let expected = [
            "expression > callee: 1 20 20",
            "expression: 1 20 0",
            "meanwhile: 1 20 20",
        ];
        assert_eq!(paths(), expected);
    });
}

#[test]
fn an_expression_with_join_is_a_leaf() {
    on_manual_clock(|| {
        let mut future = started(caller(async {
            time!("both", tokio::join!(sleep(20), sleep(10)));
        }));
        time!("meanwhile", work(20));
        assert!(poll(future.as_mut()).is_ready());
        assert_eq!(
            paths(),
            [
                "caller > both: 1 20 20",
                "caller: 1 20 0",
                "meanwhile: 1 20 20"
            ]
        );
        assert_eq!(calls("both").busy(), None);
    });
}

#[test]
fn a_thread_recovers_from_an_await_that_a_macro_hides() {
    macro_rules! nap {
        () => {
            sleep(10).await
        };
    }

    on_manual_clock(|| {
        time!("after", ());
        let future = started(async { time!("hidden", nap!()) });
        std::thread::spawn(|| block_on(future)).join().unwrap();
        time!("after", work(1));
        assert_eq!(paths(), ["after: 2 1 1", "hidden: 1 10 10"]);
        assert_eq!(calls("hidden").oldest(), None);
    });
}
