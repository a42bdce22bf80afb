use std::time::Duration;

use metertree_tests::peers;
use serde_json::{Value, json};

use crate::{Folder, HOSTILE, calls, record, with_slowest};

fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// Each minute has 120 requests.
fn shop(minutes: u64) -> String {
    record("web-1", minutes, |root, minute| {
        root.gauge("queue").set(minute);
        (1..=120).for_each(|millis| root.timer("request").record(Duration::from_millis(millis)));
    })
}

#[test]
fn a_long_log_has_a_bounded_number_of_points_and_an_even_rate() {
    let page = data(&Folder::with(&[("log", shop(500))]).output("html log -o -"));
    assert!((60..=121).contains(&page["times"].as_array().unwrap().len()));
    let request = &page["series"][0];
    assert_eq!(request["figures"]["count"], 60_000.0);
    let line = |name: &str| request["lines"][name].as_array().unwrap().iter();
    assert!(line("rate").all(|rate| rate == 2.0), "{request}");
    assert!(line("max").skip(1).all(|max| max == 120e6), "{request}");
}

fn hostile_shop() -> Folder {
    let minute = |at| {
        with_slowest(
            &calls(at, 10, &[("checkout", 90_000), (HOSTILE, 10_000)]),
            HOSTILE,
        )
    };
    Folder::with(&[("log", shop(10) + &(0..10).map(minute).collect::<String>())])
}

#[test]
fn no_name_ends_the_script_that_holds_it() {
    let page = hostile_shop().output("html log -o -");
    assert_eq!(data(&page)["paths"][1]["path"][1], HOSTILE);
    assert!(!page.contains("<img"));
}

#[test]
#[ignore = "needs .ci/peers"]
fn the_page_works_offline_in_chromium() {
    let folder = hostile_shop();
    folder.output("html log -o page.html");
    let given = json!({
        "url": format!("file://{}", folder.0.path().join("page.html").display()),
        "chromium": peers::folder().join("bin/chromium"),
    });
    let mut node = peers::program("node");
    let output = peers::stdout_of(
        node.env("GIVEN", given.to_string()),
        include_bytes!("page.cjs"),
    );
    assert_eq!(output.trim(), "passed");
}
