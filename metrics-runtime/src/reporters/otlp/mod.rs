//! OpenTelemetry's protocol, as protobuf over HTTP.

mod exponential;
mod metrics;
mod proto;
mod rows;

use std::collections::BTreeMap;

use prost::Message;

use self::proto::Attribute;
use self::rows::{Row, Rows, Temporality};
use super::push::http::{Api, Poster};
use super::push::names::Names;
use super::push::spelling::{self, Dialect, TagRules};
use super::push::{Outbox, Sender, exporter};
use crate::Error;
use crate::report::{Batch, Reporter, Settings};

const API: Api = Api {
    path: "/v1/metrics",
    content_type: "application/x-protobuf",
    // Some receivers stop at 1 MiB.
    max_body_bytes: 1_000_000,
    complaint: |body| {
        let partial = proto::Response::decode(body).ok()?.partial_success?;
        let (rejected, why) = (partial.rejected_data_points, partial.error_message);
        (rejected > 0).then(|| format!("it rejected {rejected} points: {why}"))
    },
};

/// The protocol carries any text.
const DIALECT: Dialect = Dialect {
    segment: |text| spelling::non_empty(text.to_owned()),
    max_path_bytes: 240,
    needs_initial_letter: false,
    tags: Some(TagRules {
        key: str::to_owned,
        value: str::to_owned,
        max_bytes: 1_024,
        ignores_case: false,
        reserves_host: false,
    }),
};

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let temporalities = [
        ("cumulative", Temporality::Cumulative),
        ("delta", Temporality::Delta),
    ];
    let temporality = settings.choice("temporality", &temporalities)?;
    let shape = Rows::new(temporality.unwrap_or(Temporality::Cumulative));
    let resource = BTreeMap::from_iter(settings.map("resource")?.unwrap_or_default());
    let sender = Otlp {
        poster: Poster::from_settings(API, "http://localhost:4318", settings)?,
        resource,
    };
    Ok(exporter(Names::new(DIALECT, true), shape, sender))
}

struct Otlp {
    poster: Poster,
    resource: BTreeMap<String, String>,
}

impl Sender<Row> for Otlp {
    fn send(&mut self, outbox: &mut Outbox<Row>, batch: &Batch<'_>) -> Result<(), Error> {
        let (resource, host) = (&mut self.resource, batch.task().host());
        (resource.entry("service.name".into())).or_insert_with(|| batch.task().component().into());
        (resource.entry("host.name".into())).or_insert_with(|| host.to_owned());
        // Without it, the totals of two processes on one host would pass for one series.
        (resource.entry("service.instance.id".into()))
            .or_insert_with(|| format!("{host}:{}", std::process::id()));
        (self.poster).send(outbox, batch, |rows| request(resource, rows))
    }
}

fn request(resource: &BTreeMap<String, String>, rows: &[Row]) -> Vec<u8> {
    let attributes = resource.iter();
    let attributes = attributes.map(|(key, value)| Attribute::new(key, value));
    let scope_metrics = vec![proto::ScopeMetrics {
        scope: proto::Scope {
            name: "metertree".to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
        },
        metrics: metrics::of(rows),
    }];
    let resource_metrics = vec![proto::ResourceMetrics {
        resource: proto::Resource {
            attributes: attributes.collect(),
        },
        scope_metrics,
    }];
    proto::Request { resource_metrics }.encode_to_vec()
}
