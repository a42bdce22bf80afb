//! The threads of one start, from opening to the last report.

use std::time::{Duration, Instant};

use super::failure::REPORTER_FAILED;
use super::runner::Unopened;
use super::timetable::Sampler;
use super::worker::{Stop, Worker};
use crate::sync::fork;
use crate::{Error, Moment, Registry};

/// How long the start waits for all reporters to open. Slower ones go on opening behind it.
const OPEN_TIMEOUT: Duration = Duration::from_secs(5);
/// Reporters normally open in order, so that they share out a port range the same way each run.
const OPEN_HEAD_START: Duration = Duration::from_millis(50);

pub(super) struct Run {
    pub(super) registry: Registry,
    pub(super) timeout: Duration,
    /// The threads that sample and that log problems.
    pub(super) helpers: Vec<Worker>,
    pub(super) reporters: Vec<Worker>,
    generation: u32,
}

impl Run {
    pub(super) fn new(registry: Registry, timeout: Duration) -> Self {
        Self {
            registry,
            timeout,
            helpers: Vec::new(),
            reporters: Vec::new(),
            generation: fork::generation(),
        }
    }

    /// Opens the reporters. `on_failure` decides whether the start goes on without one.
    pub(super) fn start(
        mut self,
        start: Moment,
        reporters: Vec<Unopened>,
        on_failure: impl Fn(Error) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let started = self.spawn_helpers(start, &on_failure);
        if let Err(error) = started.and_then(|()| self.open(reporters, on_failure)) {
            // The cause of the failed start matters more than any trouble in closing.
            let _ = self.stop(Stop::Silently, Instant::now());
            return Err(error);
        }
        Ok(self)
    }

    fn spawn_helpers(
        &mut self,
        start: Moment,
        on_failure: impl Fn(Error) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let registry = self.registry.clone();
        let mut keep = |helper: Result<Worker, Error>| {
            (helper.map(|worker| self.helpers.push(worker))).or_else(&on_failure)
        };
        let sampler = Sampler::new(registry.clone(), start);
        keep(Worker::for_sampler(sampler, registry.clone()))?;
        keep(Worker::for_logging(registry))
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

    /// Whether its threads stayed behind in the process that this one was forked from.
    pub(super) fn is_inherited(&self) -> bool {
        self.generation != fork::generation()
    }

    pub(super) fn flush(&self) -> Result<(), Error> {
        if self.is_inherited() {
            return Err(Error::new(
                "this reporting belongs to the parent process; after a fork, call `start()` again",
            ));
        }
        let deadline = self.deadline(Instant::now(), 100);
        let numbers: Vec<u64> = self.reporters.iter().map(Worker::request_flush).collect();
        let outcomes = self.reporters.iter().zip(numbers).map(|(worker, number)| {
            let outcome = worker.await_flush(number, deadline);
            outcome.unwrap_or_else(|| Err(self.overdue(worker, "flush", self.timeout)))
        });
        outcomes.fold(Ok(()), Result::and)
    }

    /// Lets the last reports begin, without waiting for them.
    pub(super) fn request_stop(&self, stop: Stop) {
        for worker in &self.reporters {
            worker.request_stop(stop);
        }
    }

    /// The timeout counts from `begun`. Any number of threads may call it, and all wait.
    pub(super) fn stop(&self, stop: Stop, begun: Instant) -> Result<(), Error> {
        self.request_stop(stop);
        // The end of the timeout is kept for saying who was left behind, and for waking up.
        let outcomes = self.reporters.iter().map(|worker| {
            let outcome = worker.await_end(self.deadline(begun, 95));
            worker.give_up_position();
            outcome.unwrap_or_else(|| Err(self.overdue(worker, "stop", self.timeout)))
        });
        let outcome = outcomes.fold(Ok(()), Result::and);
        // Last, so that the problems of stopping are logged too.
        for worker in &self.helpers {
            worker.request_stop(stop);
        }
        for worker in &self.helpers {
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
