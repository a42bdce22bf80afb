use std::sync::Barrier;
use std::time::Duration;

use metertree::{Counter, Family, Registry, Spec, Timer, metered};
use metertree_tests::allocator::{allocations, growth};
use metertree_tests::process::alone;

use crate::{KB, MB};

const SERIES: usize = 100_000;

/// The bytes that each of many series takes, once used, read, and then left alone.
fn idle_bytes(registry: &Registry, use_once: impl Fn(&str)) -> usize {
    let mut reader = registry.reader();
    let all = growth(|| {
        (0..SERIES).for_each(|at| use_once(&format!("{at:08}")));
        reader.get_value_and_reset();
    });
    all / SERIES
}

#[test]
fn an_idle_counter_takes_256_bytes_beside_its_name() {
    alone(|| {
        let registry = Registry::new();
        let bytes = idle_bytes(&registry, |name| registry.root().counter(name).inc());
        assert!(bytes <= 256 + 8, "{bytes}");
    });
}

#[test]
fn an_idle_member_of_a_family_takes_256_bytes_beside_its_label() {
    alone(|| {
        let registry = Registry::new();
        let family: Family<Counter> = registry.root().metric(Spec::new("puts").max_series(SERIES));
        let bytes = idle_bytes(&registry, |key| family.with(key).inc());
        assert!(bytes <= 256 + 8, "{bytes}");
    });
}

/// What one more thread adds to each of many timers, if it records `events` spread over `range`.
fn timer_bytes_a_thread(events: u32, range: std::ops::Range<f64>) -> usize {
    let root = Registry::new().root();
    let timers: Vec<Timer> = (0..200).map(|at| root.timer(at.to_string())).collect();
    let all = growth(|| {
        for event in 0..events {
            let seconds =
                range.start * (range.end / range.start).powf(f64::from(event) / f64::from(events));
            timers
                .iter()
                .for_each(|timer| timer.record(Duration::from_secs_f64(seconds)));
        }
    });
    all / timers.len()
}

#[test]
fn a_lightly_used_timer_takes_1_kb_a_thread() {
    alone(|| {
        let bytes = timer_bytes_a_thread(50, 1e-6..10.0);
        assert!(bytes <= KB, "{bytes}");
    });
}

#[test]
fn a_busy_timer_takes_8_kb_a_thread() {
    alone(|| {
        let bytes = timer_bytes_a_thread(10_000, 1e-7..10.0);
        assert!(bytes <= 8 * KB, "{bytes}");
    });
}

#[test]
fn a_timer_with_few_values_far_apart_takes_little_more() {
    alone(|| {
        let bytes = timer_bytes_a_thread(200, 1e-6..0.13);
        assert!(bytes <= 1_300, "{bytes}");
    });
}

/// Checks that `read` frees a histogram's and a function's buckets if they were idle, and only then.
fn buckets_are_freed_when_idle(mut read: impl FnMut()) {
    #[metered]
    fn work() {}

    let sizes = metertree::root().histogram("sizes");
    let record = || (0..1_000).for_each(|value| sizes.record(1 << (value % 40)));
    let call = || (0..100).for_each(|_| work());
    record();
    call();
    (0..2).for_each(|_| read());
    assert!(growth(record) >= 8 * KB, "35 powers of two are made again");
    assert!(growth(call) >= 256);

    read();
    // These find nothing new, but are no reader's whole interval.
    (0..3).for_each(|_| drop(metertree::snapshot()));
    assert_eq!(allocations(record), 0);
    let total = metertree::snapshot().get("sizes").unwrap().total().count();
    assert_eq!(total, Some(3_000));
}

#[test]
fn an_idle_interval_frees_the_buckets() {
    alone(|| {
        let mut reader = metertree::reader();
        buckets_are_freed_when_idle(|| drop(reader.get_value_and_reset()));
    });
}

#[test]
#[cfg(feature = "prometheus")]
fn an_idle_time_between_scrapes_frees_the_buckets() {
    use metertree::prometheus::{Format, Renderer};

    alone(|| {
        let mut renderer = Renderer::new(Registry::global());
        buckets_are_freed_when_idle(|| renderer.render(Format::Text, &mut String::new()));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_thousand_threads_with_ten_timers_fit_in_80_mb() {
    alone(|| {
        let registry = Registry::new();
        let timers: Vec<Timer> = (0..10)
            .map(|at| registry.root().timer(at.to_string()))
            .collect();
        let all_alive = Barrier::new(1_000);
        std::thread::scope(|scope| {
            for _ in 0..1_000 {
                scope.spawn(|| {
                    for timer in &timers {
                        (0..20).for_each(|event| timer.record(Duration::from_micros(1 << event)));
                    }
                    all_alive.wait();
                });
            }
        });
        assert!(
            registry
                .snapshot()
                .iter()
                .all(|timer| timer.total().count() == Some(20_000))
        );

        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .unwrap();
        let peak: usize = peak.trim_end_matches("kB").trim().parse().unwrap();
        assert!(peak * KB <= 80 * MB, "{peak} kB");
    });
}

#[test]
fn warm_recording_allocates_nothing_between_reads() {
    #[metered(labels(table = table))]
    fn load(table: &str) -> Result<(), ()> {
        if table.is_empty() { Err(()) } else { Ok(()) }
    }

    alone(|| {
        let root = metertree::root();
        let (counter, gauge, stats, sizes) = (
            root.counter("a"),
            root.gauge("b"),
            root.stats("c"),
            root.histogram("d"),
        );
        let family: Family<Counter, 2> = root.metric(Spec::new("e").max_series(1));
        let handles = || {
            for value in 0..1_000 {
                counter.inc();
                gauge.set(value);
                stats.add(1, 1);
                sizes.record(value);
                family.with(["a", "b"]).inc();
                family.with(["over", "flow"]).inc();
            }
        };
        // Fewer than a ring, since a call that happens to be slow may widen a bank.
        let calls = || (0..30).for_each(|_| _ = (load("users"), load("")));
        let mut reader = metertree::reader();
        handles();
        calls();
        for _ in 0..3 {
            reader.get_value_and_reset();
            assert_eq!((allocations(handles), allocations(calls)), (0, 0));
        }
    });
}
