//! The bounded queue of one worker.

use std::collections::{HashSet, VecDeque};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use super::destination::{Destination, Notice, identity};

pub(super) const MAX_NOTICES: usize = 10_000;
const ALARM_LIFETIME: Duration = Duration::from_secs(60 * 60);
/// Longer, because a lost recovery leaves an incident open.
const RECOVERY_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// Alertmanager asks for this, so that it tells of a recovery even if it restarts meanwhile.
pub(super) const RECOVERY_RESENT_FOR: Duration = Duration::from_secs(5 * 60);

/// What one attempt sends.
#[derive(Clone)]
pub(super) struct Delivery {
    pub(super) hook: Arc<str>,
    pub(super) destination: Arc<dyn Destination>,
    /// All alarms or all recoveries, and never empty.
    pub(super) notices: Vec<Notice>,
    /// In monotonic time.
    pub(super) queued: Duration,
    /// The failed attempts that count towards giving up.
    pub(super) failures: u32,
}

impl Delivery {
    pub(super) fn is_recovery(&self) -> bool {
        self.notices[0].recovery_time.is_some()
    }

    /// Equal for the repeats of one alarm to one destination.
    fn episode(&self, notice: &Notice) -> impl Eq + Hash + use<> {
        let destination = Arc::as_ptr(&self.destination).addr();
        (destination, identity(notice), notice.since)
    }

    fn may_skip_repeats(&self) -> bool {
        !self.is_recovery() && self.destination.policy().skips_repeats
    }

    fn expiry(&self) -> Duration {
        match self.is_recovery() {
            true => self.queued + RECOVERY_LIFETIME,
            false => self.queued + ALARM_LIFETIME,
        }
    }
}

#[derive(Default)]
pub(super) struct Backlog(VecDeque<Delivery>);

impl Backlog {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes from `new` the repeats of alarms that still wait here.
    pub(super) fn skip_repeats(&self, new: &mut Vec<Delivery>) {
        let waiting: HashSet<_> = (self.0.iter().filter(|delivery| delivery.may_skip_repeats()))
            .flat_map(|delivery| {
                delivery
                    .notices
                    .iter()
                    .map(|notice| delivery.episode(notice))
            })
            .collect();
        for delivery in new
            .iter_mut()
            .filter(|delivery| delivery.may_skip_repeats())
        {
            let notices = delivery.notices.iter();
            let news = notices.filter(|notice| !waiting.contains(&delivery.episode(notice)));
            delivery.notices = news.cloned().collect();
        }
        new.retain(|delivery| !delivery.notices.is_empty());
    }

    /// Takes one check's deliveries whole, and gives back the older ones that made room for them:
    /// the oldest alarms first, and recoveries only when no alarm is left.
    pub(super) fn add(&mut self, new: Vec<Delivery>) -> Vec<Delivery> {
        let all = self.0.iter().chain(&new);
        let mut notices: usize = all.map(|delivery| delivery.notices.len()).sum();
        let mut dropped = Vec::new();
        for recoveries in [false, true] {
            let (gone, kept): (VecDeque<_>, _) = self.0.drain(..).partition(|delivery| {
                let must_go = notices > MAX_NOTICES && delivery.is_recovery() == recoveries;
                notices -= if must_go { delivery.notices.len() } else { 0 };
                must_go
            });
            dropped.extend(gone);
            self.0 = kept;
        }
        self.0.extend(new);
        dropped
    }

    pub(super) fn take(&mut self) -> Option<Delivery> {
        self.0.pop_front()
    }

    /// Takes a delivery that will be too old at `time`. It may wait behind recoveries, which last longer.
    pub(super) fn take_expired(&mut self, time: Duration) -> Option<Delivery> {
        let mut old =
            (self.0.iter()).take_while(|delivery| delivery.queued + ALARM_LIFETIME < time);
        let index = old.position(|delivery| delivery.expiry() < time)?;
        self.0.remove(index)
    }

    pub(super) fn put_back(&mut self, delivery: Delivery) {
        self.0.push_front(delivery);
    }

    pub(super) fn take_all(&mut self) -> Vec<Delivery> {
        self.0.drain(..).collect()
    }
}
