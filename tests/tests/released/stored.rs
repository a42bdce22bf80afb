//! A configuration file, a rule file and a folder of CSV reports from version 0.1.0.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use metertree::{Counter, Family, Level, ManualClock, Registry, Spec};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples");

/// The program that wrote `samples/csv`. Gives the alarms that fire.
fn run(config: &Path, csv_folder: &Path) -> Vec<String> {
    let clock = ManualClock::starting_at(UNIX_EPOCH + Duration::from_secs(1_704_067_200));
    let registry = Registry::with_clock(clock.clock());
    let mut pipeline = (metertree::builder().registry(registry.clone()).file(config))
        .set("metrics.reporter.files.path", csv_folder.display())
        .manual()
        .unwrap();

    let shop = registry.root().group("shop");
    shop.counter("orders").add(3);
    shop.counter("scratch").inc();
    shop.gauge(Spec::new("cache").unit("bytes")).set(2_050_000);
    shop.meter("visits").add(120);
    shop.stats("basket").add(-70, 2);
    for value in [10, 20, 30] {
        shop.histogram("sizes").record(value);
        shop.timer("wait").record(Duration::from_millis(value));
    }
    let puts: Family<Counter> = shop.metric(Spec::new("puts").labels(["topic"]));
    puts.with("eu/a,b").add(6);
    // The scope format gives these one name, so the second file's name has a hash in it.
    const WORKER: Level = Level::new("worker", "worker.<index>");
    for index in [1, 2] {
        let worker = registry
            .root()
            .level(&WORKER, [("index", index.to_string())]);
        worker.counter("jobs").add(index);
    }

    pipeline.tick(clock.advance(Duration::from_secs(60)));
    let firing = metertree::alarm::firing(&registry);
    let line = |alarm: &metertree::alarm::Alarm| format!("{}: {}", alarm.rule(), alarm.name());
    firing.iter().map(line).collect()
}

fn files(folder: &Path) -> BTreeMap<String, String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let read = |entry: fs::DirEntry| {
        let text = fs::read_to_string(entry.path()).unwrap();
        (entry.file_name().into_string().unwrap(), text)
    };
    entries.map(read).collect()
}

#[test]
fn the_configuration_and_rules_mean_what_they_did() {
    let (samples, folder) = (Path::new(SAMPLES), tempfile::tempdir().unwrap());
    let mut firing = run(&samples.join("metrics.yml"), folder.path());
    firing.sort();
    assert_eq!(
        firing,
        [
            "busy_rule: shop.puts{topic=\"eu/a,b\"}",
            "slow_rule: shop.wait",
            "still_large_rule: shop.cache"
        ]
    );
    assert_eq!(files(folder.path()), files(&samples.join("csv")));
}

#[test]
fn every_series_goes_on_in_its_csv_file() {
    let (samples, folder) = (Path::new(SAMPLES), tempfile::tempdir().unwrap());
    let mut expected = files(&samples.join("csv"));
    for (name, text) in &mut expected {
        fs::write(folder.path().join(name), &text).unwrap();
        let rows = text.split_once('\n').unwrap().1.to_owned();
        text.push_str(&rows);
    }
    run(&samples.join("metrics.yml"), folder.path());
    assert_eq!(files(folder.path()), expected);
}
