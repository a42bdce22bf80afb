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

#[derive(Clone, Copy)]
enum Format {
    Text,
    Json,
    Fields,
    Storm,
}

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let formats = [
        ("text", Some(Format::Text)),
        ("json", Some(Format::Json)),
        ("fields", Some(Format::Fields)),
        ("storm", Some(Format::Storm)),
        // It keeps its own schedule, so it is a reporter of its own.
        ("rocketmq", None),
    ];
    let Some(format) = settings
        .choice("format", &formats)?
        .unwrap_or(Some(Format::Text))
    else {
        return super::rocketmq::create(settings);
    };
    Ok(Box::new(LogReporter {
        format,
        rows: match format {
            Format::Json | Format::Fields => json::Rows::from_settings(settings)?,
            _ => json::Rows::default(),
        },
        records: fields::Records::default(),
        destination: Destination::from_settings(settings)?,
    }))
}

struct LogReporter {
    format: Format,
    rows: json::Rows,
    records: fields::Records,
    destination: Destination,
}

impl Reporter for LogReporter {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        self.destination.open(context)
    }

    fn ready(&mut self) -> Result<(), Error> {
        self.destination.ready()
    }

    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let lines = match self.format {
            Format::Text => text::lines(batch, !self.destination.is_logger()),
            Format::Fields if self.destination.is_logger() => {
                self.records.write(self.rows.of(batch))
            }
            Format::Json | Format::Fields => self.rows.lines(batch),
            Format::Storm => storm::lines(batch),
        };
        self.destination.write(&lines)
    }

    fn close(&mut self) -> Result<(), Error> {
        self.destination.close()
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
