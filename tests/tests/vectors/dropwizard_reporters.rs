//! Dropwizard's `CsvReporter`. These differences are deliberate:
//!
//! - File names percent-encode `/` and `*`, where Dropwizard turns `/` into a dot.
//! - Text with a comma is quoted.
//! - `max` to `p999` describe the report's interval, and are empty if it had no values.
//! - A percentile is within 1 % of the recorded value of its rank, not interpolated between two,
//!   and the standard deviation is estimated from buckets that are as fine.
//! - The first tick weighs no more in a moving average than any other.
//! - A rate unit below a second works, where Dropwizard writes zeros.

use std::time::{Duration, UNIX_EPOCH};

use metertree::{Assignable, Group, ManualClock, Registry, ReporterConfig, Spec};
use serde_json::Value;

const PERCENTILES: [(&str, f64); 6] = [
    ("p50", 0.5),
    ("p75", 0.75),
    ("p95", 0.95),
    ("p98", 0.98),
    ("p99", 0.99),
    ("p999", 0.999),
];

/// A histogram's values or a timer's nanoseconds, sorted. Dropwizard ignores negative durations.
fn values(metric: &Value) -> Vec<u64> {
    let lists = ["values", "durations_ns"]
        .iter()
        .filter_map(|key| metric[key].as_array());
    let mut values: Vec<u64> = lists.flatten().filter_map(Value::as_u64).collect();
    values.sort_unstable();
    values
}

fn record(root: &Group, metric: &Value) {
    let spec = Spec::new(metric["name"].as_str().unwrap());
    match metric["type"].as_str().unwrap() {
        "counter" => root.counter(spec).add(metric["count"].as_u64().unwrap()),
        "meter" => root.meter(spec).add(metric["marked"].as_u64().unwrap()),
        "histogram" => {
            let histogram = root.histogram(spec);
            values(metric)
                .into_iter()
                .for_each(|value| histogram.record(value));
        }
        "timer" => {
            // Dropwizard's timer has a meter in it, which here is what a span asks for.
            let timer = root.timer(spec.span(Duration::from_secs(60)));
            values(metric)
                .into_iter()
                .for_each(|nanos| timer.record(Duration::from_nanos(nanos)));
        }
        _ => {
            let (gauge, value) = (root.metric::<Assignable>(spec), &metric["value"]);
            match value.as_i64() {
                Some(integer) => gauge.set(integer),
                None if value.is_number() => gauge.set(value.as_f64()),
                None => gauge.set(value.as_str()),
            }
        }
    }
}

fn nanos_in(unit: &Value) -> f64 {
    match unit.as_str().unwrap() {
        "NANOSECONDS" => 1.0,
        "MICROSECONDS" => 1e3,
        "MILLISECONDS" => 1e6,
        "SECONDS" => 1e9,
        "MINUTES" => 60e9,
        "HOURS" => 3600e9,
        _ => 86_400e9,
    }
}

/// Checks one cell of the row for report number `report`.
fn check_cell(
    case: &Value,
    metric: &Value,
    report: usize,
    column: &str,
    [ours, theirs]: [&str; 2],
) {
    let place = format!("{column} of {} in report {report}", metric["name"]);
    let near = |expected: f64, tolerance: f64| {
        let error = (ours.parse::<f64>().unwrap() - expected).abs();
        assert!(
            error <= tolerance + 1e-6,
            "{place} is {ours}, not {expected}"
        );
    };
    let values = values(metric);
    let unit = if metric["type"] == "timer" {
        nanos_in(&case["duration_unit"])
    } else {
        1.0
    };
    let quantile = PERCENTILES
        .iter()
        .find(|(name, _)| *name == column)
        .map(|(_, share)| share);
    let is_of_values = quantile.is_some() || ["max", "mean", "min", "stddev"].contains(&column);

    if is_of_values && (report > 0 || values.is_empty()) {
        assert_eq!(ours, "", "{place}");
    } else if let Some(quantile) = quantile {
        let ranked = values[(quantile * values.len() as f64).ceil() as usize - 1] as f64 / unit;
        near(ranked, ranked / 100.0);
    } else if column == "stddev" {
        near(
            theirs.parse().unwrap(),
            *values.last().unwrap() as f64 / unit / 100.0,
        );
    } else if column.ends_with("_rate") {
        // All events came in the first tick.
        let events = metric["marked"].as_f64().unwrap_or(values.len() as f64);
        let age = case["report_at_s"][report].as_f64().unwrap();
        let ticks = (age / 5.0).floor();
        let (seeded, share) = match column
            .trim_matches(|letter: char| !letter.is_ascii_digit())
            .parse::<f64>()
        {
            Ok(minutes) => {
                let decay = (-1.0 / 12.0 / minutes).exp();
                (
                    events / 5.0 * decay.powf(ticks - 1.0),
                    (1.0 - decay) / (1.0 - decay.powf(ticks)),
                )
            }
            Err(_) => (events / age, 1.0),
        };
        let dropwizards = match nanos_in(&case["rate_unit"]) {
            nanos if nanos < 1e9 => seeded * nanos / 1e9,
            _ => theirs.parse().unwrap(),
        };
        near(dropwizards * share, 0.0);
    } else if theirs.contains(',') {
        assert_eq!(ours, format!("\"{theirs}\""), "{place}");
    } else {
        assert_eq!(ours, theirs, "{place}");
    }
}

#[test]
fn csv_files() {
    let mut checked = 0;
    for case in crate::load("dropwizard-reporters.json")["cases"]
        .as_array()
        .unwrap()
    {
        let start = Duration::from_millis(case["start_epoch_ms"].as_u64().unwrap());
        let clock = ManualClock::starting_at(UNIX_EPOCH + start);
        let registry = Registry::with_clock(clock.clock());
        let folder = tempfile::tempdir().unwrap();
        let reporter = ReporterConfig::new("files", "csv")
            .set("path", folder.path().display())
            .set("rate-unit", case["rate_unit"].as_str().unwrap())
            .set("duration-unit", case["duration_unit"].as_str().unwrap())
            .hide_system_series();
        let builder = metertree::builder()
            .registry(registry.clone())
            .reporter(reporter);
        let mut pipeline = builder.manual().unwrap();
        let metrics = case["metrics"].as_array().unwrap();
        metrics
            .iter()
            .for_each(|metric| record(&registry.root(), metric));
        for at in case["report_at_s"].as_array().unwrap() {
            clock.advance(Duration::from_secs(at.as_u64().unwrap()) - clock.now().monotonic());
            pipeline.flush().unwrap();
        }

        assert_eq!(folder.path().read_dir().unwrap().count(), metrics.len());
        for metric in metrics {
            let name = metric["name"].as_str().unwrap();
            let their_file = format!(
                "{}.csv",
                name.strip_prefix('/').unwrap_or(name).replace('/', ".")
            );
            let our_file = format!("{}.csv", name.replace('/', "%2F").replace('*', "%2A"));
            let ours = std::fs::read_to_string(folder.path().join(our_file)).unwrap();
            let ours: Vec<&str> = ours.lines().collect();
            let theirs: Vec<&str> = case["csv"][their_file].as_str().unwrap().lines().collect();
            assert_eq!((ours[0], ours.len()), (theirs[0], theirs.len()), "{name}");

            let columns: Vec<&str> = theirs[0].split(',').collect();
            for (report, (ours, theirs)) in ours.iter().zip(&theirs).skip(1).enumerate() {
                let mut rows = [ours, theirs].map(|row| row.splitn(columns.len(), ','));
                for column in &columns {
                    let cells = rows.each_mut().map(|row| row.next().unwrap());
                    check_cell(case, metric, report, column, cells);
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 0);
}
