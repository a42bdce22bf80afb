//! One statement for one entity: the series that readers see.

use std::time::Duration;

use super::function::{Accumulator, Function};
use super::history::{Bucket, History, Minute};
use super::samples::Samples;
use crate::cell::WaitBudget;
use crate::data::{Datum, Series, Span, Value};
use crate::registry::{PerReader, ReaderKey, Reading, Source};
use crate::sync::Lock;

const MINUTE: Duration = Duration::from_secs(60);

pub(super) struct Aggregate {
    pub(super) samples: Samples,
    function: Function,
    accumulators: Lock<Accumulators>,
}

/// Every drained sample is added to each of these.
#[derive(Default)]
struct Accumulators {
    readers: PerReader<Accumulator, true>,
    open_minute: Option<Accumulator>,
    history: History,
    /// Closed minutes since the last that had samples.
    idle_minutes: u64,
}

impl Aggregate {
    pub(super) fn new(function: Function) -> Self {
        Self {
            samples: Samples::new(function),
            function,
            accumulators: Lock::default(),
        }
    }

    /// Ends a minute, whose `length` is a whole number of them.
    pub(super) fn close(&self, minute: Minute, length: Duration, wait: &mut WaitBudget) {
        let mut accumulators = self.accumulators.lock();
        accumulators.collect(&self.samples, wait);
        if let Some(samples) = accumulators.open_minute.take() {
            accumulators
                .history
                .add(self.function, minute, length, &samples);
            accumulators.idle_minutes = 0;
        } else {
            accumulators.idle_minutes += length.as_secs() / 60;
        }
    }

    pub(super) fn idle_minutes(&self) -> u64 {
        self.accumulators.lock().idle_minutes
    }

    pub(super) fn history(&self, span: Span) -> Vec<Bucket> {
        self.accumulators
            .lock()
            .history
            .buckets(self.function, span)
    }

    fn value(&self, accumulator: Option<&Accumulator>, elapsed: Duration) -> Option<Datum> {
        Some(
            self.function
                .datum(&self.function.evaluate(accumulator?, elapsed)),
        )
    }

    /// The minute that closed last, or if that had no samples the open one so far.
    fn latest(&self, accumulators: &Accumulators) -> Option<Datum> {
        match accumulators
            .history
            .last_minute()
            .filter(|_| accumulators.idle_minutes == 0)
        {
            Some(evaluated) => Some(self.function.datum(evaluated)),
            None => self.value(accumulators.open_minute.as_ref(), MINUTE),
        }
    }
}

impl Accumulators {
    fn collect(&mut self, samples: &Samples, wait: &mut WaitBudget) {
        if let Some(fresh) = samples.drain(wait) {
            for accumulator in self.readers.iter_mut().chain([&mut self.open_minute]) {
                Accumulator::accumulate(accumulator, &fresh);
            }
        }
    }
}

impl Source for Aggregate {
    /// The series cannot merge a function's values, so the samples stay here.
    fn drain(&self, wait: &mut WaitBudget) -> Value {
        self.accumulators.lock().collect(&self.samples, wait);
        Value::Empty
    }

    fn complete(&self, reading: &Reading<'_>, row: &mut Series) {
        let mut accumulators = self.accumulators.lock();
        let value = match reading.reader {
            // Several scrapers may share this reader, so its intervals mean nothing to any of them.
            Some(_) if reading.pull => self.latest(&accumulators),
            Some(reader) => self.value(accumulators.readers.take(reader).as_ref(), reading.elapsed),
            None => self.value(
                accumulators.readers.unclaimed(),
                reading.elapsed.max(MINUTE),
            ),
        };
        row.set_reading(value.unwrap_or_default());
    }

    /// A reader's first interval starts with the registry.
    fn admit(&self, reader: ReaderKey) {
        self.accumulators.lock().readers.admit(reader);
    }

    fn inherit(&self, heir: ReaderKey, other: ReaderKey) {
        self.accumulators.lock().readers.inherit(heir, other);
    }

    fn forget(&self, reader: ReaderKey) {
        self.accumulators.lock().readers.forget(reader);
    }

    fn reset(&self) {
        let mut accumulators = self.accumulators.lock();
        self.samples.clear();
        *accumulators = Accumulators::default();
    }
}
