//! Discord's webhooks, which state their rate limit in each reply.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::json;

use super::http::{Endpoint, json_of, with_query};
use super::keys::Keys;
use super::markup::Markup;
use super::template::{Format, Templates, characters};
use super::{Destinations, shared};
use crate::alarm::hooks::destination::{Destination, Notice, Outcome, Policy, Retry};
use crate::net::client::{Header, Url};
use crate::{Error, Moment};

/// Discord may block a client that names itself in another form.
const USER_AGENT: &str = concat!(
    "DiscordBot (https://docs.rs/metertree, ",
    env!("CARGO_PKG_VERSION"),
    ")"
);

const FORMAT: Format = Format {
    json: None,
    markup: |_, _| Markup::Markdown,
    fits: |content| characters(content) <= 2000,
};

struct Discord {
    endpoint: Endpoint,
    templates: Templates,
    username: String,
    /// Discord restricts clients that keep calling a deleted webhook.
    is_deleted: AtomicBool,
}

pub(super) fn create(keys: &Keys) -> Result<Destinations, Error> {
    let (client, templates) = (keys.client()?, Templates::read(keys, &FORMAT)?);
    let headers = [Header::new("User-Agent", USER_AGENT).map_err(Error::new)?];
    keys.each("webhooks", |webhook| {
        let url = confirming(webhook.url("url")?).map_err(|why| webhook.invalid("url", why))?;
        Ok(shared(Discord {
            username: webhook.text("username")?.unwrap_or("robot".into()),
            endpoint: Endpoint::new(&client, url).with_headers(&headers),
            templates: templates.clone(),
            is_deleted: AtomicBool::new(false),
        }))
    })
}

/// Without `wait=true`, Discord reports success even for a message that it does not keep.
fn confirming(url: Url) -> Result<Url, String> {
    let text = url.expose();
    let mut query = text.split(['?', '&']).skip(1);
    match query.any(|pair| pair.starts_with("wait=")) {
        true => Ok(url),
        false => with_query(&url, "wait=true"),
    }
}

impl Destination for Discord {
    fn address(&self) -> String {
        self.endpoint.address("discord")
    }

    fn policy(&self) -> Policy {
        self.templates.policy()
    }

    fn deliver(&self, notices: &[Notice], _: Moment) -> Outcome {
        let deleted = "status 404, so it is not used again until the rule file is reloaded";
        if self.is_deleted.load(Relaxed) {
            return Err(self.endpoint.failure(Retry::Never, deleted));
        }
        let content = self.templates.fill(&notices[0]);
        let mut body = json!({"username": self.username, "content": content});
        let template = self.templates.of(&notices[0]).as_str();
        if !template.is_some_and(|template| template.contains('@')) {
            body["allowed_mentions"] = json!({"parse": []});
        }
        let reply = self.endpoint.post(&body)?;
        let header = |name| reply.header(name)?.trim().parse::<f64>().ok();
        let is_spent = header("x-ratelimit-remaining") == Some(0.0);
        let reset = header("x-ratelimit-reset-after").filter(|_| is_spent);
        match reply.status {
            404 => {
                self.is_deleted.store(true, Relaxed);
                Err(self.endpoint.failure(Retry::Never, deleted))
            }
            429 => {
                let asked = json_of(&reply)["retry_after"].as_f64();
                let wait = longest(&[asked, header("retry-after"), reset]);
                Err(self.endpoint.failure(Retry::After(wait), "status 429"))
            }
            _ => self
                .endpoint
                .check_status(&reply)
                .map(|_| longest(&[reset])),
        }
    }
}

fn longest(seconds: &[Option<f64>]) -> Duration {
    let waits = seconds.iter().flatten();
    let waits = waits.filter_map(|seconds| Duration::try_from_secs_f64(*seconds).ok());
    waits.max().unwrap_or_default()
}
