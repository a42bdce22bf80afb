//! Runs every query of the dashboard and the rules in `examples/monitoring` on Prometheus 3.

use std::collections::BTreeSet;
use std::future::pending;
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use http::{Request, Response};
use metertree::tower::MetricsLayer;
use metertree::{ManualClock, Registry, timed};
use metertree_tests::peers::wait_for;
use metertree_tests::process::{in_own_process, run};
use serde_json::Value;
use tower::{Layer, ServiceExt, service_fn};

use crate::native::served;
use crate::prometheus::{ALL_FEATURES, Prometheus};

const DASHBOARD: &str = include_str!("../../../examples/monitoring/dashboard.json");

/// What calls are timed by.
static CLOCK: LazyLock<ManualClock> = LazyLock::new(ManualClock::new);

#[timed(name = "load")]
async fn load(millis: u64) {
    CLOCK.advance(Duration::from_millis(millis));
}

#[timed(name = "hang")]
async fn hang() {
    pending().await
}

#[timed(name = "crash")]
fn crash() {
    std::panic::resume_unwind(Box::new(()))
}

/// The alerts that are pending or firing. Every rule must have run without an error.
fn alerts(prometheus: &Prometheus) -> Option<(BTreeSet<String>, BTreeSet<String>)> {
    let groups = prometheus.api("rules", &[]);
    let groups = groups["groups"].as_array().unwrap().iter();
    let (mut active, mut quiet) = (BTreeSet::new(), BTreeSet::new());
    for rule in groups.flat_map(|group| group["rules"].as_array().unwrap()) {
        assert_ne!(rule["health"], "err", "{rule}");
        (rule["health"] == "ok").then_some(())?;
        let name = rule["name"].as_str().unwrap().to_owned();
        match rule["state"].as_str() {
            Some("inactive") => quiet.insert(name),
            Some(_) => active.insert(name),
            None => continue,
        };
        assert!(
            !rule["alerts"].to_string().contains("error expanding"),
            "{rule}"
        );
    }
    Some((active, quiet))
}

fn check(features: &str) {
    metertree::testing::time_calls_with(&CLOCK).unwrap();
    metertree::process::register(&metertree::root());
    let layer = MetricsLayer::http_server().route_with(|_, _| Some("/cart"));
    let serve = |status: u16, millis: u64| {
        let service = layer.layer(service_fn(|_| async move {
            load(millis).await;
            Response::builder().status(status).body(())
        }));
        service
            .oneshot(Request::new(()))
            .now_or_never()
            .unwrap()
            .unwrap();
    };
    (0..20).for_each(|_| serve(200, 3));
    let mut target = served(Registry::global(), &[("protobuf", "true")]);
    let prometheus = Prometheus::three(target.port, features);
    prometheus.wait_until("count_over_time(up[1m]) > 2");
    let (active, all) = wait_for("the rules", || alerts(&prometheus));
    assert_eq!((active.len(), all.len()), (0, 6), "{active:?}");

    // Each fault happens once, and those of the request and the panic create their series.
    serve(500, 3);
    serve(200, 4_000);
    std::panic::catch_unwind(crash).unwrap_err();
    let mut hung = Box::pin(hang());
    assert_eq!((&mut hung).now_or_never(), None);
    CLOCK.advance(Duration::from_secs(90));
    wait_for("all alerts but that of restarts", || {
        let (_, quiet) = alerts(&prometheus)?;
        quiet.iter().eq(["RestartingOften"]).then_some(())
    });
    prometheus.wait_until("job:http_server_errors:ratio_5m == 1 / 22");

    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter();
    let targets = Vec::from_iter(panels.flat_map(|panel| panel["targets"].as_array().unwrap()));
    assert_eq!(targets.len(), DASHBOARD.matches("\"expr\"").count());
    for target in targets {
        let query = target["expr"].as_str().unwrap();
        let query = query
            .replace("$job", "shop")
            .replace("$__rate_interval", "5m");
        let is_number = |one: &Value| one["value"][1].as_str().is_some_and(|text| text != "NaN");
        wait_for(&query, || {
            prometheus
                .results(&query)
                .iter()
                .any(is_number)
                .then_some(())
        });
    }

    let port = target.port.to_string();
    for restarts in 1..=3 {
        drop(target);
        target = served(&Registry::new(), &[("port", &port)]);
        prometheus.wait_until(&format!(
            "changes(process_start_time_seconds[15m]) == {restarts}"
        ));
    }
    prometheus.wait_until("ALERTS{alertname='RestartingOften'}");
}

/// The clock of calls belongs to the process, so the check has one of its own.
fn check_alone(features: &str) {
    if let Some(mut test) = in_own_process(|| check(features)) {
        let (out, _) = run(test.arg("--ignored"));
        assert!(out.contains("ok. 1 passed"), "{out}");
    }
}

#[test]
#[ignore = "needs .ci/peers"]
fn every_panel_has_data_and_every_alert_can_fire_with_native_histograms() {
    check_alone(ALL_FEATURES);
}

#[test]
#[ignore = "needs .ci/peers"]
fn every_panel_has_data_and_every_alert_can_fire_by_default() {
    check_alone("");
}
