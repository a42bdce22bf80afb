//! Prometheus Alertmanager, read back through its API and its own webhook.

use std::time::SystemTime;

use metertree::ManualClock;
use metertree::alarm::Alarms;
use metertree_tests::notifying::{MINUTE, Mock, Rig, hook, rule};
use metertree_tests::peers::{self, Peer, wait_for};
use metertree_tests::problems;
use serde_json::{Value, json};

fn start(port: u16, receiver: &Mock) -> Peer {
    let mut command = peers::program("alertmanager");
    command.args([
        "--config.file=a.yml",
        "--storage.path=data",
        "--cluster.listen-address=",
    ]);
    command.arg(format!("--web.listen-address=127.0.0.1:{port}"));
    let config = format!(
        "route: {{receiver: w, group_by: [alertname], group_wait: 0s, group_interval: 1s}}\n\
         receivers: [{{name: w, webhook_configs: [{{url: '{}'}}]}}]",
        receiver.origin
    );
    let is_ready = move || peers::get(port, "/-/ready", &[]).is_some();
    Peer::start(command, &[("a.yml", &config)], is_ready)
}

fn await_active(port: u16, count: usize) -> Vec<Value> {
    wait_for(&format!("{count} active alerts"), || {
        let alerts = peers::get(port, "/api/v2/alerts", &[])?;
        let alerts: Vec<Value> = serde_json::from_str(&alerts).unwrap();
        (alerts.len() == count).then_some(alerts)
    })
}

#[test]
#[ignore = "needs .ci/peers"]
fn an_alert_fires_outlives_a_restart_and_resolves() {
    // Far enough back that the recovery is in the server's past.
    let clock = ManualClock::starting_at(SystemTime::now() - 60 * MINUTE);
    let (port, receiver) = (peers::free_port(), Mock::scripted(&clock, []));
    let mut server = start(port, &receiver);
    let keys = format!(
        "urls: [http://127.0.0.1:{port}], resend-interval: 30 min, labels: {{instance: i}}"
    );
    let rule = rule("支付 \"slow\"\n")
        .tag("team.name", "ops")
        .tag("1st", "a")
        .tag("none", "");
    let mut rig = Rig::with(
        &clock,
        Alarms::new().yaml(hook("alertmanager", &keys)).rule(rule),
    );
    rig.raise(["a"]);
    let alert = await_active(port, 1).remove(0);
    let labels = json!({
        "alertname": "high", "scope": "SERIES", "name": "load{id=a}", "instance": "i",
        "team_name": "ops", "_1st": "a",
    });
    assert_eq!(alert["labels"], labels);
    assert_eq!(alert["annotations"]["summary"], "支付 \"slow\"\n");

    // No check runs here, so only a re-send can bring the alert back.
    server.restart();
    await_active(port, 0);
    clock.advance(30 * MINUTE);
    assert_eq!(await_active(port, 1)[0]["startsAt"], alert["startsAt"]);

    let await_told = |status: &str| {
        let is_told = || {
            receiver
                .requests()
                .pop()
                .filter(|last| last.text("/status") == status)
        };
        wait_for(status, is_told)
    };
    await_told("firing");
    rig.lower(["a"]);
    await_active(port, 0);
    assert_eq!(await_told("resolved").body["alerts"][0]["labels"], labels);
    assert_eq!(problems::of(&rig.registry, "alarm_undelivered"), 0);
}

#[test]
#[ignore = "needs .ci/peers"]
fn only_the_new_alert_is_active_after_a_reload_changes_its_labels() {
    let clock = ManualClock::starting_at(SystemTime::now() - 10 * MINUTE);
    let (port, receiver) = (peers::free_port(), Mock::scripted(&clock, []));
    let _server = start(port, &receiver);
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let write = |team: &str| {
        let keys = format!(
            "urls: [http://127.0.0.1:{port}], resend-interval: 1 h, labels: {{team: {team}}}"
        );
        std::fs::write(&path, hook("alertmanager", &keys)).unwrap();
    };
    let await_only = |team: &str| {
        let is_only = || (await_active(port, 1)[0]["labels"]["team"] == team).then_some(());
        wait_for(team, is_only);
    };
    write("a");
    let mut rig = Rig::with(&clock, Alarms::new().file(&path).rule(rule("")));
    rig.raise([1]);
    await_only("a");
    write("b");
    rig.check();
    await_only("b");
}
