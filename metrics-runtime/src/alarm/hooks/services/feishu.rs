//! Feishu's (Lark's) custom bots.

use serde_json::Value;

use super::http::{Code, MINUTE, SECOND, json_of};
use super::keys::Keys;
use super::markup::{Markup, escape_xml};
use super::robot::Robot;
use super::signing::sign;
use super::template::Format;
use super::{Destinations, epoch_millis, shared};
use crate::alarm::hooks::destination::{Destination, Notice, Outcome, Policy, Retry};
use crate::alarm::hooks::rate_limit::Rate;
use crate::{Error, Moment};

const MAX_BODY_BYTES: usize = 20_000;
const ROOM_FOR_SIGNATURE: usize = 100;

const FORMAT: Format = Format {
    json: Some(r#"{"msg_type":"text","content":{"text":"%s"}}"#),
    markup: |_, holder| match holder.get("tag").and_then(Value::as_str) {
        Some("lark_md" | "markdown") => Markup::Entities,
        _ => Markup::Tags,
    },
    fits: |filled| message(filled).to_string().len() + ROOM_FOR_SIGNATURE <= MAX_BODY_BYTES,
};

const CODES: &[Code] = &[
    Code(9499, Retry::Never, "bad request"),
    Code(11232, Retry::After(SECOND), "too fast"),
    Code(11233, Retry::After(SECOND), "too fast"),
    Code(19001, Retry::Never, "check the URL's token"),
    Code(19021, Retry::Never, "check the secret and the clock"),
    Code(19022, Retry::Never, "this IP address is not allowed"),
    Code(19024, Retry::Never, "a keyword is missing"),
    Code(99_991_400, Retry::After(SECOND), "too fast"),
];

/// The code for a bad request also comes with the message "too many request".
const TOO_MANY: &[Code] = &[Code(9499, Retry::After(SECOND), "too fast")];

struct Feishu(Robot);

pub(super) fn create(keys: &Keys) -> Result<Destinations, Error> {
    let robots = Robot::read_all(keys, &FORMAT)?;
    Ok(robots.into_iter().map(Feishu).map(shared).collect())
}

impl Destination for Feishu {
    fn address(&self) -> String {
        self.0.endpoint.address("feishu")
    }

    fn policy(&self) -> Policy {
        Policy {
            rates: &[Rate(5, SECOND), Rate(100, MINUTE)],
            ..self.0.templates.policy()
        }
    }

    fn deliver(&self, notices: &[Notice], now: Moment) -> Outcome {
        let Self(robot) = self;
        let mut body = message(&robot.templates.fill(&notices[0]));
        if let Some(secret) = &robot.secret {
            let seconds = epoch_millis(now.wall()) / 1000;
            body["timestamp"] = seconds.into();
            body["sign"] = sign(&format!("{seconds}\n{secret}"), "").into();
        }
        let reply = robot.endpoint.post(&body)?;
        let answer = json_of(&reply);
        let reason = answer["msg"].as_str().unwrap_or_default().to_lowercase();
        let codes = match answer["code"] == 9499 && reason.contains("too many") {
            true => TOO_MANY,
            false => CODES,
        };
        robot.endpoint.check_code(&reply, "code", codes)
    }
}

/// The fields that Feishu knows, with the users in `ats` as mentions.
fn message(filled: &Value) -> Value {
    let field = |key| Some((key, filled.get(key)?.clone()));
    let known = ["msg_type", "content", "card"].into_iter();
    let mut body: Value = known.filter_map(field).collect();
    if let Some(Value::String(text)) = body.pointer_mut("/content/text") {
        let users = filled["ats"].as_str().unwrap_or_default().split(',');
        for user in users.map(str::trim).filter(|user| !user.is_empty()) {
            *text += &format!(r#"<at user_id="{}"></at>"#, escape_xml(user));
        }
    }
    body
}
