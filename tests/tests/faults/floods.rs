use std::fmt::Write;
use std::time::Duration;

use metertree::{Counter, Family, Registry, Spec};
use metertree_tests::allocator::growth;
use metertree_tests::process::alone;

use crate::{KB, MB, Totals};

#[test]
fn five_million_label_values() {
    alone(|| {
        let registry = Registry::new();
        let (totals, mut pipeline) = Totals::of(&registry);
        let family: Family<Counter> = registry.root().metric("requests");
        let mut key = String::new();
        let mut flood = |users: std::ops::Range<u32>| {
            for user in users {
                key.clear();
                write!(key, "user-{user}").unwrap();
                family.with(&key).inc();
            }
        };
        assert!(growth(|| flood(0..10_000)) < MB);
        assert!(growth(|| flood(10_000..5_000_000)) < KB);
        pipeline.flush().unwrap();
        assert_eq!(totals.get("requests"), 5_000_000);
    });
}

#[test]
fn label_values_of_a_megabyte() {
    alone(|| {
        let registry = Registry::new();
        let (totals, mut pipeline) = Totals::of(&registry);
        let family: Family<Counter> = registry.root().metric("requests");
        let mut key = "x".repeat(MB);
        let grown = growth(|| {
            for user in 0..3_000 {
                key.replace_range(..4, &format!("{user:04}"));
                family.with(&key).inc();
            }
        });
        assert!(grown < 4 * MB, "{grown}");
        pipeline.flush().unwrap();
        assert_eq!(totals.get("requests"), 3_000);
    });
}

#[test]
fn keys_that_come_and_go() {
    alone(|| {
        let registry = Registry::new();
        let (totals, mut pipeline) = Totals::of(&registry);
        let family: Family<Counter> = registry.root().metric(Spec::new("requests").max_series(10));
        let mut churn = |keys: std::ops::Range<u32>| {
            for key in keys {
                family.with(key.to_string()).inc();
                family.remove(key.to_string());
            }
            pipeline.flush().unwrap();
        };
        churn(0..20_000);
        let grown = growth(|| churn(20_000..100_000));
        assert!(grown < 64 * KB, "{grown}");
        assert_eq!(totals.get("requests"), 100_000);
    });
}

#[test]
fn twenty_thousand_short_lived_threads() {
    alone(|| {
        let registry = Registry::new();
        let (totals, mut pipeline) = Totals::of(&registry);
        let (jobs, waits) = (
            registry.root().counter("jobs"),
            registry.root().timer("waits"),
        );
        let spawn = |threads| {
            for _ in 0..threads {
                let (jobs, waits) = (jobs.clone(), waits.clone());
                let work = move || {
                    jobs.inc();
                    waits.record(Duration::from_millis(1));
                };
                std::thread::spawn(work).join().unwrap();
            }
        };
        spawn(1_000);
        let grown = growth(|| spawn(19_000));
        assert!(grown < 16 * KB, "{grown}");
        pipeline.flush().unwrap();
        assert_eq!((totals.get("jobs"), totals.get("waits")), (20_000, 20_000));
    });
}

#[test]
fn a_hundred_thousand_groups_opened_and_closed() {
    alone(|| {
        let registry = Registry::new();
        let (totals, mut pipeline) = Totals::of(&registry);
        let churn = |jobs: std::ops::Range<u32>| {
            for job in jobs {
                let job = registry.root().keyed("job", job.to_string());
                job.counter("rows").add(2);
                job.group("source")
                    .timer("waits")
                    .record(Duration::from_millis(1));
                job.close();
            }
        };
        let while_unread = growth(|| churn(0..20_000));
        let grown = growth(|| churn(20_000..100_000));
        assert!(
            while_unread < 16 * MB && grown < 16 * KB,
            "{while_unread} {grown}"
        );
        pipeline.flush().unwrap();
        assert_eq!(
            (totals.get("rows"), totals.get("waits")),
            (200_000, 100_000)
        );
    });
}

#[test]
fn nobody_reads_for_a_hundred_million_events() {
    alone(|| {
        let registry = Registry::new();
        let (totals, mut pipeline) = Totals::of(&registry);
        let sizes = registry.root().histogram("sizes");
        let record = |events: u64| (0..events).for_each(|event| sizes.record(event & 0xffff));
        record(1_000_000);
        assert_eq!(growth(|| record(99_000_000)), 0);
        pipeline.flush().unwrap();
        assert_eq!(totals.get("sizes"), 100_000_000);
    });
}

#[test]
fn a_huge_help_text_or_unit_is_cut() {
    let (registry, huge) = (Registry::new(), "é".repeat(MB));
    let spec = Spec::new("jobs").help(huge.clone()).unit(huge);
    registry.root().counter(spec.clone()).inc();
    registry.root().counter(spec).inc();
    let snapshot = registry.snapshot();
    let jobs = snapshot.get("jobs").unwrap();
    let lengths = [jobs.id().help(), jobs.id().unit()].map(|text| text.unwrap().len());
    assert_eq!((lengths, jobs.total().count()), ([4_096, 256], Some(2)));
    assert!(metertree_tests::problems::of(&registry, "overflow") > 0);
}
