//! The trait that every reporter implements.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{Batch, Context};
use crate::data::SeriesId;
use crate::error::Error;

/// Takes snapshots somewhere. Only [`report`](Self::report) is required.
///
/// Calls never overlap. An error or a panic after `open` is logged and counted, and the reporter
/// is called again when it is next due. One that keeps panicking is called ever more rarely.
///
/// ```
/// use metertree::Error;
/// use metertree::report::{Batch, Reporter};
///
/// struct PrintCounts;
///
/// impl Reporter for PrintCounts {
///     fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
///         for series in batch.snapshot() {
///             if let Some(count) = series.interval().count() {
///                 println!("{} {count}", batch.naming().identifier(series.id()));
///             }
///         }
///         Ok(())
///     }
/// }
/// ```
#[allow(
    unused_variables,
    reason = "the parameters' names are part of the documentation"
)]
pub trait Reporter: Send {
    /// Called once, before all else. An error fails the start.
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        Ok(())
    }

    /// When to report. Asked once, after `open`.
    fn schedule(&self) -> Schedule {
        Schedule::Interval
    }

    /// Called before each read. After an error nothing is read, so the events wait for the next
    /// report, which covers a longer interval. This is the place to reconnect, or to send what
    /// an earlier report could not.
    fn ready(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Announces a series, before the first report that holds it.
    fn added(&mut self, id: &SeriesId) {}

    /// Says that a series is gone, after the report that held its last values.
    fn removed(&mut self, id: &SeriesId) {}

    /// Takes one interval. It is not offered again after an error.
    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error>;

    /// Called once, after the last report.
    fn close(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

/// When a [`Reporter`] is called.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Schedule {
    /// At its configured interval. Metrics that have their own interval come at that one, in
    /// batches of their own.
    #[default]
    Interval,
    /// At this period whatever is configured, with all metrics in each batch.
    Every(Duration),
    /// At wall-clock times, with all metrics in each batch. See [`Schedule::boundaries`].
    Boundaries(Arc<dyn Fn(SystemTime) -> SystemTime + Send + Sync>),
    /// Never for a report: it reads when it likes, from [`Context::reader`]. It still hears of
    /// added and removed series, right after it opens and then at its configured interval.
    Pull,
}

impl Schedule {
    /// At the times that `next_after` gives. It returns the first one that is later than its
    /// argument.
    pub fn boundaries(
        next_after: impl Fn(SystemTime) -> SystemTime + Send + Sync + 'static,
    ) -> Self {
        Self::Boundaries(Arc::new(next_after))
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interval => f.write_str("Interval"),
            Self::Every(period) => f.debug_tuple("Every").field(period).finish(),
            Self::Boundaries(_) => f.debug_tuple("Boundaries").finish_non_exhaustive(),
            Self::Pull => f.write_str("Pull"),
        }
    }
}
