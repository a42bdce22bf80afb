//! Removal and reading at the same time. A failure here may need several runs to show.

use std::sync::Barrier;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;

use metertree::{Counter, Family, Gauge, Registry};

use crate::{ids, reading};

/// Runs `check` many times while each of `others` loops on a thread of its own.
fn beside(others: &[&(dyn Fn() + Sync)], times: usize, check: impl Fn() -> bool) {
    let stop = &AtomicBool::new(false);
    let held = thread::scope(|scope| {
        for other in others {
            scope.spawn(move || {
                while !stop.load(SeqCst) {
                    other();
                }
            });
        }
        let held = (0..times).all(|_| check());
        stop.store(true, SeqCst);
        held
    });
    assert!(held);
}

#[test]
fn a_signed_counter_shows_only_values_that_it_had() {
    let (open, queued) = (
        Registry::new().root().signed_counter("open"),
        AtomicU64::new(0),
    );
    let accept = || {
        if queued.load(SeqCst) < 8 {
            open.inc();
            queued.fetch_add(1, SeqCst);
        }
    };
    let finish = || {
        if queued.load(SeqCst) > 0 {
            open.dec();
            queued.fetch_sub(1, SeqCst);
        }
    };
    beside(&[&accept, &finish], 300_000, || {
        (0..=8).contains(&open.total())
    });
}

#[test]
fn a_gauge_never_shows_the_value_of_the_key_that_followed_it() {
    let registry = Registry::new();
    let levels: Family<Gauge> = registry.root().metric("levels");
    let churn = || {
        for (key, value) in [("a", 1), ("b", 2)] {
            levels.with(key).set(value);
            levels.remove(key);
        }
    };
    beside(&[&churn], 100_000, || {
        let foreign = |key| reading(if key == Some("a") { 2 } else { 1 });
        registry
            .snapshot()
            .iter()
            .all(|row| *row.total() != foreign(row.id().label("key")))
    });
}

#[test]
fn a_group_that_is_made_again_while_it_closes_has_one_row() {
    let registry = Registry::new();
    let reopen = || {
        registry.root().counter("connection.io.bytes").inc();
        registry.root().group("connection").close();
    };
    beside(&[&reopen, &reopen], 20_000, || {
        ids(&registry.snapshot()).len() <= 1
    });
}

#[test]
fn keys_that_are_removed_while_their_group_closes_leave_nothing_behind() {
    let registry = Registry::new();
    let keys: Vec<String> = (0..200).map(|key| key.to_string()).collect();
    for _ in 0..100 {
        let (group, together) = (registry.root().group("connection"), Barrier::new(2));
        let family: Family<Counter> = group.metric("calls");
        keys.iter().for_each(|key| family.with(key).inc());
        thread::scope(|scope| {
            scope.spawn(|| {
                together.wait();
                keys.iter().for_each(|key| _ = family.remove(key));
            });
            together.wait();
            group.close();
        });
        assert!(ids(&registry.snapshot()).is_empty());
    }
}

#[test]
#[cfg(feature = "prometheus")]
fn a_scrape_never_shows_the_count_of_the_key_that_followed() {
    use metertree::prometheus::{Format, Renderer};

    let registry = Registry::new();
    let counts: Family<Counter> = registry.root().metric("counts");
    let churn = || {
        for (key, count) in [("even", 2), ("odd", 1_000_001)] {
            counts.with(key).add(count);
            (0..200).for_each(|_| std::hint::spin_loop());
            counts.remove(key);
        }
    };
    let renderer = std::cell::RefCell::new(Renderer::new(&registry));
    beside(&[&churn], 20_000, || {
        let mut text = String::new();
        renderer.borrow_mut().render(Format::Text, &mut text);
        let count = |key| {
            text.lines()
                .find_map(|line| line.strip_prefix(key)?.parse::<u64>().ok())
                .unwrap_or(0)
        };
        count("counts_total{key=\"even\"} ") % 2 == 0
            && count("counts_total{key=\"odd\"} ") % 1_000_001 == 0
    });
}
