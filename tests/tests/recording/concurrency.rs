use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use metertree::data::{Snapshot, Value};
use metertree::{Family, Histogram, Registry, Spec};

use crate::{count, interval};

/// Runs `writers` threads beside three readers that read at different paces. Each reader folds its
/// intervals, the last of which follows all the writing.
fn race<T: Default + Send>(
    registry: &Registry,
    writers: u64,
    write: impl Fn(u64) + Sync,
    fold: impl Fn(&mut T, &Snapshot) + Sync,
) -> [T; 3] {
    let (done, write, fold) = (&AtomicBool::new(false), &write, &fold);
    thread::scope(|scope| {
        let readers = [0, 10, 300].map(|pause| {
            let mut reader = registry.reader();
            scope.spawn(move || {
                let mut folded = T::default();
                loop {
                    let last = done.load(Ordering::Acquire);
                    fold(&mut folded, &reader.get_value_and_reset());
                    if last {
                        return folded;
                    }
                    (0..pause).for_each(|_| thread::yield_now());
                }
            })
        });
        let writing: Vec<_> = (0..writers)
            .map(|writer| scope.spawn(move || write(writer)))
            .collect();
        let results: Vec<_> = writing.into_iter().map(|writer| writer.join()).collect();
        done.store(true, Ordering::Release);
        assert!(results.iter().all(Result::is_ok));
        readers.map(|reader| reader.join().unwrap())
    })
}

#[test]
fn four_writers_and_three_readers_lose_and_tear_nothing() {
    const EVENTS: u64 = 300_000;
    let value = |writer: u64, event: u64| (event * 7_919 + writer) % 1_000_003;
    let registry = Registry::new();
    let root = registry.root();
    let (values, events, pairs) = (
        root.histogram("values"),
        root.counter("events"),
        root.stats("pairs"),
    );

    let write = |writer| {
        for event in 0..EVENTS {
            values.record(value(writer, event));
            events.inc();
            pairs.add(3, 1);
        }
    };
    let totals = race(&registry, 4, write, |totals: &mut [u128; 4], snapshot| {
        totals[0] += u128::from(count(snapshot, "events"));
        if let Some(values) = interval(snapshot, "values").distribution() {
            assert_eq!(
                values.buckets().map(|(_, count)| count).sum::<u64>(),
                values.count()
            );
            let count = u128::from(values.count());
            assert!(
                (u128::from(values.min()) * count..=u128::from(values.max()) * count)
                    .contains(&values.sum())
            );
            assert!(values.buckets().next().unwrap().0.contains(&values.min()));
            assert!(values.buckets().last().unwrap().0.contains(&values.max()));
            totals[1] += count;
            totals[2] += values.sum();
        }
        let Value::Tally(pairs) = interval(snapshot, "pairs") else {
            panic!("stats give a tally")
        };
        assert_eq!(pairs.sum(), 3 * pairs.times());
        totals[3] += pairs.times() as u128;
    });

    let sum = (0..4)
        .flat_map(|writer| (0..EVENTS).map(move |event| u128::from(value(writer, event))))
        .sum();
    let all = u128::from(4 * EVENTS);
    assert_eq!(totals, [[all, all, sum, all]; 3]);
}

#[test]
fn removing_keys_under_writers_never_loses_or_misplaces_an_event() {
    const EVENTS: u64 = 30_000;
    let registry = Registry::new();
    let family: Family<Histogram> = registry.root().metric(Spec::new("values").max_series(6));

    let write = |writer| {
        let mut random = fastrand::Rng::with_seed(writer);
        for _ in 0..EVENTS {
            let key = random.u64(..8);
            family.with(key.to_string()).record(key);
            if random.u8(..20) == 0 {
                family.remove(random.u64(..8).to_string());
            }
        }
    };
    let totals = race(&registry, 3, write, |total: &mut u64, snapshot| {
        let ids: std::collections::HashSet<_> = snapshot.iter().map(|row| row.id()).collect();
        assert_eq!(ids.len(), snapshot.iter().count());
        for row in snapshot {
            let Some(values) = row.interval().distribution() else {
                continue;
            };
            if let Ok(key) = row.id().label("key").unwrap().parse() {
                assert_eq!((values.min(), values.max()), (key, key));
            }
            *total += values.count();
        }
    });
    assert_eq!(totals, [3 * EVENTS; 3]);
}

#[test]
fn groups_that_come_and_go_on_several_threads_lose_nothing() {
    let registry = Registry::new();
    let write = |writer: u64| {
        for round in 0..2_000 {
            let group = registry
                .root()
                .keyed(format!("writer{writer}"), (round % 7).to_string());
            group.counter("rows").add(2);
            group.histogram("sizes").record(9);
            group.close();
        }
    };
    let totals = race(&registry, 2, write, |total: &mut u64, snapshot| {
        *total += snapshot
            .iter()
            .filter_map(|row| row.interval().count())
            .sum::<u64>();
    });
    assert_eq!(totals, [2 * 2_000 * 3; 3]);
}
