//! Prometheus Alertmanager's API v2, which forgets an alert unless it is sent again.

use std::time::{Duration, SystemTime};

use serde_json::{Map, Value, json};

use super::http::{Endpoint, MINUTE, SECOND};
use super::keys::Keys;
use super::{Destinations, shared};
use crate::alarm::Alarm;
use crate::alarm::hooks::destination::{Destination, Notice, Outcome, Policy};
use crate::id::host_name;
use crate::report::timestamp::rfc3339;
use crate::{Error, Moment};

const LONGEST_RESEND: Duration = Duration::from_secs(60 * 60);
/// An alert outlasts this many intervals, and so a few lost requests.
const INTERVALS_VALID: u32 = 4;
/// The labels that tell alerts apart.
const OWN_LABELS: [&str; 5] = ["alertname", "scope", "name", "id0", "id1"];

struct Alertmanager {
    endpoint: Endpoint,
    resend: Duration,
    labels: Map<String, Value>,
}

pub(super) fn create(keys: &Keys) -> Result<Destinations, Error> {
    let (client, headers) = (keys.client()?, keys.headers()?);
    let resend = keys.settings.duration(&keys.spelling("resend-interval"))?;
    let resend = resend.unwrap_or(MINUTE);
    if !(SECOND..=LONGEST_RESEND).contains(&resend) {
        return Err(keys.invalid("resend-interval", "must be from 1 s to 1 h"));
    }
    let mut labels = Map::from_iter([("instance".to_owned(), host_name().into())]);
    for (name, value) in keys.settings.map("labels")?.unwrap_or_default() {
        if label_name(&name) != name || OWN_LABELS.contains(&name.as_str()) {
            let why = format!(
                "a label's name has only letters, digits and `_`, starts with no digit, and is none of {}",
                OWN_LABELS.join(", ")
            );
            return Err(keys.settings.invalid(&format!("labels.{name}"), why));
        }
        labels.insert(name, value.into());
    }
    let servers = keys.urls("urls")?.into_iter().map(|url| {
        let url = (url.or_path("/api/v2/alerts")).map_err(|why| keys.invalid("urls", why))?;
        Ok(shared(Alertmanager {
            endpoint: Endpoint::new(&client, url).with_headers(&headers),
            resend,
            labels: labels.clone(),
        }))
    });
    servers.collect()
}

impl Destination for Alertmanager {
    fn address(&self) -> String {
        self.endpoint.address("alertmanager")
    }

    fn policy(&self) -> Policy {
        Policy {
            resend: Some(self.resend),
            keeps_open: true,
            ..Policy::BATCHED
        }
    }

    fn identifying_labels(&self, alarm: &Alarm) -> String {
        Value::Object(self.labels(alarm)).to_string()
    }

    fn deliver(&self, notices: &[Notice], now: Moment) -> Outcome {
        let alerts = notices.iter().map(|notice| self.alert(notice, now.wall()));
        self.endpoint.send(&alerts.collect())
    }
}

impl Alertmanager {
    fn alert(&self, alarm: &Alarm, now: SystemTime) -> Value {
        let end = (alarm.recovery_time).unwrap_or(now + self.resend * INTERVALS_VALID);
        json!({
            "labels": self.labels(alarm),
            "annotations": {"summary": alarm.message, "expression": alarm.expression},
            // An end before the start is refused, and the clock may have been set back.
            "startsAt": rfc3339(alarm.since.min(end).min(now)),
            "endsAt": rfc3339(end),
        })
    }

    fn labels(&self, alarm: &Alarm) -> Map<String, Value> {
        // The id of an ordinary series is its name.
        let id0 = if alarm.id0 == alarm.name {
            ""
        } else {
            &alarm.id0
        };
        let own = [&alarm.rule, alarm.scope, &alarm.name, id0, &alarm.id1];
        let mut tags = Map::new();
        for (key, value) in alarm.tags() {
            let name = label_name(key);
            let is_taken = name == "instance" || OWN_LABELS.contains(&name.as_str());
            let name = if is_taken {
                format!("tag_{name}")
            } else {
                name
            };
            // Keys that differ only in signs, or in letters outside ASCII, get one name.
            let (mut unique, mut number) = (name.clone(), 1);
            while tags.contains_key(&unique) {
                number += 1;
                unique = format!("{name}_{number}");
            }
            tags.insert(unique, value.into());
        }
        let mut labels = self.labels.clone();
        labels.extend(tags);
        for (name, value) in OWN_LABELS.into_iter().zip(own) {
            labels.insert(name.to_owned(), value.into());
        }
        labels.retain(|_, value| value != "");
        labels
    }
}

/// Older servers refuse any other name.
fn label_name(key: &str) -> String {
    let name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    match name.starts_with(|c: char| !c.is_ascii_digit()) {
        true => name,
        false => format!("_{name}"),
    }
}
