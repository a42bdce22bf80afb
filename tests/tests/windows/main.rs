//! Rates, windows, and the reporters that write them: the `rocketmq` format and CSV.

mod broker;
mod calendar;
#[cfg(feature = "csv")]
mod csv;
mod keyed;
mod rates;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use metertree::{ManualClock, Pipeline, Registry, ReporterConfig};

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn unix(seconds: u64) -> SystemTime {
    UNIX_EPOCH + secs(seconds)
}

/// 2024-01-01 00:00:00 UTC.
const NEW_YEAR: u64 = 1_704_067_200;

fn registry_at(unix_s: u64) -> (ManualClock, Registry) {
    let clock = ManualClock::starting_at(unix(unix_s));
    let registry = Registry::with_clock(clock.clock());
    (clock, registry)
}

fn start(registry: &Registry, reporter: ReporterConfig) -> Result<Pipeline, metertree::Error> {
    metertree::builder()
        .registry(registry.clone())
        .reporter(reporter.hide_system_series())
        .manual()
}

/// A log in the `rocketmq` format.
struct StatsLog {
    pipeline: Pipeline,
    clock: ManualClock,
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl StatsLog {
    fn open(clock: &ManualClock, registry: &Registry, zone: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("stats.log");
        let pipeline = start(registry, Self::config(&path, zone)).unwrap();
        Self {
            pipeline,
            clock: clock.clone(),
            path,
            _folder: folder,
        }
    }

    fn config(path: &Path, zone: &str) -> ReporterConfig {
        ReporterConfig::new("stats", "log")
            .set("format", "rocketmq")
            .set("time-zone", zone)
            .set("path", path.display())
    }

    /// Lets time pass in one step, and returns the lines written at its end.
    fn after(&mut self, seconds: u64) -> Vec<String> {
        self.pipeline.tick(self.clock.advance(secs(seconds)));
        take_lines(&self.path)
    }
}

/// Empties a log, as an outside rotation would, and returns what it held.
fn take_lines(path: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(path).unwrap();
    if !text.is_empty() {
        std::fs::write(path, "").unwrap();
    }
    text.lines().map(String::from).collect()
}
