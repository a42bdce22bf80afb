//! Slack's incoming webhooks. Each notice is one block.

use serde_json::{Value, json};

use super::http::{Endpoint, SECOND};
use super::keys::Keys;
use super::markup::Markup;
use super::template::{Format, Templates, characters};
use super::{Destinations, shared};
use crate::alarm::hooks::destination::{Destination, Notice, Outcome, Policy};
use crate::alarm::hooks::rate_limit::Rate;
use crate::{Error, Moment};

const MAX_BLOCKS: usize = 50;

const FORMAT: Format = Format {
    json: Some(r#"{"type":"section","text":{"type":"mrkdwn","text":"%s"}}"#),
    markup: |_, holder| match holder.get("type").and_then(Value::as_str) {
        Some("plain_text" | "text") => Markup::Plain,
        _ => Markup::Slack,
    },
    fits: |block| {
        let within = |text: &Value, most| characters(&text["text"]) <= most;
        let all_within = |key: &str, most| {
            let mut texts = block[key].as_array().into_iter().flatten();
            texts.all(|text| within(text, most))
        };
        let most = if block["type"] == "header" { 150 } else { 3000 };
        within(&block["text"], most) && all_within("fields", 2000) && all_within("elements", 3000)
    },
};

/// The replies that are passed on to the log.
const REASONS: &[&str] = &[
    "action_prohibited",
    "channel_is_archived",
    "channel_not_found",
    "invalid_blocks",
    "invalid_payload",
    "invalid_token",
    "no_service",
    "no_text",
];

struct Slack {
    endpoint: Endpoint,
    templates: Templates,
}

pub(super) fn create(keys: &Keys) -> Result<Destinations, Error> {
    let (client, templates) = (keys.client()?, Templates::read(keys, &FORMAT)?);
    let channels = keys.urls("webhooks")?.into_iter().map(|url| Slack {
        endpoint: Endpoint::new(&client, url),
        templates: templates.clone(),
    });
    Ok(channels.map(shared).collect())
}

impl Destination for Slack {
    fn address(&self) -> String {
        self.endpoint.address("slack")
    }

    fn policy(&self) -> Policy {
        Policy {
            batch: MAX_BLOCKS,
            rates: &[Rate(1, SECOND)],
            ..self.templates.policy()
        }
    }

    fn deliver(&self, notices: &[Notice], _: Moment) -> Outcome {
        let blocks = notices.iter().map(|notice| self.templates.fill(notice));
        let blocks: Vec<_> = blocks.collect();
        let mut text = summary(&blocks[0], &notices[0]);
        if blocks.len() > 1 {
            text += &format!(" (and {} more)", blocks.len() - 1);
        }
        let reply = (self.endpoint).post(&json!({"text": text, "blocks": blocks}))?;
        self.endpoint.check_status(&reply).map_err(|mut failure| {
            let reason = reply.excerpt();
            if REASONS.contains(&reason.as_str()) {
                failure.why += &format!(" ({reason})");
            }
            failure
        })
    }
}

/// What a phone's notification shows, since it does not look at blocks. Slack reads it as `mrkdwn`.
fn summary(block: &Value, notice: &Notice) -> String {
    match block["text"]["text"].as_str() {
        Some(text) if block["text"]["type"] == "mrkdwn" => text.to_owned(),
        Some(text) => Markup::Slack.escape(text),
        None => {
            let kind = notice.recovery_time.map_or("Alarm", |_| "Recovered");
            format!("{kind}: {}", Markup::Slack.escape(&notice.message))
        }
    }
}
