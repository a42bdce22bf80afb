//! Decides when an alarm is sent, repeated after its silence period, and recovered.

use std::time::{Duration, SystemTime};

use super::Alarm;
use super::plan::Plan;

/// An alarm from its first notification to its recovery.
#[derive(Debug)]
pub(super) struct ActiveAlarm {
    /// The latest notification.
    pub(super) alarm: Alarm,
    /// Buckets since the latest notification.
    since_sent: usize,
    /// Checks in a row that found nothing wrong.
    healthy: usize,
    /// Buckets until an edited rule has seen enough to end the alarm.
    warm_up: usize,
}

/// The closing of one bucket.
#[derive(Clone, Copy)]
pub(super) struct Check<'a> {
    pub(super) time: SystemTime,
    pub(super) bucket: Duration,
    /// More than one if the check is late.
    pub(super) buckets: usize,
    pub(super) default_hooks: &'a [String],
}

impl ActiveAlarm {
    /// Applies one check to a subject's alarm. Gives the alarm or recovery to send, if any.
    pub(super) fn step(
        active: &mut Option<Self>,
        plan: &Plan,
        check: Check<'_>,
        holds: bool,
        raise: impl FnOnce() -> Alarm,
    ) -> Option<Alarm> {
        let mut since = check.time;
        if let Some(open) = active {
            open.since_sent = open.since_sent.saturating_add(check.buckets);
            open.warm_up = open.warm_up.saturating_sub(check.buckets);
            let is_healthy = !holds && open.warm_up == 0;
            open.healthy = if is_healthy {
                open.healthy.saturating_add(1)
            } else {
                0
            };
            if open.since_sent <= plan.silence {
                return None;
            }
            if open.healthy > plan.rule.observation {
                return active.take().map(|ended| ended.recover(check.time));
            }
            since = open.alarm.since;
        }
        holds.then(|| {
            let alarm = Alarm { since, ..raise() };
            *active = Some(Self {
                alarm: alarm.clone(),
                since_sent: 0,
                healthy: 0,
                warm_up: 0,
            });
            alarm
        })
    }

    /// Hands the alarm to an edited rule, which may repeat it at once but must fill its window
    /// before it can end it.
    pub(super) fn inherited_by(self, plan: &Plan) -> Self {
        Self {
            alarm: self.alarm,
            since_sent: usize::MAX,
            healthy: 0,
            warm_up: plan.warm_up,
        }
    }

    pub(super) fn recover(self, time: SystemTime) -> Alarm {
        Alarm {
            recovery_time: Some(time),
            ..self.alarm
        }
    }
}
