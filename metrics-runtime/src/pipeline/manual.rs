//! The pipeline without threads.

use std::fmt;

use super::runner::Runner;
use super::timetable::Sampler;
use crate::{Error, Moment, Registry};

/// Reporters that run only when [`tick`](Self::tick) is called, on the caller's thread.
///
/// The scheduling is that of [`Reporting`](crate::Reporting), so with a
/// [`ManualClock`](crate::ManualClock) a test sees the reports of an hour without waiting.
/// Dropping it makes the last report and closes the reporters.
///
/// ```
/// use metertree::{ManualClock, Registry};
/// use std::time::Duration;
///
/// let clock = ManualClock::new();
/// let registry = Registry::with_clock(clock.clock());
/// let mut pipeline = metertree::builder().registry(registry.clone()).manual()?;
///
/// registry.root().counter("orders").add(3);
/// clock.advance(Duration::from_secs(60));
/// pipeline.tick(clock.now()); // logs the minute's three orders
/// # Ok::<(), metertree::Error>(())
/// ```
#[must_use = "reporting ends when this is dropped"]
pub struct Pipeline {
    registry: Registry,
    sampler: Sampler,
    runners: Vec<Runner>,
}

impl Pipeline {
    pub(super) fn new(registry: Registry, start: Moment, runners: Vec<Runner>) -> Self {
        let sampler = Sampler::new(registry.clone(), start);
        Self {
            registry,
            sampler,
            runners,
        }
    }

    /// Does all that is due at `now`, a reading of the registry's clock. A reporter whose
    /// interval has passed several times makes one report that covers them all.
    pub fn tick(&mut self, now: Moment) {
        self.sampler.tick(now);
        for runner in &mut self.runners {
            runner.tick(now);
        }
        self.registry.log_problems();
    }

    /// Makes every reporter report now. The next scheduled report comes when it would have.
    ///
    /// # Errors
    /// The first reporter's failure, after all have been tried.
    pub fn flush(&mut self) -> Result<(), Error> {
        let now = self.registry.now();
        let flushed = self.runners.iter_mut().map(|runner| runner.flush(now));
        let outcome = flushed.fold(Ok(()), Result::and);
        self.registry.log_problems();
        outcome
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // Failures have been counted, and are logged.
        let now = self.registry.now();
        for runner in &mut self.runners {
            let _ = runner.report_last(now);
        }
        for runner in self.runners.drain(..) {
            let _ = runner.close();
        }
        self.registry.log_problems();
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Pipeline")
            .field("reporters", &self.runners.len()))
        .finish_non_exhaustive()
    }
}
