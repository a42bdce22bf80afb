//! Rates and windows: what a series' recent past comes to.

use std::time::Duration;

/// Events per second, averaged in several ways.
///
/// Meters and `#[metered]` functions have them, as has any counter, histogram, timer or function
/// that is given a [`span`](crate::Spec::span). All but the mean change every 5 s, and are zero
/// before that.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    pub(crate) mean: f64,
    pub(crate) moving: [f64; 3],
    pub(crate) over_span: f64,
    pub(crate) span: Duration,
}

impl Rates {
    /// The rate since the series was created.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The moving average in which an event's weight falls to 1/e in a minute.
    pub fn one_minute(&self) -> f64 {
        self.moving[0]
    }

    /// The same with five minutes.
    pub fn five_minutes(&self) -> f64 {
        self.moving[1]
    }

    /// The same with fifteen minutes.
    pub fn fifteen_minutes(&self) -> f64 {
        self.moving[2]
    }

    /// The events of the last [`span`](Self::span), divided by the time really covered.
    pub fn over_span(&self) -> f64 {
        self.over_span
    }

    /// The span that was asked for, rounded down to whole steps.
    pub fn span(&self) -> Duration {
        self.span
    }
}

/// The length of a [`Window`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Span {
    /// A minute, which moves on every 10 s.
    Minute,
    /// An hour, which moves on every 10 minutes.
    Hour,
    /// 24 hours, which move on every hour.
    Day,
}

impl Span {
    pub(crate) const ALL: [Self; 3] = [Self::Minute, Self::Hour, Self::Day];

    /// `minute`, `hour` or `day`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Minute => "minute",
            Self::Hour => "hour",
            Self::Day => "day",
        }
    }
}

/// What a series recorded in the minute, hour or day up to that window's latest step.
///
/// [`Stats`](crate::Stats) have windows, as has any counter, meter, histogram, timer or function
/// that asks for [`windows`](crate::Spec::windows).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    pub(crate) sum: i128,
    pub(crate) times: i64,
    pub(crate) covered: Duration,
    /// Whether `sum` is the time that calls took.
    pub(crate) timed: bool,
}

impl Window {
    /// The sum of the values: a counter's increase, or the nanoseconds of a timer's calls.
    pub fn sum(&self) -> i128 {
        self.sum
    }

    /// How many calls went into the sum. For a counter, its increase again.
    pub fn times(&self) -> i64 {
        self.times
    }

    /// The sum per second; for timers and functions, calls per second.
    pub fn tps(&self) -> f64 {
        let amount = if self.timed {
            self.times.into()
        } else {
            self.sum
        };
        if self.covered.is_zero() {
            0.0
        } else {
            amount as f64 / self.covered.as_secs_f64()
        }
    }

    /// The sum per call, if there were any.
    pub fn average(&self) -> Option<f64> {
        (self.times > 0).then(|| self.sum as f64 / self.times as f64)
    }

    /// The time that the window really covers. It is less than its span while the series is
    /// young, and more if nothing read the series for longer than a step.
    pub fn covered(&self) -> Duration {
        self.covered
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Trends {
    pub(crate) rates: Option<Rates>,
    /// In the order of [`Span::ALL`].
    pub(crate) windows: Option<[Window; 3]>,
}

impl Trends {
    pub(crate) fn rates(&self) -> Option<&Rates> {
        self.rates.as_ref()
    }

    pub(crate) fn window(&self, span: Span) -> Option<Window> {
        Some(self.windows.as_ref()?[span as usize])
    }
}
