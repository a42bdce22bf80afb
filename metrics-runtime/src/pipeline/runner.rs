//! Takes one reporter through its life. Threads and `tick(now)` both drive this.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::roster::Roster;
use super::timetable::{Boundary, Grid};
use crate::config::Planned;

use crate::data::Snapshot;
use crate::registry::Problem;
use crate::report::{Batch, Context, Reporter, Schedule};
use crate::settings::Settings;
use crate::{Error, Moment, Reader, Registry};

pub(super) const REPORTER_FAILED: Problem = Problem::new("reporter_failed");

/// A reporter that has not been opened.
pub(super) struct Unopened {
    reporter: Box<dyn Reporter>,
    context: Context,
    reader: Option<Reader>,
    settings: Settings,
    start: Moment,
}

/// An open reporter, with its cursor and its timetable.
pub(super) struct Runner {
    reporter: Box<dyn Reporter>,
    context: Context,
    /// None for a pull reporter, which reads by itself.
    push: Option<Push>,
}

struct Push {
    /// None for a reporter that only wants to be woken.
    reader: Option<Reader>,
    timing: Timing,
    rosters: BTreeMap<Part, Roster>,
}

enum Timing {
    /// The reporter's own interval under `None`, and one for each that a series asked for.
    Intervals {
        grids: BTreeMap<Option<Duration>, Grid>,
        start: Duration,
        last_tick: Duration,
    },
    Every(Duration, Grid),
    Boundaries(Box<dyn Fn(Moment) -> Boundary + Send>, Boundary),
}

/// The series that go into one batch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    All(Duration),
    WithInterval(Option<Duration>),
}

impl Unopened {
    pub(super) fn new(planned: Planned, registry: &Registry, start: Moment) -> Self {
        let context = Context::new(
            &planned.name,
            registry.clone(),
            planned.interval,
            planned.profile,
        );
        Self {
            // Made now, so that the first interval misses nothing however long opening takes.
            reader: (!planned.reads_for_itself).then(|| context.reader()),
            reporter: planned.reporter,
            settings: planned.settings,
            context,
            start,
        }
    }

    pub(super) fn name(&self) -> &str {
        self.context.name()
    }

    pub(super) fn open(self) -> Result<Runner, Error> {
        let Self {
            mut reporter,
            context,
            reader,
            settings,
            start,
        } = self;
        let opened = contain(move || {
            reporter.open(&context)?;
            let push = Timing::new(reporter.schedule(), context.interval(), start).map(|timing| {
                let rosters = BTreeMap::new();
                Push {
                    reader,
                    timing,
                    rosters,
                }
            });
            Ok(Runner {
                reporter,
                context,
                push,
            })
        });
        opened.map_err(|error| settings.place(error))
    }
}

impl Runner {
    /// When `tick` next has something to do, as far as is known now.
    pub(super) fn due(&self) -> Option<Duration> {
        match &self.push.as_ref()?.timing {
            Timing::Intervals { grids, .. } => grids.values().map(Grid::due).min(),
            Timing::Every(_, grid) => Some(grid.due()),
            Timing::Boundaries(_, boundary) => Some(boundary.due()),
        }
    }

    /// Makes the reports that are due.
    pub(super) fn tick(&mut self, now: Moment) {
        // A failure has been counted and logged, and there is no caller to tell.
        let _ = self.report(now, true);
    }

    /// Reports everything, and leaves the timetable as it is.
    pub(super) fn flush(&mut self, now: Moment) -> Result<(), Error> {
        self.report(now, false)
    }

    /// Closes and drops the reporter, without a report.
    pub(super) fn close(self) -> Result<(), Error> {
        let Self {
            mut reporter,
            context,
            ..
        } = self;
        let closed = contain(|| reporter.close());
        let dropped = contain(move || {
            drop(reporter);
            Ok(())
        });
        closed.and(dropped).map_err(|error| failed(&context, error))
    }

    fn report(&mut self, now: Moment, scheduled: bool) -> Result<(), Error> {
        let Some(push) = &mut self.push else {
            return Ok(());
        };
        let parts = push.timing.parts(&self.context, now, scheduled);
        if parts.is_empty() {
            return Ok(());
        }
        let mut outcome = Ok(());
        for part in parts {
            let sent = push.send(&mut *self.reporter, &self.context, part, now, scheduled);
            outcome = outcome.and(sent);
        }
        if outcome.is_ok() {
            self.context
                .registry()
                .resolved(REPORTER_FAILED, self.context.name());
        }
        outcome.map_err(|error| failed(&self.context, error))
    }
}

impl Push {
    fn send(
        &mut self,
        reporter: &mut dyn Reporter,
        context: &Context,
        part: Part,
        now: Moment,
        scheduled: bool,
    ) -> Result<(), Error> {
        // Nothing is read unless the reporter can take it, so the next interval covers this one.
        contain(|| reporter.ready())?;
        let snapshot = contain(|| {
            Ok(match (&mut self.reader, part) {
                (Some(reader), Part::All(_)) => reader.read_at(now),
                (Some(reader), Part::WithInterval(own)) => reader.read_due(own, now),
                (None, _) => Snapshot {
                    start: now,
                    end: now,
                    series: Vec::new(),
                },
            })
        })?;
        let interval = match part {
            Part::All(period) => period,
            Part::WithInterval(own) => own.unwrap_or(context.interval()),
        };
        if matches!(part, Part::WithInterval(Some(_))) && snapshot.iter().next().is_none() {
            return Ok(());
        }
        let roster = self.rosters.entry(part).or_default();
        let mut outcome = Ok(());
        for id in roster.arrivals(&snapshot) {
            outcome = outcome.and(notify(|| reporter.added(&id)));
        }
        let batch = Batch::new(context, &snapshot, interval, scheduled);
        outcome = outcome.and(contain(|| reporter.report(&batch)));
        for id in roster.departures(&snapshot) {
            outcome = outcome.and(notify(|| reporter.removed(&id)));
        }
        outcome
    }
}

impl Timing {
    fn new(schedule: Schedule, interval: Duration, start: Moment) -> Option<Self> {
        let origin = start.monotonic();
        Some(match schedule {
            Schedule::Pull => return None,
            Schedule::Interval => Self::Intervals {
                grids: BTreeMap::from([(None, Grid::new(origin, interval, origin))]),
                start: origin,
                last_tick: origin,
            },
            Schedule::Every(period) => Self::Every(period, Grid::new(origin, period, origin)),
            Schedule::Boundaries(next) => {
                let next = move |now: Moment| {
                    let wall = contain(|| Ok(next(now.wall())));
                    Boundary::new(wall.unwrap_or_else(|_| now.wall() + interval), now)
                };
                let first = next(start);
                Self::Boundaries(Box::new(next), first)
            }
        })
    }

    /// The parts that are due, or all of them for a report that is not `scheduled`.
    fn parts(&mut self, context: &Context, now: Moment, scheduled: bool) -> Vec<Part> {
        let time = now.monotonic();
        let (is_due, period) = match self {
            Self::Intervals {
                grids,
                start,
                last_tick,
            } => {
                for own in context.registry().intervals() {
                    grids
                        .entry(Some(own))
                        .or_insert_with(|| Grid::new(*start, own, *last_tick));
                }
                *last_tick = time;
                let due = grids.iter_mut().filter_map(|(own, grid)| {
                    (!scheduled || grid.take(time)).then_some(Part::WithInterval(*own))
                });
                return due.collect();
            }
            Self::Every(period, grid) => (!scheduled || grid.take(time), *period),
            Self::Boundaries(next, boundary) => {
                let is_reached = scheduled && boundary.is_reached(now);
                if is_reached {
                    *boundary = next(now);
                }
                (!scheduled || is_reached, context.interval())
            }
        };
        Vec::from_iter(is_due.then_some(Part::All(period)))
    }
}

/// Counts a failure, logs it unless it continues an earlier one, and names the reporter in it.
fn failed(context: &Context, error: Error) -> Error {
    let (registry, name) = (context.registry(), context.name());
    let message = format!("reporter `{name}` failed: {error}");
    registry.problem(REPORTER_FAILED, name, || message.clone());
    Error::new(message)
}

fn notify(notice: impl FnOnce()) -> Result<(), Error> {
    contain(|| {
        notice();
        Ok(())
    })
}

/// Turns a panic in other people's code into an error.
pub(super) fn contain<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|panic| Err(Error::new(format!("it panicked: {}", message(&*panic)))))
}

fn message(panic: &(dyn Any + Send)) -> &str {
    let owned = || panic.downcast_ref::<String>().map(String::as_str);
    panic
        .downcast_ref::<&str>()
        .copied()
        .or_else(owned)
        .unwrap_or("no message")
}
