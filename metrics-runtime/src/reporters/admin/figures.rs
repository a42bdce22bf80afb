//! The groups of numbers in a dump. Their methods are named as those of the types in `data`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::calls::Nanos;
use crate::data::statistic::QUANTILES;
use crate::data::{Calls, Distribution, Numbers, Rates, Statistic, Value, Window};

/// Declares structs of numbers, with a method for each that takes its doc comment.
macro_rules! figures {
    ($(
        #[doc = $about:literal]
        $name:ident {
            $(#[doc = $help:literal] $(#[serde $options:tt])? $field:ident: $type:ty,)*
        }
    )*) => {$(
        #[doc = $about]
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            $($(#[serde $options])? $field: $type,)*
        }

        impl $name {$(
            #[doc = $help]
            pub fn $field(&self) -> $type {
                self.$field
            }
        )*}
    )*};
}

figures! {
    /// The statistics of a [`Distribution`].
    DumpedDistribution {
        /// The sum of the values.
        sum: u128,
        /// The smallest.
        min: u64,
        /// The largest.
        max: u64,
        /// Their mean.
        mean: f64,
        /// Their sample standard deviation.
        #[serde(rename = "stddev")]
        std_dev: f64,
        /// The median.
        p50: u64,
        /// The 75th percentile.
        p75: u64,
        /// The 90th percentile.
        p90: u64,
        /// The 95th percentile.
        p95: u64,
        /// The 98th percentile.
        p98: u64,
        /// The 99th percentile.
        p99: u64,
        /// The 99.9th percentile.
        p999: u64,
    }

    /// The same for values with fractions, which [`DumpedDistribution`] rounds.
    DumpedFractions {
        /// The sum of the values.
        sum: f64,
        /// The smallest.
        min: f64,
        /// The largest.
        max: f64,
        /// Their mean.
        mean: f64,
        /// Their sample standard deviation.
        #[serde(rename = "stddev")]
        std_dev: f64,
        /// The median.
        p50: f64,
        /// The 75th percentile.
        p75: f64,
        /// The 90th percentile.
        p90: f64,
        /// The 95th percentile.
        p95: f64,
        /// The 98th percentile.
        p98: f64,
        /// The 99th percentile.
        p99: f64,
        /// The 99.9th percentile.
        p999: f64,
    }

    /// Events per second.
    DumpedRates {
        /// Since the series began.
        mean: f64,
        /// The one-minute moving average.
        #[serde(rename = "m1")]
        one_minute: f64,
        /// The five-minute moving average.
        #[serde(rename = "m5")]
        five_minutes: f64,
        /// The fifteen-minute moving average.
        #[serde(rename = "m15")]
        fifteen_minutes: f64,
        /// Over the series' own span.
        over_span: f64,
    }
}

/// How the calls of a function ended, what their time went to, and those that have not ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DumpedCalls {
    errors: u64,
    panics: u64,
    cancelled: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    in_flight: Option<u64>,
    #[serde(rename = "self", skip_serializing_if = "Option::is_none")]
    self_time: Option<Nanos>,
    #[serde(skip_serializing_if = "Option::is_none")]
    busy: Option<Nanos>,
    #[serde(skip_serializing_if = "Option::is_none")]
    longest_poll: Option<Nanos>,
    #[serde(skip_serializing_if = "Option::is_none")]
    oldest: Option<Nanos>,
}

/// A window over the recent past.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DumpedWindow {
    sum: i128,
    times: i64,
    covered_s: f64,
}

impl DumpedWindow {
    pub(super) fn of(window: Window) -> Self {
        Self {
            sum: window.sum(),
            times: window.times(),
            covered_s: window.covered().as_secs_f64(),
        }
    }

    /// The sum of the values in it.
    pub fn sum(&self) -> i128 {
        self.sum
    }

    /// How many times went into that sum.
    pub fn times(&self) -> i64 {
        self.times
    }

    /// The time that it covers.
    pub fn covered(&self) -> Duration {
        Duration::try_from_secs_f64(self.covered_s).unwrap_or_default()
    }
}

impl DumpedCalls {
    pub(super) fn of(calls: &Calls) -> Self {
        Self {
            errors: calls.errors(),
            panics: calls.panics(),
            cancelled: calls.cancelled(),
            in_flight: calls.in_flight(),
            self_time: calls.self_time().map(Nanos::from),
            busy: calls.busy().map(Nanos::from),
            longest_poll: calls.longest_poll().map(Nanos::from),
            oldest: calls.oldest().map(Nanos::from),
        }
    }

    /// These without the calls that have not ended.
    pub(super) fn ended(self) -> Self {
        Self {
            in_flight: None,
            oldest: None,
            ..self
        }
    }

    /// Calls that returned an error.
    pub fn errors(&self) -> u64 {
        self.errors
    }

    /// Calls that panicked.
    pub fn panics(&self) -> u64 {
        self.panics
    }

    /// Futures dropped after their first poll.
    pub fn cancelled(&self) -> u64 {
        self.cancelled
    }

    /// Calls under way, for a metered function.
    pub fn in_flight(&self) -> Option<u64> {
        self.in_flight
    }

    /// The part of their durations in which no measured callee was in progress.
    pub fn self_time(&self) -> Option<Duration> {
        self.self_time.map(Duration::from)
    }

    /// For futures, the part of their durations that was spent inside polls.
    pub fn busy(&self) -> Option<Duration> {
        self.busy.map(Duration::from)
    }

    /// For futures, the longest single poll.
    pub fn longest_poll(&self) -> Option<Duration> {
        self.longest_poll.map(Duration::from)
    }

    /// The age of the oldest timed call that has not ended.
    pub fn oldest(&self) -> Option<Duration> {
        self.oldest.map(Duration::from)
    }
}

impl DumpedRates {
    pub(super) fn of(rates: &Rates) -> Self {
        Self {
            mean: rates.mean(),
            one_minute: rates.one_minute(),
            five_minutes: rates.five_minutes(),
            fifteen_minutes: rates.fifteen_minutes(),
            over_span: rates.over_span(),
        }
    }
}

impl DumpedFractions {
    pub(super) fn of(value: &Value) -> Option<Self> {
        value.distribution().filter(|all| all.scaled().1 > 1.0)?;
        let numbers = Numbers::of(value);
        let get = |statistic| Some(numbers.get(statistic)?.as_f64());
        Some(Self {
            sum: get(Statistic::Sum)?,
            min: get(Statistic::Min)?,
            max: get(Statistic::Max)?,
            mean: get(Statistic::Mean)?,
            std_dev: get(Statistic::StdDev)?,
            p50: get(Statistic::P50)?,
            p75: get(Statistic::P75)?,
            p90: get(Statistic::P90)?,
            p95: get(Statistic::P95)?,
            p98: get(Statistic::P98)?,
            p99: get(Statistic::P99)?,
            p999: get(Statistic::P999)?,
        })
    }
}

impl DumpedDistribution {
    pub(super) fn of(values: &Distribution) -> Self {
        let [p50, p75, p90, p95, p98, p99, p999] = values.quantiles(QUANTILES);
        Self {
            sum: values.sum(),
            min: values.min(),
            max: values.max(),
            mean: values.mean(),
            std_dev: values.std_dev(),
            p50,
            p75,
            p90,
            p95,
            p98,
            p99,
            p999,
        }
    }
}
