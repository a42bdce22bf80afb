//! SkyWalking's own JSON, to any URL.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::http::Endpoint;
use super::keys::{self, DEFAULT_TIMEOUT, Keys};
use super::{Destinations, epoch_millis, shared};
use crate::alarm::Alarm;
use crate::alarm::hooks::destination::{Destination, Notice, Outcome, Policy};
use crate::net::client::{Client, Options};
use crate::settings::yaml::Field;
use crate::{Error, Moment};

struct Webhook {
    endpoint: Endpoint,
    address: String,
    is_for_recoveries: bool,
}

pub(super) fn create(keys: &Keys) -> Result<Destinations, Error> {
    let (client, headers) = (keys.client()?, keys.headers()?);
    let endpoints = |key| -> Result<Vec<_>, Error> {
        let endpoint = |url| Endpoint::new(&client, url).with_headers(&headers);
        Ok(keys.urls(key)?.into_iter().map(endpoint).collect())
    };
    let has = |key| keys.node(key).is_some();
    Ok(match (has("urls"), has("recovery-urls")) {
        (true, true) => webhooks(endpoints("urls")?, endpoints("recovery-urls")?),
        (false, true) => webhooks(Vec::new(), endpoints("recovery-urls")?),
        (_, false) => webhooks(endpoints("urls")?, Vec::new()),
    })
}

/// The older layout's section, which is a bare list.
pub(super) fn from_list(section: &Field) -> Result<Destinations, Error> {
    let client =
        Client::new(&Options::new(DEFAULT_TIMEOUT)).map_err(|bad| section.error(bad.why))?;
    let urls = keys::urls(&keys::items(&section.value), &section.key)?;
    let endpoints = urls.into_iter().map(|url| Endpoint::new(&client, url));
    Ok(webhooks(endpoints.collect(), Vec::new()))
}

fn webhooks(alarms: Vec<Endpoint>, recoveries: Vec<Endpoint>) -> Destinations {
    let webhook = |endpoint: &Endpoint, queue: &Endpoint, is_for_recoveries| {
        shared(Webhook {
            endpoint: endpoint.clone(),
            address: queue.address("webhook"),
            is_for_recoveries,
        })
    };
    let mut all: Destinations = alarms.iter().map(|to| webhook(to, to, false)).collect();
    for (index, to) in recoveries.iter().enumerate() {
        // A recovery queues behind the alarms for the same receiver, so that it cannot overtake one.
        let same_url = alarms.iter().find(|other| other.url == to.url);
        let mut others = alarms.get(index).into_iter().chain(&alarms);
        let same_server = others.find(|other| other.url.to_string() == to.url.to_string());
        all.push(webhook(to, same_url.or(same_server).unwrap_or(to), true));
    }
    all
}

impl Destination for Webhook {
    fn address(&self) -> String {
        self.address.clone()
    }

    fn policy(&self) -> Policy {
        Policy {
            takes_alarms: !self.is_for_recoveries,
            takes_recoveries: self.is_for_recoveries,
            ..Policy::BATCHED
        }
    }

    fn deliver(&self, notices: &[Notice], _: Moment) -> Outcome {
        let items = notices.iter().map(|notice| item(notice));
        self.endpoint.send(&items.collect())
    }
}

fn item(alarm: &Alarm) -> Value {
    let mut item = json!({
        "scopeId": alarm.scope_id,
        "scope": alarm.scope,
        "name": alarm.name,
        "id0": alarm.id0,
        "id1": alarm.id1,
        "ruleName": alarm.rule,
        "alarmMessage": alarm.message,
        "tags": pairs(alarm.tags()),
        "startTime": epoch_millis(alarm.start_time),
        "uuid": alarm.uuid,
        "hooks": alarm.hooks,
        "expression": alarm.expression,
        "mqeMetricsSnapshot": snapshot(alarm),
    });
    if let Some(time) = alarm.recovery_time {
        item["recoveryTime"] = epoch_millis(time).into();
    }
    item
}

fn pairs<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    let pair = |(key, value)| json!({"key": key, "value": value});
    pairs.into_iter().map(pair).collect()
}

/// For each metric, a text that holds the JSON of its series.
fn snapshot(alarm: &Alarm) -> Value {
    let point = |point: &Option<f64>| {
        let value = point.filter(|value| value.is_finite());
        json!({"doubleValue": value.unwrap_or(0.0), "isEmptyValue": value.is_none()})
    };
    let mut metrics = BTreeMap::<_, Vec<_>>::new();
    for reading in &alarm.values {
        metrics.entry(reading.metric()).or_default().push(json!({
            "metric": {"labels": pairs(reading.label())},
            "values": reading.points().iter().map(point).collect::<Value>(),
        }));
    }
    let as_text = |(metric, series)| (metric, Value::Array(series).to_string());
    metrics.into_iter().map(as_text).collect()
}
