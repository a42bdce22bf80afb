//! One statement for one entity: the series that readers see.

use std::time::Duration;

use super::function::{Function, State};
use super::history::{Bucket, History, Minute};
use super::samples::Samples;
use crate::cell::WaitBudget;
use crate::data::{Datum, Series, Span, Value};
use crate::registry::{ReaderKey, Reading, Source};
use crate::sync::Lock;

const MINUTE: Duration = Duration::from_secs(60);

pub(super) struct Aggregate {
    pub(super) samples: Samples,
    function: Function,
    accounts: Lock<Accounts>,
}

/// Every drained sample is added to each of these states.
#[derive(Default)]
struct Accounts {
    readers: Vec<(ReaderKey, Option<State>)>,
    since_start: Option<State>,
    open_minute: Option<State>,
    history: History,
    /// Closed minutes since the last that had samples.
    idle_minutes: u64,
}

impl Aggregate {
    pub(super) fn new(function: Function) -> Self {
        Self {
            samples: Samples::new(function),
            function,
            accounts: Lock::default(),
        }
    }

    /// Ends a minute, whose `length` is a whole number of them.
    pub(super) fn close(&self, minute: Minute, length: Duration, wait: &mut WaitBudget) {
        let mut accounts = self.accounts.lock();
        accounts.collect(&self.samples, wait);
        if let Some(samples) = accounts.open_minute.take() {
            accounts
                .history
                .add(self.function, minute, length, &samples);
            accounts.idle_minutes = 0;
        } else {
            accounts.idle_minutes += length.as_secs() / 60;
        }
    }

    pub(super) fn idle_minutes(&self) -> u64 {
        self.accounts.lock().idle_minutes
    }

    pub(super) fn history(&self, span: Span) -> Vec<Bucket> {
        self.accounts.lock().history.buckets(self.function, span)
    }

    fn value(&self, state: Option<&State>, elapsed: Duration) -> Option<Datum> {
        Some(self.function.datum(&self.function.outcome(state?, elapsed)))
    }

    /// The minute that closed last, or if that had no samples the open one so far.
    fn latest(&self, accounts: &Accounts) -> Option<Datum> {
        match accounts
            .history
            .last_minute()
            .filter(|_| accounts.idle_minutes == 0)
        {
            Some(outcome) => Some(self.function.datum(outcome)),
            None => self.value(accounts.open_minute.as_ref(), MINUTE),
        }
    }
}

impl Accounts {
    fn collect(&mut self, samples: &Samples, wait: &mut WaitBudget) {
        if let Some(fresh) = samples.drain(wait) {
            let readers = self.readers.iter_mut().map(|(_, state)| state);
            for state in readers.chain([&mut self.since_start, &mut self.open_minute]) {
                State::accumulate(state, &fresh);
            }
        }
    }

    fn take(&mut self, reader: ReaderKey) -> Option<State> {
        self.readers
            .iter_mut()
            .find(|(key, _)| *key == reader)?
            .1
            .take()
    }
}

impl Source for Aggregate {
    /// The series cannot merge a function's values, so the samples stay here.
    fn drain(&self, wait: &mut WaitBudget) -> Value {
        self.accounts.lock().collect(&self.samples, wait);
        Value::Empty
    }

    fn complete(&self, reading: &Reading<'_>, row: &mut Series) {
        let mut accounts = self.accounts.lock();
        let value = match reading.reader {
            // Several scrapers may share this reader, so its intervals mean nothing to any of them.
            Some(_) if reading.pull => self.latest(&accounts),
            Some(reader) => self.value(accounts.take(reader).as_ref(), reading.elapsed),
            None => self.value(accounts.since_start.as_ref(), reading.elapsed.max(MINUTE)),
        };
        row.set_reading(value.unwrap_or_default());
    }

    /// A reader's first interval starts with the registry.
    fn admit(&self, reader: ReaderKey) {
        let accounts = &mut *self.accounts.lock();
        if accounts.readers.iter().all(|(key, _)| *key != reader) {
            accounts
                .readers
                .push((reader, accounts.since_start.clone()));
        }
    }

    fn inherit(&self, heir: ReaderKey, other: ReaderKey) {
        let readers = &mut self.accounts.lock().readers;
        if let Some((_, state)) = readers.iter().find(|(key, _)| *key == other) {
            readers.push((heir, state.clone()));
        }
    }

    fn forget(&self, reader: ReaderKey) {
        self.accounts
            .lock()
            .readers
            .retain(|(key, _)| *key != reader);
    }

    fn reset(&self) {
        let mut accounts = self.accounts.lock();
        self.samples.clear();
        *accounts = Accounts::default();
    }
}
