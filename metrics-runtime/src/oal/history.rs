//! Closed minutes, and the hours and days that they merge into.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::function::{Accumulator, Evaluated, Function};
use crate::clock::calendar;
use crate::data::{Datum, Span};

const MINUTES_KEPT: usize = 60;
const HOURS_KEPT: usize = 24;
const DAYS_KEPT: usize = 31;

const MINUTES_PER_HOUR: i64 = 60;
const MINUTES_PER_DAY: i64 = 24 * MINUTES_PER_HOUR;

/// A minute on the calendar that buckets follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Minute {
    /// Since 1970 began, in local time.
    local: i64,
    /// How many minutes local time is ahead of UTC.
    offset: i16,
}

impl Minute {
    pub(super) fn containing(time: SystemTime, offset: i16) -> Self {
        let minutes = time
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs()
            / 60;
        Self {
            local: minutes.cast_signed() + i64::from(offset),
            offset,
        }
    }

    fn floor(self, minutes: i64) -> Self {
        Self {
            local: self.local - self.local.rem_euclid(minutes),
            ..self
        }
    }
}

/// The value of one metric for one entity over a minute, an hour or a day.
#[derive(Clone, Debug, PartialEq)]
pub struct Bucket {
    start: Minute,
    span: Span,
    value: Datum,
}

impl Bucket {
    /// When its minute, hour or day began.
    pub fn start(&self) -> SystemTime {
        let seconds = (self.start.local - i64::from(self.start.offset)).saturating_mul(60);
        UNIX_EPOCH + Duration::from_secs(seconds.try_into().unwrap_or(0))
    }

    /// SkyWalking's time bucket: the number `yyyyMMddHHmm`, `yyyyMMddHH` or `yyyyMMdd`.
    pub fn id(&self) -> i64 {
        let minute = self.start.local.rem_euclid(MINUTES_PER_DAY);
        let (year, month, day) = calendar::date(self.start.local.div_euclid(MINUTES_PER_DAY));
        let day = year * 10_000 + month * 100 + day;
        let hour = day * 100 + minute / MINUTES_PER_HOUR;
        match self.span {
            Span::Minute => hour * 100 + minute % MINUTES_PER_HOUR,
            Span::Hour => hour,
            Span::Day => day,
        }
    }

    /// The function's value.
    pub fn value(&self) -> &Datum {
        &self.value
    }
}

/// The buckets of one series. Those without samples take no room.
pub(super) struct History {
    minutes: Tier,
    hours: Tier,
    days: Tier,
}

struct Tier {
    minutes: i64,
    kept: usize,
    /// Only values: nothing merges into these again.
    closed: VecDeque<(Minute, Evaluated)>,
    open: Option<(Minute, Accumulator)>,
}

impl Default for History {
    fn default() -> Self {
        let tier = |minutes, kept| Tier {
            minutes,
            kept,
            closed: VecDeque::new(),
            open: None,
        };
        Self {
            minutes: tier(1, MINUTES_KEPT),
            hours: tier(MINUTES_PER_HOUR, HOURS_KEPT),
            days: tier(MINUTES_PER_DAY, DAYS_KEPT),
        }
    }
}

impl History {
    /// Files the samples of a minute. `length` is more than a minute if no tick came in time.
    pub(super) fn add(
        &mut self,
        function: Function,
        minute: Minute,
        length: Duration,
        samples: &Accumulator,
    ) {
        self.minutes
            .close(minute, function.evaluate(samples, length));
        self.hours.merge(function, minute, samples);
        self.days.merge(function, minute, samples);
    }

    pub(super) fn last_minute(&self) -> Option<&Evaluated> {
        self.minutes.closed.back().map(|(_, evaluated)| evaluated)
    }

    /// Oldest first.
    pub(super) fn buckets(&self, function: Function, span: Span) -> Vec<Bucket> {
        let tier = match span {
            Span::Minute => &self.minutes,
            Span::Hour => &self.hours,
            Span::Day => &self.days,
        };
        let open = tier
            .open
            .as_ref()
            .map(|(start, accumulator)| (*start, function.evaluate(accumulator, tier.length())));
        let all = tier.closed.iter().chain(&open);
        all.skip((tier.closed.len() + usize::from(open.is_some())).saturating_sub(tier.kept))
            .map(|(start, evaluated)| Bucket {
                start: *start,
                span,
                value: function.datum(evaluated),
            })
            .collect()
    }
}

impl Tier {
    fn length(&self) -> Duration {
        Duration::from_secs(self.minutes.cast_unsigned() * 60)
    }

    fn merge(&mut self, function: Function, minute: Minute, samples: &Accumulator) {
        let start = minute.floor(self.minutes);
        if let Some((earlier, accumulator)) = self.open.take_if(|(open, _)| *open != start) {
            self.close(earlier, function.evaluate(&accumulator, self.length()));
        }
        let mut sum = self.open.take().map(|(_, accumulator)| accumulator);
        Accumulator::accumulate(&mut sum, samples);
        self.open = sum.map(|accumulator| (start, accumulator));
    }

    fn close(&mut self, start: Minute, evaluated: Evaluated) {
        if self.closed.len() == self.kept {
            self.closed.pop_front();
        }
        self.closed.push_back((start, evaluated));
    }
}
