//! `format: rocketmq`: the broker's statistics log, at minute, hour and midnight boundaries.

mod calendar;
mod line;
mod zone;

use crate::Error;
use crate::data::{Series, Span};
use crate::report::destination::Destination;
use crate::report::{Batch, Context, Reporter, Schedule, Settings};
use calendar::Calendar;
use zone::Zone;

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let zone = match settings.text("time-zone")? {
        Some(text) => text
            .parse()
            .map_err(|why: String| settings.invalid("time-zone", why))?,
        None => Zone::UTC,
    };
    let destination = Destination::from_settings(settings)?;
    Ok(Box::new(StatsLog {
        calendar: Calendar::new(zone),
        destination,
    }))
}

struct StatsLog {
    calendar: Calendar,
    destination: Destination,
}

impl Reporter for StatsLog {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        self.calendar.start(context.registry().now());
        self.destination.open(context)
    }

    fn schedule(&self) -> Schedule {
        Schedule::boundaries(calendar::next_minute)
    }

    fn ready(&mut self) -> Result<(), Error> {
        self.destination.ready()
    }

    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        // Between boundaries a line would repeat most of the last, and sums over the log be wrong.
        if !batch.is_scheduled() {
            return Ok(());
        }
        let Some(due) = self.calendar.due(batch.snapshot().end()) else {
            return Ok(());
        };
        let naming = batch.naming();
        let mut live: Vec<&Series> = batch
            .snapshot()
            .iter()
            .filter(|series| !series.is_removed())
            .collect();
        live.sort_unstable_by_key(|series| series.id());

        let mut lines = Vec::new();
        for (span, is_due) in [
            (Span::Minute, true),
            (Span::Hour, due.hour),
            (Span::Day, due.day),
        ] {
            if is_due {
                lines.extend(
                    live.iter()
                        .filter_map(|series| line::window(series, span, naming)),
                );
            }
        }
        if due.gauges {
            lines.extend(live.iter().filter_map(|series| line::gauge(series, naming)));
        }
        self.destination.write(&lines)
    }

    fn close(&mut self) -> Result<(), Error> {
        self.destination.close()
    }
}
