//! Decides which lines are due, from the wall clock of a time zone.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::zone::Zone;
use crate::clock::Moment;
use crate::report::timestamp::since_epoch;

const MINUTE_S: i64 = 60;
const HOUR_S: i64 = 3600;
const DAY_S: i64 = 86_400;

/// Five minutes, less the room that a report needs to be a little earlier than the last.
const GAUGE_PAUSE: Duration = Duration::from_secs(270);

/// More than this between the two clocks in one wait is a step.
const LARGEST_DRIFT: Duration = Duration::from_secs(1);

/// What a minute boundary brings beside the minute lines.
pub(super) struct Due {
    pub(super) hour: bool,
    pub(super) day: bool,
    pub(super) gauges: bool,
}

/// The first whole minute after `wall`. Zones differ by whole minutes, so they all agree on it.
pub(super) fn next_minute(wall: SystemTime) -> SystemTime {
    let minutes = unix_seconds(wall) / MINUTE_S + 1;
    UNIX_EPOCH + Duration::from_secs((minutes * MINUTE_S) as u64)
}

fn unix_seconds(wall: SystemTime) -> i64 {
    since_epoch(wall).as_secs() as i64
}

/// Whether the wall clock moved otherwise than time passed.
fn was_stepped(earlier: Moment, later: Moment) -> bool {
    let expected = earlier
        .wall()
        .checked_add(later.since(earlier))
        .unwrap_or(later.wall());
    let error = later
        .wall()
        .duration_since(expected)
        .unwrap_or_else(|back| back.duration());
    error > LARGEST_DRIFT
}

/// Looks at the wall clock anew each minute, so that nothing drifts.
#[derive(Debug)]
pub(super) struct Calendar {
    zone: Zone,
    last_look: Option<Moment>,
    /// The Unix time up to which boundaries have been dealt with.
    done_until: i64,
    /// The Unix time of the last hour printed, and the local date of the last day. A clock that
    /// is set back passes them again.
    printed_hour: Option<i64>,
    printed_day: Option<i64>,
    printed_gauges: Option<Moment>,
}

impl Calendar {
    pub(super) fn new(zone: Zone) -> Self {
        Self {
            zone,
            last_look: None,
            done_until: 0,
            printed_hour: None,
            printed_day: None,
            printed_gauges: None,
        }
    }

    /// Boundaries count from this time on.
    pub(super) fn start(&mut self, now: Moment) {
        self.last_look = Some(now);
        self.done_until = unix_seconds(now.wall());
    }

    /// What fell due since the last lines. Boundaries that were slept through or stepped over
    /// count once. Nothing is due if the clock was set while we waited for this minute, and it is
    /// no longer a whole one.
    pub(super) fn due(&mut self, now: Moment) -> Option<Due> {
        let end = unix_seconds(now.wall());
        let into_minute = end % MINUTE_S;
        let stepped = self
            .last_look
            .replace(now)
            .is_some_and(|last| was_stepped(last, now));
        if stepped && into_minute != 0 {
            return None;
        }
        // After a step back, this minute's boundary is the only one that has been crossed.
        let start = std::mem::replace(&mut self.done_until, end).min(end - into_minute - 1);

        // Hours go by the instant, so that the one that daylight saving repeats is printed twice.
        // Days go by the date, because some zones skip or repeat midnight itself.
        let hour = end - self.zone.local(end).rem_euclid(HOUR_S);
        let date = |time| self.zone.local(time).div_euclid(DAY_S);
        let gauges = self
            .printed_gauges
            .is_none_or(|printed| now.since(printed) >= GAUGE_PAUSE);
        if gauges {
            self.printed_gauges = Some(now);
        }
        Some(Due {
            hour: hour > start && self.printed_hour.replace(hour) != Some(hour),
            day: date(end) > date(start) && self.printed_day.replace(date(end)) != Some(date(end)),
            gauges,
        })
    }
}
