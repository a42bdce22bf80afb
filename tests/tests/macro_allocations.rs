//! What the attributes allocate, and that they can be on the allocator itself.
//!
//! This has a test target of its own, because it replaces the global allocator.

#![expect(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Waker};

use metertree::{Counter, Family, Label, Metrics, Static, counted, metered, timed};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

#[derive(Metrics)]
struct Heap {
    bytes: Counter,
}

static HEAP_BYTES: Static<Counter> = Static::new("heap.bytes");

struct Counting;

#[metered(name = "allocator")]
unsafe impl GlobalAlloc for Counting {
    #[timed(labels(large = layout.size() > 1 << 20))]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        HEAP_BYTES.add(layout.size() as u64);
        Heap::global().bytes.add(layout.size() as u64);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations of a hundred calls. The least of several rounds, because a timer allocates
/// when it first meets a duration of a new magnitude.
fn allocations_when_warm(mut call: impl FnMut()) -> u64 {
    let round = |_| {
        let before = ALLOCATIONS.get();
        (0..100).for_each(|_| call());
        ALLOCATIONS.get() - before
    };
    (0..20).map(round).min().unwrap()
}

fn poll(future: impl Future) {
    assert!(
        pin!(future)
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_ready()
    );
}

#[derive(Label)]
enum Tier {
    Cold,
}

#[test]
fn labels_allocate_nothing() {
    #[counted(labels(table, shard, id, tier, cached), error_labels(kind))]
    fn load(table: &str, shard: i32, id: u128, tier: Tier, cached: bool) -> io::Result<()> {
        Err(io::ErrorKind::NotFound.into())
    }

    #[metered(labels(id, half = %id as f64 / 2.0), result_labels(status))]
    async fn fetch(id: u64) -> u16 {
        200
    }

    assert_eq!(
        allocations_when_warm(|| drop(load("user", -3, 9, Tier::Cold, true))),
        0
    );
    assert_eq!(allocations_when_warm(|| poll(fetch(7))), 0);
}

#[test]
fn keys_allocate_nothing() {
    static PEERS: Static<Family<Counter, 4>> = Static::new("peers");
    let peer: std::net::SocketAddr = "[::1]:80".parse().unwrap();
    let record = || PEERS.with(("eu", -3, Tier::Cold, peer)).inc();
    assert_eq!(allocations_when_warm(record), 0);
}

#[test]
fn an_allocator_may_be_the_first_to_use_a_static_or_a_struct() {
    let totals = || [HEAP_BYTES.total(), Heap::global().bytes.total()];
    let before = totals();
    drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 20)));
    for (after, before) in totals().into_iter().zip(before) {
        assert!(after >= before + (1 << 20));
    }
}

#[test]
fn an_async_trait_method_keeps_its_one_box() {
    #[async_trait::async_trait]
    trait Job {
        async fn run(&self);
    }

    #[timed]
    #[async_trait::async_trait]
    impl Job for Tier {
        async fn run(&self) {}
    }

    assert_eq!(allocations_when_warm(|| poll(Tier::Cold.run())), 100);
}

#[test]
fn the_allocator_itself_is_measured() {
    for _ in 0..3 {
        drop(std::hint::black_box(Vec::<u8>::with_capacity(50 << 20)));
    }
    let snapshot = metertree::snapshot();
    let large = snapshot
        .find("allocator.alloc", &[("large", "true")])
        .unwrap();
    assert_eq!(large.total().count(), Some(3));
    assert!(snapshot.get("allocator.dealloc").unwrap().total().count() >= Some(3));
}

#[test]
fn each_branch_keeps_its_one_box() {
    #[timed]
    fn route(early: bool) -> Pin<Box<dyn Future<Output = u8>>> {
        if early {
            return Box::pin(async { 1 });
        }
        Box::pin(std::future::ready(2))
    }

    assert_eq!(
        allocations_when_warm(|| [true, false].map(route).into_iter().for_each(poll)),
        200
    );
}

#[test]
fn an_unsafe_fn_is_measured() {
    macro_rules! read {
        ($pointer:expr) => {
            unsafe { *$pointer }
        };
    }

    #[counted(name = "unsafe.counted")]
    unsafe fn counted_read(pointer: *const u8) -> u8 {
        unsafe { *pointer }
    }

    #[timed(name = "unsafe.timed")]
    unsafe extern "C" fn timed_read(pointer: *const u8) -> u8 {
        read!(pointer)
    }

    #[metered(name = "unsafe.metered")]
    #[allow(unsafe_op_in_unsafe_fn)]
    unsafe fn metered_read(pointer: *const u8) -> u8 {
        read!(pointer) + *pointer
    }

    assert_eq!(
        unsafe { [counted_read(&1), timed_read(&1), metered_read(&1)] },
        [1, 1, 2]
    );
    let snapshot = metertree::snapshot();
    for name in ["unsafe.counted", "unsafe.timed", "unsafe.metered"] {
        assert_eq!(snapshot.get(name).unwrap().total().count(), Some(1));
    }
}
