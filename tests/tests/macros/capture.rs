//! A capture holds the calls of its own test, though every test here calls the same functions.

use std::sync::Barrier;
use std::time::Duration;

use metertree::data::{Outcome, Snapshot};
use metertree::testing::{capture, capture_async};
use metertree::{counted, metered, time, timed};

use crate::support::{assert_fails, fail};

#[counted(name = "captured.check")]
fn check(number: u64) -> Result<(), ()> {
    if number == u64::MAX {
        fail()
    }
    number.is_multiple_of(2).then_some(()).ok_or(())
}

#[timed(name = "captured.load", labels(table))]
fn load(table: &str) -> usize {
    time!("captured.measure", table.len())
}

#[metered(name = "captured.serve")]
async fn serve(number: u64) -> Result<(), ()> {
    tokio::task::yield_now().await;
    tokio::time::sleep(Duration::from_millis(1)).await;
    check(number)
}

#[timed(name = "captured.stall")]
async fn stall() {
    std::future::pending().await
}

fn outcomes(snapshot: &Snapshot, name: &str) -> [u64; 4] {
    let calls = snapshot.get(name).unwrap().interval().calls().unwrap();
    [
        Outcome::Ok,
        Outcome::Error,
        Outcome::Panic,
        Outcome::Cancelled,
    ]
    .map(|each| calls.of(each))
}

#[test]
fn threads_capture_side_by_side() {
    let together = Barrier::new(4);
    let run = |rounds: u64| {
        // Warm, so that the capture has a fast path to turn away from.
        let _ = (check(0), load("user"));
        let ((), captured) = capture(|| {
            together.wait();
            for number in 0..rounds * 2 {
                let _ = (check(number), load("user"));
            }
            assert_fails(|| check(u64::MAX));
            together.wait();
        });
        assert_eq!(
            outcomes(&captured, "captured.check"),
            [rounds, rounds, 1, 0]
        );
        assert_eq!(
            outcomes(&captured, "captured.measure"),
            [rounds * 2, 0, 0, 0]
        );
        let loads = captured
            .find("captured.load", &[("table", "user")])
            .unwrap();
        let durations = loads.interval().calls().unwrap().durations().unwrap();
        assert_eq!(durations.count(), rounds * 2);
        assert_eq!(captured.iter().count(), 3);
    };
    std::thread::scope(|scope| {
        for rounds in [1, 40, 100, 300] {
            scope.spawn(move || run(rounds));
        }
    });
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn tasks_that_share_threads_capture_apart() {
    let start = |rounds: u64| {
        let bystander = tokio::spawn(serve(0));
        let captured = tokio::spawn(capture_async(async move {
            for number in 0..rounds * 2 {
                let _ = serve(number).await;
            }
            let _ = tokio::time::timeout(Duration::from_millis(1), stall()).await;
        }));
        (rounds, bystander, captured)
    };
    for (rounds, bystander, captured) in (1..=16).map(start).collect::<Vec<_>>() {
        let ((), captured) = captured.await.unwrap();
        assert_eq!(bystander.await.unwrap(), Ok(()));
        assert_eq!(
            outcomes(&captured, "captured.serve"),
            [rounds, rounds, 0, 0]
        );
        assert_eq!(
            outcomes(&captured, "captured.check"),
            [rounds, rounds, 0, 0]
        );
        assert_eq!(outcomes(&captured, "captured.stall"), [0, 0, 0, 1]);
    }
}
