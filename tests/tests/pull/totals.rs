//! Totals keep rising while the series behind them come and go.

use metertree::report::{Batch, Reporter};
use metertree::{Counter, Error, Family, Registry, ReporterConfig, Spec};

use crate::fixtures::Served;
use crate::http::get;

fn family(registry: &Registry) -> Family<Counter> {
    registry.root().metric(Spec::new("puts").labels(["key"]))
}

fn scraped(served: &Served, series: &str) -> u64 {
    let text = get(served.port, "/metrics").text().to_owned();
    let value = text.lines().find_map(|line| line.strip_prefix(series));
    value.unwrap().trim().parse().unwrap()
}

#[test]
fn a_series_that_is_created_again_between_scrapes_goes_on() {
    let served = Served::new("prometheus", &[]);
    let (puts, mut all) = (family(&served.registry), 0);
    for lives in [1, 2, 1, 1, 3, 1] {
        for life in 0..lives {
            if life > 0 {
                puts.remove("a");
            }
            puts.with("a").add(5);
            all += 5;
        }
        assert_eq!(scraped(&served, "puts_total{key=\"a\"}"), all);
    }
    puts.with("a").inc();
    puts.remove("a");
    assert_eq!(scraped(&served, "puts_total{key=\"a\"}"), all + 1);
    puts.with("a").inc();
    assert_eq!(
        scraped(&served, "puts_total{key=\"a\"}"),
        1,
        "its end was seen"
    );
}

#[test]
fn a_renderer_made_for_each_scrape_goes_on_too() {
    let registry = Registry::new();
    let puts = family(&registry);
    puts.with("a").add(5);
    puts.remove("a");
    for total in 6..9 {
        puts.with("a").inc();
        let text = metertree::prometheus::render(&registry, metertree::prometheus::Format::Text);
        assert!(
            text.contains(&format!("puts_total{{key=\"a\"}} {total}\n")),
            "{text}"
        );
    }
}

#[test]
fn so_it_does_for_every_reporter() {
    struct AddsUp(u64);

    impl Reporter for AddsUp {
        fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
            let sizes = batch.snapshot().get("job.sizes").unwrap();
            self.0 += sizes.interval().count().unwrap_or(0);
            assert_eq!(sizes.total().count(), Some(self.0));
            Ok(())
        }
    }

    let (registry, mut random) = (Registry::new(), fastrand::Rng::with_seed(4));
    let builder = metertree::builder().registry(registry.clone());
    let mut pipeline = builder
        .reporter(ReporterConfig::instance("r", AddsUp(0)))
        .manual()
        .unwrap();
    for _ in 0..500 {
        if random.bool() {
            registry.root().group("job").close();
        }
        registry.root().histogram("job.sizes").record(1);
        if random.bool() {
            pipeline.flush().unwrap();
        }
    }
}

#[test]
fn the_overflow_of_removed_series_rises_and_repeats_nothing() {
    let served = Served::new("prometheus", &[]);
    let puts = family(&served.registry);
    for round in 1..=3 {
        let scraped_before = format!("kept{round}");
        puts.with(scraped_before.as_str()).add(1_000);
        get(served.port, "/metrics");
        for key in (0..10_050).map(|n| format!("{round}-{n}")) {
            puts.with(key.as_str()).inc();
            puts.remove(key.as_str());
        }
        puts.remove(scraped_before.as_str());
        assert_eq!(
            scraped(&served, "puts_total{key=\"__overflow__\"}"),
            50 * round
        );
    }
}
