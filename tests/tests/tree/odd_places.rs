use metertree::timed;
use metertree_tests::allocator::{HOOK, growth};

use super::*;

#[timed(name = "inner")]
fn inner() {}

#[timed(name = "outer")]
fn outer() {
    inner();
}

#[test]
fn calls_in_a_thread_locals_destructor_are_on_their_paths() {
    struct CallsOnDrop;

    impl Drop for CallsOnDrop {
        fn drop(&mut self) {
            outer();
        }
    }

    thread_local! {
        static EARLY: CallsOnDrop = const { CallsOnDrop };
        static LATE: CallsOnDrop = const { CallsOnDrop };
    }

    on_manual_clock(|| {
        // Whatever the platform's order, one of the two is dropped after metertree's own.
        let body = || {
            EARLY.with(|_| ());
            outer();
            LATE.with(|_| ());
        };
        let spawn = |threads| (0..threads).for_each(|_| std::thread::spawn(body).join().unwrap());
        spawn(50);
        assert!(
            growth(|| spawn(150)) < 4_096,
            "each thread hands its storage on"
        );
        assert_eq!(paths(), ["outer > inner: 600 0 0", "outer: 600 0 0"]);
    });
}

#[test]
fn calls_in_a_global_allocator_are_all_on_some_path() {
    #[timed(name = "allocates")]
    fn allocates() {
        std::hint::black_box(vec![1_u8]);
    }

    #[timed(name = "waits")]
    async fn waits() {
        std::future::pending().await
    }

    #[timed(name = "starts")]
    fn starts() -> Vec<Pin<Box<dyn Future<Output = ()> + Send>>> {
        vec![started(waits())]
    }

    thread_local! {
        static RECORDS: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
    }

    alone(|| {
        outer();
        allocates();
        drop(starts());
        HOOK.set(|_| _ = RECORDS.get().then(outer)).unwrap();
        // The thread is new, so that its storage is made while the allocator is recording.
        let thread = std::thread::spawn(|| {
            RECORDS.set(true);
            (0..100).for_each(|_| allocates());
            let suspended = (0..100).map(|_| starts());
            let suspended: Vec<_> = suspended.collect();
            RECORDS.set(false);
            suspended
        });
        let _suspended = thread.join().unwrap();

        let snapshot = metertree::snapshot();
        assert!(snapshot.path("allocates > outer > inner").unwrap().count() >= 100);
        assert_eq!(snapshot.path("starts > waits").unwrap().running(), 100);
        for name in ["outer", "inner"] {
            let on_paths = snapshot
                .paths()
                .iter()
                .filter(|calls| calls.path().name() == name);
            let count = on_paths.map(|calls| calls.count()).sum::<u64>();
            assert_eq!(count, calls_in(&snapshot, name).count(), "{name}");
        }
        assert!(
            snapshot
                .iter()
                .all(|row| row.id().name() != "metertree.problems")
        );
    });
}
