//! What a series recorded over some time.

use super::{Calls, Datum, Distribution};

/// What a series recorded over some time.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// No data, which is not zero: an idle histogram, or a gauge or custom metric without a value.
    #[default]
    Empty,
    /// The increase of a counter or meter.
    Count(u64),
    /// The change of a signed counter.
    SignedCount(i64),
    /// The reading of a gauge or custom metric.
    Datum(Datum),
    /// The values of a histogram, or a timer's nanoseconds.
    Distribution(Distribution),
    /// The calls of a function.
    Calls(Calls),
    /// The sum and times of [`Stats`](crate::Stats).
    Tally(Tally),
}

/// A sum, and the number of times that went into it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub(crate) sum: i64,
    pub(crate) times: i64,
}

impl Tally {
    /// The sum of the values.
    pub fn sum(self) -> i64 {
        self.sum
    }

    /// The sum of the times.
    pub fn times(self) -> i64 {
        self.times
    }

    /// The value per time, if there were any.
    pub fn mean(self) -> Option<f64> {
        (self.times > 0).then(|| self.sum as f64 / self.times as f64)
    }
}

impl Value {
    /// The number of events. Readings and signed counts have none, nor has [`Value::Empty`].
    pub fn count(&self) -> Option<u64> {
        match self {
            Self::Count(count) => Some(*count),
            Self::Distribution(distribution) => Some(distribution.count()),
            Self::Calls(calls) => Some(calls.count()),
            Self::Tally(tally) => tally.times.try_into().ok(),
            Self::Empty | Self::SignedCount(_) | Self::Datum(_) => None,
        }
    }

    /// The values of a histogram, or the durations of a timer or function.
    pub fn distribution(&self) -> Option<&Distribution> {
        match self {
            Self::Distribution(distribution) => Some(distribution),
            Self::Calls(calls) => calls.durations(),
            _ => None,
        }
    }

    /// The calls of a function.
    pub fn calls(&self) -> Option<&Calls> {
        if let Self::Calls(calls) = self {
            Some(calls)
        } else {
            None
        }
    }

    /// The change, or the total, of a signed counter.
    pub fn signed_count(&self) -> Option<i64> {
        if let Self::SignedCount(count) = self {
            Some(*count)
        } else {
            None
        }
    }

    /// The sums of [`Stats`](crate::Stats).
    pub fn tally(&self) -> Option<Tally> {
        if let Self::Tally(tally) = self {
            Some(*tally)
        } else {
            None
        }
    }

    /// The reading of a gauge or custom metric.
    pub fn datum(&self) -> Option<&Datum> {
        if let Self::Datum(datum) = self {
            Some(datum)
        } else {
            None
        }
    }

    /// Whether there is nothing to tell: no events, no calls in flight and no reading.
    pub fn is_idle(&self) -> bool {
        match self {
            Self::Empty | Self::Count(0) | Self::SignedCount(0) => true,
            Self::Calls(calls) => {
                calls.count() == 0
                    && calls.in_flight().unwrap_or(0) == 0
                    && calls.oldest().is_none()
            }
            Self::Tally(tally) => *tally == Tally::default(),
            _ => false,
        }
    }

    /// Appends the interval that followed this one. Events add up, counts wrapping at 64 bits, and
    /// a later reading replaces an earlier one.
    pub fn merge(&mut self, later: &Self) {
        match (self, later) {
            (_, Self::Empty) => {}
            (Self::Count(own), Self::Count(more)) => *own = own.wrapping_add(*more),
            (Self::SignedCount(own), Self::SignedCount(more)) => *own = own.wrapping_add(*more),
            (Self::Distribution(own), Self::Distribution(more)) => own.merge(more),
            (Self::Calls(own), Self::Calls(more)) => own.merge(more),
            (Self::Tally(own), Self::Tally(more)) => {
                own.sum = own.sum.wrapping_add(more.sum);
                own.times = own.times.wrapping_add(more.times);
            }
            (own, later) => *own = later.clone(),
        }
    }
}
