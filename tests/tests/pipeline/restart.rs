//! A second start, after the first or beside it.

use metertree::data::Datum;
use metertree::report::{Batch, Reporter};
use metertree::{Error, Pipeline, Reduced, Reducer, Registry, ReporterConfig};
use metertree_tests::process::{in_own_process, run};

use crate::support::{Probe, seconds, setup};

fn on(registry: &Registry, name: &str, probe: &Probe) -> metertree::Builder {
    let reporter = ReporterConfig::instance(name, probe.clone());
    (metertree::builder().registry(registry.clone())).reporter(reporter)
}

#[test]
fn a_later_start_begins_where_the_last_report_ended() {
    for names in [["a", "a", "a"], ["a", "b", "c"], ["a", "b", "a"]] {
        let ((clock, registry, _), probe) = (setup(), Probe::default());
        let orders = registry.root().counter("n");
        for (name, count) in names.into_iter().zip([5, 3, 1]) {
            let reporting = on(&registry, name, &probe).start().unwrap();
            orders.add(count);
            clock.advance(seconds(2));
            reporting.shutdown().unwrap();
            orders.add(100);
            clock.advance(seconds(1));
        }
        let expected = ["flush 2s n=5", "flush 3s n=103", "flush 3s n=101"];
        assert_eq!(probe.reports(), expected, "{names:?}");
    }
}

#[test]
fn what_was_removed_in_between_is_in_the_next_first_report() {
    for next in ["a", "b"] {
        let ((_, registry, _), probe) = (setup(), Probe::default());
        registry.root().counter("n").add(5);
        drop(on(&registry, "a", &probe).manual().unwrap());
        registry.root().counter("n").add(3);
        registry.root().remove("n");
        drop(on(&registry, next, &probe).manual().unwrap());
        assert_eq!(probe.reports(), ["flush 0ns n=5", "flush 0ns n=3"]);
    }
}

#[test]
fn a_reducer_goes_on_from_the_last_report_too() {
    #[derive(Clone, Default)]
    struct Joined(String);

    impl Reducer for Joined {
        type Input = char;
        fn reduce(&mut self, input: &char) {
            self.0.push(*input);
        }
        fn result(&self) -> Datum {
            self.0.as_str().into()
        }
    }

    struct Expects(&'static str);

    impl Reporter for Expects {
        fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
            let letters = batch.snapshot().get("letters").unwrap().interval();
            assert_eq!(letters.datum(), Some(&self.0.into()));
            Ok(())
        }
    }

    let registry = Registry::new();
    let letters: Reduced<Joined> = registry.root().metric("letters");
    for (name, text) in [("a", "one"), ("a", "two"), ("b", "three")] {
        text.chars().for_each(|letter| letters.record(letter));
        let builder = metertree::builder().registry(registry.clone());
        let reporting = builder.reporter(ReporterConfig::instance(name, Expects(text)));
        reporting.start().unwrap().shutdown().unwrap();
    }
}

#[test]
fn reporters_that_ran_side_by_side_each_keep_their_own_place() {
    let ((_, registry, _), [a, b]) = (setup(), [(); 2].map(|()| Probe::default()));
    let orders = registry.root().counter("n");
    let both = || [("a", &a), ("b", &b)].map(|(name, it)| on(&registry, name, it).manual());
    for pipeline in both() {
        orders.add(1);
        drop(pipeline);
    }
    drop(both());
    assert_eq!(a.reports(), ["flush 0ns n=1", "flush 0ns n=1"]);
    assert_eq!(b.reports(), ["flush 0ns n=2", "flush 0ns n=0"]);
}

#[test]
fn neither_a_failed_start_nor_a_failed_last_report_loses_the_place() {
    let ((_, registry, _), probe) = (setup(), Probe::default());
    let orders = registry.root().counter("n");
    orders.add(5);
    drop(on(&registry, "a", &probe).manual().unwrap());
    for failing in ["open", "ready"] {
        orders.add(1);
        let down = Probe::with(move |call| (call != failing).then_some(()).ok_or(Error::new("no")));
        drop(on(&registry, "a", &down).manual());
    }
    drop(on(&registry, "a", &probe).manual().unwrap());
    assert_eq!(probe.reports(), ["flush 0ns n=5", "flush 0ns n=2"]);
}

#[test]
fn a_start_beside_an_identical_one_warns_and_stands_by() {
    let Some(mut test) = in_own_process(|| {
        let start = || -> Pipeline { metertree::builder().manual().unwrap() };
        let (orders, mut first, mut second) = (metertree::root().counter("n"), start(), start());
        orders.add(5);
        second.flush().unwrap();
        first.flush().unwrap();
        orders.add(3);
        drop(first);
        orders.add(1);
    }) else {
        return;
    };
    let (_, log) = run(&mut test);
    let counts = log.split_whitespace().filter(|it| it.starts_with("count="));
    assert_eq!(Vec::from_iter(counts), ["count=5", "count=3", "count=1"]);
    assert_eq!(log.matches("was started again").count(), 1, "{log}");
}

#[test]
fn of_two_with_one_name_the_one_that_ended_last_is_continued() {
    let ((_, registry, _), probe) = (setup(), Probe::default());
    let start = || on(&registry, "a", &probe).manual().unwrap();
    let (first, second) = (start(), start());
    drop(first);
    registry.root().counter("n").add(5);
    drop(second);
    drop(start());
    assert_eq!(probe.reports()[1..], ["flush 0ns n=5", "flush 0ns n=0"]);
}
