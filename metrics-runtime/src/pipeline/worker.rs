//! A background thread, and the few things that can be asked of it without waiting for it.

use std::cell::Cell;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::failure::{REPORTER_FAILED, contain};
use super::runner::Unopened;
use super::succession::Tenure;
use super::timetable::Sampler;
use crate::registry::Maintenance;
use crate::sync::fork;
use crate::{Error, Moment, Registry};

/// The longest sleep, after which a thread looks for series with a new interval of their own.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);

/// The handle on one thread. Every wait through it has a deadline; the thread is never joined.
pub(super) struct Worker {
    name: String,
    mailbox: Arc<Mailbox>,
    tenure: Option<Arc<Tenure>>,
}

thread_local! {
    /// The address of this thread's mailbox, if it is a worker.
    static OWN_MAILBOX: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    WithLastReport,
    /// The start has failed.
    Silently,
}

/// No one holds this lock while a reporter runs.
#[derive(Default)]
struct Mailbox {
    state: Mutex<Messages>,
    changed: Condvar,
    generation: u32,
}

#[derive(Default)]
struct Messages {
    opened: Option<Result<(), Error>>,
    /// The starter has stopped waiting, so a failure to open is the thread's to report.
    unattended: bool,
    clock_moved: bool,
    flushes_asked: u64,
    flushes_done: u64,
    flush_error: Option<Error>,
    stop: Option<Stop>,
    ended: Option<Result<(), Error>>,
}

enum Order {
    Tick,
    Flush(u64),
    Stop(Stop),
}

impl Worker {
    pub(super) fn for_reporter(reporter: Unopened, registry: Registry) -> Result<Self, Error> {
        let (name, tenure) = (reporter.name().to_owned(), reporter.tenure());
        let worker = Self::spawn(name.clone(), registry, move |mailbox, registry| {
            run_reporter(reporter, &name, registry, mailbox)
        })?;
        Ok(Self { tenure, ..worker })
    }

    pub(super) fn for_sampler(mut sampler: Sampler, registry: Registry) -> Result<Self, Error> {
        Self::spawn("sampler".to_owned(), registry, move |mailbox, registry| {
            while !matches!(
                mailbox.next_order(Some(sampler.due()), registry),
                Order::Stop(_)
            ) {
                // Expiring a key runs its metric's code, which may be a user's.
                let _ = contain(|| {
                    sampler.tick(registry.now());
                    Ok(())
                });
            }
            Ok(())
        })
    }

    /// Logs the registry's problems, and does nothing else: the logger may block or panic.
    pub(super) fn for_logging(registry: Registry) -> Result<Self, Error> {
        Self::spawn("problems".to_owned(), registry, move |mailbox, registry| {
            loop {
                let order = mailbox.next_order(None, registry);
                let _ = contain(|| {
                    registry.log_problems();
                    Ok(())
                });
                if let Order::Stop(_) = order {
                    return Ok(());
                }
            }
        })
    }

    /// Asks `is_done` now and then, and once more with the last reports.
    pub(super) fn until(
        is_done: impl Fn(&Registry) -> bool + Send + 'static,
        name: &str,
        registry: Registry,
    ) -> Result<Self, Error> {
        Self::spawn(name.to_owned(), registry, move |mailbox, registry| {
            loop {
                let order = mailbox.next_order(None, registry);
                let is_cancelled = matches!(order, Order::Stop(Stop::Silently));
                if is_cancelled || is_done(registry) || matches!(order, Order::Stop(_)) {
                    return Ok(());
                }
            }
        })
    }

    fn spawn(
        name: String,
        registry: Registry,
        work: impl FnOnce(&Mailbox, &Registry) -> Result<(), Error> + Send + 'static,
    ) -> Result<Self, Error> {
        let mailbox = Arc::new(Mailbox {
            generation: fork::generation(),
            ..Mailbox::default()
        });
        registry.add_maintenance(Arc::<Mailbox>::downgrade(&mailbox));
        let inbox = Arc::clone(&mailbox);
        let spawned = thread::Builder::new()
            .name(format!("metertree-{name}"))
            .spawn(move || {
                OWN_MAILBOX.set(Arc::as_ptr(&inbox).addr());
                let outcome = contain(|| work(&inbox, &registry));
                inbox.update(|state| state.ended = Some(outcome));
            });
        match spawned {
            Ok(_) => Ok(Self {
                name,
                mailbox,
                tenure: None,
            }),
            Err(why) => Err(Error::new(format!(
                "cannot start a thread for `{name}`: {why}"
            ))),
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Gives the reporter until `deadline` to open, without giving up on it.
    pub(super) fn allow_opening(&self, deadline: Instant) {
        drop(self.mailbox.wait(deadline, |state| state.opened.is_some()));
    }

    /// How opening went; `None` if it is still going on at `deadline`.
    pub(super) fn await_open(&self, deadline: Instant) -> Option<Result<(), Error>> {
        let mut state = self.mailbox.wait(deadline, |state| state.opened.is_some());
        state.unattended = true;
        state.opened.clone()
    }

    /// Gives the number to pass to `await_flush`. Requests that pile up are served as one.
    pub(super) fn request_flush(&self) -> u64 {
        self.mailbox.update(|state| {
            state.flushes_asked += 1;
            state.flushes_asked
        })
    }

    pub(super) fn await_flush(&self, number: u64, deadline: Instant) -> Option<Result<(), Error>> {
        let is_served = |state: &Messages| state.flushes_done >= number;
        let state = self
            .mailbox
            .wait(deadline, |state| is_served(state) || state.ended.is_some());
        match is_served(&state) {
            true => Some(state.flush_error.clone().map_or(Ok(()), Err)),
            false => state.ended.clone(),
        }
    }

    pub(super) fn request_stop(&self, stop: Stop) {
        self.mailbox.update(|state| state.stop = Some(stop));
    }

    pub(super) fn await_end(&self, deadline: Instant) -> Option<Result<(), Error>> {
        // A reporter that ends the process would wait for itself.
        if OWN_MAILBOX.get() == Arc::as_ptr(&self.mailbox).addr() {
            return Some(Ok(()));
        }
        self.mailbox
            .wait(deadline, |state| state.ended.is_some())
            .ended
            .clone()
    }

    /// Lets a later start take over, even from a reporter that is stuck.
    pub(super) fn give_up_position(&self) {
        self.tenure.iter().for_each(|tenure| tenure.release());
    }
}

fn run_reporter(
    reporter: Unopened,
    name: &str,
    registry: &Registry,
    mailbox: &Mailbox,
) -> Result<(), Error> {
    let opened = reporter.open();
    let is_unattended = mailbox.update(|state| {
        state.opened = Some(opened.as_ref().map(|_| ()).map_err(Error::clone));
        state.unattended
    });
    let mut runner = opened.inspect_err(|error| {
        if is_unattended {
            registry.problem(REPORTER_FAILED, (name, "open"), || error.to_string());
        }
    })?;
    loop {
        match mailbox.next_order(runner.due(), registry) {
            Order::Tick => runner.tick(registry.now()),
            Order::Flush(number) => {
                // Frequent flushes must not hold the scheduled reports back.
                runner.tick(registry.now());
                let error = runner.flush(registry.now()).err();
                mailbox.update(|state| (state.flushes_done, state.flush_error) = (number, error));
            }
            Order::Stop(Stop::Silently) => return runner.close(),
            Order::Stop(Stop::WithLastReport) => {
                let reported = runner.report_last(registry.now());
                return reported.and(runner.close());
            }
        }
    }
}

/// A manual clock runs the chores at each step, which is how a sleeping thread learns of it.
impl Maintenance for Mailbox {
    fn sample(&self, _: Moment) {
        // A forked child may have inherited the lock in use.
        if self.generation == fork::generation() {
            self.update(|state| state.clock_moved = true);
        }
    }
}

impl Mailbox {
    /// Sleeps until something is asked for or `due` has come on the registry's clock.
    fn next_order(&self, due: Option<Duration>, registry: &Registry) -> Order {
        let remaining = due.map(|due| due.saturating_sub(registry.now().monotonic()));
        let deadline = Instant::now() + remaining.unwrap_or(LONGEST_SLEEP).min(LONGEST_SLEEP);
        let has_flush = |state: &Messages| state.flushes_asked > state.flushes_done;
        let mut state = self.wait(deadline, |state| {
            state.clock_moved || state.stop.is_some() || has_flush(state)
        });
        state.clock_moved = false;
        match state.stop {
            Some(stop) => Order::Stop(stop),
            None if has_flush(&state) => Order::Flush(state.flushes_asked),
            None => Order::Tick,
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut Messages) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }

    fn wait(
        &self,
        deadline: Instant,
        is_done: impl Fn(&Messages) -> bool,
    ) -> MutexGuard<'_, Messages> {
        let timeout = deadline.saturating_duration_since(Instant::now());
        let waited = self
            .changed
            .wait_timeout_while(self.lock(), timeout, |state| !is_done(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn lock(&self) -> MutexGuard<'_, Messages> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
