//! The pipeline on background threads.

use std::fmt;
use std::time::{Duration, Instant};

use super::failure::REPORTER_FAILED;
use super::runner::Unopened;
use super::timetable::Sampler;
use super::worker::{Stop, Worker};
use crate::{Error, Moment, Registry};

/// How long the start waits for all reporters to open. Slower ones go on opening behind it.
const OPEN_TIMEOUT: Duration = Duration::from_secs(5);
/// Reporters normally open in order, so that they share out a port range the same way each run.
const OPEN_HEAD_START: Duration = Duration::from_millis(50);

/// Keeps reporting going. Dropping it makes a last report and stops the threads.
///
/// Each reporter has a thread of its own, so one that is slow or stuck holds up no other.
/// Nothing here waits longer than the shutdown timeout, which is 5 s unless configured.
///
/// [`std::process::exit`] and a fatal signal run no destructors: call
/// [`shutdown`](Self::shutdown) first to get the last report.
///
/// ```
/// let reporting = metertree::start()?;
/// metertree::root().counter("batches").inc();
/// reporting.flush()?;
/// # Ok::<(), metertree::Error>(())
/// ```
#[must_use = "reporting ends when this is dropped; keep it, as in `let _reporting = ...`"]
pub struct Reporting {
    registry: Registry,
    timeout: Duration,
    /// The threads that sample and that log problems.
    helpers: Vec<Worker>,
    reporters: Vec<Worker>,
}

impl Reporting {
    /// Opens the reporters. `on_failure` decides whether the start goes on without one.
    pub(super) fn start(
        registry: Registry,
        start: Moment,
        timeout: Duration,
        reporters: Vec<Unopened>,
        on_failure: impl Fn(Error) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let mut reporting = Self {
            registry,
            timeout,
            helpers: Vec::new(),
            reporters: Vec::new(),
        };
        if !cfg!(metertree_off) {
            let registry = &reporting.registry;
            let sampler = Sampler::new(registry.clone(), start);
            let helpers = [
                Worker::for_sampler(sampler, registry.clone()),
                Worker::for_logging(registry.clone()),
            ];
            let mut outcome = Ok(());
            for helper in helpers {
                match helper {
                    Ok(worker) => reporting.helpers.push(worker),
                    Err(error) => outcome = outcome.and_then(|()| on_failure(error)),
                }
            }
            outcome?;
        }
        if let Err(error) = reporting.open(reporters, on_failure) {
            // The cause of the failed start matters more than any trouble in closing.
            let _ = reporting.stop(Stop::Silently);
            return Err(error);
        }
        Ok(reporting)
    }

    fn open(
        &mut self,
        reporters: Vec<Unopened>,
        on_failure: impl Fn(Error) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let deadline = Instant::now() + OPEN_TIMEOUT;
        for reporter in reporters {
            match Worker::for_reporter(reporter, self.registry.clone()) {
                Ok(worker) => {
                    worker.allow_opening(Instant::now() + OPEN_HEAD_START);
                    self.reporters.push(worker);
                }
                Err(error) => on_failure(error)?,
            }
        }
        let mut index = 0;
        while let Some(worker) = self.reporters.get(index) {
            match worker.await_open(deadline) {
                Some(Err(error)) => {
                    self.reporters.remove(index);
                    on_failure(error)?;
                    continue;
                }
                Some(Ok(())) => {}
                None => drop(self.overdue(worker, "open", OPEN_TIMEOUT)),
            }
            index += 1;
        }
        Ok(())
    }

    /// Makes every reporter report now, and waits for them. The next scheduled report comes
    /// when it would have, and covers the time since this one.
    ///
    /// # Errors
    /// A reporter failed, or was not done within the shutdown timeout. The others have
    /// reported, and the failure is logged whether or not the caller looks at it.
    pub fn flush(&self) -> Result<(), Error> {
        let deadline = self.deadline(Instant::now(), 100);
        let numbers: Vec<u64> = self.reporters.iter().map(Worker::request_flush).collect();
        let outcomes = self.reporters.iter().zip(numbers).map(|(worker, number)| {
            let outcome = worker.await_flush(number, deadline);
            outcome.unwrap_or_else(|| Err(self.overdue(worker, "flush", self.timeout)))
        });
        outcomes.fold(Ok(()), Result::and)
    }

    /// Does what dropping does, and says how it went.
    ///
    /// # Errors
    /// A reporter failed in its last report or in closing, or was not done within the shutdown
    /// timeout and has been left behind.
    pub fn shutdown(mut self) -> Result<(), Error> {
        self.stop(Stop::WithLastReport)
    }

    fn stop(&mut self, stop: Stop) -> Result<(), Error> {
        let begun = Instant::now();
        let reporters = std::mem::take(&mut self.reporters);
        for worker in &reporters {
            worker.request_stop(stop);
        }
        // The end of the timeout is kept for saying who was left behind, and for waking up.
        let outcomes = reporters.iter().map(|worker| {
            let outcome = worker.await_end(self.deadline(begun, 95));
            outcome.unwrap_or_else(|| Err(self.overdue(worker, "stop", self.timeout)))
        });
        let outcome = outcomes.fold(Ok(()), Result::and);
        // Last, so that the problems of stopping are logged too.
        let helpers = std::mem::take(&mut self.helpers);
        for worker in &helpers {
            worker.request_stop(stop);
        }
        for worker in &helpers {
            worker.await_end(self.deadline(begun, 98));
        }
        outcome
    }

    fn deadline(&self, begun: Instant, percent: u32) -> Instant {
        // Some platforms cannot represent an instant centuries ahead.
        const YEAR: Duration = Duration::from_secs(365 * 86_400);
        begun + self.timeout.min(YEAR) * percent / 100
    }

    fn overdue(&self, worker: &Worker, action: &str, limit: Duration) -> Error {
        let name = worker.name();
        let message = format!("reporter `{name}` did not {action} within {limit:?}");
        self.registry
            .problem(REPORTER_FAILED, (name, "overdue", action), || {
                message.clone()
            });
        Error::new(message)
    }
}

impl Drop for Reporting {
    fn drop(&mut self) {
        // Failures have been counted and logged.
        let _ = self.stop(Stop::WithLastReport);
    }
}

impl fmt::Debug for Reporting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.reporters.iter().map(Worker::name).collect();
        (f.debug_struct("Reporting").field("reporters", &names)).finish_non_exhaustive()
    }
}
