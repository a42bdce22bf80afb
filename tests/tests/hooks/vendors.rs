//! Mocks that enforce each service's rate, size and signature, and answer as it does.

use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use metertree::ManualClock;
use metertree_tests::notifying::{MINUTE, Mock, Request, SECOND, reply};
use ring::hmac;

use crate::SECRET;

pub struct Vendor {
    pub mock: Mock,
    /// The replies with which it refused something.
    pub refusals: Arc<Mutex<Vec<String>>>,
}

impl Vendor {
    pub fn start(kind: &'static str, clock: &ManualClock) -> Self {
        let refusals = Arc::<Mutex<Vec<String>>>::default();
        let (refused, mut history) = (refusals.clone(), History(Vec::new()));
        let mock = Mock::new(clock, move |request| {
            history.0.push(request.time.monotonic());
            let answer = match kind {
                "dingtalk" => dingtalk(request, &history),
                "feishu" => feishu(request, &history),
                "wechat" => wechat(request, &history),
                "slack" => slack(request, &history),
                "pagerduty" => pagerduty(request, &history),
                "discord" => discord(request, &history),
                "welink" => welink(request),
                _ => Ok(reply("200 OK", "")),
            };
            answer.unwrap_or_else(|refusal| {
                refused.lock().unwrap().push(refusal.clone());
                refusal
            })
        });
        Self { mock, refusals }
    }

    #[track_caller]
    pub fn refused_nothing(&self) {
        assert_eq!(*self.refusals.lock().unwrap(), [""; 0]);
    }
}

/// The times of all requests, the current one last.
struct History(Vec<Duration>);

impl History {
    fn within(&self, span: Duration) -> usize {
        let now = *self.0.last().unwrap();
        self.0.iter().filter(|time| now - **time < span).count()
    }
}

type Answer = Result<String, String>;

fn coded(field: &str, faults: &[(bool, i32)]) -> Answer {
    let body = |code| reply("200 OK", &format!(r#"{{"{field}":{code}}}"#));
    match faults.iter().find(|(applies, _)| *applies) {
        Some((_, code)) => Err(body(*code)),
        None => Ok(body(0)),
    }
}

fn is_signed(key: &str, data: &str, sign: &str) -> bool {
    let key = hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes());
    (STANDARD.decode(sign)).is_ok_and(|sign| hmac::verify(&key, data.as_bytes(), &sign).is_ok())
}

fn is_recent(request: &Request, signed: Duration) -> bool {
    let now = request.time.wall().duration_since(UNIX_EPOCH).unwrap();
    now.abs_diff(signed) <= 60 * MINUTE
}

fn dingtalk(request: &Request, history: &History) -> Answer {
    let parameter = |name| {
        let mut pairs = request.target.split(['?', '&']);
        pairs.find_map(|pair| pair.strip_prefix(name)).unwrap()
    };
    let (millis, sign) = (parameter("timestamp="), parameter("sign="));
    let sign = sign.replace('+', " ").replace("%2B", "+");
    let sign = sign.replace("%2F", "/").replace("%3D", "=");
    let is_genuine = is_signed(SECRET, &format!("{millis}\n{SECRET}"), &sign)
        && is_recent(request, Duration::from_millis(millis.parse().unwrap()));
    let faults = [
        (!is_genuine, 310_000),
        (history.within(MINUTE) > 20, 130_101),
        (request.bytes > 20_000, 460_101),
    ];
    coded("errcode", &faults)
}

fn feishu(request: &Request, history: &History) -> Answer {
    let seconds = request.body["timestamp"].as_u64().unwrap();
    let is_genuine = is_signed(&format!("{seconds}\n{SECRET}"), "", request.text("/sign"))
        && is_recent(request, Duration::from_secs(seconds));
    let is_too_fast = history.within(SECOND) > 5 || history.within(MINUTE) > 100;
    let faults = [
        (!is_genuine, 19021),
        (is_too_fast, 11232),
        (request.bytes > 20_000, 9499),
    ];
    coded("code", &faults)
}

fn wechat(request: &Request, history: &History) -> Answer {
    let kind = request.text("/msgtype");
    let most = if kind == "markdown" { 4096 } else { 2048 };
    let is_too_long = request.text(&format!("/{kind}/content")).len() > most;
    coded(
        "errcode",
        &[(history.within(MINUTE) > 20, 45009), (is_too_long, 40058)],
    )
}

fn slack(request: &Request, history: &History) -> Answer {
    let blocks = request.body["blocks"].as_array().unwrap().len();
    let length = |block| {
        request
            .text(&format!("/blocks/{block}/text/text"))
            .chars()
            .count()
    };
    if history.within(SECOND) > 1 {
        Err(reply("429 Busy\r\nRetry-After: 1", "rate_limited"))
    } else if blocks > 50 || (0..blocks).any(|block| length(block) > 3000) {
        Err(reply("400 Bad", "invalid_blocks"))
    } else {
        Ok(reply("200 OK", "ok"))
    }
}

fn pagerduty(request: &Request, history: &History) -> Answer {
    let length = |pointer| request.text(pointer).chars().count();
    let is_valid = request.text("/routing_key") == SECRET
        && request.bytes <= 512 * 1024
        && length("/dedup_key") <= 255
        && (request.text("/event_action") == "resolve" || length("/payload/summary") <= 1024);
    match (history.within(MINUTE) > 120, is_valid) {
        (true, _) => Err(reply("429 Busy", "")),
        (_, false) => Err(reply("400 Bad", "")),
        _ => Ok(reply("202 Accepted", r#"{"status":"success"}"#)),
    }
}

/// Allows five requests in 2.5 seconds.
fn discord(request: &Request, history: &History) -> Answer {
    let Some(remaining) = 5_usize.checked_sub(history.within(SECOND * 5 / 2)) else {
        return Err(reply(
            "429 Busy\r\nRetry-After: 3",
            r#"{"retry_after":2.5}"#,
        ));
    };
    if request.text("/content").chars().count() > 2000 {
        return Err(reply("400 Bad", ""));
    }
    let limits = format!("X-RateLimit-Remaining: {remaining}\r\nX-RateLimit-Reset-After: 2.5");
    Ok(reply(&format!("204 No Content\r\n{limits}"), ""))
}

fn welink(request: &Request) -> Answer {
    let token = format!("token-{SECRET}");
    if request.target != "/token" {
        coded(
            "code",
            &[(request.header("x-wlk-authorization") != Some(&token), 1)],
        )
    } else if request.body == serde_json::json!({"client_id": "app", "client_secret": SECRET}) {
        Ok(reply(
            "200 OK",
            &format!(r#"{{"code":"0","access_token":"{token}"}}"#),
        ))
    } else {
        Err(reply("401 Unauthorized", ""))
    }
}
