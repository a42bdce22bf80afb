//! `hook-signatures.json`, against what the hooks send to a local server.

use std::time::{Duration, UNIX_EPOCH};

use metertree::ManualClock;
use metertree_tests::notifying::{MINUTE, Mock, Request, Rig};
use serde_json::{Value, json};

/// The vectors' own host, which gives way to the mock.
const ORIGIN: &str = "https://example.invalid";

fn cases(kind: &str) -> Vec<Value> {
    let cases = crate::load("hook-signatures.json")[kind].take();
    let cases: Vec<Value> = serde_json::from_value(cases).unwrap();
    assert!(!cases.is_empty());
    cases
}

fn sent(kind: &str, case: &Value) -> Request {
    let now = UNIX_EPOCH + Duration::from_millis(case["now_ms"].as_u64().unwrap());
    let clock = ManualClock::starting_at(now - MINUTE);
    let mock = Mock::scripted(&clock, []);
    let target = (case["url"].as_str()).map_or("/", |url| url.strip_prefix(ORIGIN).unwrap());
    let robot = json!({"url": mock.origin.clone() + target, "secret": case["secret"]});
    let mut hook = json!({"is-default": true, "webhooks": [robot]});
    if let Some(template) = case.get("template") {
        hook["text-template"] = template.clone();
    }
    let file = json!({"hooks": {kind: {"main": hook}}}).to_string();
    let mut rig = Rig::saying(&clock, &file, case["message"].as_str().unwrap_or("slow"));
    rig.raise([1]);
    mock.expect(1).remove(0)
}

#[test]
fn dingtalk_urls() {
    for case in cases("dingtalk") {
        let target = sent("dingtalk", &case).target;
        assert_eq!(format!("{ORIGIN}{target}"), case["expected_url"]);
        let sign = target.split_once("&sign=").map(|(_, sign)| sign);
        assert_eq!(sign, case["expected_sign"].as_str());
    }
}

#[test]
fn feishu_bodies() {
    for case in cases("feishu") {
        let body = sent("feishu", &case).body;
        assert_eq!(body, case["expected_body"]);
        assert_eq!(body["sign"], case["expected_sign"]);
    }
}
