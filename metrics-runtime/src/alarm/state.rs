//! When a rule that holds, or no longer does, has something to say about one subject.

use std::time::SystemTime;

use super::Alarm;
use super::plan::Plan;

/// An alarm from its first notification to its recovery.
#[derive(Debug)]
pub(super) struct Episode {
    /// The latest notification.
    pub(super) alarm: Alarm,
    /// Buckets since then.
    quiet: usize,
    /// Checks in a row that found nothing wrong.
    healthy: usize,
    /// Buckets until an edited rule has seen enough to end the alarm.
    unproven: usize,
}

/// What one check found.
#[derive(Clone, Copy)]
pub(super) struct Finding {
    pub(super) holds: bool,
    pub(super) buckets: usize,
    pub(super) time: SystemTime,
}

impl Episode {
    /// Advances a subject's episode by one check. Gives the alarm or recovery to send, if any.
    pub(super) fn step(
        episode: &mut Option<Self>,
        plan: &Plan,
        finding: Finding,
        raise: impl FnOnce() -> Alarm,
    ) -> Option<Alarm> {
        let mut since = finding.time;
        if let Some(open) = episode {
            open.quiet = open.quiet.saturating_add(finding.buckets);
            open.unproven = open.unproven.saturating_sub(finding.buckets);
            let is_healthy = !finding.holds && open.unproven == 0;
            open.healthy = if is_healthy {
                open.healthy.saturating_add(1)
            } else {
                0
            };
            if open.quiet <= plan.silence {
                return None;
            }
            if open.healthy > plan.rule.observation {
                return episode.take().map(|ended| ended.recover(finding.time));
            }
            since = open.alarm.since;
        }
        finding.holds.then(|| {
            let alarm = Alarm { since, ..raise() };
            *episode = Some(Self {
                alarm: alarm.clone(),
                quiet: 0,
                healthy: 0,
                unproven: 0,
            });
            alarm
        })
    }

    /// Hands the alarm to an edited rule, which may repeat it at once but must fill its window
    /// before it can end it.
    pub(super) fn inherited_by(self, plan: &Plan) -> Self {
        Self {
            alarm: self.alarm,
            quiet: usize::MAX,
            healthy: 0,
            unproven: plan.warm_up,
        }
    }

    pub(super) fn recover(self, time: SystemTime) -> Alarm {
        Alarm {
            recovery_time: Some(time),
            ..self.alarm
        }
    }
}
