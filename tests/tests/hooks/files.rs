//! The two layouts, mistakes in them, and reloads.

use std::fs;

use metertree::ManualClock;
use metertree::alarm::{Alarms, Rule};
use metertree_tests::notifying::{MINUTE, Mock, Rig, hook, reply, rule};

use crate::{SECRET, accepting, file, keys};

fn targets(mock: &Mock) -> Vec<String> {
    let mut targets: Vec<_> = mock
        .requests()
        .into_iter()
        .map(|sent| sent.target)
        .collect();
    targets.sort();
    targets
}

#[test]
fn the_older_layout_hears_every_rule() {
    let clock = ManualClock::new();
    let mock = Mock::new(&clock, |_| reply("200 OK", r#"{"access_token":"t"}"#));
    let file = r#"
webhooks:
  - ORIGIN/webhook
gRPCHook:
slackHooks:
  textTemplate: '{"type": "section", "text": {"type": "mrkdwn", "text": "%s"}}'
  webhooks: [ORIGIN/slack]
wechatHooks:
  textTemplate: |-
    {"msgtype": "text", "text": {"content": "Alarm: \n %s."}}
  webhooks: [ORIGIN/wechat]
dingtalkHooks:
  webhooks:
    - url: ORIGIN/dingtalk
      secret:
feishuHooks:
  webhooks: [{url: ORIGIN/feishu}]
welinkHooks:
  webhooks:
    - {client_id: a, client_secret: b, group_ids: "1", robot_name: r,
       access_token_url: ORIGIN/token, message_url: ORIGIN/welink}
pagerDutyHooks: {url: ORIGIN, integrationKeys: [k]}
discordHooks:
  webhooks: [{url: ORIGIN/discord, username: r}]
hooks:
  webhook:
    named: {urls: [ORIGIN/named]}
    default: {is-default: true, urls: [ORIGIN/default]}
"#;
    let alarms = Alarms::new().yaml(file.replace("ORIGIN", &mock.origin));
    let mut rig = Rig::with(&clock, alarms.rule(rule("slow").hook("webhook.named")));
    rig.raise([1]);
    let requests = mock.expect(10);
    assert_eq!(
        targets(&mock).join(" "),
        "/dingtalk /discord?wait=true /feishu /named /slack /token /v2/enqueue /webhook /wechat /welink"
    );
    let wechat = requests.iter().find(|sent| sent.target == "/wechat");
    assert_eq!(wechat.unwrap().text("/text/content"), "Alarm: \n slow.");
}

#[test]
fn a_rule_without_hooks_uses_the_defaults() {
    let (clock, mock) = accepting();
    let file = "hooks: {webhook: {a: {is-default: true, urls: [ORIGIN/a]}, b: {urls: [ORIGIN/b]}}}";
    let alarms = Alarms::new().yaml(file.replace("ORIGIN", &mock.origin));
    let other = Rule::threshold("other", "load", ">", 0).hook("webhook.b");
    let mut rig = Rig::with(&clock, alarms.rule(rule("")).rule(other));
    rig.raise([1]);
    for request in mock.expect(2) {
        let rule = if request.target == "/a" {
            "high"
        } else {
            "other"
        };
        assert_eq!(request.body.as_array().unwrap().len(), 1);
        assert_eq!(request.text("/0/ruleName"), rule);
    }
}

#[test]
fn a_hook_that_is_reloaded_away_still_resolves_its_incidents() {
    for kind in ["pagerduty", "alertmanager"] {
        let (clock, old) = accepting();
        let new = Mock::scripted(&clock, []);
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let hourly = if kind == "alertmanager" {
            ", resend-interval: 1 h"
        } else {
            ""
        };
        fs::write(&path, hook(kind, &(keys(kind, &old.origin) + hourly))).unwrap();
        let mut rig = Rig::with(&clock, Alarms::new().file(&path).rule(rule("")));
        rig.raise([1]);
        old.expect(1);
        fs::write(&path, file("webhook", &new)).unwrap();
        rig.check();
        clock.advance(120 * MINUTE);
        old.expect(1);
        rig.lower([1]);
        new.expect(2);
        let last = old.expect(2).remove(1).body;
        assert!(
            last["event_action"] == "resolve" || last[0]["endsAt"] == "2024-01-01T02:03:00.000Z",
            "{last}"
        );
    }
}

#[test]
fn mistakes_are_named_and_placed_without_their_secrets() {
    let many = format!("webhook: {{a: {{urls: [{}]}}}}", ["URL"; 101].join(", "));
    for (hooks, expected) in [
        ("slak: {}", "did you mean `slack`?"),
        ("slack: [URL]", "expected a map of hook names"),
        ("slack: {webhooks: [URL]}", "expected a hook's name"),
        ("slack: {a: {webhook: [URL]}}", "did you mean `webhooks`?"),
        (
            "slack: {a: {webhooks: [ftp://SECRET]}}",
            "must start with http",
        ),
        ("slack: {a: {webhooks: [{url: URL}]}}", "expected a URL"),
        (
            "slack: {a: {webhooks: [], text-template: SECRET %s}}",
            "expected a JSON object",
        ),
        (
            "discord: {a: {webhooks: [], text-template: 5% %s}}",
            "`%` must start",
        ),
        ("dingtalk: {a: {webhooks: [URL]}}", "expected a map of keys"),
        (
            "dingtalk: {a: {webhooks: [{url: URL, secert: SECRET}]}}",
            "did you mean `secret`?",
        ),
        (
            "dingtalk: {a: {webhooks: [{url: URL, secret:SECRET}]}}",
            "space after a colon",
        ),
        (
            "welink: {a: {webhooks: [{client-secret: SECRET}]}}",
            "client-id",
        ),
        (
            "pagerduty: {a: {url: URL, integration-keys: [[SECRET]]}}",
            "an integration key",
        ),
        (
            "pagerduty: {a: {url: URL, integration-keys: [], severity: bad}}",
            "not one of",
        ),
        (
            "webhook: {a: {urls: [URL], recovery-url: URL}}",
            "did you mean `recovery-urls`?",
        ),
        (
            "webhook: {a: {urls: [URL], headers: {Key:SECRET}}}",
            "expected names and values",
        ),
        (
            "webhook: {a: {urls: [URL], headers: {Key: \"SECRET\\n\"}}}",
            "control character",
        ),
        (
            "webhook: {a: {urls: [URL], timeout: 0 s}}",
            "from 1 ms to 5 min",
        ),
        (
            "webhook: {a: {urls: [URL], timeout: 500 us}}",
            "from 1 ms to 5 min",
        ),
        (
            "webhook: {a: {urls: [URL], ca-file: absent.pem}}",
            "absent.pem",
        ),
        (
            "webhook: {a: {urls: [URL], proxy: SECRET}}",
            "must start with http",
        ),
        (
            "alertmanager: {a: {urls: [URL], labels: {a-b: c}}}",
            "a label's name",
        ),
        (
            "alertmanager: {a: {urls: [URL], resend-interval: 5}}",
            "from 1 s to 1 h",
        ),
        (&many, "limit of 100"),
        #[cfg(not(feature = "grpc-hook"))]
        ("gRPC: {a: {target-host: localhost}}", "feature `grpc-hook`"),
        #[cfg(feature = "grpc-hook")]
        (
            "gRPC: {a: {target-host: URL, target-port: 1}}",
            "only a host name",
        ),
        #[cfg(feature = "grpc-hook")]
        (
            "gRPC: {a: {target-host: localhost, target-port: 0}}",
            "from 1 to 65535",
        ),
    ] {
        let text = hooks.replace("URL", "'http://127.0.0.1:1/SECRET'");
        let alarms = Alarms::new().yaml(format!("hooks:\n  {}", text.replace("SECRET", SECRET)));
        let error = alarms.check().expect_err(hooks);
        assert!(error.to_string().contains(expected), "{hooks}: {error}");
        assert_eq!(error.line(), Some(2), "{hooks}: {error}");
        assert!(!format!("{error:?} {alarms:?}").contains(SECRET), "{error}");
    }
}
