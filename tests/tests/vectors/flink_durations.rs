//! `flink-durations.json`, as values of a reporter's `interval`.

use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use metertree::report::{Batch, Reporter};
use metertree::{Error, Registry, ReporterConfig};

struct Probe(Sender<Duration>);

impl Reporter for Probe {
    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        self.0.send(batch.interval()).map_err(Error::new)
    }
}

fn interval(text: &str) -> Result<Duration, Error> {
    let (sender, intervals) = channel();
    let probe = ReporterConfig::instance("probe", Probe(sender)).set("interval", text);
    drop(
        metertree::builder()
            .registry(Registry::new())
            .reporter(probe)
            .manual()?,
    );
    Ok(intervals.try_recv().expect("a last report"))
}

/// Common abbreviations that Flink lacks are accepted.
fn with_further_unit(text: &str) -> Option<Duration> {
    let units = [
        ("mins", 60_000_000),
        ("hr", 3_600_000_000),
        ("us", 1),
        ("\u{3bc}s", 1),
    ];
    units.into_iter().find_map(|(unit, micros)| {
        let number: u64 = text.strip_suffix(unit)?.trim().parse().ok()?;
        Some(Duration::from_micros(number * micros))
    })
}

#[test]
fn intervals_are_read_as_flink_reads_them() {
    let vectors = crate::load("flink-durations.json");
    let cases = vectors["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let (text, parsed) = (case["text"].as_str().unwrap(), &case["parsed"]);
        let expected = match (parsed["secs"].as_u64(), parsed["nanos"].as_u64()) {
            // Where Flink drops the reporter, or falls back to 10 s, the start fails.
            _ if case["period_ms"].is_null() => None,
            (Some(secs), Some(nanos)) => Some(Duration::new(secs, nanos.try_into().unwrap())),
            _ => with_further_unit(text),
        };
        let expected = expected.filter(|period| *period >= Duration::from_millis(10));
        match interval(text) {
            Ok(period) => assert_eq!(Some(period), expected, "{text:?}"),
            Err(error) => {
                assert_eq!(None, expected, "{text:?}: {error}");
                assert_eq!(error.key(), Some("metrics.reporter.probe.interval"));
            }
        }
    }
}
