//! Notifications, against servers on loopback and on a manual clock.

#![cfg(feature = "hooks")]

mod alertmanager;
mod delivery;
mod example;
mod files;
#[cfg(feature = "grpc-hook")]
mod grpc;
mod limits;
mod payloads;
mod replies;
mod tls;
mod vendors;

use metertree::ManualClock;
use metertree_tests::notifying::{Mock, Request, hook};

/// Every credential in these tests holds this.
const SECRET: &str = "s3cr3t";

const HTTP_HOOKS: [&str; 9] = [
    "webhook",
    "slack",
    "wechat",
    "dingtalk",
    "feishu",
    "welink",
    "pagerduty",
    "discord",
    "alertmanager",
];

/// The least keys that point a hook of this type at `origin`.
fn keys(kind: &str, origin: &str) -> String {
    let url = format!("'{origin}/{SECRET}?token={SECRET}'");
    match kind {
        "webhook" => format!("urls: [{url}], recovery-urls: [{url}]"),
        "alertmanager" => format!("urls: [{url}], headers: {{Authorization: Bearer {SECRET}}}"),
        "slack" | "wechat" => format!("webhooks: [{url}]"),
        "dingtalk" | "feishu" => format!("webhooks: [{{url: {url}, secret: {SECRET}}}]"),
        "discord" => format!("webhooks: [{{url: {url}}}]"),
        "pagerduty" => format!("url: {url}, integration-keys: [{SECRET}]"),
        "welink" => format!(
            "webhooks: [{{client-id: app, client-secret: {SECRET}, group-ids: 'g1, g2', \
             access-token-url: '{origin}/token', message-url: {url}}}]"
        ),
        _ => unreachable!(),
    }
}

fn file(kind: &str, mock: &Mock) -> String {
    hook(kind, &keys(kind, &mock.origin))
}

fn accepting() -> (ManualClock, Mock) {
    let clock = ManualClock::new();
    let mock = Mock::scripted(&clock, []);
    (clock, mock)
}

/// The names in webhook requests, with `-` before a recovery.
fn heard(requests: &[Request]) -> Vec<String> {
    let items = (requests.iter()).flat_map(|request| request.body.as_array().unwrap());
    let line = |item: &serde_json::Value| {
        let sign = item.get("recoveryTime").map_or("", |_| "-");
        format!("{sign}{}", item["name"].as_str().unwrap())
    };
    items.map(line).collect()
}
