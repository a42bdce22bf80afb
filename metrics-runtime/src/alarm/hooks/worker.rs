//! Delivers to one address in order, on a thread that lives only while there is work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use super::backlog::{Backlog, Delivery};
use super::destination::{Fault, Outcome, Retry};
use super::rate_limit::{Rate, RateLimiter};
use crate::registry::{Maintenance, Problem};
use crate::{Moment, Registry};

/// Counts notices.
const UNDELIVERED: Problem = Problem::new("alarm_undelivered");
/// Counts attempts.
const RETRIED: Problem = Problem::new("alarm_retried");
const MAX_FAILURES: u32 = 10;

/// Each is logged once, until the worker has got over it.
#[derive(Clone, Copy, Hash)]
enum Trouble {
    Attempt,
    Overload,
    Shutdown,
}

pub(super) struct Worker {
    registry: Registry,
    state: Mutex<Queue>,
    changed: Condvar,
}

struct Queue {
    backlog: Backlog,
    limiter: RateLimiter,
    /// The firing alarms of destinations that need them again and again, and when that is next.
    standing: Vec<Delivery>,
    resend_at: Option<Duration>,
    has_thread: bool,
    /// The hook that is being called.
    busy_with: Option<Arc<str>>,
    /// In real time, since a manual clock must not hold up a shutdown.
    deadline: Option<Instant>,
    /// A hook that lost notices during the shutdown.
    cut_short: Option<Arc<str>>,
}

impl Worker {
    pub(super) fn new(registry: &Registry, rates: &'static [Rate]) -> Arc<Self> {
        let worker = Arc::new(Self {
            registry: registry.clone(),
            changed: Condvar::new(),
            state: Mutex::new(Queue {
                backlog: Backlog::default(),
                limiter: RateLimiter::new(rates),
                standing: Vec::new(),
                resend_at: None,
                has_thread: false,
                busy_with: None,
                deadline: None,
                cut_short: None,
            }),
        });
        registry.add_maintenance(Arc::downgrade(&worker) as Weak<dyn Maintenance>);
        worker
    }

    /// Queues one check's deliveries. Never waits for the destination.
    pub(super) fn push(self: &Arc<Self>, mut check: Vec<Delivery>) {
        let mut state = self.lock();
        // Until `stand` brings them up to date, a re-send could undo one of these recoveries.
        state.standing.clear();
        if state.limiter.next_attempt() > self.now() {
            state.backlog.skip_repeats(&mut check);
        }
        for delivery in state.backlog.add(check) {
            self.lose(
                &mut state,
                &delivery,
                Trouble::Overload,
                "its queue is full",
            );
        }
        self.wake(&mut state);
    }

    /// Replaces what is sent again at intervals.
    pub(super) fn stand(self: &Arc<Self>, deliveries: Vec<Delivery>) {
        let mut state = self.lock();
        let latest = next_resend(&deliveries, self.now());
        state.resend_at = latest.map(|latest| state.resend_at.unwrap_or(latest).min(latest));
        state.standing = deliveries;
        self.wake(&mut state);
    }

    /// What cannot be attempted by `deadline` will be dropped.
    pub(super) fn begin_closing(self: &Arc<Self>, deadline: Instant) {
        let mut state = self.lock();
        if state.deadline.is_none() {
            state.deadline = Some(deadline);
            state.standing.clear();
            state.limiter.forget_failures();
            self.wake(&mut state);
        }
    }

    /// Gives the name of a hook that was not done by `deadline`.
    pub(super) fn finish_closing(&self, deadline: Instant) -> Option<Arc<str>> {
        let left = deadline.saturating_duration_since(Instant::now());
        let waited = (self.changed).wait_timeout_while(self.lock(), left, |state| state.has_thread);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        self.abandon(&mut state);
        state.cut_short.clone().or(state.busy_with.clone())
    }

    fn wake(self: &Arc<Self>, state: &mut Queue) {
        self.changed.notify_all();
        if state.has_thread || (state.backlog.is_empty() && state.standing.is_empty()) {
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
            self.settle(delivery, outcome);
        }
    }

    /// Waits until a delivery may go. `None` ends the thread.
    fn next_delivery(&self) -> Option<Delivery> {
        let mut state = self.lock();
        loop {
            let (now, allowed) = (self.now(), state.limiter.next_attempt());
            while let Some(delivery) = state.backlog.take_expired(allowed) {
                self.lose(
                    &mut state,
                    &delivery,
                    Trouble::Overload,
                    "they waited too long",
                );
            }
            let mut wait = allowed.saturating_sub(now);
            if (state.deadline).is_some_and(|deadline| Instant::now() + wait > deadline) {
                self.abandon(&mut state);
            }
            if state.backlog.is_empty() {
                self.registry
                    .resolved(UNDELIVERED, self.key(Trouble::Overload));
                let Some(due) = state.resend_at.filter(|_| !state.standing.is_empty()) else {
                    state.has_thread = false;
                    self.changed.notify_all();
                    return None;
                };
                wait = due.saturating_sub(now);
                if wait.is_zero() {
                    state.queue_standing(now);
                    continue;
                }
            } else if wait.is_zero() {
                let delivery = state.backlog.take();
                state.busy_with = delivery.as_ref().map(|delivery| delivery.hook.clone());
                return delivery;
            }
            let waited = self.changed.wait_timeout(state, wait);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn settle(&self, mut delivery: Delivery, outcome: Outcome) {
        let (mut state, now) = (self.lock(), self.now());
        let key = self.key(Trouble::Attempt);
        state.busy_with = None;
        let Fault { retry, why } = match outcome {
            Ok(pause) => {
                state.limiter.attempted(now, pause);
                state.limiter.forget_failures();
                self.registry.resolved(RETRIED, key);
                self.registry.resolved(UNDELIVERED, key);
                return;
            }
            Err(fault) => fault,
        };
        let pause = match retry {
            Retry::After(pause) => pause,
            Retry::Never | Retry::FewTimes => Duration::ZERO,
        };
        state.limiter.attempted(now, pause);
        delivery.failures += u32::from(retry == Retry::FewTimes);
        if retry == Retry::Never || delivery.failures == MAX_FAILURES {
            state.limiter.forget_failures();
            self.lose(&mut state, &delivery, Trouble::Attempt, &why);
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

    fn abandon(&self, state: &mut Queue) {
        for delivery in state.backlog.take_all() {
            self.lose(state, &delivery, Trouble::Shutdown, "reporting has stopped");
        }
        self.changed.notify_all();
    }

    fn lose(&self, state: &mut Queue, delivery: &Delivery, trouble: Trouble, why: &str) {
        if matches!(trouble, Trouble::Shutdown) {
            state.cut_short = Some(delivery.hook.clone());
        }
        for _ in &delivery.notices {
            self.registry.problem(UNDELIVERED, self.key(trouble), || {
                format!("alarm hook {} dropped notices: {why}", delivery.hook)
            });
        }
    }

    fn key(&self, trouble: Trouble) -> (usize, Trouble) {
        (ptr::from_ref(self).addr(), trouble)
    }

    fn now(&self) -> Duration {
        self.registry.now().monotonic()
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A manual clock runs the chores when it moves, which ends a wait at the right time.
impl Maintenance for Worker {
    fn sample(&self, _: Moment) {
        let _state = self.lock();
        self.changed.notify_all();
    }
}

/// Another worker may come to have this one's address in memory, and so its keys.
impl Drop for Worker {
    fn drop(&mut self) {
        self.registry.resolved(RETRIED, self.key(Trouble::Attempt));
        for trouble in [Trouble::Attempt, Trouble::Overload, Trouble::Shutdown] {
            self.registry.resolved(UNDELIVERED, self.key(trouble));
        }
    }
}

impl Queue {
    /// The backlog is empty, so nothing is displaced.
    fn queue_standing(&mut self, now: Duration) {
        let mut deliveries = self.standing.clone();
        deliveries
            .iter_mut()
            .for_each(|delivery| delivery.queued = now);
        self.resend_at = next_resend(&deliveries, now);
        self.backlog.add(deliveries);
    }
}

fn next_resend(deliveries: &[Delivery], now: Duration) -> Option<Duration> {
    let intervals = (deliveries.iter()).filter_map(|delivery| delivery.destination.terms().resend);
    intervals.min().map(|interval| now + interval)
}
