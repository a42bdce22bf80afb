//! Adds one row to another, so that neither their order nor their grouping matters.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::Debug;
use std::hash::BuildHasher;
use std::time::Duration;

use foldhash::quality::FixedState;

use super::{Events, Origin, Row, State, TIMES};
use crate::data::{Number, SLOWEST, SlowCall};

impl Row<'_> {
    /// A hash of the name, the kind and the labels in any order.
    pub(super) fn series_hash(&self) -> u64 {
        let hasher = FixedState::default();
        let labels = self.labels().map(|label| hasher.hash_one(label));
        hasher.hash_one((self.name(), self.kind, labels.fold(0, u64::wrapping_add)))
    }

    pub(super) fn is_of_series(&self, other: &Row<'_>) -> bool {
        let has_label = |label| other.labels().any(|theirs| theirs == label);
        (self.name(), self.kind, self.is_path()) == (other.name(), other.kind, other.is_path())
            && self.labels.len() == other.labels.len()
            && (self.labels().eq(other.labels()) || self.labels().all(has_label))
    }

    /// Milliseconds do not add to seconds. An idle row may not say what its unit would be.
    pub(super) fn has_unit_of(&self, other: &Row<'_>) -> bool {
        let takes_any =
            |row: &Row<'_>| row.unit.is_none() && row.events.are_none() && row.value.is_none();
        self.unit() == other.unit() || takes_any(self) || takes_any(other)
    }
}

impl Row<'static> {
    /// The sum of one row.
    pub(super) fn begin_sum(row: &Row<'_>) -> Self {
        let mut sum = row.to_static();
        (sum.origin.reporter, sum.origin.seq, sum.events.percentiles) = (None, None, None);
        sum
    }

    pub(super) fn merge(&mut self, other: &Row<'_>) {
        let start = self.start().min(other.start());
        self.origin.keep_shared(&other.origin);
        let is_one_run = self.origin.run.is_some();

        // A gauge that has no reading now keeps its last one, and that one's time.
        let age = |row: &Row<'_>| (row.value.is_some(), row.time);
        let other_is_later = match age(other).cmp(&age(self)) {
            Ordering::Equal => {
                let states = || {
                    let totals = other.state.total.cmp(&self.state.total);
                    totals.then_with(|| any_order(&other.state, &self.state))
                };
                let values = any_order(&other.value, &self.value);
                if is_one_run {
                    values.then_with(states)
                } else {
                    values
                }
            }
            unequal => unequal,
        }
        .is_gt();
        if other_is_later {
            (self.time, self.value) = (other.time, other.value.clone());
        }
        if !is_one_run {
            self.state = State::default();
        } else if other_is_later {
            self.state.clone_from(&other.state);
        }
        self.interval = self.time.duration_since(start).unwrap_or_default();

        if self.labels.len() > 1 && self.labels().gt(other.labels()) {
            self.labels = other.to_static().labels;
        }
        if self.unit.is_none() {
            self.unit = other.unit().map(|unit| Cow::Owned(unit.into()));
        }
        self.variables
            .retain(|variable| other.variables.contains(variable));
        self.events.merge(&other.events);
    }
}

/// Breaks a tie between values that have no order, in the same way every time.
fn any_order<T: Debug + PartialEq>(a: &T, b: &T) -> Ordering {
    if a == b {
        Ordering::Equal
    } else {
        format!("{a:?}").cmp(&format!("{b:?}"))
    }
}

impl Origin<'_> {
    fn keep_shared(&mut self, other: &Origin<'_>) {
        if self.host.as_deref() != other.host.as_deref() {
            self.host = None;
            self.pid = None;
        }
        self.pid = self.pid.filter(|_| self.pid == other.pid);
        self.run = self
            .run
            .filter(|_| self.pid.is_some() && self.run == other.run);
    }
}

impl Events {
    fn merge(&mut self, other: &Self) {
        let sides = Sides {
            own_is_idle: self.are_none(),
            other_is_idle: other.are_none(),
        };
        sides.add(&mut self.count, &other.count, |own, more| {
            *own = own.saturating_add(*more)
        });
        sides.add(&mut self.sum, &other.sum, |own, more| {
            *own = combine(*own, *more, i128::saturating_add, |a, b| {
                (a + b).clamp(f64::MIN, f64::MAX)
            });
        });
        sides.add(&mut self.failures, &other.failures, |own, more| {
            *own = std::array::from_fn(|at| own[at].saturating_add(more[at]));
        });
        sides.add(&mut self.extremes, &other.extremes, |own, more| {
            *own = [
                combine(own[0], more[0], i128::min, f64::min),
                combine(own[1], more[1], i128::max, f64::max),
            ];
        });
        sides.add(&mut self.distribution, &other.distribution, |own, more| {
            own.merge(more)
        });
        self.follow_distribution();
        // A row with events but no times is older than they are. Otherwise a row lacks one only
        // if it does not apply, as `busy` without futures.
        let is_older =
            |events: &Self, is_idle: bool| !is_idle && events.times == [None; TIMES.len()];
        if is_older(self, sides.own_is_idle) || is_older(other, sides.other_is_idle) {
            self.times = Default::default();
        } else {
            for ((own, more), time) in self.times.iter_mut().zip(other.times).zip(TIMES) {
                let both = |own: Duration, more| match time.adds_up() {
                    true => own.saturating_add(more),
                    false => own.max(more),
                };
                *own = own.iter().copied().chain(more).reduce(both);
            }
        }
        if other.oldest > self.oldest {
            self.oldest.clone_from(&other.oldest);
        }
        // Once many rows are merged, few have a call that is slow enough to be worth a copy.
        let least = self.slowest.get(SLOWEST - 1).map(SlowCall::duration);
        if other
            .slowest
            .iter()
            .any(|call| Some(call.duration()) >= least)
        {
            SlowCall::accumulate(&mut self.slowest, other.slowest.iter().cloned());
        }
    }
}

fn combine(
    a: Number,
    b: Number,
    whole: fn(i128, i128) -> i128,
    float: fn(f64, f64) -> f64,
) -> Number {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => Number::Int(whole(a, b)),
        _ => Number::Float(float(a.as_f64(), b.as_f64())),
    }
}

struct Sides {
    own_is_idle: bool,
    other_is_idle: bool,
}

impl Sides {
    /// A figure that is missing for some of the events would be wrong for their sum, so it goes.
    fn add<T: Clone>(&self, own: &mut Option<T>, other: &Option<T>, add: impl FnOnce(&mut T, &T)) {
        match (own.as_mut(), other) {
            (Some(own), Some(other)) => add(own, other),
            (Some(_), None) if !self.other_is_idle => *own = None,
            (None, Some(_)) if self.own_is_idle => own.clone_from(other),
            _ => {}
        }
    }
}
