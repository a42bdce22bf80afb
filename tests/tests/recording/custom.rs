use std::sync::Mutex;

use metertree::data::{Datum, Value};
use metertree::{CustomMetric, Family, Mean, Reduced, Reducer, Registry};

use crate::{count, interval, reading};

#[test]
fn each_reader_has_its_own_mean() {
    let registry = Registry::new();
    let means: Family<Reduced<Mean>> = registry.root().metric("mean");
    means.with("a").record(1.0);
    let (mut fast, mut slow) = (registry.reader(), registry.reader());
    assert_eq!(
        interval(&fast.get_value_and_reset(), "mean{key=a}"),
        &reading(1.0)
    );
    let mut late = registry.reader();
    means.with("a").record(2.0);
    means.with("a").record(6.0);

    for (reader, mean) in [(&mut fast, 4.0), (&mut slow, 3.0), (&mut late, 4.0)] {
        assert_eq!(
            interval(&reader.get_value_and_reset(), "mean{key=a}"),
            &reading(mean)
        );
        assert_eq!(
            interval(&reader.get_value_and_reset(), "mean{key=a}"),
            &Value::Empty
        );
    }
}

#[test]
fn a_panicking_reducer_does_not_reach_the_caller() {
    #[derive(Clone, Default)]
    struct Inverse(u32);

    impl Reducer for Inverse {
        type Input = u32;

        fn reduce(&mut self, input: &u32) {
            self.0 += 100 / input;
        }

        fn result(&self) -> Datum {
            self.0.into()
        }
    }

    let registry = Registry::new();
    let inverse: Reduced<Inverse> = registry.root().metric("inverse");
    inverse.record(0);
    inverse.record(4);
    assert_eq!(interval(&registry.snapshot(), "inverse"), &reading(25));
    assert_eq!(
        count(
            &registry.snapshot(),
            "metertree.problems{cause=callback_panic}"
        ),
        1
    );
}

#[test]
fn no_reader_steals_a_custom_metrics_data() {
    #[derive(Default)]
    struct Seen(Mutex<Vec<u32>>);

    impl CustomMetric for Seen {
        type Value = Vec<u32>;

        fn get_value_and_reset(&self) -> Option<Vec<u32>> {
            Some(std::mem::take(&mut *self.0.lock().unwrap())).filter(|seen| !seen.is_empty())
        }

        fn merge(earlier: Vec<u32>, later: Vec<u32>) -> Vec<u32> {
            [earlier, later].concat()
        }
    }

    let registry = Registry::new();
    let (mut fast, mut slow) = (registry.reader(), registry.reader());
    let seen = registry.root().custom("seen", Seen::default());
    for value in [1, 2] {
        seen.0.lock().unwrap().push(value);
        registry.snapshot();
        assert_eq!(
            interval(&fast.get_value_and_reset(), "seen"),
            &reading(vec![value])
        );
    }
    seen.0.lock().unwrap().push(3);
    registry.root().remove("seen");
    assert_eq!(
        interval(&slow.get_value_and_reset(), "seen"),
        &reading(vec![1, 2, 3])
    );
    assert_eq!(
        interval(&fast.get_value_and_reset(), "seen"),
        &reading(vec![3])
    );
}

#[test]
fn a_value_that_cannot_be_joined_with_its_successor_is_counted_as_dropped() {
    let registry = Registry::new();
    let mut reader = registry.reader();
    let means: Family<Reduced<Mean>> = registry.root().metric("mean");
    means.with("a").record(100.0);
    means.remove("a");
    means.with("a").record(1.0);
    assert_eq!(
        interval(&reader.get_value_and_reset(), "mean{key=a}"),
        &reading(1.0)
    );
    assert_eq!(
        count(
            &registry.snapshot(),
            "metertree.problems{cause=event_dropped}"
        ),
        1
    );
}

#[test]
fn a_group_that_a_callback_closes_keeps_its_custom_values() {
    struct Nine;

    impl CustomMetric for Nine {
        type Value = u64;

        fn get_value_and_reset(&self) -> Option<u64> {
            Some(9)
        }

        fn merge(earlier: u64, later: u64) -> u64 {
            earlier + later
        }
    }

    let registry = Registry::new();
    let (mut reader, group) = (registry.reader(), registry.root().group("connection"));
    let closer = group.clone();
    registry.root().gauge_fn("reaper", move || closer.close());
    group.custom("hits", Nine);
    reader.get_value_and_reset();
    assert_eq!(
        interval(&reader.get_value_and_reset(), "connection.hits"),
        &reading(9)
    );
}
