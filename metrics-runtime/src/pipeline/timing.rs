//! Which of a reporter's batches are due.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::failure::contain;
use super::timetable::{Boundary, Grid};
use crate::report::{Context, Schedule};
use crate::{Error, Moment};

pub(super) enum Timing {
    /// The reporter's own interval under `None`, and one for each that a series asked for.
    Intervals {
        grids: BTreeMap<Option<Duration>, (Grid, Option<Moment>)>,
        start: Duration,
        last_look: Option<Moment>,
    },
    Every(Duration, Grid),
    Boundaries(
        Arc<dyn Fn(SystemTime) -> SystemTime + Send + Sync>,
        Boundary,
    ),
}

/// The series that go into one batch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    All,
    WithInterval(Option<Duration>),
}

/// A batch that is to be made.
pub(super) struct DueBatch {
    pub(super) part: Part,
    pub(super) interval: Duration,
    /// A time at which none of its series existed yet.
    pub(super) not_before: Option<Moment>,
}

impl Timing {
    /// Calls the reporter's code, which may panic.
    pub(super) fn new(schedule: Schedule, interval: Duration, start: Moment) -> Self {
        let origin = start.monotonic();
        match schedule {
            Schedule::Interval => Self::Intervals {
                grids: BTreeMap::from([(None, (Grid::new(origin, interval, origin), None))]),
                start: origin,
                last_look: None,
            },
            Schedule::Every(period) => Self::Every(period, Grid::new(origin, period, origin)),
            // It should not have to wait an interval to hear of the series that exist already.
            Schedule::Pull => Self::Every(interval, Grid::due_at_once(origin, interval)),
            Schedule::Boundaries(next) => {
                let first = Boundary::new(next(start.wall()), start);
                Self::Boundaries(next, first)
            }
        }
    }

    /// When something is next due, as far as is known now.
    pub(super) fn due(&self) -> Option<Duration> {
        match self {
            Self::Intervals { grids, .. } => grids.values().map(|(grid, _)| grid.due()).min(),
            Self::Every(_, grid) => Some(grid.due()),
            Self::Boundaries(_, boundary) => Some(boundary.due()),
        }
    }

    /// The batches that are due, or all of them for a report that is not scheduled. The error is
    /// that of a reporter's own schedule, which its interval then replaces.
    pub(super) fn due_batches(
        &mut self,
        context: &Context,
        now: Moment,
        is_scheduled: bool,
    ) -> (Vec<DueBatch>, Result<(), Error>) {
        let (time, usual) = (now.monotonic(), context.interval());
        let due_batch = |part, interval, not_before| DueBatch {
            part,
            interval,
            not_before,
        };
        let mut outcome = Ok(());
        let (is_due, period) = match self {
            Self::Intervals {
                grids,
                start,
                last_look,
            } => {
                let earlier = last_look.replace(now);
                let after = earlier.map_or(*start, |look| look.monotonic());
                for own in context.registry().intervals() {
                    let new = || (Grid::new(*start, own, after), earlier);
                    grids.entry(Some(own)).or_insert_with(new);
                }
                let due = grids.iter_mut().filter_map(|(own, (grid, not_before))| {
                    (!is_scheduled || grid.take(time)).then(|| {
                        due_batch(Part::WithInterval(*own), own.unwrap_or(usual), *not_before)
                    })
                });
                return (due.collect(), outcome);
            }
            Self::Every(period, grid) => (!is_scheduled || grid.take(time), *period),
            Self::Boundaries(next, boundary) => {
                let is_reached = is_scheduled && boundary.is_reached(now);
                if is_reached {
                    match contain(|| Ok(next(now.wall()))) {
                        Ok(wall) => *boundary = Boundary::new(wall, now),
                        Err(error) => {
                            *self = Self::Every(usual, Grid::new(time, usual, time));
                            outcome = Err(error);
                        }
                    }
                }
                (!is_scheduled || is_reached, usual)
            }
        };
        let due = is_due.then(|| due_batch(Part::All, period, None));
        (Vec::from_iter(due), outcome)
    }
}
