//! DingTalk's group robots.

use std::time::Duration;

use super::http::{Code, MINUTE, with_query};
use super::keys::Keys;
use super::markup::Markup;
use super::robot::Robot;
use super::signing::{id_of, sign};
use super::template::Format;
use super::{Destinations, epoch_millis, shared};
use crate::alarm::hooks::destination::{Destination, Notice, Outcome, Policy, Retry};
use crate::alarm::hooks::rate_limit::Rate;
use crate::net::client::Url;
use crate::{Error, Moment};

const MAX_BODY_BYTES: usize = 20_000;
const ROOM_FOR_ID: usize = 50;
/// How long a robot is blocked once it has gone over its rate.
const BLOCK: Duration = Duration::from_secs(10 * 60);

const FORMAT: Format = Format {
    json: Some(r#"{"msgtype":"text","text":{"content":"%s"}}"#),
    // A mention takes an `at` field, which only the template can add.
    markup: |template, _| match template["msgtype"].as_str() {
        Some("markdown" | "actionCard") => Markup::Markdown,
        _ => Markup::Plain,
    },
    fits: |body| body.to_string().len() + ROOM_FOR_ID <= MAX_BODY_BYTES,
};

const CODES: &[Code] = &[
    Code(-1, Retry::FewTimes, "busy"),
    Code(130_101, Retry::After(BLOCK), "too fast"),
    Code(
        310_000,
        Retry::Never,
        "check the secret, the clock, the keywords and the IP list",
    ),
    Code(410_100, Retry::After(BLOCK), "too fast"),
    Code(460_101, Retry::Never, "too long"),
    Code(660_026, Retry::After(MINUTE), "too fast"),
];

struct DingTalk(Robot);

pub(super) fn create(keys: &Keys) -> Result<Destinations, Error> {
    let robots = Robot::read_all(keys, &FORMAT)?;
    Ok(robots.into_iter().map(DingTalk).map(shared).collect())
}

impl Destination for DingTalk {
    fn address(&self) -> String {
        self.0.endpoint.address("dingtalk")
    }

    fn policy(&self) -> Policy {
        Policy {
            rates: &[Rate(20, MINUTE)],
            ..self.0.templates.policy()
        }
    }

    fn deliver(&self, notices: &[Notice], now: Moment) -> Outcome {
        let (Self(robot), notice) = (self, &notices[0]);
        let mut body = robot.templates.fill(notice);
        // DingTalk shows a message once, however often a retry brings its id.
        body["msgUuid"] = id_of(&[&notice.uuid, &notice.to_string(), &body.to_string()]).into();
        let mut endpoint = robot.endpoint.clone();
        if let Some(secret) = &robot.secret {
            endpoint.url = signed(&endpoint.url, secret, epoch_millis(now.wall()))
                .map_err(|why| endpoint.failure(Retry::Never, &why))?;
        }
        endpoint.check_code(&endpoint.post(&body)?, "errcode", CODES)
    }
}

fn signed(url: &Url, secret: &str, millis: i64) -> Result<Url, String> {
    let sign = sign(secret, &format!("{millis}\n{secret}"));
    let sign = sign
        .replace('+', "%2B")
        .replace('/', "%2F")
        .replace('=', "%3D");
    with_query(url, &format!("timestamp={millis}&sign={sign}"))
}
