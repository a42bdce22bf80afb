use metertree::timed;
use metertree_tests::allocator::growth;

use super::*;

/// Functions that call each other in the order of a list.
macro_rules! functions {
    ($($name:ident)*) => {
        $(#[timed]
        fn $name(rest: &[usize]) {
            work(1);
            call(rest);
        })*

        fn call(order: &[usize]) {
            if let Some((first, rest)) = order.split_first() {
                [$($name),*][*first](rest);
            }
        }
    };
}

functions!(a b c d e f g h i j k l);

fn overflows(snapshot: &Snapshot) -> bool {
    snapshot
        .find("metertree.problems", &[("cause", "overflow")])
        .is_some()
}

#[test]
fn totals_stay_right_beyond_the_last_path() {
    on_manual_clock(|| {
        let (mut random, mut order) = (fastrand::Rng::with_seed(5), Vec::from_iter(0..12));
        for _ in 0..1_500 {
            random.shuffle(&mut order);
            call(&order);
        }
        let snapshot = metertree::snapshot();
        let paths = snapshot.paths();
        let beyond = paths.iter().filter(|calls| {
            calls
                .path()
                .to_string()
                .starts_with("__overflow__ > tree.bounds.")
        });
        assert_eq!(paths.len() - beyond.count(), 10_000);
        assert_eq!(paths.iter().map(|calls| calls.count()).sum::<u64>(), 18_000);
        assert_eq!(
            paths
                .iter()
                .map(|calls| calls.self_time())
                .sum::<Duration>(),
            ms(18_000)
        );
        assert_eq!(
            calls_in(&snapshot, "tree.bounds.a").self_time(),
            Some(ms(1_500))
        );
        assert!(overflows(&snapshot));
    });
}

#[timed(name = "waits")]
async fn waits() {
    std::future::pending().await
}

fn poll_all(futures: &mut [Pin<Box<impl Future>>]) {
    futures
        .iter_mut()
        .for_each(|future| _ = poll(future.as_mut()));
}

#[test]
fn suspended_calls_are_small_and_their_room_is_used_again() {
    on_manual_clock(|| {
        let mut futures: Vec<_> = (0..100_000).map(|_| Box::pin(waits())).collect();
        assert!(growth(|| poll_all(&mut futures)) < 100_000 * 128);
        assert_eq!(
            metertree::snapshot().path("waits").unwrap().running(),
            100_000
        );

        // Calls end in any order, and on another thread than they began on.
        let mut random = fastrand::Rng::with_seed(8);
        let mut churn = || {
            random.shuffle(&mut futures);
            let some = &mut futures[..20_000];
            std::thread::scope(|scope| {
                _ = scope.spawn(|| some.iter_mut().for_each(|future| future.set(waits())))
            });
            poll_all(some);
        };
        assert!(growth(|| (0..15).for_each(|_| churn())) < 100_000 * 50);
    });
}

#[test]
fn totals_stay_right_beyond_the_last_suspended_call() {
    const MOST: u64 = 1 << 20;

    on_manual_clock(|| {
        let futures: Vec<_> = (0..MOST + 10).map(|_| started(waits())).collect();
        work(1);
        let snapshot = metertree::snapshot();
        assert_eq!(snapshot.path("waits").unwrap().running(), MOST);
        assert!(overflows(&snapshot));
        drop(futures);
        assert_eq!(paths(), [format!("waits: {0} {0} {0}", MOST + 10)]);
    });
}
