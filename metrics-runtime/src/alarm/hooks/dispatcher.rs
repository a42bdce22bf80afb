//! Decides which destinations hear a notice, and hands it to their lanes.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::backlog::Parcel;
use super::destination::{Destination, Identity, Notice, Terms, identity};
use super::lane::Lane;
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
    /// By address. A lane that has lost its routes lives until it has emptied.
    lanes: HashMap<String, Weak<Lane>>,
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
    lane: Arc<Lane>,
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
            lanes: HashMap::new(),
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
        self.lanes.retain(|_, lane| lane.strong_count() > 0);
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
            open.retain(|old| !routes.iter().any(|new| Arc::ptr_eq(&new.lane, &old.lane)));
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
        for (lane, parcels) in post.0 {
            lane.push(parcels);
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
            .lanes()
            .filter_map(|lane| lane.finish_closing(deadline));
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
        self.lanes().for_each(|lane| lane.begin_closing(deadline));
        deadline
    }

    fn route(&mut self, hook: &Hook, destination: &Arc<dyn Destination>) -> Arc<Route> {
        let terms = destination.terms();
        let known = self.lanes.entry(destination.address()).or_default();
        let lane = (known.upgrade()).unwrap_or_else(|| Lane::new(&self.registry, terms.rates));
        *known = Arc::downgrade(&lane);
        Arc::new(Route {
            hook: hook.name.clone(),
            hears: hook.hears,
            destination: destination.clone(),
            terms,
            lane,
        })
    }

    fn lanes(&self) -> impl Iterator<Item = Arc<Lane>> {
        self.lanes.values().filter_map(Weak::upgrade)
    }

    fn resending(&self, alarm: &Alarm) -> impl Iterator<Item = &Arc<Route>> {
        (self.routes.iter()).filter(|route| route.terms.resend.is_some() && route.takes(alarm))
    }

    /// Tells every lane what it has to send again, which may be nothing.
    fn restate(&self) {
        let now = self.registry.now().monotonic();
        let mut post = Post(self.lanes().map(|lane| (lane, Vec::new())).collect());
        for notice in &self.standing {
            (self.resending(notice)).for_each(|route| post.add(route, notice, now));
        }
        for (lane, parcels) in post.0 {
            lane.stand(parcels);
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

/// Notices, packed into parcels and sorted by lane.
#[derive(Default)]
struct Post(Vec<(Arc<Lane>, Vec<Parcel>)>);

impl Post {
    fn add(&mut self, route: &Route, notice: &Notice, now: Duration) {
        let known = (self.0.iter()).position(|(lane, _)| Arc::ptr_eq(lane, &route.lane));
        let index = known.unwrap_or_else(|| {
            self.0.push((route.lane.clone(), Vec::new()));
            self.0.len() - 1
        });
        let parcels = &mut self.0[index].1;
        let is_recovery = notice.recovery_time.is_some();
        let last = (parcels.iter_mut().rev())
            .find(|parcel| Arc::ptr_eq(&parcel.destination, &route.destination))
            .filter(|parcel| parcel.is_recovery() == is_recovery)
            .filter(|parcel| parcel.notices.len() < route.terms.batch);
        match last {
            Some(parcel) => parcel.notices.push(notice.clone()),
            None => parcels.push(Parcel {
                hook: printable(&route.hook).into(),
                destination: route.destination.clone(),
                notices: vec![notice.clone()],
                queued: now,
                failures: 0,
            }),
        }
    }
}
