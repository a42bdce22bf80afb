//! StatsD and DogStatsD over UDP.
//!
//! Distributions go as gauges of their statistics. The protocol's timers want every single value,
//! which would put the cost of a datagram on each call.

use std::fmt::Write;

use super::push::fields::Field;
use super::push::flat::{Counts, Flat, Point, Reading};
use super::push::names::Names;
use super::push::socket::{self, Udp};
use super::push::spelling::{self, DATADOG, Dialect};
use super::push::{Outbox, Sender, exporter};
use crate::Error;
use crate::report::units::Units;
use crate::report::{Batch, Reporter, Settings};

const PLAIN: Dialect = Dialect {
    // Flink turns a colon into a hyphen, and the server does the same to a slash.
    segment: |text| spelling::ascii(&text.replace([':', '/'], "-"), "-"),
    max_path_bytes: 600,
    needs_initial_letter: false,
    tags: None,
};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Plain,
    DogStatsd,
}

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let formats = [("plain", Format::Plain), ("dogstatsd", Format::DogStatsd)];
    let format = (settings.choice("format", &formats)?).unwrap_or(Format::Plain);
    let dialect = match format {
        Format::Plain => PLAIN,
        Format::DogStatsd => DATADOG,
    };
    let counts = [("delta", Counts::Increases), ("total", Counts::Totals)];
    let shape = Flat {
        suffixes: |field| match field {
            Field::Counter => Some(""),
            field => Some(field.suffix()),
        },
        segment: dialect.segment,
        counts: (settings.choice("counts", &counts)?).unwrap_or(Counts::Increases),
        units: Units::from_settings(settings)?,
    };
    let names = Names::from_settings(dialect, settings)?;
    let sender = Statsd {
        format,
        max_datagram_bytes: socket::max_datagram_bytes(settings)?,
        udp: Udp::from_settings(settings, 8125)?,
    };
    Ok(exporter(names, shape, sender))
}

struct Statsd {
    format: Format,
    max_datagram_bytes: usize,
    udp: Udp,
}

impl Sender<Point> for Statsd {
    fn send(&mut self, outbox: &mut Outbox<Point>, _: &Batch<'_>) -> Result<(), Error> {
        let encode = |point: &Point, text: &mut String| write_point(self.format, point, text);
        let datagrams = socket::pack(&outbox.items, self.max_datagram_bytes, encode);
        self.udp.send(&datagrams, &mut outbox.items)
    }
}

fn write_point(format: Format, point: &Point, text: &mut String) {
    let path = point.path();
    let _ = match &point.reading {
        Reading::Increase(increase, _) => write!(text, "{path}:{increase}|c"),
        // Plain StatsD takes a signed gauge for a change, so the gauge is set to zero first.
        Reading::Level(level) if level.as_f64() < 0.0 && format == Format::Plain => {
            write!(text, "{path}:0|g\n{path}:{level}|g")
        }
        Reading::Level(level) => write!(text, "{path}:{level}|g"),
        Reading::Text(_) => return,
    };
    for (at, (key, value)) in point.name.tags.iter().enumerate() {
        let separator = if at == 0 { "|#" } else { "," };
        let _ = write!(text, "{separator}{key}:{value}");
    }
    text.push('\n');
}
