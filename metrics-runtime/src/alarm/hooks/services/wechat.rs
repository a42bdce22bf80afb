//! WeChat Work's group robots.

use super::http::{Code, Endpoint, MINUTE};
use super::keys::Keys;
use super::markup::Markup;
use super::template::{Format, Templates};
use super::{Destinations, shared};
use crate::alarm::hooks::destination::{Destination, Notice, Outcome, Policy, Retry};
use crate::alarm::hooks::rate_limit::Rate;
use crate::{Error, Moment};

/// The most bytes of content for each type of message.
const LIMITS: [(&str, usize); 3] = [("text", 2048), ("markdown", 4096), ("markdown_v2", 4096)];

const FORMAT: Format = Format {
    json: Some(r#"{"msgtype":"text","text":{"content":"%s"}}"#),
    markup: |template, _| match template["msgtype"].as_str() {
        Some("markdown" | "markdown_v2") => Markup::Markdown,
        _ => Markup::Tags,
    },
    fits: |body| {
        let bytes = |kind: &str| body[kind]["content"].as_str().map_or(0, str::len);
        LIMITS.iter().all(|(kind, most)| bytes(kind) <= *most)
    },
};

const CODES: &[Code] = &[
    Code(-1, Retry::FewTimes, "busy"),
    Code(40058, Retry::Never, "too long"),
    Code(45009, Retry::After(MINUTE), "too fast"),
    Code(93000, Retry::Never, "check the URL"),
];

struct WeChat {
    endpoint: Endpoint,
    templates: Templates,
}

pub(super) fn create(keys: &Keys) -> Result<Destinations, Error> {
    let (client, templates) = (keys.client()?, Templates::read(keys, &FORMAT)?);
    let robots = keys.urls("webhooks")?.into_iter().map(|url| WeChat {
        endpoint: Endpoint::new(&client, url),
        templates: templates.clone(),
    });
    Ok(robots.map(shared).collect())
}

impl Destination for WeChat {
    fn address(&self) -> String {
        self.endpoint.address("wechat")
    }

    fn policy(&self) -> Policy {
        Policy {
            rates: &[Rate(20, MINUTE)],
            ..self.templates.policy()
        }
    }

    fn deliver(&self, notices: &[Notice], _: Moment) -> Outcome {
        let reply = self.endpoint.post(&self.templates.fill(&notices[0]))?;
        self.endpoint.check_code(&reply, "errcode", CODES)
    }
}
