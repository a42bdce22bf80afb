//! What each kind of reply leads to, and what the log then says.

use std::time::Duration;

use metertree::ManualClock;
use metertree_tests::notifying::{Mock, Rig, SECOND, hook, logged, reply};
use metertree_tests::peers::free_port;
use metertree_tests::problems;

use crate::{HTTP_HOOKS, SECRET, file, keys};

#[test]
fn a_retry_comes_when_the_reply_allows_and_is_the_same_request() {
    let (ok, busy) = ("200 OK", "429 Busy");
    for (kind, status, body, seconds) in [
        ("webhook", "500 Oops", "", 0.5),
        ("webhook", "503 Away\r\nRetry-After: 7", "", 7.0),
        ("slack", "429 Busy\r\nRetry-After: 30", "", 30.0),
        ("dingtalk", ok, r#"{"errcode":130101}"#, 600.0),
        ("dingtalk", ok, r#"{"errcode":410100}"#, 600.0),
        ("dingtalk", ok, r#"{"errcode":660026}"#, 60.0),
        ("dingtalk", ok, r#"{"errcode":-1}"#, 0.5),
        ("wechat", ok, r#"{"errcode":45009}"#, 60.0),
        ("feishu", ok, r#"{"code":11232}"#, 1.0),
        ("feishu", ok, r#"{"code":11233}"#, 1.0),
        ("feishu", "400 Bad", r#"{"code":99991400}"#, 1.0),
        (
            "feishu",
            "400 Bad",
            r#"{"code":9499,"msg":"too many request"}"#,
            1.0,
        ),
        ("pagerduty", busy, "", 30.0),
        ("discord", busy, r#"{"retry_after":2.5}"#, 2.5),
        ("discord", "429 Busy\r\nRetry-After: 99999999999", "", 900.0),
    ] {
        let clock = ManualClock::new();
        let mock = Mock::scripted(&clock, [reply(status, body)]);
        let mut rig = Rig::new(&clock, &file(kind, &mock));
        rig.raise([1]);
        rig.await_problems("alarm_retried", 1);
        clock.advance(SECOND.mul_f64(seconds) - Duration::from_millis(1));
        mock.expect(1);
        clock.advance(Duration::from_millis(1));
        let requests = mock.expect(2);
        if kind == "feishu" {
            assert_ne!(requests[0].text("/sign"), requests[1].text("/sign"));
        } else {
            assert_eq!(requests[0].body, requests[1].body);
        }
        rig.close();
        assert_eq!(
            problems::of(&rig.registry, "alarm_undelivered"),
            0,
            "{kind}"
        );
    }
}

#[test]
fn a_refusal_is_logged_with_its_cause_and_not_repeated() {
    let ok = "200 OK";
    for (kind, status, body, cause) in [
        (
            "webhook",
            "302 Moved\r\nLocation: /b",
            "",
            "status 302; redirects are not followed",
        ),
        (
            "slack",
            "410 Gone",
            "channel_is_archived",
            "(channel_is_archived)",
        ),
        (
            "dingtalk",
            ok,
            r#"{"errcode":310000}"#,
            "errcode 310000 (check the secret",
        ),
        (
            "dingtalk",
            ok,
            r#"{"errcode":12}"#,
            "status 200, errcode 12",
        ),
        (
            "wechat",
            ok,
            r#"{"errcode":93000}"#,
            "errcode 93000 (check the URL)",
        ),
        (
            "feishu",
            "400 Bad",
            r#"{"code":19024}"#,
            "code 19024 (a keyword is missing)",
        ),
        (
            "feishu",
            ok,
            r#"{"code":9499,"msg":"Bad Request"}"#,
            "code 9499 (bad request)",
        ),
        ("welink", ok, r#"{"code":"41600"}"#, "no access token from"),
        ("pagerduty", "400 Bad", "", "status 400"),
    ] {
        let clock = ManualClock::new();
        let mock = Mock::scripted(&clock, [reply(status, body)]);
        let mut rig = Rig::new(&clock, &file(kind, &mock));
        rig.raise([1]);
        rig.close();
        mock.expect(1);
        assert_eq!(problems::of(&rig.registry, "alarm_undelivered"), 1);
        let lines = logged(&format!("{}:", mock.origin));
        let start = format!("alarm hook {kind}.main dropped notices: ");
        assert!(
            lines.len() == 1 && lines[0].starts_with(&start),
            "{lines:?}"
        );
        assert!(lines[0].contains(cause), "{lines:?}");
    }
}

#[test]
fn discord_is_left_alone_after_a_404() {
    let clock = ManualClock::new();
    let mock = Mock::scripted(&clock, [reply("404 Gone", "")]);
    let mut rig = Rig::new(&clock, &file("discord", &mock));
    rig.raise(0..3);
    rig.await_problems("alarm_undelivered", 3);
    mock.expect(1);
}

#[test]
fn welink_reuses_its_token_until_it_is_refused() {
    let clock = ManualClock::new();
    let token = |token| reply("200 OK", &format!(r#"{{"access_token":"{token}"}}"#));
    let replies = [
        token("a"),
        reply("200 OK", ""),
        reply("401 No", ""),
        token("b"),
    ];
    let mock = Mock::scripted(&clock, replies);
    let mut rig = Rig::new(&clock, &file("welink", &mock));
    rig.raise(0..2);
    let requests = mock.run_until(5, SECOND);
    let tokens = requests
        .iter()
        .map(|sent| sent.header("x-wlk-authorization"));
    assert_eq!(
        Vec::from_iter(tokens),
        [None, Some("a"), Some("a"), None, Some("b")]
    );
}

#[test]
fn no_token_is_logged_when_a_server_echoes_it_or_is_away() {
    for kind in HTTP_HOOKS {
        let clock = ManualClock::new();
        let mock = Mock::new(&clock, |request| {
            let echo = serde_json::json!({"errcode": 1, "errmsg": format!("{request:?}")});
            reply(&format!("403 {}", request.target), &echo.to_string())
        });
        let mut rig = Rig::new(&clock, &file(kind, &mock));
        rig.raise([1]);
        rig.close();
        assert_eq!(logged(&format!("{}:", mock.origin)).len(), 1, "{kind}");

        let port = free_port();
        let origin = format!("http://user:{SECRET}@127.0.0.1:{port}");
        let mut rig = Rig::new(&clock, &hook(kind, &keys(kind, &origin)));
        rig.raise([1]);
        rig.await_problems("alarm_retried", 1);
        let _back = Mock::serve(&clock, port, None, |_| reply("403 No", ""));
        clock.advance(2 * SECOND);
        rig.close();
        assert_eq!(
            logged(&format!("http://127.0.0.1:{port}:")).len(),
            2,
            "{kind}"
        );
    }
    assert_eq!(logged(SECRET), [""; 0]);
}
