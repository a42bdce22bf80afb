//! StatsD and DogStatsD over UDP or a Unix socket.
//!
//! Distributions go as gauges of their statistics. The protocol's timers want every single value,
//! which would put the cost of a datagram on each call.

use std::fmt::Write;

use super::push::fields::Field;
use super::push::flat::{Counts, Flat, Point, Reading};
use super::push::names::Names;
use super::push::socket::{self, Datagram, Udp};
use super::push::spelling::{self, DATADOG, Dialect};
#[cfg(unix)]
use super::push::unix_socket::UnixSocket;
use super::push::{Outbox, Sender, datadog_variables, exporter};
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
    let (settings, tags) = match format {
        Format::Plain => (settings.clone(), Vec::new()),
        Format::DogStatsd => for_agent(settings)?,
    };
    let transport = Transport::from_settings(&settings)?;
    let sender = Statsd {
        format,
        tags,
        max_datagram_bytes: socket::max_datagram_bytes(&settings, transport.datagram_bytes())?,
        transport,
    };
    Ok(exporter(names, shape, sender))
}

/// The settings with what Datadog's variables add, and the tags for every line.
fn for_agent(settings: &Settings) -> Result<(Settings, Vec<String>), Error> {
    let with_variables = datadog_variables::are_wanted(settings, settings.contains("host"))?;
    let mut tags = datadog_variables::tags(settings, with_variables)?;
    if !with_variables {
        return Ok((settings.clone(), tags));
    }
    tags.extend(datadog_variables::entity_tag());
    Ok((datadog_variables::for_agent(settings)?, tags))
}

enum Transport {
    Udp(Udp),
    #[cfg(unix)]
    Unix(UnixSocket),
}

impl Transport {
    fn from_settings(settings: &Settings) -> Result<Self, Error> {
        match settings.parse::<std::path::PathBuf>("socket")? {
            None => Udp::from_settings(settings, 8125).map(Self::Udp),
            Some(_) if settings.contains("host") => {
                Err(settings.invalid("socket", "give either this or `host`"))
            }
            #[cfg(unix)]
            Some(path) => {
                let timeout = super::push::timeout(settings)?;
                Ok(Self::Unix(UnixSocket { path, timeout }))
            }
            #[cfg(not(unix))]
            Some(_) => Err(settings.invalid("socket", "this system has no Unix datagram sockets")),
        }
    }

    fn datagram_bytes(&self) -> usize {
        match self {
            Self::Udp(_) => socket::UDP_BYTES,
            // The Datadog Agent reads 8 KiB, but macOS lets a socket send only 2.
            #[cfg(unix)]
            Self::Unix(_) if cfg!(target_os = "linux") => 8_192,
            #[cfg(unix)]
            Self::Unix(_) => 2_048,
        }
    }

    fn send(&mut self, datagrams: &[Datagram], points: &mut Vec<Point>) -> Result<(), Error> {
        match self {
            Self::Udp(udp) => udp.send(datagrams, points),
            #[cfg(unix)]
            Self::Unix(socket) => socket.send(datagrams, points),
        }
    }
}

struct Statsd {
    format: Format,
    tags: Vec<String>,
    max_datagram_bytes: usize,
    transport: Transport,
}

impl Sender<Point> for Statsd {
    fn send(&mut self, outbox: &mut Outbox<Point>, _: &Batch<'_>) -> Result<(), Error> {
        let encode =
            |point: &Point, text: &mut String| write_point(self.format, point, &self.tags, text);
        let datagrams = socket::pack(&outbox.items, self.max_datagram_bytes, encode);
        self.transport.send(&datagrams, &mut outbox.items)
    }
}

fn write_point(format: Format, point: &Point, common_tags: &[String], text: &mut String) {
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
    let mut separator = "|#";
    for (key, value) in &point.name.tags {
        text.extend([std::mem::replace(&mut separator, ","), key, ":", value]);
    }
    for tag in common_tags {
        text.extend([std::mem::replace(&mut separator, ","), tag]);
    }
    text.push('\n');
}
