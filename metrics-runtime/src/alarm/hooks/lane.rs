//! Delivers to one address in order, on a thread that lives only while there is work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use super::backlog::{Backlog, Parcel};
use super::destination::{Fault, Outcome, Retry};
use super::pace::{Pace, Rate};
use crate::registry::{Chore, Problem};
use crate::{Moment, Registry};

/// Counts notices.
const UNDELIVERED: Problem = Problem::new("alarm_undelivered");
/// Counts attempts.
const RETRIED: Problem = Problem::new("alarm_retried");
const MAX_FAILURES: u32 = 10;

/// Each is logged once, until the lane has got over it.
#[derive(Clone, Copy, Hash)]
enum Trouble {
    Attempt,
    Overload,
    Shutdown,
}

pub(super) struct Lane {
    registry: Registry,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    backlog: Backlog,
    pace: Pace,
    /// The firing alarms of destinations that need them again and again, and when that is next.
    standing: Vec<Parcel>,
    resend_at: Option<Duration>,
    has_thread: bool,
    /// The hook that is being called.
    busy_with: Option<Arc<str>>,
    /// In real time, since a manual clock must not hold up a shutdown.
    deadline: Option<Instant>,
    /// A hook that lost notices during the shutdown.
    cut_short: Option<Arc<str>>,
}

impl Lane {
    pub(super) fn new(registry: &Registry, rates: &'static [Rate]) -> Arc<Self> {
        let lane = Arc::new(Self {
            registry: registry.clone(),
            changed: Condvar::new(),
            state: Mutex::new(State {
                backlog: Backlog::default(),
                pace: Pace::new(rates),
                standing: Vec::new(),
                resend_at: None,
                has_thread: false,
                busy_with: None,
                deadline: None,
                cut_short: None,
            }),
        });
        registry.add_chore(Arc::downgrade(&lane) as Weak<dyn Chore>);
        lane
    }

    /// Queues one check's parcels. Never waits for the destination.
    pub(super) fn push(self: &Arc<Self>, mut check: Vec<Parcel>) {
        let mut state = self.lock();
        // Until `stand` brings them up to date, a re-send could undo one of these recoveries.
        state.standing.clear();
        if state.pace.next_attempt() > self.now() {
            state.backlog.skip_repeats(&mut check);
        }
        for parcel in state.backlog.add(check) {
            self.lose(&mut state, &parcel, Trouble::Overload, "its queue is full");
        }
        self.wake(&mut state);
    }

    /// Replaces what is sent again at intervals.
    pub(super) fn stand(self: &Arc<Self>, parcels: Vec<Parcel>) {
        let mut state = self.lock();
        let latest = next_resend(&parcels, self.now());
        state.resend_at = latest.map(|latest| state.resend_at.unwrap_or(latest).min(latest));
        state.standing = parcels;
        self.wake(&mut state);
    }

    /// What cannot be attempted by `deadline` will be dropped.
    pub(super) fn begin_closing(self: &Arc<Self>, deadline: Instant) {
        let mut state = self.lock();
        if state.deadline.is_none() {
            state.deadline = Some(deadline);
            state.standing.clear();
            state.pace.forget_failures();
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

    fn wake(self: &Arc<Self>, state: &mut State) {
        self.changed.notify_all();
        if state.has_thread || (state.backlog.is_empty() && state.standing.is_empty()) {
            return;
        }
        let (lane, builder) = (self.clone(), thread::Builder::new());
        match (builder.name("metertree-hook".into())).spawn(move || lane.work()) {
            Ok(_) => state.has_thread = true,
            // The next check tries again.
            Err(why) => self.registry.problem(RETRIED, "thread", || {
                format!("alarms wait, because no thread can be started to deliver them: {why}")
            }),
        }
    }

    fn work(&self) {
        while let Some(parcel) = self.next_parcel() {
            let attempt = || (parcel.destination).deliver(&parcel.notices, self.registry.now());
            let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
                // Dropping a payload runs the application's code too.
                _ = catch_unwind(AssertUnwindSafe(|| drop(panic))).map_err(mem::forget);
                Err(Retry::Never.because("it panicked"))
            });
            self.settle(parcel, outcome);
        }
    }

    /// Waits until a parcel may go. `None` ends the thread.
    fn next_parcel(&self) -> Option<Parcel> {
        let mut state = self.lock();
        loop {
            let (now, allowed) = (self.now(), state.pace.next_attempt());
            while let Some(parcel) = state.backlog.take_expired(allowed) {
                self.lose(
                    &mut state,
                    &parcel,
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
                let parcel = state.backlog.take();
                state.busy_with = parcel.as_ref().map(|parcel| parcel.hook.clone());
                return parcel;
            }
            let waited = self.changed.wait_timeout(state, wait);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn settle(&self, mut parcel: Parcel, outcome: Outcome) {
        let (mut state, now) = (self.lock(), self.now());
        let key = self.key(Trouble::Attempt);
        state.busy_with = None;
        let Fault { retry, why } = match outcome {
            Ok(pause) => {
                state.pace.attempted(now, pause);
                state.pace.forget_failures();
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
        state.pace.attempted(now, pause);
        parcel.failures += u32::from(retry == Retry::FewTimes);
        if retry == Retry::Never || parcel.failures == MAX_FAILURES {
            state.pace.forget_failures();
            self.lose(&mut state, &parcel, Trouble::Attempt, &why);
        } else {
            state.pace.back_off(now);
            self.registry.problem(RETRIED, key, || {
                format!(
                    "alarm hook {} failed and will try again: {why}",
                    parcel.hook
                )
            });
            state.backlog.put_back(parcel);
        }
    }

    fn abandon(&self, state: &mut State) {
        for parcel in state.backlog.take_all() {
            self.lose(state, &parcel, Trouble::Shutdown, "reporting has stopped");
        }
        self.changed.notify_all();
    }

    fn lose(&self, state: &mut State, parcel: &Parcel, trouble: Trouble, why: &str) {
        if matches!(trouble, Trouble::Shutdown) {
            state.cut_short = Some(parcel.hook.clone());
        }
        for _ in &parcel.notices {
            self.registry.problem(UNDELIVERED, self.key(trouble), || {
                format!("alarm hook {} dropped notices: {why}", parcel.hook)
            });
        }
    }

    fn key(&self, trouble: Trouble) -> (usize, Trouble) {
        (ptr::from_ref(self).addr(), trouble)
    }

    fn now(&self) -> Duration {
        self.registry.now().monotonic()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A manual clock runs the chores when it moves, which ends a wait at the right time.
impl Chore for Lane {
    fn sample(&self, _: Moment) {
        let _state = self.lock();
        self.changed.notify_all();
    }
}

/// Another lane may come to have this one's address in memory, and so its keys.
impl Drop for Lane {
    fn drop(&mut self) {
        self.registry.resolved(RETRIED, self.key(Trouble::Attempt));
        for trouble in [Trouble::Attempt, Trouble::Overload, Trouble::Shutdown] {
            self.registry.resolved(UNDELIVERED, self.key(trouble));
        }
    }
}

impl State {
    /// The backlog is empty, so nothing is displaced.
    fn queue_standing(&mut self, now: Duration) {
        let mut parcels = self.standing.clone();
        parcels.iter_mut().for_each(|parcel| parcel.queued = now);
        self.resend_at = next_resend(&parcels, now);
        self.backlog.add(parcels);
    }
}

fn next_resend(parcels: &[Parcel], now: Duration) -> Option<Duration> {
    let intervals = (parcels.iter()).filter_map(|parcel| parcel.destination.terms().resend);
    intervals.min().map(|interval| now + interval)
}
