//! The agent, through jolokia.js. The assertions are in the script.

use std::sync::atomic::Ordering::Relaxed;

use metertree_tests::peers;
use serde_json::json;

use crate::fixtures::{AWKWARD, Served, TOKEN, record_known_values, register_counter_object};

#[test]
#[ignore = "needs .ci/peers"]
fn jolokia_js_reads_writes_and_runs() {
    let served = Served::new("admin", &[("token", TOKEN)]);
    record_known_values(&served.registry);
    let (_object, limit) = register_counter_object(&served.registry);
    let given = json!({
        "url": format!("http://127.0.0.1:{}/", served.port),
        "token": TOKEN,
        "awkward": AWKWARD,
    });
    let mut node = peers::program("node");
    let script = include_bytes!("jolokia.cjs");
    let output = peers::stdout_of(node.env("GIVEN", given.to_string()), script);
    assert_eq!(output.trim(), "passed");
    assert_eq!(limit.load(Relaxed), 7 + 3);
}
