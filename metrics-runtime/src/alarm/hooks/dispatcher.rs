//! Decides which destinations hear a notice, and hands it to their workers.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::destination::{Destination, Notice};
use super::incidents::Incidents;
use super::route::{Outbox, Route};
use super::worker::Worker;
use super::{Callback, Hook, Hooks, callback};
use crate::alarm::Alarm;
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
    incidents: Incidents,
    /// The firing alarms that some route sends again at intervals.
    resends: Vec<Notice>,
}

impl Dispatcher {
    pub(in crate::alarm) fn start(
        hooks: Hooks,
        callbacks: Vec<Callback>,
        registry: &Registry,
    ) -> Self {
        let mut dispatcher = Self {
            registry: registry.clone(),
            callbacks,
            routes: Vec::new(),
            workers: HashMap::new(),
            incidents: Incidents::default(),
            resends: Vec::new(),
        };
        dispatcher.replace(hooks);
        dispatcher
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
        self.relabel();
        self.update_resends();
    }

    /// One check's alarms and recoveries; both may be empty. Never waits.
    pub(in crate::alarm) fn send(&mut self, alarms: Vec<Alarm>, recoveries: Vec<Alarm>) {
        let (now, mut outbox, mut ended) = (self.registry.now(), Outbox::default(), Vec::new());
        for notice in alarms.into_iter().chain(recoveries).map(Arc::new) {
            let hearing = self.routes.iter().filter(|route| route.takes(&notice));
            let routes: Vec<_> = hearing.cloned().collect();
            ended.extend(match notice.recovery_time {
                Some(_) => self.incidents.recover(&notice, &routes, now),
                None => self.incidents.fire(&notice, &routes, now),
            });
            for route in &routes {
                outbox.add(route, &notice, now.monotonic());
            }
        }
        for incident in ended {
            outbox.add(&incident.route, &incident.notice, now.monotonic());
        }
        outbox.send();
    }

    /// Follows each `send`, with every alarm that has not recovered.
    pub(in crate::alarm) fn tick(&mut self, firing: &[Alarm]) {
        (self.incidents).prune(firing, self.registry.now().monotonic());
        let resent = (firing.iter()).filter(|alarm| self.resending(alarm).next().is_some());
        self.resends = resent.cloned().map(Arc::new).collect();
        self.update_resends();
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
        let policy = destination.policy();
        let known = self.workers.entry(destination.address()).or_default();
        let worker = (known.upgrade()).unwrap_or_else(|| Worker::new(&self.registry, policy.rates));
        *known = Arc::downgrade(&worker);
        Arc::new(Route {
            hook: hook.name.clone(),
            subscription: hook.subscription,
            destination: destination.clone(),
            policy,
            worker,
        })
    }

    fn workers(&self) -> impl Iterator<Item = Arc<Worker>> {
        self.workers.values().filter_map(Weak::upgrade)
    }

    fn resending(&self, alarm: &Alarm) -> impl Iterator<Item = &Arc<Route>> {
        (self.routes.iter()).filter(|route| route.policy.resend.is_some() && route.takes(alarm))
    }

    /// Replaces at once each alert whose labels a reload has changed, even if it is silenced.
    fn relabel(&mut self) {
        let (now, mut outbox, mut ended) = (self.registry.now(), Outbox::default(), Vec::new());
        for alarm in &self.resends {
            let routes: Vec<_> = self.resending(alarm).cloned().collect();
            let replaced = self.incidents.fire(alarm, &routes, now);
            if !replaced.is_empty() {
                (routes.iter()).for_each(|route| outbox.add(route, alarm, now.monotonic()));
            }
            ended.extend(replaced);
        }
        for incident in ended {
            outbox.add(&incident.route, &incident.notice, now.monotonic());
        }
        outbox.send();
    }

    /// Tells every worker what it has to send again, which may be nothing.
    fn update_resends(&self) {
        let now = self.registry.now().monotonic();
        let mut outbox = Outbox(self.workers().map(|worker| (worker, Vec::new())).collect());
        for alarm in &self.resends {
            (self.resending(alarm)).for_each(|route| outbox.add(route, alarm, now));
        }
        for (incident, since) in self.incidents.recoveries_to_resend() {
            outbox.add(&incident.route, &incident.notice, *since);
        }
        for (worker, deliveries) in outbox.0 {
            worker.set_resends(deliveries);
        }
    }
}

/// Ends the threads of an engine that was never closed.
impl Drop for Dispatcher {
    fn drop(&mut self) {
        self.begin_closing();
    }
}
