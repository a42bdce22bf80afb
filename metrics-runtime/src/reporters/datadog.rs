//! Datadog's series API, version 2.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::push::fields::Field;
use super::push::flat::{Counts, Flat, Point, Reading};
use super::push::http::{Api, Poster};
use super::push::names::{Name, Names};
use super::push::spelling::DATADOG;
use super::push::{Outbox, Sender, datadog_variables, exporter};
use crate::Error;
use crate::data::Statistic;
use crate::report::timestamp::since_epoch;
use crate::report::units::Units;
use crate::report::{Batch, Reporter, Settings};

const COUNT: u8 = 1;
const GAUGE: u8 = 3;

/// Half of what Datadog allows a point to be ahead of its clock.
const MAX_LEAD_SECONDS: u64 = 300;

/// Each is chosen by its name or by its domain, as in `DD_SITE`.
const SITES: [(&str, &str); 9] = [
    ("US", "datadoghq.com"),
    ("EU", "datadoghq.eu"),
    ("US3", "us3.datadoghq.com"),
    ("US5", "us5.datadoghq.com"),
    ("AP1", "ap1.datadoghq.com"),
    ("AP2", "ap2.datadoghq.com"),
    ("UK1", "uk1.datadoghq.com"),
    ("GOV", "ddog-gov.com"),
    ("GOV2", "us2.ddog-gov.com"),
];

const API: Api = Api {
    path: Cow::Borrowed("/api/v2/series"),
    content_type: "application/json",
    // The limit is 512,000 on the wire, which this keeps with or without compression.
    max_body_bytes: 500_000,
    complaint: |body| {
        let reply: Json = serde_json::from_slice(body).ok()?;
        Some(format!("it says {}", reply.get("errors")?.get(0)?))
    },
    reason: |body| String::from_utf8_lossy(body).into_owned(),
    may_retry: |status| !matches!(status, 400 | 422),
};

/// Datadog's own names, as Flink has them. Each metric is billed, so there are few.
fn suffix(field: Field) -> Option<&'static str> {
    match field {
        Field::Counter | Field::MeterRate => Some(""),
        Field::Of(Statistic::Mean, _) => Some(".avg"),
        Field::Of(Statistic::P50, _) => Some(".median"),
        Field::Of(Statistic::P95, _) => Some(".95percentile"),
        Field::Of(Statistic::P99, _) => Some(".99percentile"),
        Field::Of(Statistic::Quantile(_) | Statistic::StdDev, _) => None,
        Field::MeanRate | Field::MovingRate(_) => None,
        _ => Some(field.suffix()),
    }
}

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let with_variables = datadog_variables::are_wanted(settings, settings.contains("apikey"))?;
    let settings = &match with_variables {
        true => datadog_variables::for_api(settings),
        false => settings.clone(),
    };
    let shape = Flat {
        suffixes: suffix,
        segment: DATADOG.segment,
        counts: Counts::Increases,
        units: Units::from_settings(settings)?,
    };
    let names = Names::from_settings(DATADOG, settings)?;
    let tags = datadog_variables::tags(settings, with_variables)?;
    let mut poster = Poster::from_settings(API, &site_url(settings)?, settings)?;
    let key = settings.required("apikey", Settings::secret)?;
    (poster.add_header("DD-API-KEY", key.expose()))
        .map_err(|why| settings.invalid("apikey", why))?;
    let sender = Datadog {
        poster,
        tags,
        stamped: HashMap::new(),
    };
    Ok(exporter(names, shape, sender))
}

fn site_url(settings: &Settings) -> Result<String, Error> {
    let choices = [SITES, SITES.map(|(_, domain)| (domain, domain))].concat();
    let domain = settings.choice("dataCenter", &choices)?;
    Ok(format!("https://api.{}", domain.unwrap_or(SITES[0].1)))
}

struct Datadog {
    poster: Poster,
    tags: Vec<String>,
    /// The second of each series' latest point, until that second is over.
    stamped: HashMap<Arc<Name>, u64>,
}

impl Datadog {
    /// Gives each series the second for its points, and takes out the points that have to wait.
    ///
    /// Datadog keeps one point per second, so a second count would replace the first. A scheduled
    /// report leaves it for the next. A flush or the last report cannot, and takes the next second.
    fn stamp(&mut self, points: &mut Vec<Point>, batch: &Batch<'_>) -> Vec<Point> {
        let now = since_epoch(batch.time()).as_secs();
        // A stamp that is further ahead dates from before the clock was set back.
        let unexpired = now..=now + MAX_LEAD_SECONDS;
        self.stamped.retain(|_, stamp| unexpired.contains(stamp));

        let mut stamps = HashMap::new();
        let must_wait = |point: &mut Point| {
            let stamp = self.stamped.get(&point.name).map_or(now, |last| last + 1);
            let may_go = stamp == now || (!batch.is_scheduled() && unexpired.contains(&stamp));
            if may_go {
                stamps.insert(Arc::clone(&point.name), stamp);
            }
            !may_go
        };
        let waiting = points.extract_if(.., must_wait).collect();
        self.stamped.extend(stamps);
        waiting
    }
}

impl Sender<Point> for Datadog {
    fn send(&mut self, outbox: &mut Outbox<Point>, batch: &Batch<'_>) -> Result<(), Error> {
        (outbox.items).retain(|point| !matches!(point.reading, Reading::Text(_)));
        let waiting = self.stamp(&mut outbox.items, batch);
        let result = self.poster.send(outbox, batch, |points| {
            let series = points.iter().map(|point| {
                let stamp = self.stamped.get(&point.name).copied().unwrap_or_default();
                series(point, stamp, &self.tags, batch.task().host()).to_string()
            });
            format!(r#"{{"series":[{}]}}"#, series.collect::<Vec<_>>().join(",")).into()
        });
        outbox.items.extend(waiting);
        result
    }
}

fn series(point: &Point, stamp: u64, common_tags: &[String], own_host: &str) -> Json {
    let (hosts, tags): (Vec<_>, Vec<_>) = point.name.tags.iter().partition(|tag| tag.0 == "host");
    let host = hosts.first().map_or(own_host, |(_, host)| host);
    let tags = tags.iter().map(|(key, value)| format!("{key}:{value}"));
    let mut series = json!({
        "metric": point.path().to_string(),
        "type": GAUGE,
        "tags": tags.chain(common_tags.iter().cloned()).collect::<Vec<_>>(),
        "resources": [{ "type": "host", "name": host }],
    });
    let value = match point.reading {
        Reading::Increase(increase, over) => {
            series["type"] = COUNT.into();
            series["interval"] = (over.as_secs_f64().round() as u64).max(1).into();
            Some(increase as f64)
        }
        Reading::Level(level) => Some(level.as_f64()),
        Reading::Text(_) => None,
    };
    let points = value.map(|value| json!({ "timestamp": stamp, "value": value }));
    series["points"] = points.into_iter().collect();
    series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_is_chosen_by_its_name_or_its_domain() {
        let url = |site| site_url(&Settings::of("r", &[("dataCenter", site)]));
        assert_eq!(url("ap2").unwrap(), "https://api.ap2.datadoghq.com");
        assert_eq!(url("GOV"), url("ddog-gov.com"));
        assert_ne!(url("GOV"), url("uk1.datadoghq.com"));
        assert!(url("datadoghq.example").is_err());
    }
}
