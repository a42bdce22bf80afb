//! Delivers to one address in order, on a thread that lives only while there is work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use super::backlog::{Backlog, Delivery, RECOVERY_RESENT_FOR};
use super::destination::{Failure, Outcome, Retry};
use super::rate_limit::{Rate, RateLimiter};
use crate::registry::{Maintenance, Problem};
use crate::{Moment, Registry};

/// Counts notices.
const UNDELIVERED: Problem = Problem::new("alarm_undelivered");
/// Counts attempts.
const RETRIED: Problem = Problem::new("alarm_retried");
const MAX_FAILURES: u32 = 10;

/// Why notices were delayed or lost. Each is logged once, until the worker has got over it.
#[derive(Clone, Copy, Hash)]
enum Cause {
    Attempt,
    Overload,
    Shutdown,
}

pub(super) struct Worker {
    registry: Registry,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    backlog: Backlog,
    limiter: RateLimiter,
    /// What is sent again at intervals: firing alarms and recent recoveries.
    resends: Vec<Delivery>,
    resend_at: Option<Duration>,
    has_thread: bool,
    /// The hook that is being called.
    calling: Option<Arc<str>>,
    /// In real time, since a manual clock must not hold up a shutdown.
    deadline: Option<Instant>,
    /// A hook that lost notices during the shutdown.
    lost_at_shutdown: Option<Arc<str>>,
}

impl Worker {
    pub(super) fn new(registry: &Registry, rates: &'static [Rate]) -> Arc<Self> {
        let worker = Arc::new(Self {
            registry: registry.clone(),
            changed: Condvar::new(),
            state: Mutex::new(State {
                limiter: RateLimiter::new(rates),
                ..State::default()
            }),
        });
        registry.add_maintenance(Arc::downgrade(&worker) as Weak<dyn Maintenance>);
        worker
    }

    /// Queues one check's deliveries. Never waits for the destination.
    pub(super) fn push(self: &Arc<Self>, mut deliveries: Vec<Delivery>) {
        let mut state = self.lock();
        // Until `set_resends` brings them up to date, a re-send could undo one of these notices.
        state.resends.clear();
        if state.limiter.next_attempt() > self.now() {
            state.backlog.skip_repeats(&mut deliveries);
        }
        for delivery in state.backlog.add(deliveries) {
            self.count_lost(&mut state, &delivery, Cause::Overload, "its queue is full");
        }
        self.wake(&mut state);
    }

    /// Replaces what is sent again at intervals.
    pub(super) fn set_resends(self: &Arc<Self>, deliveries: Vec<Delivery>) {
        let mut state = self.lock();
        let latest = next_resend(&deliveries, self.now());
        state.resend_at = latest.map(|latest| state.resend_at.unwrap_or(latest).min(latest));
        state.resends = deliveries;
        self.wake(&mut state);
    }

    /// What cannot be attempted by `deadline` will be dropped.
    pub(super) fn begin_closing(self: &Arc<Self>, deadline: Instant) {
        let mut state = self.lock();
        if state.deadline.is_none() {
            state.deadline = Some(deadline);
            state.resends.clear();
            state.limiter.forget_failures();
            self.wake(&mut state);
        }
    }

    /// Gives the name of a hook that was not done by `deadline`.
    pub(super) fn finish_closing(&self, deadline: Instant) -> Option<Arc<str>> {
        let left = deadline.saturating_duration_since(Instant::now());
        let waited = (self.changed).wait_timeout_while(self.lock(), left, |state| state.has_thread);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        self.drop_backlog(&mut state);
        state.lost_at_shutdown.clone().or(state.calling.clone())
    }

    fn wake(self: &Arc<Self>, state: &mut State) {
        self.changed.notify_all();
        if state.has_thread || (state.backlog.is_empty() && state.resends.is_empty()) {
            return;
        }
        let (worker, builder) = (self.clone(), thread::Builder::new());
        match (builder.name("metertree-hook".into())).spawn(move || worker.work()) {
            Ok(_) => state.has_thread = true,
            // The next check tries again.
            Err(why) => self.registry.problem(RETRIED, "thread", || {
                format!("alarms wait, because no thread can be started to deliver them: {why}")
            }),
        }
    }

    fn work(&self) {
        while let Some(delivery) = self.next_delivery() {
            let attempt = || (delivery.destination).deliver(&delivery.notices, self.registry.now());
            let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
                // Dropping a payload runs the application's code too.
                _ = catch_unwind(AssertUnwindSafe(|| drop(panic))).map_err(mem::forget);
                Err(Retry::Never.because("it panicked"))
            });
            self.finish_attempt(delivery, outcome);
        }
    }

    /// Waits until a delivery may go. `None` ends the thread.
    fn next_delivery(&self) -> Option<Delivery> {
        let mut state = self.lock();
        loop {
            let (now, allowed) = (self.now(), state.limiter.next_attempt());
            while let Some(delivery) = state.backlog.take_expired(allowed) {
                self.count_lost(
                    &mut state,
                    &delivery,
                    Cause::Overload,
                    "they waited too long",
                );
            }
            let mut wait = allowed.saturating_sub(now);
            if (state.deadline).is_some_and(|deadline| Instant::now() + wait > deadline) {
                self.drop_backlog(&mut state);
            }
            if state.backlog.is_empty() {
                self.registry
                    .resolved(UNDELIVERED, self.key(Cause::Overload));
                let Some(due) = state.resend_at.filter(|_| !state.resends.is_empty()) else {
                    state.has_thread = false;
                    self.changed.notify_all();
                    return None;
                };
                wait = due.saturating_sub(now);
                if wait.is_zero() {
                    state.queue_resends(now);
                    continue;
                }
            } else if wait.is_zero() {
                let delivery = state.backlog.take();
                state.calling = delivery.as_ref().map(|delivery| delivery.hook.clone());
                return delivery;
            }
            let waited = self.changed.wait_timeout(state, wait);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn finish_attempt(&self, mut delivery: Delivery, outcome: Outcome) {
        let (mut state, now) = (self.lock(), self.now());
        let key = self.key(Cause::Attempt);
        state.calling = None;
        let Failure { retry, why } = match outcome {
            Ok(pause) => {
                state.limiter.attempted(now, pause);
                state.limiter.forget_failures();
                self.registry.resolved(RETRIED, key);
                self.registry.resolved(UNDELIVERED, key);
                return;
            }
            Err(failure) => failure,
        };
        let pause = match retry {
            Retry::After(pause) => pause,
            Retry::Never | Retry::FewTimes => Duration::ZERO,
        };
        state.limiter.attempted(now, pause);
        delivery.failures += u32::from(retry == Retry::FewTimes);
        if retry == Retry::Never || delivery.failures == MAX_FAILURES {
            state.limiter.forget_failures();
            self.count_lost(&mut state, &delivery, Cause::Attempt, &why);
        } else {
            state.limiter.back_off(now);
            self.registry.problem(RETRIED, key, || {
                format!(
                    "alarm hook {} failed and will try again: {why}",
                    delivery.hook
                )
            });
            state.backlog.put_back(delivery);
        }
    }

    fn drop_backlog(&self, state: &mut State) {
        for delivery in state.backlog.take_all() {
            self.count_lost(state, &delivery, Cause::Shutdown, "reporting has stopped");
        }
        self.changed.notify_all();
    }

    fn count_lost(&self, state: &mut State, delivery: &Delivery, cause: Cause, why: &str) {
        if matches!(cause, Cause::Shutdown) {
            state.lost_at_shutdown = Some(delivery.hook.clone());
        }
        for _ in &delivery.notices {
            self.registry.problem(UNDELIVERED, self.key(cause), || {
                format!("alarm hook {} dropped notices: {why}", delivery.hook)
            });
        }
    }

    fn key(&self, cause: Cause) -> (usize, Cause) {
        (ptr::from_ref(self).addr(), cause)
    }

    fn now(&self) -> Duration {
        self.registry.now().monotonic()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A manual clock calls this when it moves, which wakes the worker to look at the time.
impl Maintenance for Worker {
    fn sample(&self, _: Moment) {
        let _state = self.lock();
        self.changed.notify_all();
    }
}

/// Problems are keyed by the worker's place in memory, which a later worker may take.
impl Drop for Worker {
    fn drop(&mut self) {
        self.registry.resolved(RETRIED, self.key(Cause::Attempt));
        for cause in [Cause::Attempt, Cause::Overload, Cause::Shutdown] {
            self.registry.resolved(UNDELIVERED, self.key(cause));
        }
    }
}

impl State {
    /// The backlog is empty, so nothing is displaced.
    fn queue_resends(&mut self, now: Duration) {
        (self.resends).retain(|old| !old.is_recovery() || now <= old.queued + RECOVERY_RESENT_FOR);
        let mut deliveries = self.resends.clone();
        deliveries
            .iter_mut()
            .for_each(|delivery| delivery.queued = now);
        self.resend_at = next_resend(&deliveries, now);
        self.backlog.add(deliveries);
    }
}

fn next_resend(deliveries: &[Delivery], now: Duration) -> Option<Duration> {
    let intervals = (deliveries.iter()).filter_map(|delivery| delivery.destination.policy().resend);
    intervals.min().map(|interval| now + interval)
}
