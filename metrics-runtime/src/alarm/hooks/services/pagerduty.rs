//! PagerDuty's Events API v2.

use std::time::Duration;

use serde_json::{Value, json};

use super::http::{Endpoint, MINUTE};
use super::keys::Keys;
use super::markup::Markup;
use super::signing::id_of;
use super::template::{Format, Templates, characters};
use super::{Destinations, shared};
use crate::alarm::hooks::destination::{Destination, Notice, Outcome, Policy, Retry};
use crate::alarm::hooks::rate_limit::Rate;
use crate::id::host_name;
use crate::net::client::Url;
use crate::{Error, Moment};

const DEFAULT_URL: &str = "https://events.pagerduty.com/v2/enqueue";
const PAUSE_WHEN_THROTTLED: Duration = Duration::from_secs(30);

const FORMAT: Format = Format {
    json: None,
    markup: |_, _| Markup::Plain,
    fits: |summary| characters(summary) <= 1024,
};

struct PagerDuty {
    endpoint: Endpoint,
    templates: Templates,
    routing_key: String,
    severity: &'static str,
    source: String,
}

pub(super) fn create(keys: &Keys) -> Result<Destinations, Error> {
    let (client, templates) = (keys.client()?, Templates::read(keys, &FORMAT)?);
    let url = match keys.optional_url("url")? {
        Some(url) => url.or_path("/v2/enqueue"),
        None => Url::parse(DEFAULT_URL),
    };
    let endpoint = Endpoint::new(&client, url.map_err(|why| keys.invalid("url", why))?);
    let severities = ["critical", "error", "warning", "info"].map(|name| (name, name));
    let severity = keys.settings.choice("severity", &severities)?;
    let source = keys.text("source")?.unwrap_or_else(host_name);
    let services = keys.list("integration-keys")?.into_iter().map(|item| {
        let key = item.as_text().map(str::trim).filter(|key| !key.is_empty());
        let key = key.ok_or_else(|| item.error("expected an integration key"))?;
        Ok(shared(PagerDuty {
            endpoint: endpoint.clone(),
            templates: templates.clone(),
            routing_key: key.to_owned(),
            severity: severity.unwrap_or("warning"),
            source: source.clone(),
        }))
    });
    services.collect()
}

impl Destination for PagerDuty {
    fn address(&self) -> String {
        // The source is part of each dedup key, so an incident is resolved with its own.
        let url = self.endpoint.address("pagerduty");
        format!("{url} {} {}", self.routing_key, self.source)
    }

    fn policy(&self) -> Policy {
        let policy = self.templates.policy();
        Policy {
            takes_recoveries: policy.takes_alarms,
            rates: &[Rate(120, MINUTE)],
            keeps_open: true,
            ..policy
        }
    }

    fn deliver(&self, notices: &[Notice], _: Moment) -> Outcome {
        let notice = &notices[0];
        let mut event = json!({
            "routing_key": self.routing_key,
            // The same for repeats, for the recovery, and after a restart.
            "dedup_key": id_of(&[&self.source, &notice.rule, &notice.id0, &notice.id1]),
            "event_action": "resolve",
        });
        if notice.recovery_time.is_none() {
            let tags: Value = notice.tags().collect();
            event["event_action"] = "trigger".into();
            event["payload"] = json!({
                "summary": self.templates.fill(notice),
                "severity": self.severity,
                "source": self.source,
                "custom_details": {"rule": notice.rule, "name": notice.name, "tags": tags},
            });
        }
        let reply = self.endpoint.post(&event)?;
        if reply.status == 429 && reply.retry_after().is_none() {
            return Err((self.endpoint).failure(Retry::After(PAUSE_WHEN_THROTTLED), "status 429"));
        }
        self.endpoint.check_status(&reply)
    }
}
