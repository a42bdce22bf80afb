//! What each service is sent.

use metertree::ManualClock;
use metertree::alarm::Alarms;
use metertree_tests::notifying::{Request, Rig, SECOND, hook, rule};
use serde_json::{Value, json};

use crate::vendors::Vendor;
use crate::{SECRET, accepting, file, keys};

/// When the first bucket of a new manual clock closes.
const FIRST_CHECK: u64 = 1_704_067_260_000;
const HOSTILE: &str = r#""},"isAtAll":"\ <!channel> <at user_id="all"> @everyone [a](b) ]]> %s"#;

/// The requests for one alarm and then its recovery.
fn sent(kind: &'static str, extra_keys: &str, message: &str) -> Vec<Request> {
    let clock = ManualClock::new();
    let vendor = Vendor::start(kind, &clock);
    let file = hook(
        kind,
        &format!("{}, {extra_keys}", keys(kind, &vendor.mock.origin)),
    );
    let rule = rule(message)
        .tag("level", "high")
        .tag("team.name", "ops")
        .tag("name", "x");
    let mut rig = Rig::with(&clock, Alarms::new().yaml(file).rule(rule));
    rig.raise(["a"]);
    vendor.mock.expect(if kind == "welink" { 2 } else { 1 });
    rig.lower(["a"]);
    if kind == "slack" {
        vendor.mock.run_until(2, SECOND);
    }
    rig.close();
    vendor.refused_nothing();
    vendor.mock.requests()
}

fn bodies(requests: &[Request]) -> Vec<Value> {
    requests
        .iter()
        .map(|request| request.body.clone())
        .collect()
}

/// With `·` for a zero-width space.
fn shown(request: &Request, pointer: &str) -> String {
    request.text(pointer).replace('\u{200b}', "·")
}

#[test]
fn a_webhook_gets_skywalkings_fields_and_its_headers() {
    let requests = sent("webhook", "headers: {X-Key: k}", HOSTILE);
    let series =
        r#"[{"metric":{"labels":[]},"values":[{"doubleValue":1.0,"isEmptyValue":false}]}]"#;
    let tags = [("level", "high"), ("team.name", "ops"), ("name", "x")];
    let alarm = json!({
        "scopeId": 0, "scope": "SERIES", "name": "load{id=a}", "id0": "load{id=a}", "id1": "",
        "ruleName": "high", "alarmMessage": HOSTILE, "startTime": FIRST_CHECK,
        "tags": tags.map(|(key, value)| json!({"key": key, "value": value})),
        "uuid": requests[0].text("/0/uuid"), "hooks": ["webhook.main"],
        "expression": "sum(load > 0) >= 1", "mqeMetricsSnapshot": {"load": series},
    });
    let mut recovery = alarm.clone();
    recovery["recoveryTime"] = (FIRST_CHECK + 60_000).into();
    assert_eq!(bodies(&requests), [json!([alarm]), json!([recovery])]);
    assert_eq!(requests[1].header("x-key"), Some("k"));
}

#[test]
fn chat_hooks_word_both_notices_by_default() {
    for (kind, pointer) in [
        ("slack", "/blocks/0/text/text"),
        ("slack", "/text"),
        ("wechat", "/text/content"),
        ("dingtalk", "/text/content"),
        ("feishu", "/content/text"),
        ("discord", "/content"),
    ] {
        let requests = sent(kind, "", "{name} is high");
        let texts: Vec<_> = requests.iter().map(|sent| sent.text(pointer)).collect();
        assert_eq!(
            texts,
            ["Alarm: load{id=a} is high", "Recovered: load{id=a} is high"]
        );
    }
}

#[test]
fn a_missing_or_blank_template_beside_a_written_one_sends_nothing() {
    let texts = |keys| -> Vec<_> {
        let requests = sent("discord", keys, "slow");
        requests
            .iter()
            .map(|sent| shown(sent, "/content"))
            .collect()
    };
    assert_eq!(texts("text-template: '100%% %s'"), ["100% slow"]);
    assert_eq!(texts("recovery-text-template: ''"), ["Alarm: slow"]);
    assert_eq!(
        texts("text-template: a, recovery-text-template: 'b %s'"),
        ["a", "b slow"]
    );

    let (clock, mock) = accepting();
    let blank = format!("text-template: ' ', {}", keys("pagerduty", &mock.origin));
    let mut rig = Rig::new(&clock, &hook("pagerduty", &blank));
    rig.raise([1]);
    rig.lower([1]);
    rig.close();
    mock.expect(0);
}

#[test]
fn text_adds_no_field_mention_or_link() {
    let tags =
        r#"Alarm: "},"isAtAll":"\ <·!channel> <·at user_id="all"> @·everyone [a]·(b) ]]> %s"#;
    assert_eq!(
        shown(&sent("wechat", "", HOSTILE)[0], "/text/content"),
        tags
    );
    assert_eq!(
        shown(&sent("feishu", "", HOSTILE)[0], "/content/text"),
        tags
    );
    assert_eq!(
        shown(&sent("slack", "", HOSTILE)[0], "/blocks/0/text/text"),
        r#"Alarm: "},"isAtAll":"\ &lt;!channel&gt; &lt;at user_id="all"&gt; @·everyone [a](b) ]]&gt; %s"#
    );
    let discord = sent("discord", "", HOSTILE).remove(0);
    assert_eq!(
        shown(&discord, "/content"),
        r#"Alarm: "},"isAtAll":"\\ <·!channel> <·at user_id="all"> @·everyone \[a\](b) \]\]> %s"#
    );
    assert_eq!(discord.body["allowed_mentions"], json!({"parse": []}));
    let dingtalk = sent("dingtalk", "", HOSTILE).remove(0);
    let (text, id) = (format!("Alarm: {HOSTILE}"), dingtalk.text("/msgUuid"));
    assert_eq!(
        dingtalk.body,
        json!({"msgtype": "text", "text": {"content": text}, "msgUuid": id})
    );
}

#[test]
fn a_template_keeps_its_own_markup_and_mentions() {
    let template = r#"text-template: '{"msgtype":"markdown","markdown":{"text":"**%s**"},"at":{"isAtAll":true}}'"#;
    let dingtalk = sent("dingtalk", template, "*a*").remove(0);
    assert_eq!(dingtalk.text("/markdown/text"), r"**\*a\***");
    assert_eq!(dingtalk.body["at"]["isAtAll"], true);

    let template = r#"text-template: '{"msg_type":"interactive","card":{"elements":[{"tag":"lark_md","content":"**%s**"}]}}'"#;
    let feishu = sent("feishu", template, "<at id=all>").remove(0);
    assert_eq!(
        feishu.text("/card/elements/0/content"),
        "**&lt;at id=all&gt;**"
    );

    let discord = sent("discord", "text-template: '<@&7> %s'", "@here").remove(0);
    assert_eq!(
        discord.body,
        json!({"username": "robot", "content": "<@&7> @\u{200b}here"})
    );
}

#[test]
fn welink_fetches_a_token_and_nests_its_xml() {
    let requests = sent("welink", "", "a<b]]>");
    let content = "<r><n></n><g>0</g><c>&lt;imbody&gt;&lt;imagelist/&gt;&lt;html&gt;&lt;![CDATA[\
        &lt;DIV&gt;Alarm: a&amp;lt;b]]&amp;gt;&lt;/DIV&gt;]]&gt;&lt;/html&gt;&lt;content&gt;\
        &lt;![CDATA[Alarm: a&lt;b]]]]&gt;&lt;![CDATA[&gt;]]&gt;&lt;/content&gt;&lt;/imbody&gt;</c></r>";
    let id = requests[1].text("/app_msg_id");
    let expected = json!({
        "app_service_info": {"app_service_id": "1", "app_service_name": "robot"},
        "app_msg_id": id, "group_id": ["g1", "g2"], "content": content,
        "content_type": 0, "client_app_id": "1",
    });
    assert_eq!(requests[1].body, expected);
    assert!(requests[3].text("/content").contains("Recovered: a"));
    assert!(id.len() == 36 && id != requests[3].text("/app_msg_id"));
}

#[test]
fn pagerduty_resolves_what_it_triggered() {
    let requests = sent("pagerduty", "source: shop-1, severity: critical", HOSTILE);
    let key = requests[0].text("/dedup_key");
    let tags = json!({"level": "high", "team.name": "ops", "name": "x"});
    let payload = json!({
        "summary": format!("Alarm: {HOSTILE}"), "severity": "critical", "source": "shop-1",
        "custom_details": {"rule": "high", "name": "load{id=a}", "tags": tags},
    });
    let trigger = json!({"routing_key": SECRET, "dedup_key": key, "event_action": "trigger", "payload": payload});
    let resolve = json!({"routing_key": SECRET, "dedup_key": key, "event_action": "resolve"});
    assert_eq!(bodies(&requests), [trigger, resolve]);
    assert_eq!(
        sent("pagerduty", "source: shop-1", "again")[0].text("/dedup_key"),
        key
    );
    assert_ne!(
        sent("pagerduty", "source: shop-2", HOSTILE)[0].text("/dedup_key"),
        key
    );
}

#[test]
fn pagerduty_has_one_incident_for_each_series() {
    let (clock, mock) = accepting();
    let mut rig = Rig::new(&clock, &file("pagerduty", &mock));
    rig.raise([1]);
    rig.raise([2]);
    let requests = mock.expect(3);
    let is_first = |sent: &&Request| sent.text("/dedup_key") == requests[0].text("/dedup_key");
    assert_eq!(requests.iter().filter(is_first).count(), 2);
}

#[test]
fn alertmanager_hears_a_silenced_alarm_again_until_it_recovers() {
    let (clock, mock) = accepting();
    let keys = format!(
        "urls: ['{}'], resend-interval: 20 s, labels: {{instance: shop-1}}",
        mock.origin
    );
    let rule = rule("slow")
        .silence_period(1)
        .tag("team.name", "ops")
        .tag("name", "x");
    let mut rig = Rig::with(
        &clock,
        Alarms::new().yaml(hook("alertmanager", &keys)).rule(rule),
    );
    let alert = |end: &str| {
        json!([{
            "labels": {
                "alertname": "high", "scope": "SERIES", "name": "load{id=a}", "instance": "shop-1",
                "team_name": "ops", "tag_name": "x",
            },
            "annotations": {"summary": "slow", "expression": "sum(load > 0) >= 1"},
            "startsAt": "2024-01-01T00:01:00.000Z", "endsAt": format!("2024-01-01T00:{end}.000Z"),
        }])
    };
    rig.raise(["a"]);
    assert_eq!(mock.expect(1)[0].target, "/api/v2/alerts");
    clock.advance(19 * SECOND);
    mock.expect(1);
    clock.advance(SECOND);
    assert_eq!(bodies(&mock.expect(2)), [alert("02:20"), alert("02:40")]);

    rig.lower(["a"]);
    rig.check();
    clock.advance(600 * SECOND);
    rig.close();
    assert_eq!(mock.requests().last().unwrap().body, alert("03:20"));
}

#[test]
fn alertmanager_gets_every_tag_even_if_their_names_become_one() {
    let (clock, mock) = accepting();
    let tags = [
        ("级别", "high"),
        ("团队", "ops"),
        ("a.b", "1"),
        ("a_b", "2"),
    ];
    let rule = (tags.iter()).fold(rule(""), |rule, (key, value)| rule.tag(key, value));
    let alarms = Alarms::new().yaml(file("alertmanager", &mock)).rule(rule);
    let mut rig = Rig::with(&clock, alarms);
    rig.raise([1]);
    let request = mock.expect(1).remove(0);
    assert_eq!(
        ["__", "___2", "a_b", "a_b_2"].map(|name| request.text(&format!("/0/labels/{name}"))),
        tags.map(|(_, value)| value)
    );
}

#[test]
fn slack_gets_a_text_for_notifications_that_mentions_nobody() {
    let text = |block: &str| {
        let keys = format!("text-template: '{block}', {}", keys("slack", "ORIGIN"));
        let (clock, mock) = accepting();
        let file = hook("slack", &keys.replace("ORIGIN", &mock.origin));
        let mut rig = Rig::saying(&clock, &file, "<!here>");
        rig.raise(0..3);
        shown(&mock.expect(1)[0], "/text")
    };
    assert_eq!(
        text(r#"{"type":"header","text":{"type":"plain_text","text":"Shop %s"}}"#),
        "Shop &lt;!here&gt; (and 2 more)"
    );
    assert_eq!(
        text(r#"{"type":"context","elements":[{"type":"mrkdwn","text":"%s"}]}"#),
        "Alarm: &lt;!here&gt; (and 2 more)"
    );
}

#[test]
fn discord_is_asked_to_confirm_by_a_client_that_names_itself() {
    let request = sent("discord", "", "slow").remove(0);
    assert!(
        request
            .target
            .ends_with(&format!("?token={SECRET}&wait=true"))
    );
    let agent = request.header("user-agent").unwrap();
    assert!(agent.starts_with("DiscordBot (https://"), "{agent}");
}
