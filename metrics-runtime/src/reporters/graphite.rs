//! Graphite's plaintext protocol, over TCP or UDP.
//!
//! Counts go as running totals. Carbon keeps one point per time slot and acknowledges nothing, so
//! an increase could vanish unnoticed, whereas a later total makes up for a lost one.

use std::fmt::Write;

use super::push::flat::{Counts, Flat, Point, Reading};
use super::push::names::Names;
use super::push::socket::{self, Server, Udp};
use super::push::spelling::{self, Dialect, TagRules};
use super::push::{Outbox, Sender, exporter};
use crate::Error;
use crate::report::timestamp::since_epoch;
use crate::report::units::Units;
use crate::report::{Batch, Reporter, Settings};

const PORT: u16 = 2003;

const TAGS: TagRules = TagRules {
    key: |key| match key {
        // Graphite keeps the path itself under this key.
        "name" => "exported_name".to_owned(),
        key => spelling::ascii(key, "-."),
    },
    value: |value| {
        let unsafe_char = |c: char| c.is_whitespace() || c.is_control() || ";\"".contains(c);
        let value = value.replace(unsafe_char, "_");
        match value.strip_prefix('~') {
            Some(rest) => format!("_{rest}"),
            None => spelling::non_empty(value),
        }
    },
    max_bytes: 400,
    as_stored: None,
    reserves_host: false,
};

/// Carbon reads a slash as a dot and a semicolon as the start of the tags, and strips a tilde.
fn segment(text: &str) -> String {
    let text = spelling::hyphenate(text).replace('/', "-");
    text.replace(|c: char| c.is_control() || ";\\~".contains(c), "_")
}

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let tags = settings.choice("format", &[("plain", None), ("tagged", Some(TAGS))])?;
    let dialect = Dialect {
        segment,
        max_path_bytes: 1_000,
        needs_initial_letter: false,
        tags: tags.flatten(),
    };
    let shape = Flat {
        suffixes: |field| Some(field.suffix()),
        segment,
        counts: Counts::Totals,
        units: Units::from_settings(settings)?,
    };
    let names = Names::from_settings(dialect, settings)?;
    let sender = match settings.choice("protocol", &[("tcp", false), ("udp", true)])? {
        Some(true) => Graphite::Udp {
            max_datagram_bytes: socket::max_datagram_bytes(settings, socket::UDP_BYTES)?,
            udp: Udp::from_settings(settings, PORT)?,
        },
        _ => Graphite::Tcp(Server::from_settings(settings, PORT)?),
    };
    Ok(exporter(names, shape, sender))
}

enum Graphite {
    Tcp(Server),
    Udp { udp: Udp, max_datagram_bytes: usize },
}

impl Sender<Point> for Graphite {
    fn send(&mut self, outbox: &mut Outbox<Point>, batch: &Batch<'_>) -> Result<(), Error> {
        let seconds = since_epoch(batch.time()).as_secs();
        let encode = |point: &Point, text: &mut String| write_point(point, seconds, text);
        match self {
            Self::Udp {
                udp,
                max_datagram_bytes,
            } => {
                let datagrams = socket::pack(&outbox.items, *max_datagram_bytes, encode);
                udp.send(&datagrams, &mut outbox.items)
            }
            Self::Tcp(server) => {
                let mut text = String::new();
                (outbox.items.iter()).for_each(|point| encode(point, &mut text));
                if !text.is_empty() {
                    server.send_stream(text.as_bytes())?;
                }
                outbox.items.clear();
                Ok(())
            }
        }
    }
}

fn write_point(point: &Point, seconds: u64, text: &mut String) {
    let Reading::Level(level) = point.reading else {
        return;
    };
    let _ = write!(text, "{}", point.path());
    for (key, value) in &point.name.tags {
        let _ = write!(text, ";{key}={value}");
    }
    let _ = writeln!(text, " {level} {seconds}");
}
