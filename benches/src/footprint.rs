//! The figures that have no peer: tail latency, a thread's first event, collection time and memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use metertree::{Counter, Family, ManualClock, Registry, Spec, Stats, Timer};
use metertree_benches::{median, processor_time, status_kb};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static IN_USE: AtomicUsize = AtomicUsize::new(0);

// SAFETY: it passes every call on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        IN_USE.fetch_add(layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

const MEASUREMENTS: [(&str, fn()); 11] = [
    ("tail", tail_latency),
    ("first", first_event),
    ("collection", collection),
    ("idle", idle_counter),
    ("member", idle_member),
    ("timers", timers),
    ("suspended", suspended_calls),
    ("windows", windows),
    ("threads", thousand_threads),
    ("spread", spread_timers),
    ("scaling", first_events_scale),
];

/// Each measurement runs in a process of its own, so that none reuses another's storage.
fn main() {
    if let Some(name) = std::env::args().nth(1) {
        return MEASUREMENTS
            .iter()
            .find(|known| known.0 == name)
            .expect("the name of a measurement")
            .1();
    }
    println!("| Measurement | Result | Target |\n|---|---|---|");
    for (name, _) in MEASUREMENTS {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        assert!(child.arg(name).status().unwrap().success());
    }
}

fn growth(work: impl FnOnce()) -> usize {
    let before = IN_USE.load(Relaxed);
    work();
    IN_USE.load(Relaxed) - before
}

fn tail_latency() {
    let clock = quanta::Clock::new();
    let percentiles = |name: &str, call: &dyn Fn(u64)| {
        let mut times: Vec<u64> = vec![1; 2_000_000];
        for (value, time) in (0..).zip(&mut times) {
            let start = clock.raw();
            call(1_000 + value % 100_000);
            *time = clock.delta_as_nanos(start, clock.raw());
        }
        times.sort_unstable();
        let [p50, p99, p999] =
            [500, 990, 999].map(|per_mille| times[times.len() * per_mille / 1_000]);
        println!("| {name}: p50 / p99 / p99.9 | {p50} / {p99} / {p999} ns | |");
    };
    let root = Registry::new().root();
    let (counter, histogram) = (root.counter("counter"), root.histogram("histogram"));
    percentiles("The clock reads around one recording, alone", &|value| {
        _ = black_box(value)
    });
    percentiles("One `Counter::add`", &|value| counter.add(value));
    percentiles("One `Histogram::record`", &|value| histogram.record(value));
}

fn first_event() {
    let timer = Registry::new().root().timer("timer");
    let first = || {
        // The allocator's own set-up for a new thread is not ours.
        black_box(Box::new(0));
        let start = Instant::now();
        timer.record(Duration::ZERO);
        start.elapsed().as_secs_f64() * 1e6
    };
    let (recorded, all_done) = (Barrier::new(2), Barrier::new(101));
    let fresh = std::thread::scope(|scope| {
        let stay = || {
            let micros = first();
            recorded.wait();
            all_done.wait();
            micros
        };
        let threads: Vec<_> = (0..100)
            .map(|_| (scope.spawn(stay), recorded.wait()).0)
            .collect();
        all_done.wait();
        median(threads.into_iter().map(|thread| thread.join().unwrap()))
    });
    let reused =
        median((0..100).map(|_| std::thread::scope(|scope| scope.spawn(first).join().unwrap())));
    println!(
        "| A thread's first event: new storage / an exited thread's | {fresh:.1} / {reused:.1} µs | |"
    );
}

fn collection() {
    let nanos_per_series = |series: usize, timed: bool| {
        let registry = Registry::new();
        let spec = |name| Spec::new(name).max_series(series);
        let counters: Family<Counter> = registry.root().metric(spec("counters"));
        let timers: Family<Timer> = registry.root().metric(spec("timers"));
        let mut reader = registry.reader();
        median((0..11).map(|_| {
            for key in (0..series).map(|key| key.to_string()) {
                if timed {
                    timers.with(key).record(Duration::from_millis(3))
                } else {
                    counters.with(key).inc()
                }
            }
            let start = Instant::now();
            assert_eq!(reader.get_value_and_reset().iter().count(), series);
            start.elapsed().as_nanos() as f64 / series as f64
        }))
    };
    for (kind, timed) in [("counter", false), ("timer", true)] {
        let [few, many] = [10_000, 100_000].map(|series| nanos_per_series(series, timed));
        println!(
            "| Collecting one active {kind} among 10,000 / 100,000 | {few:.0} / {many:.0} ns | linear |"
        );
    }
}

const SERIES: usize = 100_000;
const NAME_BYTES: usize = 8;

fn bytes_per_series(
    registry: &Registry,
    use_once: impl Fn(&str),
    afterwards: impl FnOnce(),
) -> usize {
    let mut reader = registry.reader();
    let all = growth(|| {
        (0..SERIES).for_each(|at| use_once(&format!("{at:0NAME_BYTES$}")));
        afterwards();
        reader.get_value_and_reset();
    });
    all / SERIES
}

fn idle_counter() {
    let registry = Registry::new();
    let bytes = bytes_per_series(&registry, |name| registry.root().counter(name).inc(), || {});
    println!(
        "| An idle counter, beside its name | {} B | 256 B |",
        bytes - NAME_BYTES
    );
}

fn idle_member() {
    let registry = Registry::new();
    let family: Family<Counter> = registry
        .root()
        .metric(Spec::new("family").max_series(SERIES));
    let bytes = bytes_per_series(&registry, |key| family.with(key).inc(), || {});
    println!(
        "| An idle counter in a family, beside its label | {} B | 256 B |",
        bytes - NAME_BYTES
    );
}

fn windows() {
    let clock = ManualClock::new();
    let registry = Registry::with_clock(clock.clock());
    let family: Family<Stats> = registry
        .root()
        .metric(Spec::new("family").max_series(SERIES));
    let fill_the_windows = || (0..26).for_each(|_| _ = clock.advance(Duration::from_secs(3_600)));
    let bytes = bytes_per_series(
        &registry,
        |key| family.with(key).add(1, 1),
        fill_the_windows,
    );
    println!("| One of 100,000 keys with full minute, hour and day windows | {bytes} B | 2 KB |");
}

fn timers() {
    let root = Registry::new().root();
    for (name, events, target) in [("Lightly used", 50, 1), ("Busy", 10_000, 8)] {
        let timers: Vec<Timer> = (0..1_000)
            .map(|at| root.timer(format!("{name}{at}")))
            .collect();
        let bytes = growth(|| {
            for event in 0..events {
                let duration = Duration::from_secs_f64(
                    1e-7 * 1e8_f64.powf(f64::from(event) / f64::from(events)),
                );
                timers.iter().for_each(|timer| timer.record(duration));
            }
        });
        println!(
            "| {name} timer ({events} events from 100 ns to 10 s), per thread | {} B | {target} KB |",
            bytes / 1_000
        );
    }
}

fn suspended_calls() {
    #[metertree::timed]
    async fn waits() {
        std::future::pending().await
    }

    let mut futures: Vec<_> = (0..100_000).map(|_| Box::pin(waits())).collect();
    let mut context = Context::from_waker(Waker::noop());
    let bytes = growth(|| {
        for future in &mut futures {
            assert!(future.as_mut().poll(&mut context).is_pending());
        }
    });
    println!(
        "| One of 100,000 suspended calls, outside its future | {} B | 128 B |",
        bytes / futures.len()
    );
}

fn thousand_threads() {
    let timers: Vec<Timer> = (0..10)
        .map(|at| metertree::root().timer(at.to_string()))
        .collect();
    let all_alive = Barrier::new(1_000);
    let work = || {
        timers.iter().for_each(|timer| {
            (0..20).for_each(|event| timer.record(Duration::from_micros(1 << event)))
        });
        all_alive.wait();
    };
    std::thread::scope(|scope| (0..1_000).for_each(|_| _ = scope.spawn(work)));
    println!(
        "| 1,000 threads × 10 timers × 20 events, peak resident | {} MB | 80 MB |",
        status_kb("VmHWM") / 1_024
    );
}

/// Each of `threads` runs `work` on the same 1,000 new timers, and stays until all have.
fn on_many_timers(registry: &Registry, threads: usize, work: impl Fn(&[Timer]) + Sync) {
    let timers: Vec<Timer> = (0..1_000)
        .map(|at| registry.root().timer(at.to_string()))
        .collect();
    let all_alive = Barrier::new(threads);
    let stay = || {
        work(&timers);
        all_alive.wait();
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(stay)));
}

fn spread_timers() {
    let registry = Registry::new();
    on_many_timers(&registry, 160, |timers| {
        for event in 0..100 {
            // In no order, so that the first 64 cover the whole range.
            let step = f64::from(event * 37 % 100) / 99.0;
            let duration = Duration::from_secs_f64(1e-6 * 130e3_f64.powf(step));
            timers.iter().for_each(|timer| timer.record(duration));
        }
    });
    let mut reader = registry.reader();
    let [busy, idle] = [(); 2].map(|()| {
        reader.get_value_and_reset();
        IN_USE.load(Relaxed) >> 20
    });
    println!(
        "| 160 threads × 1,000 timers × 100 events from 1 µs to 130 ms, peak resident | {} MB | 250 MB |",
        status_kb("VmHWM") / 1_024
    );
    println!("| The same, allocated after one read / an idle interval | {busy} / {idle} MB | |");
}

fn first_events_scale() {
    let registries = [(); 2].map(|()| Registry::new());
    let [few, many] = [(80, &registries[0]), (800, &registries[1])].map(|(threads, registry)| {
        let before = processor_time();
        on_many_timers(registry, threads, |timers| {
            timers.iter().for_each(|timer| timer.record(Duration::ZERO));
        });
        (processor_time() - before).as_secs_f64()
    });
    println!(
        "| First events in 1,000 timers: processor time with 800 threads ÷ with 80 | {:.1} | 20 |",
        many / few
    );
}
