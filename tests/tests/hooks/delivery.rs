//! Order, retries, bounds and shutdown, which all hooks share.

use std::sync::{Arc, Mutex, mpsc};

use metertree::alarm::Alarms;
use metertree::{ManualClock, Registry};
use metertree_tests::notifying::{MINUTE, Mock, Rig, SECOND, hook, logged, reply, rule};
use metertree_tests::peers::{free_port, wait_for};
use metertree_tests::problems;

use crate::{accepting, file, heard, keys};

/// Answers nothing until the sender is dropped.
fn stalled(clock: &ManualClock) -> (Mock, mpsc::Sender<()>) {
    let (hold, released) = mpsc::channel();
    let mock = Mock::new(clock, move |_| {
        _ = released.recv();
        reply("200 OK", "")
    });
    (mock, hold)
}

#[test]
fn an_outage_loses_nothing_and_keeps_the_order() {
    let (clock, port) = (ManualClock::new(), free_port());
    let origin = format!("http://127.0.0.1:{port}");
    let keys = format!("urls: [{origin}/alarm], recovery-urls: [{origin}/recovery]");
    let mut rig = Rig::new(&clock, &hook("webhook", &keys));
    rig.raise(["a"]);
    for failures in 1..=15 {
        rig.await_problems("alarm_retried", failures);
        rig.lower(["a"]);
    }
    rig.await_problems("alarm_retried", 16);
    let mock = Mock::serve(&clock, port, None, |_| reply("200 OK", ""));
    rig.raise(["b"]);
    let requests = mock.expect(3);
    assert_eq!(
        heard(&requests),
        ["load{id=a}", "-load{id=a}", "load{id=b}"]
    );
    assert_eq!(requests[1].target, "/recovery");
    assert_eq!(logged(&format!("{origin}:")).len(), 1);
}

#[test]
fn a_request_that_always_fails_is_given_up_for_the_next() {
    let clock = ManualClock::new();
    let mock = Mock::scripted(&clock, vec![reply("500 Oops", ""); 10]);
    let mut rig = Rig::new(&clock, &file("webhook", &mock));
    rig.raise(["a"]);
    rig.lower(["a"]);
    assert_eq!(
        heard(&mock.run_until(11, 30 * SECOND)[9..]),
        ["load{id=a}", "-load{id=a}"]
    );
    assert_eq!(problems::of(&rig.registry, "alarm_undelivered"), 1);
}

#[test]
fn an_alarm_that_waited_an_hour_is_dropped_but_its_recovery_is_not() {
    let clock = ManualClock::new();
    let mock = Mock::scripted(&clock, [(); 2].map(|()| reply("503 Away", "")));
    let mut rig = Rig::new(&clock, &file("webhook", &mock));
    rig.raise(["a"]);
    rig.await_problems("alarm_retried", 1);
    clock.advance(60 * MINUTE);
    rig.await_problems("alarm_undelivered", 1);
    rig.lower(["a"]);
    assert_eq!(heard(&mock.expect(3)[2..]), ["-load{id=a}"]);
}

#[test]
fn an_alarm_that_waits_behind_a_recovery_is_dropped_after_an_hour_too() {
    let clock = ManualClock::new();
    let replies = ["200 OK", "503 Away", "503 Away", "503 Away"];
    let mock = Mock::scripted(&clock, replies.map(|status| reply(status, "")));
    let mut rig = Rig::new(&clock, &file("webhook", &mock));
    rig.raise(["a"]);
    mock.expect(1);
    rig.lower(["a"]);
    rig.await_problems("alarm_retried", 1);
    rig.raise(["b"]);
    rig.await_problems("alarm_retried", 2);
    clock.advance(120 * MINUTE);
    rig.await_problems("alarm_retried", 3);
    rig.lower(["b"]);
    assert_eq!(heard(&mock.expect(6)[4..]), ["-load{id=a}", "-load{id=b}"]);
    assert_eq!(problems::of(&rig.registry, "alarm_undelivered"), 1);
}

#[test]
fn a_stalled_destination_delays_no_other() {
    let (clock, quick) = accepting();
    let (slow, hold) = stalled(&clock);
    let keys = format!("timeout: 5 min, urls: [{}, {}]", slow.origin, quick.origin);
    let mut rig = Rig::new(&clock, &hook("webhook", &keys));
    (0..3).for_each(|_| rig.raise([1]));
    quick.expect(3);
    slow.expect(1);
    drop(hold);
    slow.expect(3);
}

#[test]
fn a_request_times_out() {
    let clock = ManualClock::new();
    let (mock, hold) = stalled(&clock);
    let keys = format!("timeout: 200 ms, urls: [{}]", mock.origin);
    let mut rig = Rig::new(&clock, &hook("webhook", &keys));
    rig.raise([1]);
    rig.await_problems("alarm_retried", 1);
    drop(hold);
    rig.close();
    assert_eq!(
        logged(&format!("will try again: {}: timed out", mock.origin)).len(),
        1
    );
}

#[test]
fn a_full_queue_drops_its_oldest_alarms_and_keeps_recoveries() {
    let clock = ManualClock::new();
    let (mock, hold) = stalled(&clock);
    let keys = format!("timeout: 5 min, {}", keys("webhook", &mock.origin));
    let mut rig = Rig::new(&clock, &hook("webhook", &keys));
    rig.raise(["a"]);
    mock.expect(1);
    rig.lower(["a"]);
    (0..11).for_each(|_| rig.raise(0..1000));
    assert_eq!(problems::of(&rig.registry, "alarm_undelivered"), 2000);
    drop(hold);
    let requests = mock.expect(11);
    assert_eq!(heard(&requests[1..2]), ["-load{id=a}"]);
    let start = |index: usize| requests[index].body[0]["startTime"].as_u64().unwrap() / 60_000;
    assert_eq!([start(2), start(10)], [start(0) + 4, start(0) + 12]);
}

#[test]
fn callbacks_that_panic_or_hang_affect_nothing_else() {
    let (clock, mock) = accepting();
    let (hold, released) = mpsc::channel::<()>();
    let (released, names) = (Mutex::new(released), Arc::new(Mutex::new(Vec::new())));
    let kept = names.clone();
    let alarms = (Alarms::new().yaml(file("webhook", &mock)).rule(rule("")))
        .on_alarm(move |_| _ = released.lock().unwrap().recv())
        .on_alarm(|_| panic!("as planned"))
        .on_alarm(move |alarm| kept.lock().unwrap().push(alarm.recovery_time().is_some()));
    let mut rig = Rig::with(&clock, alarms);
    rig.raise([1]);
    rig.lower([1]);
    mock.expect(2);
    rig.await_problems("alarm_undelivered", 2);
    wait_for("the callback", || {
        (*names.lock().unwrap() == [false, true]).then_some(())
    });
    drop(hold);
    rig.close();
    assert_eq!(
        logged("alarm hook callback 2 dropped notices: it panicked").len(),
        1
    );
}

#[test]
fn a_shutdown_tries_once_more_without_waiting_for_the_backoff() {
    let clock = ManualClock::new();
    let mock = Mock::scripted(&clock, [reply("500 Oops", "")]);
    let mut rig = Rig::new(&clock, &file("webhook", &mock));
    rig.raise([1]);
    rig.await_problems("alarm_retried", 1);
    rig.close();
    assert_eq!(mock.requests().len(), 2);
}

#[test]
fn a_shutdown_drops_what_a_rate_limit_holds_back() {
    let (clock, mock) = accepting();
    let mut rig = Rig::new(&clock, &file("wechat", &mock));
    rig.raise(0..25);
    mock.expect(20);
    rig.close();
    assert_eq!(problems::of(&rig.registry, "alarm_undelivered"), 5);
    mock.expect(20);
}

#[test]
fn a_shutdown_leaves_a_stalled_destination_behind_and_names_it() {
    let (mock, _hold) = stalled(&ManualClock::new());
    let registry = Registry::new();
    let load = registry.root().gauge("load");
    load.set(1);
    let file = hook(
        "webhook",
        &format!("timeout: 5 min, urls: [{}]", mock.origin),
    );
    let alarms = Alarms::new().yaml(file).rule(rule("")).bucket(SECOND / 10);
    let builder = metertree::builder()
        .registry(registry)
        .alarms(alarms.log(false));
    let builder = builder
        .set("metrics.reporters", "none")
        .shutdown_timeout(MINUTE);
    let reporting = builder.start().unwrap();
    mock.expect(1);
    let error = reporting.shutdown().unwrap_err().to_string();
    assert!(
        error.contains("not delivered in time to webhook.main"),
        "{error}"
    );
}
