//! Minutes, hours and days.

use std::time::Duration;

use metertree::data::Span;
use metertree::oal::{Aggregator, Source, oal};

use crate::{Bench, MINUTE};

#[derive(Source)]
struct Job {
    #[source(service)]
    queue: &'static str,
    size: u32,
}

oal! {
    struct Rules;
    mean = from(Job.size).longAvg();
    jobs = from(Job.*).cpm();
}

fn history(bench: &Bench, metric: &str, span: Span) -> Vec<(i64, String)> {
    let buckets = Aggregator::of(&bench.registry).history(metric, "q", span);
    buckets
        .iter()
        .map(|bucket| (bucket.id(), bucket.value().to_string()))
        .collect()
}

fn send(bench: &Bench, size: u32, times: u32) {
    let rules = Rules::register(&bench.registry);
    (0..times).for_each(|_| rules.dispatch(&Job { queue: "q", size }));
}

#[test]
fn hours_and_days_merge_samples_and_not_means() {
    let bench = Bench::new();
    for (size, times, idle_minutes) in [(10, 9, 1), (110, 1, 57), (1000, 10, 0)] {
        send(&bench, size, times);
        bench.clock.advance(MINUTE);
        bench.clock.advance(MINUTE * idle_minutes);
    }
    assert_eq!(
        history(&bench, "mean", Span::Minute),
        [
            (202401010000, "10".into()),
            (202401010002, "110".into()),
            (202401010100, "1000".into())
        ]
    );
    assert_eq!(
        history(&bench, "mean", Span::Hour),
        [(2024010100, "20".into()), (2024010101, "1000".into())]
    );
    assert_eq!(
        history(&bench, "mean", Span::Day),
        [(20240101, "510".into())]
    );
}

#[test]
fn a_minute_shows_once_closed_and_never_changes() {
    let mut bench = Bench::new();
    let start = bench.clock.now().wall();
    send(&bench, 4, 1);
    bench.clock.advance(Duration::from_secs(59));
    bench.reader.get_value_and_reset();
    send(&bench, 8, 1);
    assert_eq!(history(&bench, "mean", Span::Minute), []);

    bench.clock.advance(Duration::from_secs(1));
    send(&bench, 100, 1);
    assert_eq!(
        history(&bench, "mean", Span::Minute),
        [(202401010000, "6".into())]
    );
    let by_id = Aggregator::of(&bench.registry).history("mean", "cQ==.1", Span::Minute);
    assert_eq!(by_id[0].start(), start);

    // A wall clock that steps back repeats the minute's name, and leaves the closed one alone.
    bench.clock.set_wall(start);
    bench.clock.advance(Duration::from_secs(5));
    send(&bench, 50, 1);
    bench.clock.advance(MINUTE);
    assert_eq!(
        history(&bench, "mean", Span::Minute),
        [
            (202401010000, "6".into()),
            (202401010001, "100".into()),
            (202401010000, "50".into())
        ]
    );
}

#[test]
fn a_late_tick_does_not_inflate_calls_per_minute() {
    let bench = Bench::new();
    send(&bench, 1, 600);
    bench.clock.advance(MINUTE * 10);
    assert_eq!(
        history(&bench, "jobs", Span::Minute),
        [(202401010000, "60".into())]
    );
    assert_eq!(
        history(&bench, "jobs", Span::Hour),
        [(2024010100, "10".into())]
    );
}

#[test]
fn history_keeps_the_newest_buckets() {
    let bench = Bench::new();
    for size in 0..80 {
        send(&bench, size, 1);
        bench.clock.advance(Duration::from_secs(12 * 3600));
    }
    let lengths =
        [Span::Minute, Span::Hour, Span::Day].map(|span| history(&bench, "mean", span).len());
    assert_eq!(lengths, [60, 24, 31]);
    assert_eq!(
        history(&bench, "mean", Span::Minute)[59],
        (202402091200, "79".into())
    );
}

#[test]
fn without_ticks_a_query_closes_the_minute() {
    let bench = Bench::new();
    send(&bench, 4, 1);
    // Unlike `advance`, this is no tick.
    bench.clock.set_wall(bench.clock.now().wall() + MINUTE);
    assert_eq!(
        history(&bench, "mean", Span::Minute),
        [(202401010000, "4".into())]
    );
}
