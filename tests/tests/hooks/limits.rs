//! Storms and long texts stay within each service's limits.

use std::collections::BTreeSet;
use std::fs;

use metertree::ManualClock;
use metertree::alarm::Alarms;
use metertree_tests::notifying::{Mock, Request, Rig, SECOND, hook, reply, rule};
use metertree_tests::problems;

use crate::vendors::Vendor;
use crate::{file, keys};

/// `burst` of the `requests` go at once, and the rest as the clock moves on by `step` seconds.
fn storm(
    kind: &'static str,
    alarms: usize,
    burst: usize,
    requests: usize,
    step: f64,
) -> Vec<Request> {
    let clock = ManualClock::new();
    let vendor = Vendor::start(kind, &clock);
    let (file, once) = (file(kind, &vendor.mock), rule("{name}").silence_period(100));
    let mut rig = Rig::with(&clock, Alarms::new().yaml(file).rule(once));
    rig.raise(0..alarms);
    vendor.mock.expect(burst);
    vendor.mock.run_until(requests, SECOND.mul_f64(step));
    rig.close();
    vendor.refused_nothing();
    assert_eq!(problems::of(&rig.registry, "alarm_undelivered"), 0);
    let all = vendor.mock.expect(requests);
    let bodies: String = all.iter().map(|request| request.body.to_string()).collect();
    assert!((0..alarms).all(|id| bodies.contains(&format!("load{{id={id}}}"))));
    all
}

#[test]
fn dingtalk_gets_twenty_a_minute() {
    let requests = storm("dingtalk", 45, 20, 45, 7.0);
    let ids: BTreeSet<_> = requests.iter().map(|sent| sent.text("/msgUuid")).collect();
    assert_eq!(ids.len(), 45);
}

#[test]
fn wechat_gets_twenty_a_minute() {
    storm("wechat", 25, 20, 25, 7.0);
}

#[test]
fn feishu_gets_five_a_second_and_a_hundred_a_minute() {
    storm("feishu", 103, 5, 103, 1.5);
}

#[test]
fn slack_gets_fifty_blocks_a_second() {
    storm("slack", 120, 1, 3, 0.3);
}

#[test]
fn pagerduty_gets_120_a_minute() {
    storm("pagerduty", 125, 120, 125, 7.0);
}

#[test]
fn discord_gets_what_its_headers_allow() {
    storm("discord", 12, 5, 12, 0.7);
}

#[test]
fn repeats_do_not_pile_up_while_a_robot_is_blocked() {
    let clock = ManualClock::new();
    let mock = Mock::scripted(&clock, [reply("200 OK", r#"{"errcode":130101}"#)]);
    let mut rig = Rig::new(&clock, &file("dingtalk", &mock));
    rig.raise([1]);
    rig.await_problems("alarm_retried", 1);
    (0..3).for_each(|_| rig.check());
    rig.lower([1]);
    rig.raise([1]);
    clock.advance(300 * SECOND);
    let requests = mock.expect(4);
    let words = requests[1..]
        .iter()
        .map(|sent| sent.text("/text/content").split(':').next());
    assert_eq!(
        Vec::from_iter(words.flatten()),
        ["Alarm", "Recovered", "Alarm"]
    );
}

#[test]
fn a_robot_keeps_its_rate_across_hooks_and_reloads() {
    let clock = ManualClock::new();
    let vendor = Vendor::start("dingtalk", &clock);
    let robot = format!(
        "{{is-default: true, {}}}",
        keys("dingtalk", &vendor.mock.origin)
    );
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(
        &path,
        format!("hooks: {{dingtalk: {{a: {robot}, b: {robot}}}}}"),
    )
    .unwrap();
    let mut rig = Rig::with(&clock, Alarms::new().file(&path).rule(rule("{name}")));
    rig.raise(0..15);
    vendor.mock.expect(20);
    fs::write(&path, format!("hooks: {{dingtalk: {{c: {robot}}}}}")).unwrap();
    rig.check();
    vendor.mock.expect(20);
    vendor.mock.run_until(45, 7 * SECOND);
    rig.close();
    vendor.refused_nothing();
}

#[test]
fn long_text_is_cut_to_nearly_the_limit() {
    let markdown = r#", text-template: '{"msgtype":"markdown","markdown":{"content":"%s"}}'"#;
    let bytes: fn(&Request, &str) -> usize = |_, text| text.len();
    let units: fn(&Request, &str) -> usize = |_, text| text.encode_utf16().count();
    let body: fn(&Request, &str) -> usize = |request, _| request.bytes;
    for (kind, extra, pointer, size, limit) in [
        ("dingtalk", "", "/text/content", body, 20_000),
        ("feishu", "", "/content/text", body, 20_000),
        ("wechat", "", "/text/content", bytes, 2048),
        ("wechat", markdown, "/markdown/content", bytes, 4096),
        ("slack", "", "/blocks/0/text/text", units, 3000),
        ("pagerduty", "", "/payload/summary", units, 1024),
        ("discord", "", "/content", units, 2000),
    ] {
        let clock = ManualClock::new();
        let vendor = Vendor::start(kind, &clock);
        let file = hook(kind, &(keys(kind, &vendor.mock.origin) + extra));
        let mut rig = Rig::saying(&clock, &file, &"{name}".repeat(500));
        rig.raise(["支😀\"<*&".repeat(5)]);
        rig.close();
        vendor.refused_nothing();
        let request = vendor.mock.expect(1).remove(0);
        let text = request.text(pointer);
        assert!(text.ends_with('…'), "{kind}");
        assert!(
            (limit - 50..=limit).contains(&size(&request, text)),
            "{kind}"
        );
    }
}
