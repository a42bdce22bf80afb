//! Every alert that Alertmanager was told of is resolved, and stays so.

use std::fs;

use metertree::alarm::Alarms;
use metertree_tests::notifying::{MINUTE, Request, Rig, SECOND, hook, rule};
use serde_json::Value;

use crate::accepting;

/// Each alert's label `team`, with `-` before one that has ended.
fn teams(requests: &[Request]) -> Vec<String> {
    let line = |alert: &Value| {
        // A firing alert ends an hour or more after the tests' first hour has begun.
        let has_ended = alert["endsAt"].as_str().unwrap() < "2024-01-01T01";
        let team = alert["labels"]["team"].as_str().unwrap();
        format!("{}{team}", if has_ended { "-" } else { "" })
    };
    let alerts = (requests.iter()).flat_map(|request| request.body.as_array().unwrap());
    alerts.map(line).collect()
}

#[test]
fn a_recovery_is_repeated_for_five_minutes() {
    let (clock, mock) = accepting();
    let keys = format!("urls: ['{}'], resend-interval: 100 s", mock.origin);
    let mut rig = Rig::new(&clock, &hook("alertmanager", &keys));
    rig.raise([1]);
    mock.expect(1);
    rig.lower([1]);
    let recovery = mock.expect(2).remove(1).body;
    for (seconds, count) in [(40, 3), (100, 4), (100, 5)] {
        clock.advance(seconds * SECOND);
        assert_eq!(mock.expect(count)[count - 1].body, recovery);
    }
    clock.advance(100 * SECOND);
    mock.expect(5);
    rig.check();
    clock.advance(10 * MINUTE);
    mock.expect(5);
}

#[test]
fn a_repeated_recovery_never_ends_the_next_alarm() {
    let (clock, mock) = accepting();
    let keys = format!("urls: ['{}'], resend-interval: 150 s", mock.origin);
    let mut rig = Rig::new(&clock, &hook("alertmanager", &keys));
    rig.raise([1]);
    rig.lower([1]);
    rig.raise([1]);
    mock.expect(3);
    clock.advance(30 * SECOND);
    let resent = mock.expect(4).remove(3);
    assert_eq!(resent.body.as_array().unwrap().len(), 1);
    assert_eq!(resent.text("/0/endsAt"), "2024-01-01T00:13:30.000Z");
}

#[test]
fn a_reload_that_changes_the_hooks_labels_replaces_a_silenced_alert() {
    let (clock, mock) = accepting();
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let write = |team: &str, timeout: &str| {
        let keys = format!(
            "urls: ['{}'], resend-interval: 1 h, labels: {{team: {team}}}, timeout: {timeout}",
            mock.origin
        );
        fs::write(&path, hook("alertmanager", &keys)).unwrap();
    };
    write("a", "10 s");
    let alarms = Alarms::new().file(&path).rule(rule("").silence_period(3));
    let mut rig = Rig::with(&clock, alarms);
    rig.raise([1]);
    write("a", "20 s");
    rig.check();
    assert_eq!(teams(&mock.expect(1)), ["a"]);
    write("b", "20 s");
    rig.check();
    assert_eq!(teams(&mock.expect(3)), ["a", "b", "-a"]);
    rig.lower([1]);
    rig.check();
    assert_eq!(teams(&mock.expect(4)[3..]), ["-b"]);
}

#[test]
fn a_reload_that_changes_a_rules_tags_resolves_the_old_alert() {
    let (clock, mock) = accepting();
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let write = |team: &str| {
        let keys = format!("urls: ['{}'], resend-interval: 1 h", mock.origin);
        let rule = format!("metrics-name: load, op: '>', threshold: 0, tags: {{team: {team}}}");
        let hook = hook("alertmanager", &keys);
        fs::write(&path, format!("rules: {{high_rule: {{{rule}}}}}\n{hook}")).unwrap();
    };
    write("a");
    let mut rig = Rig::with(&clock, Alarms::new().file(&path));
    rig.raise([1]);
    write("b");
    rig.check();
    assert_eq!(teams(&mock.expect(3)), ["a", "b", "-a"]);
}
