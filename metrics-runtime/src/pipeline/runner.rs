//! Takes one reporter through its life. Threads and `tick(now)` both drive this.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::failure::{Attempt, Health, REPORTER_FAILED, contain};
use super::roster::Roster;
use super::succession::{Succession, Tenure};
use super::timing::{DueBatch, Part, Timing};
use crate::data::Snapshot;
use crate::report::{Batch, Context, Occasion, Reporter, Schedule};
use crate::settings::Settings;
use crate::wiring::Planned;
use crate::{Error, Moment, Reader, Registry};

/// A reporter that has not been opened.
pub(super) struct Unopened {
    feed: Feed,
    settings: Settings,
    start: Moment,
}

/// An open reporter, with its timetable.
pub(super) struct Runner {
    feed: Feed,
    timing: Timing,
    parts: BTreeMap<Part, (Roster, Health)>,
    start: Moment,
    has_checked_filter: bool,
}

/// A reporter, and where its batches come from.
struct Feed {
    reporter: Box<dyn Reporter>,
    context: Context,
    /// None for a reporter that only wants to be woken.
    reader: Option<(Reader, Arc<Tenure>)>,
    /// It hears which series come and go, but takes no batches.
    is_pull: bool,
}

impl Unopened {
    pub(super) fn new(
        planned: Planned,
        registry: &Registry,
        start: Moment,
        succession: &Succession,
    ) -> Self {
        let context = Context::new(
            &planned.name,
            registry.clone(),
            planned.interval,
            planned.profile,
        );
        let feed = Feed {
            // Made now, so that the first interval misses nothing however long opening takes.
            reader: (!planned.reads_for_itself)
                .then(|| succession.appoint(&context, planned.recipe))
                .map(|(reader, tenure)| (reader, Arc::new(tenure))),
            reporter: planned.reporter,
            context,
            is_pull: false,
        };
        Self {
            feed,
            settings: planned.settings,
            start,
        }
    }

    pub(super) fn name(&self) -> &str {
        self.feed.context.name()
    }

    pub(super) fn tenure(&self) -> Option<Arc<Tenure>> {
        Some(self.feed.reader.as_ref()?.1.clone())
    }

    pub(super) fn open(self) -> Result<Runner, Error> {
        let (mut feed, start) = (self.feed, self.start);
        let opened = contain(move || {
            feed.reporter.open(&feed.context)?;
            let schedule = feed.reporter.schedule();
            feed.is_pull = matches!(schedule, Schedule::Pull);
            Ok(Runner {
                timing: Timing::new(schedule, feed.context.interval(), start),
                feed,
                parts: BTreeMap::new(),
                start,
                has_checked_filter: false,
            })
        });
        opened.map_err(|error| self.settings.place(error))
    }
}

impl Runner {
    /// When `tick` next has something to do, as far as is known now.
    pub(super) fn due(&self) -> Option<Duration> {
        self.timing.due()
    }

    /// Makes the reports that are due.
    pub(super) fn tick(&mut self, now: Moment) {
        // A failure has been counted and logged, and there is no caller to tell.
        let _ = self.report(now, Occasion::Scheduled);
    }

    /// Reports everything, and leaves the timetable as it is.
    pub(super) fn flush(&mut self, now: Moment) -> Result<(), Error> {
        self.report(now, Occasion::Flush)
    }

    pub(super) fn report_last(&mut self, now: Moment) -> Result<(), Error> {
        self.report(now, Occasion::Last)
    }

    /// Closes and drops the reporter, without a report.
    pub(super) fn close(self) -> Result<(), Error> {
        let (mut reporter, context) = (self.feed.reporter, self.feed.context);
        let closed = contain(|| reporter.close());
        let dropped = contain(move || {
            drop(reporter);
            Ok(())
        });
        closed.and(dropped).map_err(|error| failed(&context, error))
    }

    fn report(&mut self, now: Moment, occasion: Occasion) -> Result<(), Error> {
        let is_scheduled = occasion == Occasion::Scheduled;
        let (due_batches, mut outcome) =
            self.timing
                .due_batches(&self.feed.context, now, is_scheduled);
        if due_batches.is_empty() || self.feed.stands_by() {
            return Ok(());
        }
        for due_batch in due_batches {
            let (roster, health) = self.parts.entry(due_batch.part).or_default();
            if !(is_scheduled && health.skips_batch()) {
                let mut attempt = Attempt::default();
                self.feed
                    .serve(&due_batch, occasion, now, roster, &mut attempt);
                outcome = outcome.and(health.record(attempt));
            }
        }
        let context = &self.feed.context;
        let has_had_time = now.since(self.start) >= context.interval().saturating_mul(3);
        if (has_had_time || occasion == Occasion::Last)
            && !std::mem::replace(&mut self.has_checked_filter, true)
        {
            context.warn_of_idle_rules(has_had_time);
        }
        if outcome.is_ok() && !self.parts.values().any(|(_, health)| health.is_failing()) {
            context.registry().resolved(REPORTER_FAILED, context.name());
        }
        outcome.map_err(|error| failed(context, error))
    }
}

impl Feed {
    fn stands_by(&self) -> bool {
        !self.is_pull && (self.reader.as_ref()).is_some_and(|(_, tenure)| tenure.stands_by())
    }

    fn serve(
        &mut self,
        due_batch: &DueBatch,
        occasion: Occasion,
        now: Moment,
        roster: &mut Roster,
        attempt: &mut Attempt,
    ) {
        // Nothing is read unless the reporter can take it, so the next interval covers this one.
        let Some(snapshot) = attempt.call(|| {
            if !self.is_pull {
                self.reporter.ready()?;
            }
            Ok(self.read(due_batch, now))
        }) else {
            return;
        };
        if matches!(due_batch.part, Part::WithInterval(Some(_))) && snapshot.series.is_empty() {
            return;
        }
        for id in roster.arrivals(&snapshot) {
            attempt.notify(|| self.reporter.added(&id));
        }
        if !self.is_pull {
            let batch = Batch::new(&self.context, &snapshot, due_batch.interval, occasion);
            attempt.call(|| self.reporter.report(&batch));
        }
        for id in roster.departures(&snapshot) {
            attempt.notify(|| self.reporter.removed(&id));
        }
    }

    fn read(&mut self, due_batch: &DueBatch, now: Moment) -> Snapshot {
        let reader = self.reader.as_mut().map(|(reader, tenure)| {
            tenure.note_read();
            reader
        });
        let mut snapshot = match (reader, due_batch.part) {
            (Some(reader), Part::All) => reader.read_at(now),
            (Some(reader), Part::WithInterval(own)) => reader.read_due(own, now),
            (None, _) => Snapshot::new(now, now, Vec::new()),
        };
        // A reader starts with its registry, which would thin out the rates of a late arrival.
        let is_later = |moment: &Moment| moment.monotonic() > snapshot.start.monotonic();
        snapshot.start = due_batch
            .not_before
            .filter(is_later)
            .unwrap_or(snapshot.start);
        snapshot
    }
}

/// Counts a failure, logs it unless it continues an earlier one, and names the reporter in it.
fn failed(context: &Context, error: Error) -> Error {
    let (registry, name) = (context.registry(), context.name());
    let message = format!("reporter `{name}` failed: {error}");
    registry.problem(REPORTER_FAILED, name, || message.clone());
    Error::new(message)
}
