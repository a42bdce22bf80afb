//! The first use of a `Static` or a `global()`, from places that the library itself has called.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use metertree::data::Datum;
use metertree::*;
use metertree_tests::allocator::HOOK;
use metertree_tests::process::{alone, in_own_process};

use crate::Totals;

#[derive(Metrics)]
struct Heap {
    count: Counter,
    meter: Meter,
    sizes: Histogram,
    shares: FloatHistogram,
    #[metric(labels(class))]
    by_class: Family<Counter>,
    levels: Levels,
}

#[derive(Metrics)]
struct Levels {
    live: SignedCounter,
    latest: Gauge,
    stats: Stats,
}

static BY_SIZE: Static<Family<Histogram>> = Static::new("by_size");
static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static WATCHED: Cell<bool> = const { Cell::new(false) };
}

/// Has the allocator call `record` on the threads that are in `watching`.
macro_rules! on_allocation {
    ($record:expr) => {
        HOOK.get_or_init(|| {
            |size| {
                if WATCHED.get() {
                    ALLOCATIONS.fetch_add(1, Relaxed);
                    $record(size);
                }
            }
        })
    };
}

fn watching(work: impl FnOnce()) {
    WATCHED.set(true);
    work();
    WATCHED.set(false);
}

fn allocate() {
    black_box(Box::new([0_u8; 100]));
}

fn record_all(size: usize) {
    let heap = Heap::global();
    heap.count.inc();
    heap.meter.inc();
    heap.sizes.record(size as u64);
    heap.shares.record(0.5);
    heap.by_class.with("any").inc();
    heap.levels.live.inc();
    heap.levels.latest.add(1);
    heap.levels.stats.add(1, 1);
}

fn totals() -> Totals {
    let (totals, mut pipeline) = Totals::of(Registry::global());
    pipeline.flush().unwrap();
    totals
}

/// Every allocation is in each metric of `Heap`, or is counted as dropped from each.
fn assert_heap_accounts_for_all() {
    let (totals, heap) = (totals(), Heap::global());
    let kept = heap.count.total();
    let counts = ["count", "meter", "sizes", "shares", "by_class"];
    assert_eq!(counts.map(|leaf| totals.get(leaf)), [kept; 5]);
    assert_eq!(heap.levels.live.total() as u64, kept);
    assert_eq!(heap.levels.latest.get() as u64, kept);
    assert_eq!(heap.levels.stats.total().times() as u64, kept);
    let dropped = ALLOCATIONS.load(Relaxed) - kept;
    assert!(kept > 0 && dropped > 0, "{kept} and {dropped}");
    assert_eq!(totals.get("problems"), 8 * dropped);
}

#[test]
fn an_allocator_may_be_the_first_to_call_global() {
    alone(|| {
        on_allocation!(record_all);
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| watching(allocate))));
        assert_heap_accounts_for_all();
    });
}

#[test]
fn also_while_the_library_holds_the_locks_that_registering_needs() {
    alone(|| {
        // The registry is made in here, and allocates under its locks.
        on_allocation!(record_all);
        watching(|| metertree::root().counter("other").inc());
        assert_heap_accounts_for_all();
    });
}

#[test]
fn an_allocator_may_be_the_first_to_use_a_static_family() {
    alone(|| {
        on_allocation!(|size| BY_SIZE.with("any").record(size as u64));
        watching(allocate);
        let totals = totals();
        assert!(totals.get("by_size") > 0);
        assert_eq!(
            totals.get("by_size") + totals.get("problems"),
            ALLOCATIONS.load(Relaxed)
        );
    });
}

#[cfg(feature = "oal")]
#[test]
fn an_allocator_may_be_the_first_to_dispatch() {
    #[derive(oal::Source)]
    struct Allocation {
        #[source(service)]
        heap: &'static str,
    }

    oal::oal! {
        struct Rules;
        allocations = from(Allocation.*).count();
    }

    alone(|| {
        on_allocation!(|_| Rules::global().dispatch(&Allocation { heap: "main" }));
        watching(allocate);
        assert!(
            metertree::snapshot()
                .find("allocations", &[("service", "main")])
                .is_some()
        );
        assert!((1..ALLOCATIONS.load(Relaxed)).contains(&totals().get("problems")));
    });
}

#[test]
fn a_reducer_may_be_the_first_and_loses_nothing() {
    #[derive(Clone, Default)]
    struct Counts;

    impl Reducer for Counts {
        type Input = ();

        fn reduce(&mut self, (): &()) {
            Heap::global().count.inc();
        }

        fn result(&self) -> Datum {
            BY_SIZE.get("none");
            Datum::Null
        }
    }

    alone(|| {
        metertree::root().metric::<Reduced<Counts>>("r").record(());
        let totals = totals();
        assert_eq!([totals.get("count"), totals.get("problems")], [1, 0]);
        assert!(format!("{BY_SIZE:?}").contains("by_size"));
    });
}

#[test]
fn a_users_own_metric_type_in_that_place_is_explained_instead_of_hanging() {
    struct Own(Counter);

    impl Metric for Own {
        fn create(group: &Group, spec: Spec) -> Self {
            Self(group.metric(spec))
        }
    }

    static OWN: Static<Own> = Static::new("own");

    let record = || {
        on_allocation!(|_| OWN.0.inc());
        watching(allocate);
    };
    if let Some(mut test) = in_own_process(record) {
        let scratch = tempfile::tempdir().unwrap();
        let child = test.current_dir(&scratch).output().unwrap();
        let said = String::from_utf8_lossy(&child.stderr);
        assert!(
            said.contains("Own` was used during its own first use"),
            "{said}"
        );
    }
}
