//! Reads the numbers that a rule wants from a series, for one bucket.

use std::time::Duration;

use super::input::{ANY_KEY, LabelMatcher};
use super::unit::Scale;
use super::window::Label;
use crate::Registry;
use crate::data::number::PERCENTILE_LABEL;
use crate::data::{Datum, Kind, Series, SeriesId, Statistic, Value};
use crate::oal;

/// The time that a snapshot covers, measured in buckets.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    elapsed: Duration,
    ratio: f64,
}

impl Interval {
    /// Within this share of a bucket's length, totals are taken as they are.
    pub(super) const EXACT: f64 = 0.01;
    /// Within this share, a custom metric's value is used. Beyond it, it is dropped, since it
    /// may or may not be a total.
    const NEAR: f64 = 0.1;

    pub(super) fn new(elapsed: Duration, bucket: Duration) -> Self {
        Self {
            elapsed,
            ratio: elapsed.div_duration_f64(bucket),
        }
    }

    pub(super) fn buckets(self) -> usize {
        (self.ratio.round() as usize).max(1)
    }

    fn is_longer_by(self, share: f64) -> bool {
        self.ratio > 1.0 + share
    }

    /// One bucket's share of a total. A whole total stays whole, and a lone event stays one.
    fn share_of(self, total: f64) -> f64 {
        match total / self.ratio {
            _ if total == 0.0 || !self.is_longer_by(Self::EXACT) => total,
            share if total.fract() == 0.0 => share.abs().round().max(1.0).copysign(share),
            share => share,
        }
    }
}

/// How a value depends on the length of its interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Growth {
    None,
    Proportional,
    /// A user's own metric, which may be a total or not.
    Unknown,
}

/// How one input reads one series.
#[derive(Debug)]
pub(super) struct Sampler {
    stat: Option<Statistic>,
    parts: Vec<LabelMatcher>,
    growth: Growth,
    /// The unit of the series' values. Statistics such as a count have none.
    unit: Scale,
}

pub(super) struct Sample {
    pub(super) points: Vec<(Label, f64)>,
    pub(super) unit: Scale,
    /// There was an event or a reading.
    pub(super) active: bool,
    /// The series was active, but its kind lacks the statistic that the rule asks for.
    pub(super) lacks_statistic: bool,
}

/// Whether `{key=...}` can pick a map entry or a percentile of this series.
pub(super) fn may_have_part(id: &SeriesId, key: &str) -> bool {
    match id.kind() {
        Kind::Custom | Kind::Gauge => true,
        Kind::Histogram | Kind::Timer | Kind::Function => key == PERCENTILE_LABEL,
        _ => false,
    }
}

impl Sampler {
    pub(super) fn new(
        registry: &Registry,
        id: &SeriesId,
        stat: Option<Statistic>,
        parts: Vec<LabelMatcher>,
    ) -> Self {
        let declared = id.unit().map_or(Scale::NONE, Scale::named);
        let function =
            oal::entity_of(registry, id).and_then(|_| oal::function_of(registry, id.name()));
        let (growth, unit) = match (id.kind(), function) {
            (_, Some(function)) if function.is_total() => (Growth::Proportional, declared),
            (_, Some(function)) if function.is_share() => (Growth::None, Scale::TEN_THOUSANDTHS),
            (Kind::Custom, None) => (Growth::Unknown, declared),
            (Kind::Timer | Kind::Function, _) => (Growth::None, Scale::NANOSECONDS),
            _ => (Growth::None, declared),
        };
        Self {
            stat,
            parts,
            growth,
            unit,
        }
    }

    pub(super) fn sample(&self, series: &Series, interval: Interval) -> Sample {
        let value = series.interval();
        let is_about_open_calls =
            matches!(self.stat, Some(Statistic::Oldest | Statistic::InFlight));
        let active = match value {
            Value::Calls(calls) if !is_about_open_calls => calls.count() > 0,
            Value::Datum(Datum::Null) => false,
            _ => !value.is_idle(),
        };
        let mut sample = Sample {
            points: Vec::new(),
            unit: self.unit,
            active,
            lacks_statistic: false,
        };
        if let Some(map @ Datum::Map(_)) = value.datum() {
            self.take_parts(map, &mut sample);
        } else if active || !series.is_removed() {
            // The zero of a series that ended mid-bucket would not be a bucket's count.
            self.take_statistics(series, interval, &mut sample);
        }
        match self.growth {
            Growth::Proportional => {
                sample
                    .points
                    .iter_mut()
                    .for_each(|(_, total)| *total = interval.share_of(*total));
            }
            Growth::Unknown if interval.is_longer_by(Interval::NEAR) => sample.points.clear(),
            _ => {}
        }
        sample
    }

    fn take_parts(&self, map: &Datum, into: &mut Sample) {
        let rank = self.stat.filter(|stat| *stat != Statistic::Value);
        for (part, number) in map.numbers() {
            let (key, value) = part.label().unwrap_or((ANY_KEY, &part.0));
            let is_chosen = (self.parts.iter()).all(|matcher| matcher.allows_part(key, value));
            if is_chosen && (rank.is_none() || rank == part.percentile()) {
                // A statistic is a plain value, so that `x:p99 / x:p50` pairs up.
                let label = rank.is_none().then(|| (key.to_owned(), value.to_owned()));
                into.points.push((label, number.as_f64()));
            }
        }
        // Other labels come and go, but the percentiles are always the same five.
        let wants_rank = rank.is_some()
            || self
                .parts
                .iter()
                .any(|matcher| matcher.key == PERCENTILE_LABEL);
        into.lacks_statistic = wants_rank && into.points.is_empty();
    }

    fn take_statistics(&self, series: &Series, interval: Interval, into: &mut Sample) {
        let kind = series.id().kind();
        if self.parts.is_empty() {
            let stat = self.stat.unwrap_or_else(|| usual_statistic(series.id()));
            // A counter of bytes counts in its unit; a histogram of bytes counts events.
            let counts_events = matches!(
                kind,
                Kind::Histogram | Kind::Timer | Kind::Function | Kind::Stats
            );
            if counts_events && !stat.has_unit() {
                into.unit = Scale::NONE;
            }
            // Zero lets an alarm on a stuck call recover.
            let nothing_runs =
                (stat == Statistic::Oldest && series.id().options().timed).then_some(0.0);
            let point = stat
                .of(series, interval.elapsed)
                .or(nothing_runs)
                .map(|point| match stat.adds_up() {
                    true => interval.share_of(point),
                    false => point,
                });
            into.points.extend(point.map(|point| (None, point)));
        }
        for rank in self
            .parts
            .iter()
            .filter(|matcher| matcher.key == PERCENTILE_LABEL)
            .flat_map(LabelMatcher::values)
        {
            let stat = Statistic::percentile(rank);
            let point = stat.and_then(|stat| stat.of(series, interval.elapsed));
            let label = Some((PERCENTILE_LABEL.to_owned(), rank.to_owned()));
            into.points.extend(point.map(|point| (label, point)));
        }
        // A timed function has every duration, though some only while a call is under way.
        let is_duration = |stat: Statistic| stat.has_unit() && stat != Statistic::Value;
        let may_come = series.id().options().timed && self.stat.is_some_and(is_duration);
        into.lacks_statistic = into.active && into.points.is_empty() && !may_come;
    }
}

fn usual_statistic(id: &SeriesId) -> Statistic {
    match id.kind() {
        Kind::Gauge | Kind::Custom => Statistic::Value,
        Kind::Histogram | Kind::Timer | Kind::Stats => Statistic::Mean,
        Kind::Function if id.options().timed => Statistic::Mean,
        _ => Statistic::Count,
    }
}
