//! OpenTelemetry's protocol, as protobuf over HTTP.

mod histograms;
mod metrics;
mod proto;
mod rows;
mod units;
mod variables;

use std::borrow::Cow;
use std::collections::BTreeMap;

use prost::Message;

use self::metrics::Style;
use self::proto::Attribute;
use self::rows::{Row, Rows, Temporality};
pub(crate) use self::variables::complete;
use super::push::http::{Api, Poster};
use super::push::names::Names;
use super::push::spelling::{self, Dialect, TagRules};
use super::push::{Outbox, Sender, exporter};
use crate::Error;
use crate::net::client::Url;
use crate::report::{Batch, Reporter, Settings};

const API: Api = Api {
    path: Cow::Borrowed("/v1/metrics"),
    content_type: "application/x-protobuf",
    // Some receivers stop at 1 MiB.
    max_body_bytes: 1_000_000,
    complaint: |body| {
        let partial = proto::Response::decode(body).ok()?.partial_success?;
        let (rejected, why) = (partial.rejected_data_points, partial.error_message);
        (rejected > 0).then(|| format!("it rejected {rejected} points: {why}"))
    },
    // Some receivers answer in plain text.
    reason: |body| match proto::Status::decode(body) {
        Ok(status) if !status.message.is_empty() => status.message,
        _ => String::from_utf8_lossy(body).into_owned(),
    },
    may_retry: |status| matches!(status, 429 | 503),
};

/// The protocol carries any text.
const DIALECT: Dialect = Dialect {
    segment: |text| spelling::non_empty(text.to_owned()),
    max_path_bytes: 240,
    needs_initial_letter: false,
    tags: Some(TagRules {
        // Prometheus makes underscores of the rest, and refuses a request with such a key.
        key: |key| match key.contains(|c: char| c.is_ascii_alphanumeric()) {
            true => key.to_owned(),
            false => format!("key_{}", spelling::ascii(key, "")),
        },
        value: str::to_owned,
        max_bytes: 1_024,
        as_stored: None,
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
        poster: poster(settings)?,
        style: Style::read(settings)?,
        resource,
    };
    Ok(exporter(Names::new(DIALECT, true), shape, sender))
}

/// Reads `protocol`, `endpoint` and `path`, and the keys of a [`Poster`].
fn poster(settings: &Settings) -> Result<Poster, Error> {
    let protocol = settings.parse::<String>("protocol")?;
    if protocol.is_some_and(|name| !name.eq_ignore_ascii_case("http/protobuf")) {
        let why = "only `http/protobuf` is offered, which a Collector takes on port 4318";
        return Err(settings.invalid("protocol", why));
    }
    let mut api = API;
    match settings.parse::<String>("path")? {
        Some(path) if path.starts_with('/') => api.path = path.into(),
        Some(_) => return Err(settings.invalid("path", "must start with a slash")),
        None => {}
    }
    let Some(endpoint) = settings.secret("endpoint")? else {
        return Poster::from_settings(api, "http://localhost:4318", settings);
    };
    if settings.contains("url") {
        return Err(settings.invalid("endpoint", "give either this or `url`"));
    }
    let endpoint = endpoint.expose();
    Url::parse(endpoint).map_err(|why| settings.invalid("endpoint", why))?;
    let (base, query) = endpoint.split_at(endpoint.find('?').unwrap_or(endpoint.len()));
    let url = format!("{}{}{query}", base.trim_end_matches('/'), api.path);
    Poster::from_settings(api, &url, settings)
}

struct Otlp {
    poster: Poster,
    style: Style,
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
        (self.poster).send(outbox, batch, |rows| request(resource, rows, &self.style))
    }
}

fn request(resource: &BTreeMap<String, String>, rows: &[Row], style: &Style) -> Vec<u8> {
    let attributes = resource.iter();
    let attributes = attributes.map(|(key, value)| Attribute::new(key, value));
    let scope_metrics = vec![proto::ScopeMetrics {
        scope: proto::Scope {
            name: "metertree".to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
        },
        metrics: metrics::of(rows, style),
    }];
    let resource_metrics = vec![proto::ResourceMetrics {
        resource: proto::Resource {
            attributes: attributes.collect(),
        },
        scope_metrics,
    }];
    proto::Request { resource_metrics }.encode_to_vec()
}
