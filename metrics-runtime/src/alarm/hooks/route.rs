//! The way from a hook to one of its destinations, and the notices that are about to take it.

use std::sync::Arc;
use std::time::Duration;

use super::Subscription;
use super::backlog::Delivery;
use super::destination::{Destination, Notice, Policy};
use super::worker::Worker;
use crate::alarm::Alarm;
use crate::settings::printable;

/// One destination of one hook.
pub(super) struct Route {
    pub(super) hook: String,
    pub(super) subscription: Subscription,
    pub(super) destination: Arc<dyn Destination>,
    pub(super) policy: Policy,
    pub(super) worker: Arc<Worker>,
}

impl Route {
    pub(super) fn takes(&self, notice: &Alarm) -> bool {
        let takes_kind = match notice.recovery_time {
            Some(_) => self.policy.takes_recoveries,
            None => self.policy.takes_alarms,
        };
        let hears_all = self.subscription == Subscription::Everything;
        takes_kind && (hears_all || notice.hooks.contains(&self.hook))
    }
}

/// Notices, packed into deliveries and sorted by worker.
#[derive(Default)]
pub(super) struct Outbox(pub(super) Vec<(Arc<Worker>, Vec<Delivery>)>);

impl Outbox {
    pub(super) fn add(&mut self, route: &Route, notice: &Notice, queued: Duration) {
        let known = (self.0.iter()).position(|(worker, _)| Arc::ptr_eq(worker, &route.worker));
        let index = known.unwrap_or_else(|| {
            self.0.push((route.worker.clone(), Vec::new()));
            self.0.len() - 1
        });
        let deliveries = &mut self.0[index].1;
        let is_recovery = notice.recovery_time.is_some();
        let last = (deliveries.iter_mut().rev())
            .find(|delivery| Arc::ptr_eq(&delivery.destination, &route.destination))
            .filter(|delivery| delivery.is_recovery() == is_recovery && delivery.queued == queued)
            .filter(|delivery| delivery.notices.len() < route.policy.batch);
        match last {
            Some(delivery) => delivery.notices.push(notice.clone()),
            None => deliveries.push(Delivery {
                hook: printable(&route.hook).into(),
                destination: route.destination.clone(),
                notices: vec![notice.clone()],
                queued,
                failures: 0,
            }),
        }
    }

    pub(super) fn send(self) {
        for (worker, deliveries) in self.0 {
            worker.push(deliveries);
        }
    }
}
