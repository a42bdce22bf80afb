//! The admin page in headless Chromium, behind a reverse proxy with a path prefix.
//!
//! The assertions are in the scripts. Each script is one browser, since starting one is slow.

#[cfg(feature = "testing")]
mod call_tree;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use metertree::admin::{ManagedObject, Operation};
use metertree::data::Datum;
use metertree::{Counter, Family, Spec};
use metertree_tests::peers;
use serde_json::json;

use crate::fixtures::{AWKWARD, Served, TOKEN, record_known_values, register_counter_object};

/// Something that a script can have done, by its name.
fn step<T: Into<Datum> + 'static>(
    name: &str,
    run: impl Fn() -> T + Send + Sync + 'static,
) -> Operation {
    Operation::new(name, "", move |_| Ok(run()))
}

/// The script's proxy starts at the first of `ports`.
fn run_script(script: &str, ports: &[u16], steps: Vec<Operation>) {
    let backstage = Served::new("admin", &[("token", TOKEN)]);
    let object = ManagedObject::new("test:type=Steps");
    let object = steps.into_iter().fold(object, ManagedObject::operation);
    let _steps = object.register(&backstage.registry).unwrap();
    let given = json!({
        "ports": ports,
        "steps": backstage.port,
        "token": TOKEN,
        "awkward": AWKWARD,
        "chromium": peers::program("chromium").get_program().to_str(),
        "alarms": cfg!(feature = "alarms"),
    });
    let script = [include_str!("browser.cjs"), script].concat();
    let mut node = peers::program("node");
    let output = peers::stdout_of(node.env("GIVEN", given.to_string()), script.as_bytes());
    assert_eq!(output.trim(), "passed");
}

#[test]
#[ignore = "needs .ci/peers"]
fn text_and_numbers_are_shown_whole_and_as_they_are() {
    let mut served = Served::new("admin", &[("token", TOKEN)]);
    let root = served.registry.root();
    record_known_values(&served.registry);
    let markup = "<img src=x onerror=alert(1)>";
    root.child(markup)
        .counter(Spec::new("__proto__.constructor").help(markup))
        .add(u64::MAX);
    root.gauge_fn(Spec::new("ranks").unit("ms"), move || {
        Datum::map([("p=50", 20), ("p=99", 1500), (markup, 1)])
    });
    root.float_histogram("ratio").record(0.375);
    root.gauge("stock").set(25_000_000);
    root.counter("a.b").add(71);
    root.counter(Spec::segment("a.b")).add(72);
    root.counter("billing.invoices_of_the_last_quarter_with_a_reminder");

    let address = || "primary.billing.internal.example:5432".to_owned();
    let restock = step("restockTheShelvesOfEveryWarehouse", || ());
    let _object = ManagedObject::new(r#"app:name="<img src=x>/!""#)
        .attribute(markup, markup, move || markup)
        .attribute("ItemsOnTheShelvesOfEveryWarehouse", "", || 1_618_920)
        .writable("UpstreamConnectionAddress", "", address, |_| Ok(()))
        .operation(restock.parameter::<u32>("the_number_of_items_to_order"))
        .register(&served.registry)
        .unwrap();
    for millis in [0, 20, 30] {
        served.pass_seconds(5);
        root.timer("queue.wait")
            .record(Duration::from_millis(millis));
    }
    served.pass_seconds(5);
    #[cfg(feature = "alarms")]
    let _engine = served.fire_alarm(markup);
    run_script(include_str!("text.cjs"), &[served.port], Vec::new());
}

#[test]
#[ignore = "needs .ci/peers"]
fn nothing_false_is_shown_through_changes_pauses_stalls_and_restarts() {
    let shop = |orders: &[(&str, u64)]| {
        let served = Served::new("admin", &[("token", TOKEN)]);
        let spec = Spec::new("orders.placed").labels(["country"]);
        let placed: Family<Counter> = served.registry.root().metric(spec);
        for &(country, count) in orders {
            placed.with(country).add(count);
        }
        let object = register_counter_object(&served.registry);
        (served, placed, object)
    };
    let (before, placed, (_object, limit)) = shop(&[("de", 100), ("fr", 200)]);
    let (after, _placed, _object) = shop(&[("jp", 9), ("de", 7)]);
    let ports = [before.port, after.port];

    let before = Arc::new(Mutex::new(before));
    let stalled = Arc::clone(&before);
    let order = move || {
        placed.with("de").inc();
        placed.with("fr").inc();
        before.lock().unwrap().pass_seconds(5);
    };
    let steps = vec![
        step("order", order),
        step("stall", move || stalled.lock().unwrap().pass_seconds(60)),
        step("limit", move || limit.load(Relaxed)),
    ];
    run_script(include_str!("process.cjs"), &ports, steps);
}
