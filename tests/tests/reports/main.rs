//! The `log` reporter: its formats, filters and destinations.

mod files;
mod filters;
mod formats;
#[cfg(target_os = "linux")]
mod full_disk;
mod logger;
#[cfg(feature = "read")]
mod rows;
mod sample;
#[cfg(unix)]
mod special_paths;
#[cfg(target_os = "linux")]
mod write_signals;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use metertree::{Error, Group, ManualClock, Pipeline, Registry, ReporterConfig};
use metertree_tests::allocator::Counting;
use serde_json::Value;
use tempfile::TempDir;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A registry on a manual clock, and a folder for its reports.
struct Program {
    clock: ManualClock,
    registry: Registry,
    root: Group,
    folder: TempDir,
}

impl Program {
    fn new() -> Self {
        let clock =
            ManualClock::starting_at(SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000));
        let registry = Registry::with_clock(clock.clock());
        let (root, folder) = (registry.root(), tempfile::tempdir().unwrap());
        Self {
            clock,
            registry,
            root,
            folder,
        }
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("metrics.log")
    }

    /// Starts one `log` reporter with just these keys, at an interval of a minute.
    fn try_start(&self, keys: &[(&str, &str)]) -> Result<Pipeline, Error> {
        let reporter = ReporterConfig::new("r", "log").interval(Duration::from_secs(60));
        let reporter = keys
            .iter()
            .fold(reporter, |reporter, (key, value)| reporter.set(key, value));
        metertree::builder()
            .registry(self.registry.clone())
            .reporter(reporter)
            .manual()
    }

    /// Starts one that writes the program's own series to [`Self::path`], unless the keys differ.
    fn start(&self, keys: &[(&str, &str)]) -> Pipeline {
        let path = self.path();
        let usual = [("path", path.to_str().unwrap()), ("filter.system", "false")];
        self.try_start(&[&usual, keys].concat()).unwrap()
    }

    fn pass_a_minute(&self, pipeline: &mut Pipeline) {
        self.clock.advance(Duration::from_secs(60));
        pipeline.tick(self.clock.now());
    }

    /// The first report of such a reporter.
    fn report(&self, keys: &[(&str, &str)]) -> String {
        let mut pipeline = self.start(keys);
        self.pass_a_minute(&mut pipeline);
        read(&self.path())
    }
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn parse_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
    text.lines().map(parse).collect()
}

/// One integer field of each JSON line.
fn column(text: &str, field: &str) -> Vec<u64> {
    parse_lines(text)
        .iter()
        .map(|line| line[field].as_u64().unwrap())
        .collect()
}
