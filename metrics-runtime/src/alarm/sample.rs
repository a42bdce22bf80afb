//! Takes one bucket's figures from a series.

use std::time::Duration;

use super::input::{ANY_KEY, Choice};
use super::unit::Scale;
use super::window::Label;
use crate::Registry;
use crate::data::number::PERCENTILE_LABEL;
use crate::data::{Datum, Kind, Series, SeriesId, Statistic, Value};
use crate::oal;

/// The time that a snapshot covers, measured in buckets.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    elapsed: Duration,
    ratio: f64,
}

impl Stretch {
    /// Within this share of a bucket's length, totals are taken as they are.
    pub(super) const EXACT: f64 = 0.01;
    /// The same for a figure that cannot be scaled, and is otherwise lost.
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

/// How a figure depends on the length of its interval.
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
    parts: Vec<Choice>,
    growth: Growth,
    /// That of the series' values, which not every statistic keeps.
    unit: Scale,
}

pub(super) struct Sample {
    pub(super) figures: Vec<(Label, f64)>,
    pub(super) unit: Scale,
    /// There was an event or a reading.
    pub(super) active: bool,
    /// There was, but of a kind that does not have what the rule asks for.
    pub(super) unfit: bool,
}

/// Whether `{key=...}` can pick a part of this series' value.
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
        parts: Vec<Choice>,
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

    pub(super) fn sample(&self, series: &Series, stretch: Stretch) -> Sample {
        let value = series.interval();
        let active = match value {
            Value::Calls(calls) => calls.count() > 0,
            Value::Datum(Datum::Null) => false,
            _ => !value.is_idle(),
        };
        let mut sample = Sample {
            figures: Vec::new(),
            unit: self.unit,
            active,
            unfit: false,
        };
        if let Some(map @ Datum::Map(_)) = value.datum() {
            self.take_parts(map, &mut sample);
        } else if active || !series.is_removed() {
            // The zero of a series that ended mid-bucket would not be a bucket's count.
            self.take_statistics(series, stretch, &mut sample);
        }
        match self.growth {
            Growth::Proportional => {
                sample
                    .figures
                    .iter_mut()
                    .for_each(|(_, total)| *total = stretch.share_of(*total));
            }
            Growth::Unknown if stretch.is_longer_by(Stretch::NEAR) => sample.figures.clear(),
            _ => {}
        }
        sample
    }

    fn take_parts(&self, map: &Datum, into: &mut Sample) {
        let rank = self.stat.filter(|stat| *stat != Statistic::Value);
        for (part, number) in map.numbers() {
            let (key, value) = part.label().unwrap_or((ANY_KEY, &part.0));
            let is_chosen = (self.parts.iter()).all(|choice| choice.allows_part(key, value));
            if is_chosen && (rank.is_none() || rank == part.percentile()) {
                // A statistic is a plain value, so that `x:p99 / x:p50` pairs up.
                let label = rank.is_none().then(|| (key.to_owned(), value.to_owned()));
                into.figures.push((label, number.as_f64()));
            }
        }
        // Other labels come and go, but the percentiles are always the same five.
        let wants_rank = rank.is_some()
            || self
                .parts
                .iter()
                .any(|choice| choice.key == PERCENTILE_LABEL);
        into.unfit = wants_rank && into.figures.is_empty();
    }

    fn take_statistics(&self, series: &Series, stretch: Stretch, into: &mut Sample) {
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
            let figure = stat
                .of(series, stretch.elapsed)
                .map(|figure| match stat.adds_up() {
                    true => stretch.share_of(figure),
                    false => figure,
                });
            into.figures.extend(figure.map(|figure| (None, figure)));
        }
        for rank in self
            .parts
            .iter()
            .filter(|choice| choice.key == PERCENTILE_LABEL)
            .flat_map(Choice::values)
        {
            let stat = Statistic::percentile(rank);
            let figure = stat.and_then(|stat| stat.of(series, stretch.elapsed));
            let label = Some((PERCENTILE_LABEL.to_owned(), rank.to_owned()));
            into.figures.extend(figure.map(|figure| (label, figure)));
        }
        // A timed function has every duration, though some only while a call is under way.
        let is_duration = |stat: Statistic| stat.has_unit() && stat != Statistic::Value;
        let may_come = series.id().options().timed && self.stat.is_some_and(is_duration);
        into.unfit = into.active && into.figures.is_empty() && !may_come;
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
