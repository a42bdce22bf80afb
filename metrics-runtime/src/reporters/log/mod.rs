//! The `log` reporter: a format and a destination.

mod fields;
mod json;
mod storm;
mod text;

use crate::data::Series;
use crate::error::Error;
use crate::id::text::Quoted;
use crate::report::destination::Destination;
use crate::report::{Batch, Context, Reporter, Settings};

enum Format {
    Text(text::Text),
    Json(json::Rows),
    Fields(json::Rows, fields::Records),
    Storm,
}

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let names = ["text", "json", "fields", "storm", "rocketmq"].map(|name| (name, name));
    let format = match settings.choice("format", &names)? {
        Some("json") => Format::Json(json::Rows::from_settings(settings)?),
        Some("fields") => Format::Fields(json::Rows::from_settings(settings)?, Default::default()),
        Some("storm") => Format::Storm,
        // It keeps its own schedule, so it is a reporter of its own.
        Some("rocketmq") => return super::rocketmq::create(settings),
        _ => Format::Text(text::Text::parse(settings)?),
    };
    Ok(Box::new(LogReporter {
        format,
        destination: Destination::from_settings(settings)?,
    }))
}

struct LogReporter {
    format: Format,
    destination: Destination,
}

impl Reporter for LogReporter {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        if let Format::Text(text) = &mut self.format {
            text.open(context);
        }
        self.destination.open(context)
    }

    fn ready(&mut self) -> Result<(), Error> {
        self.destination.ready()
    }

    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let lines = match &mut self.format {
            Format::Text(text) => text.report(batch, !self.destination.is_logger()),
            Format::Fields(rows, records) if self.destination.is_logger() => {
                records.write(rows.of(batch))
            }
            Format::Json(rows) | Format::Fields(rows, _) => rows.lines(batch),
            Format::Storm => storm::lines(batch),
        };
        self.destination.write(&lines)
    }

    fn close(&mut self) -> Result<(), Error> {
        let summary = match &mut self.format {
            Format::Text(text) => text.summary(),
            _ => Vec::new(),
        };
        let written = if summary.is_empty() {
            Ok(())
        } else {
            self.destination.write(&summary)
        };
        self.destination.close().and(written)
    }
}

/// The series that `wanted` keeps, each with its identifier, in the order of those.
fn sorted<'a>(batch: &Batch<'a>, wanted: fn(&Series) -> bool) -> Vec<(String, &'a Series)> {
    let mut rows: Vec<_> = (batch.snapshot().iter())
        .filter(|series| wanted(series))
        .map(|series| (batch.naming().identifier(series.id()), series))
        .collect();
    rows.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.id().cmp(b.1.id())));
    rows
}

/// `name{key=value}`, or the name alone.
fn with_labels<'a>(name: &str, labels: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let labels: Vec<_> = labels
        .map(|(key, value)| format!("{key}={}", Quoted(value)))
        .collect();
    if labels.is_empty() {
        name.to_owned()
    } else {
        format!("{name}{{{}}}", labels.join(","))
    }
}
