//! The way from an event to its entity's series.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;
use std::sync::Arc;

use once_cell::race::OnceBox;
use once_cell::sync::OnceCell;

use super::entity::{self, End, Scope};
use super::field::{Flag, Integer, NullableLabel, Number, Text};
use super::samples::Samples;
use super::stream::{EntitySeries, Metric, Stream};
use crate::cell::count_dropped_event;
use crate::registry::Problem;

const BAD_CAST: Problem = Problem::new("oal_cast");

/// An event that statements can aggregate. Derive it; its items are not public API.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a source",
    note = "add `#[derive(Source)]` to it"
)]
pub trait Source {
    #[doc(hidden)]
    const SCOPE: Scope;

    #[doc(hidden)]
    const MAX_ENTITIES: usize = 2_000;

    /// Whether it is a stock source.
    #[doc(hidden)]
    const FROM_CALLS: bool;

    /// `fn(&Self, &Row)` for any lifetimes: the one type that stands for the source whatever it
    /// borrows.
    #[doc(hidden)]
    type Rules: Copy + Send + Sync + 'static;

    #[doc(hidden)]
    fn __entity(&self) -> [End<'_>; 2];

    #[doc(hidden)]
    fn __apply(&self, rules: Self::Rules, row: &Row<'_>);
}

/// The statements of one block on one source, with their code.
#[derive(Clone)]
pub struct Feed<R> {
    pub(super) stream: Arc<Stream>,
    pub(super) rules: R,
}

impl<R: Copy> Feed<R> {
    /// Looks the entity up once, and runs every statement.
    #[inline]
    pub fn dispatch<S: Source<Rules = R>>(&self, event: &S) {
        self.look_up(event, None);
    }

    #[inline]
    fn look_up<S: Source<Rules = R>>(&self, event: &S, hold: Option<&OnceCell<Arc<EntitySeries>>>) {
        if cfg!(metertree_off) {
            return;
        }
        let (stream, ends, mut room) = (&*self.stream, event.__entity(), [""; 5]);
        let found = stream.find(entity::key(S::SCOPE, ends, &mut room), ends);
        if let (Some(hold), Some(found)) = (hold, &found) {
            _ = hold.set(Arc::clone(found));
        }
        self.apply(
            event,
            found.as_deref().map_or(stream.overflow(), Arc::as_ref),
        );
    }

    #[inline]
    fn apply<S: Source<Rules = R>>(&self, event: &S, entity: &EntitySeries) {
        let stream = &*self.stream;
        event.__apply(self.rules, &Row { stream, entity });
    }
}

/// One entity in the first two blocks on a source: the stock one and the program's own, as a rule.
pub(super) type Held = [OnceCell<Arc<EntitySeries>>; 2];

impl<R> fmt::Debug for Feed<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stream.fmt(f)
    }
}

/// Implemented by a block for each of its sources.
#[diagnostic::on_unimplemented(
    message = "this `oal!` block has no statement on that source",
    label = "not in any `from(..)`"
)]
pub trait Feeds<R> {
    /// The statements on that source, which a stand-in lacks.
    fn feed(&self) -> Option<&Feed<R>>;

    /// Without statements, the event counts as dropped.
    #[inline]
    fn dispatch<S: Source<Rules = R>>(&self, event: &S)
    where
        R: Copy,
    {
        (self.feed()).map_or_else(count_dropped_event, |feed| feed.dispatch(event));
    }
}

/// Every block's statements on one source, as a list that only grows and is read without a lock.
pub(super) struct Subscribers<R>(OnceBox<(Feed<R>, Self)>);

impl<R> Default for Subscribers<R> {
    fn default() -> Self {
        Self(OnceBox::new())
    }
}

impl<R: Copy> Subscribers<R> {
    pub(super) fn add(&self, feed: Feed<R>) {
        let (mut link, mut node) = (self, Box::new((feed, Self::default())));
        while let Err(refused) = link.0.set(node) {
            (link, node) = (link.0.get().map_or(link, |(_, next)| next), refused);
        }
    }

    #[inline]
    pub(super) fn dispatch<S: Source<Rules = R>>(&self, held: Option<&Held>, event: &S) {
        let (mut link, mut holds) = (self, held.map_or(&[][..], |held| held).iter());
        while let Some((feed, next)) = link.0.get() {
            let hold = holds.next();
            match hold.and_then(OnceCell::get) {
                Some(entity) => feed.apply(event, entity),
                None => feed.look_up(event, hold),
            }
            link = next;
        }
    }
}

/// One entity's series. Each method takes the index of a statement, and skips a `null` value.
pub struct Row<'a> {
    stream: &'a Stream,
    entity: &'a EntitySeries,
}

impl Row<'_> {
    /// False once the statement is disabled.
    #[inline]
    pub fn is_enabled(&self, index: usize) -> bool {
        self.stream
            .metrics
            .get(index)
            .is_some_and(Metric::is_enabled)
    }

    /// For `count` and `cpm`.
    #[inline]
    pub fn count(&self, index: usize) {
        self.record(index, None, Samples::count);
    }

    /// For the functions of one integer.
    #[inline]
    pub fn integer<T: Integer>(&self, index: usize, value: &T) {
        if let Some(value) = value.integer() {
            self.record(index, T::UNIT, |samples| samples.integer(value));
        }
    }

    /// For the functions of one float.
    #[inline]
    pub fn float<T: Number>(&self, index: usize, value: &T) {
        if let Some(value) = value.real().filter(|value| value.is_finite()) {
            self.record(index, T::UNIT, |samples| samples.float(value));
        }
    }

    /// For `percent`.
    #[inline]
    pub fn percent(&self, index: usize, matches: bool) {
        self.record(index, None, |samples| samples.integer(matches.into()));
    }

    /// For `rate`.
    #[inline]
    pub fn rate(&self, index: usize, numerator: bool, denominator: bool) {
        self.record(index, None, |samples| samples.rate(numerator, denominator));
    }

    /// For `apdex`.
    #[inline]
    pub fn apdex(
        &self,
        index: usize,
        latency: &impl Integer,
        name: &impl Text,
        status: &impl Flag,
    ) {
        if let (Some(latency), Some(success)) = (latency.integer(), status.flag()) {
            let score = self.stream.thresholds.score(name.text(), latency, success);
            self.record(index, None, |samples| samples.integer(score));
        }
    }

    /// For `labelCount` and `labelAvg`.
    #[inline]
    pub fn labelled<T: Integer>(&self, index: usize, label: &impl NullableLabel, value: &T) {
        let (Some(label), Some(value)) = (label.label(), value.integer()) else {
            return;
        };
        self.record(index, T::UNIT, |samples| {
            if !samples.labelled(label.as_str(), value) {
                let what = format_args!("an entity has all the labels that it may; samples with further ones are dropped");
                self.stream.warn_once(index, Problem::OVERFLOW, what);
            }
        });
    }

    /// `(str->int)`
    #[inline]
    pub fn cast_int(&self, index: usize, text: &impl Text) -> Result<Option<i32>, ParseIntError> {
        self.cast(index, text.text())
    }

    /// `(str->long)`
    #[inline]
    pub fn cast_long(&self, index: usize, text: &impl Text) -> Result<Option<i64>, ParseIntError> {
        self.cast(index, text.text())
    }

    fn cast<T: FromStr<Err = ParseIntError>>(
        &self,
        index: usize,
        text: Option<&str>,
    ) -> Result<Option<T>, ParseIntError> {
        // The text stays out of the message: a tag may hold anything.
        text.map(str::parse).transpose().inspect_err(|error| {
            self.stream.warn_once(
                index,
                BAD_CAST,
                format_args!("a cast failed ({error}); such events are skipped"),
            );
        })
    }

    #[inline]
    fn record(&self, index: usize, unit: Option<&'static str>, record: impl FnOnce(&Samples)) {
        if let Some(samples) = self.stream.samples(self.entity, index, unit) {
            record(samples);
        }
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stream.fmt(f)
    }
}
