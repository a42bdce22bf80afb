//! Ganglia 3.1's XDR datagrams.
//!
//! One quote or `<` in a name or unit makes gmond's XML malformed for the whole cluster, so only
//! known characters are sent. The lengths here keep a datagram under the 1,464 bytes that it reads.

use std::num::NonZeroU32;

use super::push::fields::Field;
use super::push::flat::{Counts, Flat, Point, Reading};
use super::push::names::Names;
use super::push::socket::{Datagram, Udp};
use super::push::spelling::{self, Dialect};
use super::push::{Outbox, Sender, exporter};
use crate::Error;
use crate::data::Kind;
use crate::data::Statistic;
use crate::report::units::Units;
use crate::report::{Batch, Reporter, Settings};

const METADATA: u32 = 128;
const TEXT_VALUE: u32 = 133;
const NOT_SPOOFED: u32 = 0;
const SLOPE_BOTH: u32 = 3;

const MAX_HOST_BYTES: usize = 64;
const MAX_UNIT_BYTES: usize = 32;
const MAX_TEXT_CHARS: usize = 256;

const DIALECT: Dialect = Dialect {
    segment: |text| spelling::ascii(&spelling::hyphenate(text), "-"),
    max_path_bytes: 200,
    needs_initial_letter: false,
    tags: None,
};

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let units = Units::from_settings(settings)?;
    let shape = Flat {
        suffixes: |field| Some(field.suffix()),
        segment: DIALECT.segment,
        counts: Counts::Totals,
        units,
    };
    let names = Names::from_settings(DIALECT, settings)?;
    // Flink's key is checked, but the address alone decides whether a datagram is multicast.
    settings.choice("addressingMode", &[("multicast", ()), ("unicast", ())])?;
    let ttl = settings.parse("ttl")?.unwrap_or(1);
    let mut sender = Ganglia {
        units,
        tmax: settings.parse("tmax")?.map_or(60, NonZeroU32::get),
        dmax: settings.parse("dmax")?.unwrap_or(0),
        udp: Udp::from_settings(settings, 8649)?,
    };
    sender.udp.multicast_ttl = ttl;
    Ok(exporter(names, shape, sender))
}

struct Ganglia {
    units: Units,
    /// Seconds after which a value counts as stale.
    tmax: u32,
    /// Seconds after which a metric is deleted; zero for never.
    dmax: u32,
    udp: Udp,
}

impl Sender<Point> for Ganglia {
    fn send(&mut self, outbox: &mut Outbox<Point>, batch: &Batch<'_>) -> Result<(), Error> {
        let host = spelling::shorten(&spelling::ascii(batch.task().host(), "-."), MAX_HOST_BYTES);
        let datagrams: Vec<Datagram> = (outbox.items.iter())
            .flat_map(|point| self.datagrams(point, &host))
            .collect();
        self.udp.send(&datagrams, &mut outbox.items)
    }
}

impl Ganglia {
    /// Metadata goes before every value: a gmond that has restarted hides values until it has some,
    /// and a sender cannot tell that it has restarted.
    fn datagrams(&self, point: &Point, host: &str) -> [Datagram; 2] {
        let name = point.path().to_string();
        let group = (point.name.path.rsplit_once('.')).map_or("", |(group, _)| group);
        let (kind, value) = match &point.reading {
            Reading::Increase(increase, _) => ("double", increase.to_string()),
            Reading::Level(level) => ("double", level.to_string()),
            Reading::Text(text) => {
                let printable = |c: char| if matches!(c, ' '..='~') { c } else { '?' };
                let text = text.chars().take(MAX_TEXT_CHARS).map(printable);
                ("string", text.collect())
            }
        };
        let start = |id| {
            Xdr(Vec::new())
                .int(id)
                .texts([host, &name])
                .int(NOT_SPOOFED)
        };
        let metadata = start(METADATA)
            .texts([kind, &name, &self.unit(point)])
            .int(SLOPE_BOTH)
            .int(self.tmax)
            .int(self.dmax)
            .int(3)
            .texts(["GROUP", group, "TITLE", &name, "DESC", &name]);
        let value = start(TEXT_VALUE).texts(["%s", &value]);
        [(metadata, 0), (value, 1)].map(|(Xdr(bytes), items)| Datagram { bytes, items })
    }

    fn unit(&self, point: &Point) -> String {
        match (point.field, point.id.kind()) {
            (Field::Rate | Field::MeterRate | Field::MeanRate | Field::MovingRate(_), _) => {
                self.units.rate_name("events")
            }
            (Field::Of(Statistic::Count, _), Kind::Meter) => "events".to_owned(),
            (Field::Of(statistic, _), _) if !statistic.has_unit() => String::new(),
            (_, Kind::Timer | Kind::Function) => self.units.duration.plural().to_owned(),
            _ => point.id.unit().map_or(String::new(), |unit| {
                spelling::shorten(&spelling::ascii(unit, "-./% "), MAX_UNIT_BYTES)
            }),
        }
    }
}

struct Xdr(Vec<u8>);

impl Xdr {
    fn int(mut self, value: u32) -> Self {
        self.0.extend(value.to_be_bytes());
        self
    }

    fn texts<const N: usize>(mut self, texts: [&str; N]) -> Self {
        for text in texts {
            self = self.int(text.len() as u32);
            self.0.extend(text.as_bytes());
            self.0.resize(self.0.len().next_multiple_of(4), 0);
        }
        self
    }
}
