use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use metertree::report::{Batch, Reporter};
use metertree::{Counter, Error, Family, Histogram, ManualClock, Registry, ReporterConfig, timed};
use metertree_tests::allocator::{HOOK, growth};
use metertree_tests::process::alone;

use crate::{KB, Totals};

struct Handles {
    count: Counter,
    sizes: Histogram,
    by_class: Family<Counter>,
}

impl Handles {
    fn global() -> &'static Self {
        static HANDLES: OnceLock<Handles> = OnceLock::new();
        HANDLES.get_or_init(|| {
            let root = metertree::root();
            Self {
                count: root.counter("count"),
                sizes: root.histogram("sizes"),
                by_class: root.metric("by_class"),
            }
        })
    }

    #[timed]
    fn record(&self, size: usize) {
        self.count.inc();
        self.sizes.record(size as u64);
        self.by_class
            .with(if size < 64 { "small" } else { "large" })
            .inc();
    }
}

fn all_four(totals: &Totals) -> [u64; 4] {
    ["count", "sizes", "by_class", "record"].map(|leaf| totals.get(leaf))
}

#[test]
fn recording_from_thread_local_destructors() {
    struct RecordsOnDrop;

    impl Drop for RecordsOnDrop {
        fn drop(&mut self) {
            Handles::global().record(1);
        }
    }

    thread_local! {
        static EARLY: RecordsOnDrop = const { RecordsOnDrop };
        static LATE: RecordsOnDrop = const { RecordsOnDrop };
    }

    alone(|| {
        let (totals, mut pipeline) = Totals::of(Registry::global());
        // Whatever the platform's order, one of the two is dropped after metertree's own.
        let work = || {
            EARLY.with(|_| {});
            Handles::global().record(1);
            LATE.with(|_| {});
        };
        let spawn = |threads| (0..threads).for_each(|_| std::thread::spawn(work).join().unwrap());
        spawn(100);
        // Leaves room for banks that widen when a call happens to be slow.
        assert!(growth(|| spawn(900)) < 32 * KB);
        pipeline.flush().unwrap();
        assert_eq!(all_four(&totals), [3_000; 4]);
    });
}

#[test]
fn recording_from_inside_the_global_allocator() {
    static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
    thread_local! {
        static WATCHED: Cell<bool> = const { Cell::new(false) };
    }

    alone(|| {
        let (totals, mut pipeline) = Totals::of(Registry::global());
        Handles::global();
        HOOK.get_or_init(|| {
            |size| {
                if WATCHED.get() {
                    ALLOCATIONS.fetch_add(1, Relaxed);
                    Handles::global().record(size);
                }
            }
        });
        // Each thread's first event, its banks, registering and reading all allocate, and so record.
        let work = |thread: usize| {
            WATCHED.set(true);
            for size in 1..2_000 {
                std::hint::black_box(vec![0_u8; size * size]);
                if size % 100 == 0 {
                    metertree::root()
                        .keyed("thread", format!("{thread}-{size}"))
                        .timer("own")
                        .record(Duration::ZERO);
                    metertree::snapshot();
                }
            }
            WATCHED.set(false);
        };
        std::thread::scope(|scope| (0..4).for_each(|thread| _ = scope.spawn(move || work(thread))));
        pipeline.flush().unwrap();

        let all = ALLOCATIONS.load(Relaxed);
        let [count, sizes, by_class, calls] = all_four(&totals);
        assert_eq!([count, sizes, by_class], [all; 3]);
        // A function has no series while that series is being allocated. Those calls are counted apart.
        assert_eq!(calls + totals.get("problems"), all);
        assert!(totals.get("problems") < 200, "{}", totals.get("problems"));
    });
}

#[test]
fn recording_from_a_gauge_callback_and_from_a_reporter() {
    struct Records;

    impl Reporter for Records {
        fn report(&mut self, _: &Batch<'_>) -> Result<(), Error> {
            Handles::global().record(1);
            Ok(())
        }
    }

    alone(|| {
        let builder = metertree::builder().reporter(ReporterConfig::instance("records", Records));
        let mut recording = builder.manual().unwrap();
        metertree::root().gauge_fn("callback", || Handles::global().record(1));
        (0..100).for_each(|_| recording.flush().unwrap());
        metertree::root().remove("callback");

        let (totals, mut pipeline) = Totals::of(Registry::global());
        pipeline.flush().unwrap();
        assert_eq!(all_four(&totals), [100 + 100; 4],);
    });
}

#[test]
fn the_wall_clock_steps_both_ways() {
    let clock = ManualClock::new();
    let registry = Registry::with_clock(clock.clock());
    let (totals, mut pipeline) = Totals::of(&registry);
    let (jobs, day) = (registry.root().meter("jobs"), Duration::from_secs(86_400));
    let steps = [
        clock.now().wall() + 400 * day,
        SystemTime::UNIX_EPOCH - day,
        clock.now().wall(),
    ];
    for (minute, wall) in (1..).zip(steps) {
        jobs.add(120);
        clock.set_wall(wall);
        pipeline.tick(clock.advance(Duration::from_secs(60)));
        assert_eq!(totals.get("jobs"), minute * 120);
    }
    assert_eq!(
        registry
            .snapshot()
            .get("jobs")
            .unwrap()
            .rates()
            .unwrap()
            .mean(),
        2.0
    );
}
