//! Remembers what PagerDuty and Alertmanager hold open, so that all of it is resolved in the end,
//! whatever a reload does to the hooks.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::backlog::{MAX_NOTICES, RECOVERY_RESENT_FOR};
use super::destination::{Identity, Notice, identity};
use super::route::Route;
use crate::Moment;
use crate::alarm::Alarm;

/// An alarm as one destination knows it.
#[derive(Clone)]
pub(super) struct Incident {
    pub(super) route: Arc<Route>,
    pub(super) notice: Notice,
    key: Key,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    /// Where the worker is in memory, which the incident's route keeps from being reused.
    worker: usize,
    alarm: Identity,
    labels: String,
}

#[derive(Default)]
pub(super) struct Incidents {
    open: HashMap<Identity, Vec<Incident>>,
    /// Those whose recovery is still sent again, each with the time when it was first sent.
    resolved: HashMap<Key, (Incident, Duration)>,
}

impl Incidents {
    /// Notes that `routes` get the alarm. Gives the recoveries of the incidents that it replaces:
    /// those at the same address under other labels.
    pub(super) fn fire(
        &mut self,
        alarm: &Notice,
        routes: &[Arc<Route>],
        now: Moment,
    ) -> Vec<Incident> {
        let mut open = Incident::all(alarm, routes);
        let others = self.take_others(alarm, &open);
        let (replaced, elsewhere): (Vec<_>, Vec<_>) = (others.into_iter())
            .partition(|old| open.iter().any(|new| new.key.worker == old.key.worker));
        for incident in &open {
            self.resolved.remove(&incident.key);
        }
        open.extend(elsewhere);
        if !open.is_empty() {
            self.open.insert(identity(alarm), open);
        }
        self.resolve(replaced, now.wall(), now)
    }

    /// Notes that `routes` get the recovery. Gives those that the routes of earlier hooks need.
    pub(super) fn recover(
        &mut self,
        recovery: &Notice,
        routes: &[Arc<Route>],
        now: Moment,
    ) -> Vec<Incident> {
        let reached = Incident::all(recovery, routes);
        let others = self.take_others(recovery, &reached);
        self.keep_resending(&reached, now);
        self.resolve(others, recovery.recovery_time.unwrap_or(now.wall()), now)
    }

    /// Forgets what no longer fires, and the recoveries that have been sent for long enough.
    pub(super) fn prune(&mut self, firing: &[Alarm], now: Duration) {
        if !self.open.is_empty() {
            let firing: HashSet<_> = firing.iter().map(identity).collect();
            self.open.retain(|alarm, _| firing.contains(alarm));
        }
        (self.resolved).retain(|_, (_, since)| now <= *since + RECOVERY_RESENT_FOR);
    }

    /// Oldest first.
    pub(super) fn recoveries_to_resend(&self) -> Vec<&(Incident, Duration)> {
        let mut all: Vec<_> = self.resolved.values().collect();
        all.sort_by_key(|(_, since)| *since);
        all
    }

    /// Removes the alarm's open incidents, and gives those that are not among `current`.
    fn take_others(&mut self, alarm: &Alarm, current: &[Incident]) -> Vec<Incident> {
        let mut open = self.open.remove(&identity(alarm)).unwrap_or_default();
        open.retain(|old| current.iter().all(|new| new.key != old.key));
        open
    }

    fn resolve(&mut self, mut open: Vec<Incident>, time: SystemTime, now: Moment) -> Vec<Incident> {
        for incident in &mut open {
            Arc::make_mut(&mut incident.notice).recovery_time = Some(time);
        }
        self.keep_resending(&open, now);
        open
    }

    fn keep_resending(&mut self, resolved: &[Incident], now: Moment) {
        for incident in resolved {
            if incident.route.policy.resend.is_some() && self.resolved.len() < MAX_NOTICES {
                let entry = (incident.clone(), now.monotonic());
                self.resolved.insert(incident.key.clone(), entry);
            }
        }
    }
}

impl Incident {
    fn all(notice: &Notice, routes: &[Arc<Route>]) -> Vec<Self> {
        let incident = |route: &Arc<Route>| Self {
            route: route.clone(),
            notice: notice.clone(),
            key: Key {
                worker: Arc::as_ptr(&route.worker).addr(),
                alarm: identity(notice),
                labels: route.destination.identifying_labels(notice),
            },
        };
        let routes = routes.iter().filter(|route| route.policy.keeps_open);
        routes.map(incident).collect()
    }
}
