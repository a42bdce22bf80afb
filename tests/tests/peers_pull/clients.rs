//! jolokia.js, and the page in headless Chromium. The assertions are in the scripts.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use metertree::admin::ManagedObject;
use metertree::data::Datum;
use metertree::{ManualClock, Registry, Spec, timed};
use metertree_tests::peers;
use serde_json::json;

use crate::fixtures::{AWKWARD, Served, TOKEN, record_known_values, register_counter_object};

fn run_script(script: &str, served: &Served) {
    let chromium = peers::program("chromium");
    let given = json!({
        "url": format!("http://127.0.0.1:{}/", served.port),
        "token": TOKEN,
        "awkward": AWKWARD,
        "chromium": chromium.get_program().to_str(),
        "alarms": cfg!(feature = "alarms"),
    });
    let mut node = peers::program("node");
    let output = peers::stdout_of(node.env("GIVEN", given.to_string()), script.as_bytes());
    assert_eq!(output.trim(), "passed");
}

#[test]
#[ignore = "needs .ci/peers"]
fn jolokia_js_reads_writes_and_runs() {
    let served = Served::new("admin", &[("token", TOKEN)]);
    record_known_values(&served.registry);
    let (_object, limit) = register_counter_object(&served.registry);
    run_script(include_str!("jolokia.cjs"), &served);
    assert_eq!(limit.load(Relaxed), 7 + 3);
}

#[test]
#[ignore = "needs .ci/peers"]
fn the_page_shows_series_alarms_and_objects_as_text() {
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
    let (_object, limit) = register_counter_object(&served.registry);
    let _marked_up = ManagedObject::new(r#"app:name="<img src=x>/!""#)
        .attribute(markup, markup, move || markup)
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
    run_script(
        concat!(include_str!("browser.cjs"), include_str!("page.cjs")),
        &served,
    );
    assert_eq!(limit.load(Relaxed), 7 + 3);
}

#[test]
#[ignore = "needs .ci/peers"]
fn the_page_sorts_functions_and_follows_them_live_behind_a_token() {
    #[timed(name = "page.busy")]
    fn busy() {}
    #[timed(name = "page.slow")]
    fn slow() -> Result<(), ()> {
        std::thread::sleep(Duration::from_millis(300));
        Err(())
    }
    let registry = Registry::global().clone();
    let keys = [
        ("token", TOKEN),
        ("token-for-reads", "true"),
        ("filter.includes", "page"),
    ];
    let mut served = Served::over(registry.clone(), ManualClock::new(), "admin", &keys).unwrap();
    (0..50).for_each(|_| busy());
    slow().unwrap_err();
    served.flush();
    let call = metertree::admin::Operation::new("call", "", |_| {
        busy();
        Ok(())
    });
    let _object = ManagedObject::new("page:type=Caller")
        .operation(call)
        .register(&registry);
    run_script(
        concat!(include_str!("browser.cjs"), include_str!("functions.cjs")),
        &served,
    );
}
