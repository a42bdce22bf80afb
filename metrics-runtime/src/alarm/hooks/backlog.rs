//! The bounded queue of one lane.

use std::collections::{HashSet, VecDeque};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use super::destination::{Destination, Notice, identity};

const MAX_NOTICES: usize = 10_000;
const ALARM_LIFETIME: Duration = Duration::from_secs(60 * 60);
/// Longer, because a lost recovery leaves an incident open.
const RECOVERY_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// What one attempt sends.
#[derive(Clone)]
pub(super) struct Parcel {
    pub(super) hook: Arc<str>,
    pub(super) destination: Arc<dyn Destination>,
    /// All alarms or all recoveries, and never empty.
    pub(super) notices: Vec<Notice>,
    pub(super) queued: Duration,
    pub(super) failures: u32,
}

impl Parcel {
    pub(super) fn is_recovery(&self) -> bool {
        self.notices[0].recovery_time.is_some()
    }

    /// Equal for the repeats of one alarm to one destination.
    fn episode(&self, notice: &Notice) -> impl Eq + Hash + use<> {
        let destination = Arc::as_ptr(&self.destination).addr();
        (destination, identity(notice), notice.since)
    }

    fn may_skip_repeats(&self) -> bool {
        !self.is_recovery() && self.destination.terms().skips_repeats
    }

    fn expiry(&self) -> Duration {
        match self.is_recovery() {
            true => self.queued + RECOVERY_LIFETIME,
            false => self.queued + ALARM_LIFETIME,
        }
    }
}

#[derive(Default)]
pub(super) struct Backlog(VecDeque<Parcel>);

impl Backlog {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes from `check` the repeats of alarms that still wait here.
    pub(super) fn skip_repeats(&self, check: &mut Vec<Parcel>) {
        let waiting: HashSet<_> = (self.0.iter().filter(|parcel| parcel.may_skip_repeats()))
            .flat_map(|parcel| parcel.notices.iter().map(|notice| parcel.episode(notice)))
            .collect();
        for parcel in check.iter_mut().filter(|parcel| parcel.may_skip_repeats()) {
            let notices = parcel.notices.iter();
            let news = notices.filter(|notice| !waiting.contains(&parcel.episode(notice)));
            parcel.notices = news.cloned().collect();
        }
        check.retain(|parcel| !parcel.notices.is_empty());
    }

    /// Takes one check's parcels whole, and gives back the older ones that made room for them:
    /// the oldest alarms first, and recoveries only when no alarm is left.
    pub(super) fn add(&mut self, check: Vec<Parcel>) -> Vec<Parcel> {
        let all = self.0.iter().chain(&check);
        let mut notices: usize = all.map(|parcel| parcel.notices.len()).sum();
        let mut dropped = Vec::new();
        for recoveries in [false, true] {
            dropped.extend(self.remove(|parcel| {
                let must_go = notices > MAX_NOTICES && parcel.is_recovery() == recoveries;
                notices -= if must_go { parcel.notices.len() } else { 0 };
                must_go
            }));
        }
        self.0.extend(check);
        dropped
    }

    pub(super) fn take(&mut self) -> Option<Parcel> {
        self.0.pop_front()
    }

    /// Takes a parcel that will be too old at `time`. It may wait behind recoveries, which last longer.
    pub(super) fn take_expired(&mut self, time: Duration) -> Option<Parcel> {
        let mut old = (self.0.iter()).take_while(|parcel| parcel.queued + ALARM_LIFETIME < time);
        let index = old.position(|parcel| parcel.expiry() < time)?;
        self.0.remove(index)
    }

    pub(super) fn put_back(&mut self, parcel: Parcel) {
        self.0.push_front(parcel);
    }

    pub(super) fn take_all(&mut self) -> Vec<Parcel> {
        self.0.drain(..).collect()
    }

    fn remove(&mut self, mut must_go: impl FnMut(&Parcel) -> bool) -> Vec<Parcel> {
        let (gone, kept): (Vec<_>, Vec<_>) = self.0.drain(..).partition(|parcel| must_go(parcel));
        self.0 = kept.into();
        gone
    }
}
