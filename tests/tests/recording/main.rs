//! Handles, groups, families and readers, without any reporter.

#[cfg(feature = "testing")]
mod capture;
mod concurrency;
mod custom;
mod families;
mod fractions;
mod groups;
mod handles;
mod keys;
mod races;
mod statics;

use metertree::data::{Datum, Snapshot, Value};

/// The interval of the series that displays as `id`.
#[track_caller]
fn interval<'a>(snapshot: &'a Snapshot, id: &str) -> &'a Value {
    let mut rows = snapshot
        .iter()
        .filter(|series| series.id().to_string() == id);
    let row = rows
        .next()
        .unwrap_or_else(|| panic!("no {id} among {:?}", ids(snapshot)));
    assert!(rows.next().is_none(), "{id} has two rows");
    row.interval()
}

#[track_caller]
fn count(snapshot: &Snapshot, id: &str) -> u64 {
    interval(snapshot, id).count().unwrap_or(0)
}

fn reading(value: impl Into<Datum>) -> Value {
    Value::Datum(value.into())
}

fn ids(snapshot: &Snapshot) -> Vec<String> {
    let mut ids: Vec<_> = snapshot
        .iter()
        .map(|series| series.id().to_string())
        .collect();
    ids.sort();
    ids
}

/// The warnings, from any test, that contain `text`. The first call starts collecting them.
fn warnings_about(text: &str) -> Vec<String> {
    use std::sync::Mutex;

    struct Collector(Mutex<Vec<String>>);
    static COLLECTOR: Collector = Collector(Mutex::new(Vec::new()));

    impl log::Log for Collector {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }

        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(record.args().to_string());
        }

        fn flush(&self) {}
    }

    _ = log::set_logger(&COLLECTOR);
    log::set_max_level(log::LevelFilter::Warn);
    COLLECTOR
        .0
        .lock()
        .unwrap()
        .iter()
        .filter(|line| line.contains(text))
        .cloned()
        .collect()
}
