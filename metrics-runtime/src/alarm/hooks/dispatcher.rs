//! Decides which destinations hear a notice, and hands it to their workers.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::backlog::Delivery;
use super::destination::{Destination, Identity, Notice, Terms, identity};
use super::worker::Worker;
use super::{Callback, Hears, Hook, Hooks, callback};
use crate::alarm::Alarm;
use crate::settings::printable;
use crate::{Error, Registry};

/// Within the pipeline's default shutdown timeout.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);

/// Delivers in order, off the checking thread.
pub(in crate::alarm) struct Dispatcher {
    registry: Registry,
    callbacks: Vec<Callback>,
    routes: Vec<Arc<Route>>,
    /// By address. A worker that has lost its routes lives until it has emptied.
    workers: HashMap<String, Weak<Worker>>,
    /// For each firing alarm, the routes that keep it open.
    open: HashMap<Identity, Vec<Arc<Route>>>,
    /// The firing alarms that some route sends again at intervals.
    standing: Vec<Notice>,
}

/// One destination of one hook.
struct Route {
    hook: String,
    hears: Hears,
    destination: Arc<dyn Destination>,
    terms: Terms,
    worker: Arc<Worker>,
}

impl Dispatcher {
    pub(in crate::alarm) fn start(
        hooks: Hooks,
        callbacks: Vec<Callback>,
        registry: &Registry,
    ) -> Result<Self, Error> {
        let mut dispatcher = Self {
            registry: registry.clone(),
            callbacks,
            routes: Vec::new(),
            workers: HashMap::new(),
            open: HashMap::new(),
            standing: Vec::new(),
        };
        dispatcher.replace(hooks);
        Ok(dispatcher)
    }

    /// Takes the hooks of a reloaded file. What was sent before still goes to the old ones.
    pub(in crate::alarm) fn replace(&mut self, hooks: Hooks) {
        let callbacks = self.callbacks.clone().into_iter().enumerate();
        let callbacks = callbacks.map(|(index, callback)| callback::hook(index, callback));
        let mut routes = Vec::new();
        for hook in callbacks.chain(hooks.0) {
            routes.extend(hook.destinations.iter().map(|to| self.route(&hook, to)));
        }
        self.routes = routes;
        self.workers.retain(|_, worker| worker.strong_count() > 0);
        self.restate();
    }

    /// One check's alarms and recoveries; both may be empty. Never waits.
    pub(in crate::alarm) fn send(&mut self, alarms: Vec<Alarm>, recoveries: Vec<Alarm>) {
        let (now, mut post) = (self.registry.now().monotonic(), Post::default());
        for notice in alarms.into_iter().chain(recoveries).map(Arc::new) {
            let hearing = self.routes.iter().filter(|route| route.takes(&notice));
            let mut routes: Vec<_> = hearing.cloned().collect();
            // Earlier routes to places that this notice would not reach otherwise.
            let mut open = self.open.remove(&identity(&notice)).unwrap_or_default();
            open.retain(|old| {
                !routes
                    .iter()
                    .any(|new| Arc::ptr_eq(&new.worker, &old.worker))
            });
            if notice.recovery_time.is_some() {
                routes.extend(open);
            } else {
                let keepers = routes.iter().filter(|route| route.terms.keeps_open);
                open.extend(keepers.cloned());
                if !open.is_empty() {
                    self.open.insert(identity(&notice), open);
                }
            }
            routes
                .iter()
                .for_each(|route| post.add(route, &notice, now));
        }
        for (worker, deliveries) in post.0 {
            worker.push(deliveries);
        }
    }

    /// Follows each `send`, with every alarm that has not recovered.
    pub(in crate::alarm) fn tick(&mut self, firing: &[Alarm]) {
        if !self.open.is_empty() {
            let firing: HashSet<_> = firing.iter().map(identity).collect();
            self.open.retain(|alarm, _| firing.contains(alarm));
        }
        let resent = (firing.iter()).filter(|alarm| self.resending(alarm).next().is_some());
        self.standing = resent.cloned().map(Arc::new).collect();
        self.restate();
    }

    /// Delivers what is queued, within a bounded time.
    pub(in crate::alarm) fn close(self) -> Result<(), Error> {
        let deadline = self.begin_closing();
        let late = self
            .workers()
            .filter_map(|worker| worker.finish_closing(deadline));
        let mut late: Vec<_> = late.collect();
        late.sort();
        late.dedup();
        match late.is_empty() {
            true => Ok(()),
            false => Err(Error::new(format!(
                "alarms were not delivered in time to {}",
                late.join(", ")
            ))),
        }
    }

    fn begin_closing(&self) -> Instant {
        let deadline = Instant::now() + CLOSE_TIMEOUT;
        self.workers()
            .for_each(|worker| worker.begin_closing(deadline));
        deadline
    }

    fn route(&mut self, hook: &Hook, destination: &Arc<dyn Destination>) -> Arc<Route> {
        let terms = destination.terms();
        let known = self.workers.entry(destination.address()).or_default();
        let worker = (known.upgrade()).unwrap_or_else(|| Worker::new(&self.registry, terms.rates));
        *known = Arc::downgrade(&worker);
        Arc::new(Route {
            hook: hook.name.clone(),
            hears: hook.hears,
            destination: destination.clone(),
            terms,
            worker,
        })
    }

    fn workers(&self) -> impl Iterator<Item = Arc<Worker>> {
        self.workers.values().filter_map(Weak::upgrade)
    }

    fn resending(&self, alarm: &Alarm) -> impl Iterator<Item = &Arc<Route>> {
        (self.routes.iter()).filter(|route| route.terms.resend.is_some() && route.takes(alarm))
    }

    /// Tells every worker what it has to send again, which may be nothing.
    fn restate(&self) {
        let now = self.registry.now().monotonic();
        let mut post = Post(self.workers().map(|worker| (worker, Vec::new())).collect());
        for notice in &self.standing {
            (self.resending(notice)).for_each(|route| post.add(route, notice, now));
        }
        for (worker, deliveries) in post.0 {
            worker.stand(deliveries);
        }
    }
}

/// Ends the threads of an engine that was never closed.
impl Drop for Dispatcher {
    fn drop(&mut self) {
        self.begin_closing();
    }
}

impl Route {
    fn takes(&self, notice: &Alarm) -> bool {
        let takes_kind = match notice.recovery_time {
            Some(_) => self.terms.takes_recoveries,
            None => self.terms.takes_alarms,
        };
        takes_kind && (self.hears == Hears::Everything || notice.hooks.contains(&self.hook))
    }
}

/// Notices, packed into deliveries and sorted by worker.
#[derive(Default)]
struct Post(Vec<(Arc<Worker>, Vec<Delivery>)>);

impl Post {
    fn add(&mut self, route: &Route, notice: &Notice, now: Duration) {
        let known = (self.0.iter()).position(|(worker, _)| Arc::ptr_eq(worker, &route.worker));
        let index = known.unwrap_or_else(|| {
            self.0.push((route.worker.clone(), Vec::new()));
            self.0.len() - 1
        });
        let deliveries = &mut self.0[index].1;
        let is_recovery = notice.recovery_time.is_some();
        let last = (deliveries.iter_mut().rev())
            .find(|delivery| Arc::ptr_eq(&delivery.destination, &route.destination))
            .filter(|delivery| delivery.is_recovery() == is_recovery)
            .filter(|delivery| delivery.notices.len() < route.terms.batch);
        match last {
            Some(delivery) => delivery.notices.push(notice.clone()),
            None => deliveries.push(Delivery {
                hook: printable(&route.hook).into(),
                destination: route.destination.clone(),
                notices: vec![notice.clone()],
                queued: now,
                failures: 0,
            }),
        }
    }
}
