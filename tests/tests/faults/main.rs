//! Memory limits, and exact totals in conditions that break other libraries.
//!
//! A test that measures memory runs alone, where no other uses any or has left storage for reuse.
//! Full disks, unread pipes and failing reporters are tested with the reports and the pipeline.

mod first_use;
mod floods;
mod memory;
mod odd_places;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use metertree::report::{Batch, Reporter};
use metertree::{Error, Pipeline, Registry, ReporterConfig};
use metertree_tests::allocator::Counting;

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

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
