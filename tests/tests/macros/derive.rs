//! `#[derive(Metrics)]`.

use std::time::Duration;

use metertree::data::Span;
use metertree::{Counter, Family, Gauge, Histogram, Meter, Metrics, Registry, Stats, Timer};

type ByTopicAndGroup = Family<Stats, 2>;

#[derive(Metrics)]
struct Disk {
    /// Reads from the disk.
    reads: Counter,
    #[metric(labels(tier = "cold"))]
    r#move: Timer,
}

#[derive(Metrics)]
#[metrics(group = "shop.cache", labels(region = "eu"))]
struct Cache {
    /// Lookups served
    /// from memory.
    #[metric(name = "lookups", labels(hit = true))]
    hits: Counter,
    #[metric(name = "lookups", labels(hit = false), help = "Lookups.")]
    misses: Counter,
    #[metric(interval = Duration::from_secs(5))]
    entries: Gauge,
    #[metric(unit = "bytes")]
    entry_size: Histogram,
    #[metric(labels(topic), max_series = 1, expire_after = Duration::from_secs(600))]
    puts: Family<Counter>,
    #[metric(labels(topic, group), windows, response_time)]
    gets: ByTopicAndGroup,
    #[metric(span = Duration::from_secs(10))]
    evictions: Meter,
    #[metric(labels(tier = "warm"), windows)]
    disk: Disk,
    #[cfg(false)]
    absent: Missing,
}

fn names(registry: &Registry) -> Vec<String> {
    let names = registry
        .snapshot()
        .iter()
        .map(|series| series.id().to_string())
        .collect::<Vec<_>>();
    let mut names: Vec<_> = names
        .into_iter()
        .filter(|name| !name.starts_with("metertree."))
        .collect();
    names.sort();
    names
}

#[test]
fn fields_become_series() {
    let registry = Registry::new();
    let cache = Cache::register(&registry.root());
    cache.hits.add(2);
    cache.misses.inc();
    cache.entries.set(12);
    cache.entry_size.record(4096);
    cache.puts.with("a").inc();
    cache.puts.with("b").inc();
    let _ = (cache.gets.with(["a", "g"]), &cache.evictions);
    cache.disk.reads.inc();
    cache.disk.r#move.record(Duration::from_millis(3));

    let expected = [
        "disk.move{region=eu,tier=cold}",
        "disk.reads{region=eu,tier=warm}",
        "entries{region=eu}",
        "entry_size{region=eu}",
        "evictions{region=eu}",
        "gets{region=eu,topic=a,group=g}",
        "lookups{hit=false,region=eu}",
        "lookups{hit=true,region=eu}",
        "puts{region=eu,topic=__overflow__}",
        "puts{region=eu,topic=a}",
    ];
    assert_eq!(
        names(&registry),
        expected.map(|name| format!("shop.cache.{name}"))
    );

    let snapshot = registry.snapshot();
    let series = |name: &str| {
        let displayed = format!("shop.cache.{name}");
        snapshot
            .iter()
            .find(|series| series.id().to_string().starts_with(&displayed))
            .unwrap()
    };
    assert_eq!(series("lookups{hit=true").total().count(), Some(2));
    assert_eq!(
        series("lookups{hit=true").id().help(),
        Some("Lookups served from memory.")
    );
    assert_eq!(series("lookups{hit=false").id().help(), Some("Lookups."));
    assert_eq!(
        series("disk.reads").id().help(),
        Some("Reads from the disk.")
    );
    assert_eq!(series("entry_size").id().unit(), Some("bytes"));
    assert_eq!(
        series("entries").id().interval(),
        Some(Duration::from_secs(5))
    );
    let has_windows =
        ["gets", "disk.reads", "lookups"].map(|name| series(name).window(Span::Minute).is_some());
    assert_eq!(has_windows, [true, true, false]);
}

#[test]
fn an_instance_ends_with_its_group() {
    let registry = Registry::new();
    let [first, second] = ["1", "2"].map(|id| registry.root().keyed("disk", id));
    Disk::register(&first).reads.inc();
    Disk::register(&second).reads.inc();
    first.close();
    assert_eq!(names(&registry), ["disk.2.move{tier=cold}", "disk.2.reads"]);
}

mod bare {
    #![no_implicit_prelude]

    use ::metertree as renamed;

    #[derive(renamed::Metrics)]
    #[metrics(group = "derive.global", crate = renamed)]
    pub struct Global {
        pub starts: renamed::Counter,
    }
}

#[test]
fn the_global_instance_is_registered_once() {
    bare::Global::global().starts.inc();
    bare::Global::global().starts.inc();
    assert!(std::ptr::eq(bare::Global::global(), bare::Global::global()));
    assert_eq!(
        metertree::snapshot()
            .get("derive.global.starts")
            .unwrap()
            .total()
            .count(),
        Some(2)
    );
}
