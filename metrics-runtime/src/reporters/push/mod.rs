//! What the exporters share.
//!
//! A report passes through four steps. [`names`] gives each series a name that the back end can
//! hold, a [`Shape`] turns the series into items, [`carry`] adds what earlier reports could not
//! deliver, and a [`Sender`] puts the items on the wire.

pub(super) mod carry;
#[cfg(any(feature = "datadog", feature = "statsd"))]
pub(super) mod datadog_variables;
pub(super) mod fields;
pub(super) mod flat;
#[cfg(any(feature = "datadog", feature = "otlp"))]
pub(super) mod http;
pub(super) mod names;
pub(super) mod socket;
pub(super) mod spelling;
#[cfg(unix)]
pub(super) mod unix_socket;

use std::sync::Arc;
use std::time::Duration;

use self::carry::{Carry, Item, MAX_CARRIED};
use self::names::{Name, Names};
use crate::Error;
use crate::data::{Series, SeriesId, Snapshot};
use crate::registry::Problem;
use crate::report::{Batch, Context, Reporter, Settings};

const RENAMED: Problem = Problem::new("export_renamed");
const DROPPED: Problem = Problem::new("export_dropped");

/// Turns series into what a back end stores.
pub(super) trait Shape: Send + 'static {
    type Item: Item;

    /// The endings that the series adds to its name.
    fn suffixes(&self, id: &SeriesId) -> Vec<&'static str>;

    fn add(
        &mut self,
        series: &Series,
        name: &Arc<Name>,
        snapshot: &Snapshot,
        items: &mut Vec<Self::Item>,
    );

    /// Drops whatever is kept about a series that is gone.
    fn forget(&mut self, _id: &SeriesId) {}
}

/// Puts items on the wire.
pub(super) trait Sender<T>: Send + 'static {
    /// Leaves in `outbox` the items that are still to be sent, whatever the result.
    fn send(&mut self, outbox: &mut Outbox<T>, batch: &Batch<'_>) -> Result<(), Error>;
}

/// The items of one report.
pub(super) struct Outbox<T> {
    pub(super) items: Vec<T>,
    /// Why items were given up for good, if any were.
    pub(super) loss: Option<String>,
}

/// The reporter made of these parts.
pub(super) fn exporter<S: Shape>(
    names: Names,
    shape: S,
    sender: impl Sender<S::Item>,
) -> Box<dyn Reporter> {
    Box::new(Exporter {
        names,
        shape,
        carry: Carry::default(),
        sender: Box::new(sender),
        context: None,
    })
}

struct Exporter<S: Shape> {
    names: Names,
    shape: S,
    carry: Carry<S::Item>,
    sender: Box<dyn Sender<S::Item>>,
    context: Option<Context>,
}

impl<S: Shape> Exporter<S> {
    fn items(&mut self, batch: &Batch<'_>) -> Vec<S::Item> {
        let mut all: Vec<&Series> = batch.snapshot().iter().collect();
        all.sort_unstable_by_key(|series| series.id());
        let ids = all.iter().map(|series| series.id());
        let suffixes = |id: &SeriesId| self.shape.suffixes(id);
        for (id, name) in self.names.admit(ids, batch.naming(), suffixes) {
            self.problem(RENAMED, || {
                format!("{id} would share its name with another series, so it is sent as {name}")
            });
        }

        let mut items = Vec::new();
        for series in all {
            if let Some(name) = self.names.get(series.id()) {
                self.shape.add(series, name, batch.snapshot(), &mut items);
            }
        }
        items
    }

    fn problem(&self, problem: Problem, message: impl FnOnce() -> String) {
        if let Some(context) = &self.context {
            let name = context.name();
            let message = || format!("reporter `{name}`: {}", message());
            context.registry().problem(problem, name, message);
        }
    }
}

impl<S: Shape> Reporter for Exporter<S> {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        self.context = Some(context.clone());
        Ok(())
    }

    fn removed(&mut self, id: &SeriesId) {
        self.names.release(id);
        self.shape.forget(id);
    }

    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let fresh = self.items(batch);
        let mut outbox = Outbox {
            items: self.carry.add_to(fresh),
            loss: None,
        };
        let result = self.sender.send(&mut outbox, batch);
        let dropped = self.carry.keep(outbox.items);
        if dropped > 0 {
            outbox.loss = Some(format!(
                "dropped {dropped} unsent values, since {MAX_CARRIED} are already waiting"
            ));
        }
        match (outbox.loss, &self.context) {
            (Some(loss), _) => self.problem(DROPPED, || loss),
            (None, Some(context)) if result.is_ok() => {
                (context.registry()).resolved(DROPPED, context.name());
            }
            (None, _) => {}
        }
        result
    }
}

/// The key `timeout`.
pub(super) fn timeout(settings: &Settings) -> Result<Duration, Error> {
    let timeout = settings.duration("timeout")?;
    let timeout = timeout.unwrap_or(Duration::from_secs(3));
    if !(Duration::from_millis(1)..=Duration::from_secs(600)).contains(&timeout) {
        return Err(settings.invalid("timeout", "must be from 1 ms to 10 min"));
    }
    Ok(timeout)
}
