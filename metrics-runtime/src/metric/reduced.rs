//! A user's own fold over the events of an interval.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::custom::Shares;
use super::guarded::report_panic;
use super::{Metric, OFF, Recorder};
use crate::data::{Datum, Kind, Series};
use crate::id::{Options, Spec};
use crate::registry::{Group, Handle, LiveSeries, ReaderKey, Reading, Source};
use crate::sync::{Lock, calling_out};

/// Folds the inputs of one interval. `Default` is the state that each interval starts from.
///
/// This covers both Storm's reducers and its combiners.
pub trait Reducer: Default + Clone + Send + 'static {
    /// What is recorded.
    type Input;

    /// Takes in one input. It runs under a lock, once for each reader's reducer, so it should do
    /// nothing else, and above all not use metertree.
    fn reduce(&mut self, input: &Self::Input);

    /// The interval's value. An interval without inputs has none, and this is not called.
    fn result(&self) -> Datum;
}

/// The mean of the inputs.
#[derive(Clone, Debug, Default)]
pub struct Mean {
    sum: f64,
    count: u64,
}

impl Reducer for Mean {
    type Input = f64;

    fn reduce(&mut self, input: &f64) {
        self.sum += input;
        self.count += 1;
    }

    fn result(&self) -> Datum {
        (self.sum / self.count as f64).into()
    }
}

/// A metric that a [`Reducer`] computes. Each reader has a reducer of its own, so each gets the
/// exact result for its interval. Unlike the other handles, recording takes a lock.
///
/// ```
/// use metertree::data::Datum;
/// use metertree::{Reduced, Reducer};
///
/// #[derive(Clone, Default)]
/// struct Longest(String);
///
/// impl Reducer for Longest {
///     type Input = String;
///     fn reduce(&mut self, word: &String) {
///         if word.len() > self.0.len() {
///             self.0.clone_from(word);
///         }
///     }
///     fn result(&self) -> Datum {
///         self.0.as_str().into()
///     }
/// }
///
/// let longest: Reduced<Longest> = metertree::root().metric("words.longest");
/// longest.record("metertree".to_owned());
/// ```
#[derive(Clone)]
pub struct Reduced<R>(Handle<Reducers<R>>);

impl<R: Reducer> Reduced<R> {
    /// Passes one input to the reducer. A panic in that is caught and reported.
    pub fn record(&self, input: R::Input) {
        if OFF {
            return;
        }
        self.0.write(|reducers| {
            let mut state = reducers.0.lock();
            let reduce = || {
                state
                    .shares
                    .readers
                    .iter_mut()
                    .for_each(|reducer| reducer.get_or_insert_default().reduce(&input))
            };
            state.panicked |= catch_unwind(AssertUnwindSafe(|| calling_out(reduce))).is_err();
            state.writes += 1;
        });
    }
}

pub(crate) struct Reducers<R>(Lock<Accumulators<R>>);

#[derive(Default)]
struct Accumulators<R> {
    shares: Shares<R>,
    writes: u64,
    panicked: bool,
}

impl<R: Reducer> Source for Reducers<R> {
    fn complete(&self, reading: &Reading<'_>, row: &mut Series) {
        let mut state = self.0.lock();
        let result = catch_unwind(AssertUnwindSafe(|| {
            state
                .shares
                .read(reading.reader, |reducer| calling_out(|| reducer.result()))
        }));
        let panicked = std::mem::take(&mut state.panicked) || result.is_err();
        drop(state);
        if panicked {
            report_panic(reading, &row.id);
        }
        row.set_reading(result.unwrap_or_default());
    }

    fn writes(&self) -> u64 {
        self.0.lock().writes
    }

    fn admit(&self, reader: ReaderKey) {
        self.0.lock().shares.readers.admit(reader);
    }

    fn inherit(&self, heir: ReaderKey, other: ReaderKey) {
        self.0.lock().shares.readers.inherit(heir, other);
    }

    fn forget(&self, reader: ReaderKey) {
        self.0.lock().shares.readers.forget(reader);
    }

    fn reset(&self) {
        *self.0.lock() = Accumulators::default();
    }
}

impl<R: Reducer> Recorder for Reduced<R> {
    type Source = Reducers<R>;
    const KIND: Kind = Kind::Custom;
    const STAND_IN: &'static Self = &Self(Handle::NONE);

    fn source(_: &Options) -> Reducers<R> {
        Reducers(Lock::default())
    }

    fn wrap(series: Arc<LiveSeries<Reducers<R>>>) -> Self {
        Self(Handle::new(series))
    }

    fn handle(&self) -> &Handle<Reducers<R>> {
        &self.0
    }
}

impl<R: Reducer> Metric for Reduced<R> {
    fn create(group: &Group, spec: Spec) -> Self {
        Self::registered(group, spec)
    }

    fn __stand_in() -> Option<Self> {
        Some(Self::STAND_IN.clone())
    }
}

impl<R: Reducer> fmt::Debug for Reduced<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reduced").field(&self.0).finish()
    }
}
