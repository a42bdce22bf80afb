//! Flattens series into points, for back ends that store one value under each name.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use super::Shape;
use super::carry::Item;
use super::fields::{self, Field};
use super::names::Name;
use super::spelling::{Filter, shorten};
use crate::data::{Datum, Kind, Number, Numbers, Series, SeriesId, Snapshot, Value};
use crate::report::units::Units;

const MAX_SUFFIX_BYTES: usize = 40;

/// One value under one name.
pub(crate) struct Point {
    pub(crate) id: SeriesId,
    pub(crate) name: Arc<Name>,
    pub(crate) field: Field,
    /// Empty, or starts with a dot.
    suffix: Cow<'static, str>,
    pub(crate) reading: Reading,
    /// Whether the series is gone, so that no later point will replace this one.
    is_last: bool,
}

pub(crate) enum Reading {
    /// How much a count grew, and over what time.
    Increase(i128, Duration),
    /// A current value or a running total.
    Level(Number),
    Text(Arc<str>),
}

impl Point {
    /// The name without its tags.
    pub(crate) fn path(&self) -> String {
        format!("{}{}", self.name.path, self.suffix)
    }
}

impl Item for Point {
    type Key = (Arc<Name>, Cow<'static, str>);

    fn key(&self) -> Self::Key {
        (Arc::clone(&self.name), self.suffix.clone())
    }

    fn is_irreplaceable(&self) -> bool {
        match self.reading {
            Reading::Increase(increase, _) => increase != 0,
            _ => self.is_last && self.field.additive().is_some(),
        }
    }

    fn absorb(&mut self, earlier: Self) {
        if let (Reading::Increase(increase, over), Reading::Increase(more, longer)) =
            (&mut self.reading, earlier.reading)
        {
            *increase += more;
            *over = over.saturating_add(longer);
        }
    }
}

/// How counts are sent.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Counts {
    Increases,
    Totals,
}

/// The suffix of each field that a back end is sent.
pub(crate) type Suffixes = fn(Field) -> Option<&'static str>;

/// The [`Shape`] that gives a point for each field.
pub(crate) struct Flat {
    pub(crate) suffixes: Suffixes,
    /// For the keys of a map.
    pub(crate) segment: Filter,
    pub(crate) counts: Counts,
    pub(crate) units: Units,
}

impl Flat {
    fn count(&self, field: Field, series: &Series, elapsed: Duration) -> Option<Reading> {
        let statistic = field.additive()?;
        Some(match (series.total(), self.counts) {
            // What matters of a count that also falls is where it stands.
            (total @ Value::SignedCount(_), _) | (total, Counts::Totals) => {
                Reading::Level(Numbers::of(total).get(statistic)?)
            }
            (_, Counts::Increases) => match Numbers::of(series.interval()).get(statistic)? {
                Number::Int(increase) => Reading::Increase(increase, elapsed),
                Number::Float(_) => return None,
            },
        })
    }

    fn level(&self, field: Field, series: &Series, numbers: &Numbers<'_>) -> Option<Number> {
        let is_time = matches!(series.id().kind(), Kind::Timer | Kind::Function);
        let rate = |per_second: f64| Number::Float(self.units.rate(per_second)).finite();
        match field {
            Field::Of(statistic, _) if is_time && statistic.has_unit() => {
                let nanos = numbers.get(statistic)?.as_f64();
                Number::Float(nanos / self.units.duration.size as f64).finite()
            }
            Field::Of(statistic, _) => numbers.get(statistic)?.finite(),
            Field::Rate | Field::MeterRate => rate(series.rates()?.over_span()),
            Field::MeanRate => rate(series.rates()?.mean()),
            Field::MovingRate(1) => rate(series.rates()?.one_minute()),
            Field::MovingRate(5) => rate(series.rates()?.five_minutes()),
            Field::MovingRate(_) => rate(series.rates()?.fifteen_minutes()),
            Field::Value | Field::Counter => None,
        }
    }
}

impl Shape for Flat {
    type Item = Point;

    fn suffixes(&self, id: &SeriesId) -> Vec<&'static str> {
        Field::all_of(id).filter_map(self.suffixes).collect()
    }

    fn add(
        &mut self,
        series: &Series,
        name: &Arc<Name>,
        snapshot: &Snapshot,
        points: &mut Vec<Point>,
    ) {
        // All that it has is an age, which is not sent.
        if series.id().options().only_while_running {
            return;
        }
        let point = |field, suffix, reading| Point {
            id: series.id().clone(),
            name: Arc::clone(name),
            field,
            suffix,
            reading,
            is_last: series.is_removed(),
        };
        if let Some(datum) = series.interval().datum() {
            for (keys, datum) in fields::entries(datum, self.segment) {
                let reading = match datum {
                    Datum::Text(text) => Some(Reading::Text(Arc::clone(text))),
                    _ => datum.number().and_then(Number::finite).map(Reading::Level),
                };
                let suffix = shorten(&keys, MAX_SUFFIX_BYTES).into();
                points.extend(reading.map(|reading| point(Field::Value, suffix, reading)));
            }
            return;
        }

        let numbers = Numbers::of(series.interval());
        for field in Field::all_of(series.id()) {
            let Some(suffix) = (self.suffixes)(field) else {
                continue;
            };
            let reading = self
                .count(field, series, snapshot.elapsed())
                .or_else(|| self.level(field, series, &numbers).map(Reading::Level));
            points.extend(reading.map(|reading| point(field, suffix.into(), reading)));
        }
    }
}
