//! A sum and its times, with windows.

use super::{OFF, recorder};
use crate::cell::{PairCell, Patience};
use crate::data::{Series, Tally, Value};
use crate::registry::{Handle, Reading, Source};

/// A sum, and the number of times that went into it.
#[derive(Clone, Debug)]
pub struct Stats(Handle<Sums>);

recorder!(Stats, Stats, Sums, |_| Sums(PairCell::new()));

impl Stats {
    /// Adds to both sums, as one step.
    #[inline]
    pub fn add(&self, value: i64, times: i64) {
        if !OFF && !self.0.source.0.try_add(value, times) {
            self.add_slowly(value, times);
        }
    }

    #[cold]
    fn add_slowly(&self, sum: i64, times: i64) {
        self.0.offer(|| Value::Tally(Tally { sum, times }));
        self.0.source.0.add_slowly(sum, times);
    }
}

pub(crate) struct Sums(PairCell);

impl Source for Sums {
    fn drain(&self, _: &mut Patience) -> Value {
        match self.0.drain() {
            (0, 0) => Value::Empty,
            (sum, times) => Value::Tally(Tally { sum, times }),
        }
    }

    fn complete(&self, _: &Reading<'_>, row: &mut Series) {
        row.fill_empty(|| Value::Tally(Tally::default()));
    }
}
