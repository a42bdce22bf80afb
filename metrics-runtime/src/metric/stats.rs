//! A sum and its times, with windows.

use super::{OFF, recorder};
use crate::cell::{PairCell, WaitBudget};
use crate::data::{Series, Span, Tally, Value, Window};
use crate::registry::{Handle, Reading, Source};

/// A sum and the number of times that went into it, with minute, hour and day windows.
///
/// A [`Family`](crate::Family) of them is RocketMQ's `StatsItemSet`.
///
/// ```
/// use std::time::Duration;
/// use metertree::{Family, ManualClock, Registry, Spec, Stats, data::Span};
///
/// let clock = ManualClock::new();
/// let registry = Registry::with_clock(clock.clock());
/// let puts: Family<Stats> = registry.root().metric(Spec::new("puts").labels(["topic"]));
/// puts.with("orders").add(240, 3); // 240 messages in 3 calls
/// clock.advance(Duration::from_secs(60));
///
/// let minute = puts.with("orders").window(Span::Minute);
/// assert_eq!((minute.sum(), minute.tps(), minute.average()), (240, 4.0, Some(80.0)));
/// ```
#[derive(Clone)]
pub struct Stats(Handle<Sums>);

recorder!(Stats, Stats, Sums, |_| Sums(PairCell::new()));

impl Stats {
    /// Adds to both sums, as one step.
    #[inline]
    pub fn add(&self, value: i64, times: i64) {
        if !OFF && !self.0.source().is_some_and(|it| it.0.try_add(value, times)) {
            self.add_slowly(value, times);
        }
    }

    /// Both sums since the series was created. This is a read, not for hot paths.
    pub fn total(&self) -> Tally {
        match self.0.total() {
            Value::Tally(tally) => tally,
            _ => Tally::default(),
        }
    }

    /// The last minute, hour or day. This too is a read.
    pub fn window(&self, span: Span) -> Window {
        self.0
            .trends()
            .and_then(|trends| trends.window(span))
            .unwrap_or_default()
    }

    #[cold]
    fn add_slowly(&self, sum: i64, times: i64) {
        self.0.offer(|| Value::Tally(Tally { sum, times }));
        self.0.write(|sums| sums.0.add_slowly(sum, times));
    }
}

pub(crate) struct Sums(PairCell);

impl Source for Sums {
    fn drain(&self, _: &mut WaitBudget) -> Value {
        match self.0.drain() {
            (0, 0) => Value::Empty,
            (sum, times) => Value::Tally(Tally { sum, times }),
        }
    }

    fn complete(&self, _: &Reading<'_>, row: &mut Series) {
        row.fill_empty(|| Value::Tally(Tally::default()));
    }
}
