//! A program with nested, slow and stuck calls, on a clock that only they move.

use std::future::pending;
use std::sync::{LazyLock, Mutex};
use std::task::{Context, Waker};
use std::time::Duration;

use metertree::admin::ManagedObject;
use metertree::{ManualClock, Registry, timed};
use metertree_tests::process::{in_own_process, run};

use super::{run_script, step};
use crate::fixtures::{Served, TOKEN};

static CLOCK: LazyLock<ManualClock> = LazyLock::new(ManualClock::new);

fn work(millis: u64) {
    CLOCK.advance(Duration::from_millis(millis));
}

#[timed(name = "checkout")]
fn checkout(order: &str, millis: u64) {
    load();
    load();
    charge(order, millis).unwrap_err();
    work(5);
}

#[timed(name = "load")]
fn load() {
    work(25);
}

#[timed(name = "charge", keep(order))]
fn charge(order: &str, millis: u64) -> Result<(), ()> {
    work(millis);
    Err(())
}

#[timed(name = "billing_service.handlers.invoices.reminders.send_the_second_one")]
fn remind() {}

#[timed(name = "serve")]
async fn serve() {
    request(false).await;
    request(true).await;
}

#[timed(name = "request")]
async fn request(hangs: bool) {
    lock(hangs).await;
    work(10);
}

#[timed(name = "lock")]
async fn lock(hangs: bool) {
    if hangs {
        pending::<()>().await;
    }
    work(80);
}

fn run_and_look() {
    Registry::set_global_clock(CLOCK.clock()).unwrap();
    metertree::testing::time_calls_with(&CLOCK).unwrap();
    let keys = [("token", TOKEN), ("token-for-reads", "true")];
    let registry = Registry::global();
    let mut served = Served::over(registry.clone(), CLOCK.clone(), "admin", &keys).unwrap();

    let mut serving = Box::pin(serve());
    let polled = (serving.as_mut()).poll(&mut Context::from_waker(Waker::noop()));
    assert!(polled.is_pending());
    checkout("quick", 100);
    checkout("<b>slow</b>", 700);
    remind();
    served.pass_seconds(5);

    let serving = Mutex::new(Some(serving));
    let _object = ManagedObject::new("app:type=Server")
        .operation(step("cancel", move || drop(serving.lock().unwrap().take())))
        .register(registry);
    let reminders = step("remind", || (0..1000).for_each(|_| remind()));
    let script = include_str!("call_tree.cjs");
    run_script(script, &[served.port], vec![reminders]);
}

#[test]
#[ignore = "needs .ci/peers"]
fn the_page_says_what_is_slow_or_stuck() {
    if let Some(mut test) = in_own_process(run_and_look) {
        let (out, err) = run(test.arg("--ignored"));
        assert!(out.contains("ok. 1 passed"), "{out}\n{err}");
    }
}
