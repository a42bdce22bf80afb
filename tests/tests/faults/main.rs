//! Memory limits, and exact totals in conditions that break other libraries.
//!
//! Full disks, unread pipes and failing reporters are tested with the reports and the pipeline.

mod allocator;
mod floods;
mod memory;
mod odd_places;

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

use metertree::report::{Batch, Reporter};
use metertree::{Error, Pipeline, Registry, ReporterConfig};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;

/// Runs the calling test's body in a process of its own, where no other test uses memory or has
/// left storage behind for reuse.
fn alone<F: FnOnce()>(body: F) {
    const CHILD: &str = "METERTREE_TEST_ALONE";
    if std::env::var_os(CHILD).is_some() {
        return body();
    }
    let test = std::any::type_name::<F>()
        .trim_start_matches("faults::")
        .trim_end_matches("::{{closure}}");
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", test])
        .env(CHILD, "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&child.stdout);
    assert!(
        printed.contains("ok. 1 passed"),
        "{printed}{}",
        String::from_utf8_lossy(&child.stderr)
    );
}

/// A healthy reporter that adds up the counts it is given, by the last segment of their name.
#[derive(Clone, Default)]
struct Totals(Arc<Mutex<BTreeMap<String, u64>>>);

impl Totals {
    fn of(registry: &Registry) -> (Self, Pipeline) {
        let totals = Self::default();
        let builder = metertree::builder().registry(registry.clone());
        (
            totals.clone(),
            builder
                .reporter(ReporterConfig::instance("totals", totals))
                .manual()
                .unwrap(),
        )
    }

    fn get(&self, leaf: &str) -> u64 {
        self.0.lock().unwrap().get(leaf).copied().unwrap_or(0)
    }
}

impl Reporter for Totals {
    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let mut totals = self.0.lock().unwrap();
        for series in batch.snapshot() {
            let leaf = series.id().name().rsplit('.').next().unwrap();
            *totals.entry(leaf.to_owned()).or_default() += series.interval().count().unwrap_or(0);
        }
        Ok(())
    }
}
