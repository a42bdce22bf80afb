//! The JSON query API and its decoder.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use metertree::admin::Dump;
use metertree::data::{Datum, Kind, Span};
use metertree::{ManualClock, Registry, Spec, timed};
use serde_json::{Value, json};

use crate::fixtures::{AWKWARD, Served, record_known_values};
use crate::http::get;

fn dump(served: &Served, path: &str) -> Dump {
    Dump::decode(get(served.port, path).body).unwrap()
}

fn lines(served: &Served, pattern: &str) -> Value {
    get(served.port, &format!("/api/history?pattern={pattern}")).json()["plot"]["lines"].take()
}

#[test]
fn a_dump_decodes_to_what_was_recorded() {
    let served = Served::new("admin", &[]);
    record_known_values(&served.registry);
    let state = Datum::map([
        ("big", Datum::from(u64::MAX)),
        ("list", vec![0.1 + 0.2].into()),
    ]);
    let gauged = state.clone();
    served
        .registry
        .root()
        .gauge_fn("state", move || gauged.clone());
    served.registry.root().gauge("nan").set(f64::NAN);
    let huge = served.registry.root().histogram("huge");
    [u64::MAX; 2]
        .into_iter()
        .for_each(|value| huge.record(value));
    served.registry.root().timer("idle");

    let dump = dump(&served, "/api/dump");
    let get = |name| dump.find(name, &[]).unwrap();
    assert_eq!(
        (get("queue.puts").kind(), get("queue.puts").count()),
        (Kind::Counter, Some(42))
    );
    assert_eq!(get("queue.balance").kind(), Kind::SignedCounter);
    assert_eq!(get("queue.balance").value(), &Datum::Int(-7));
    assert_eq!(get("state").value(), &state);
    assert_eq!(get("nan").value(), &Datum::Null);
    assert_eq!(
        dump.find("sent", &[("topic", AWKWARD)]).unwrap().count(),
        Some(5)
    );
    assert!(get("queue.takes").rates().is_some());
    let sizes = get("queue.size").distribution().unwrap();
    assert_eq!(
        (
            sizes.sum(),
            sizes.min(),
            sizes.p50(),
            sizes.p99(),
            sizes.max()
        ),
        (5050, 1, 50, 99, 100)
    );
    assert_eq!(
        get("huge").distribution().unwrap().sum(),
        2 * u128::from(u64::MAX)
    );
    assert_eq!(
        (get("idle").count(), get("idle").distribution()),
        (Some(0), None)
    );
}

#[test]
fn a_dump_has_the_time_labels_rates_and_windows() {
    let mut served = Served::new("admin", &[]);
    let spec = Spec::new("puts").help("Puts.").unit("bytes").windows();
    let group = served.registry.root().keyed("topic", "eu");
    let puts = group.meter(spec.constant_label("queue", "a"));
    puts.add(50);
    served.pass_seconds(10);

    let dump = dump(&served, "/api/dump");
    assert_eq!(dump.time(), served.registry.now().wall());
    let series = &dump.series()[0];
    assert_eq!(
        (series.help(), series.unit()),
        (Some("Puts."), Some("bytes"))
    );
    assert_eq!(Vec::from_iter(series.labels()), [("queue", "a")]);
    assert_eq!(Vec::from_iter(series.variables()), [("topic", "eu")]);
    assert_eq!(
        series.rates().unwrap().five_minutes(),
        puts.rates().five_minutes()
    );
    let minute = series.window(Span::Minute).unwrap();
    assert_eq!(
        (minute.sum(), minute.covered()),
        (50, Duration::from_secs(10))
    );
}

#[test]
fn the_decoder_skips_what_is_new_and_refuses_what_is_wrong() {
    let newer = r#"{"v":1,"time_ms":1,"matched":1,"x":0,"series":[{"id":1,"name":"a","kind":"set","y":[]}]}"#;
    assert_eq!(
        Dump::decode(newer).unwrap().series()[0].kind(),
        Kind::Custom
    );
    for (body, reason) in [
        (r#"{"v":2}"#, "version 2"),
        (&newer[..40], "EOF"),
        ("<p>", "not a"),
    ] {
        let error = Dump::decode(body).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_selection_is_by_pattern_search_or_id_within_the_filters() {
    let served = Served::new("admin", &[("filter.excludes", "queue:takes")]);
    record_known_values(&served.registry);
    let names = |query: &str| {
        let dump = dump(&served, &format!("/api/select?{query}"));
        let names = dump.series().iter().map(|series| series.name().to_owned());
        names.collect::<Vec<_>>()
    };
    assert_eq!(
        names("pattern=queue.*s&pattern=*.fill"),
        ["queue.fill", "queue.puts"]
    );
    assert_eq!(names("pattern=sent%7Btopic%3Dpl*%7D"), ["sent"]);
    assert_eq!(names("search=WAIT+que"), ["queue.wait"]);
    assert_eq!(names("search=topic%3D%22plain%22"), ["sent"]);
    assert_eq!(names("series=sent%7Btopic%3Dplain%7D"), ["sent"]);
    assert!(names("series=sent").is_empty() && names("series=queue.*").is_empty());
    let limited = dump(&served, "/api/select?pattern=queue.*&limit=2");
    assert_eq!((limited.matched(), limited.series().len()), (5, 2));
    assert_eq!(
        names(&format!("id={}", limited.series()[1].id())),
        ["queue.fill"]
    );

    for (path, status, reason) in [
        ("select", 400, "needs a `pattern`"),
        ("select?pattern=a%7B", 400, "not a selector"),
        ("dump?patern=a", 400, "did you mean `pattern`"),
        ("dump?limit=-1", 400, "whole number"),
        ("history?pattern=queue.*", 400, "5 series match"),
        ("history?pattern=queue.takes", 404, "no such series"),
        ("dupm", 404, "tree, dump"),
    ] {
        let reply = get(served.port, &format!("/api/{path}"));
        assert_eq!(reply.status, status, "{path}");
        assert!(
            reply.json()["error"].as_str().unwrap().contains(reason),
            "{}",
            reply.text()
        );
    }
}

#[test]
fn the_tree_follows_the_groups() {
    let served = Served::new("admin", &[]);
    let topic = served
        .registry
        .root()
        .group("kafka")
        .keyed("topic", "eu.orders");
    topic.counter("lag").add(3);
    served
        .registry
        .root()
        .counter(["deep"; 200].join("."))
        .inc();
    let root = &get(served.port, "/api/tree").json()["root"];
    let leaf = &root["groups"]["kafka"]["groups"]["topic"]["groups"]["eu.orders"]["series"][0];
    assert_eq!((&leaf["name"], &leaf["count"]), (&json!("lag"), &json!(3)));

    topic.close();
    assert_eq!(get(served.port, "/api/tree").json()["matched"], 1);
}

#[test]
fn history_is_there_before_anybody_looks_and_is_bounded() {
    let mut served = Served::new("admin", &[]);
    let (jobs, wait) = (
        served.registry.root().counter("jobs"),
        served.registry.root().timer("wait"),
    );
    jobs.add(10);
    wait.record(Duration::from_millis(2));
    served.pass_seconds(5);
    jobs.add(5);
    served.pass_seconds(10);
    assert_eq!(lines(&served, "jobs"), json!({ "rate": [2.0, 0.5] }));
    assert_eq!(lines(&served, "wait")["p99"], json!([2e6, null]));

    for _ in 0..200 {
        served.pass_seconds(5);
    }
    assert_eq!(lines(&served, "jobs")["rate"], json!(vec![0.0; 180]));
}

#[test]
fn the_numbers_of_a_map_are_followed_as_they_come_and_go() {
    let mut served = Served::new("admin", &[]);
    let reading = Arc::new(Mutex::new(Datum::Null));
    let shared = Arc::clone(&reading);
    (served.registry.root()).gauge_fn("map", move || shared.lock().unwrap().clone());
    let mut plot_after = |datum: Datum| {
        *reading.lock().unwrap() = datum;
        served.pass_seconds(5);
        get(served.port, "/api/history?pattern=map").json()["plot"].take()
    };
    plot_after(Datum::map([("b", Datum::from(1)), ("text", "x".into())]));
    plot_after(Datum::Null);
    let plot = plot_after(Datum::map([("a", 2), ("b", 3)]));
    assert_eq!(
        plot["parts"],
        json!([["b", [1.0, null, 3.0]], ["a", [null, null, 2.0]]])
    );

    let many = || Datum::map((0..20).map(|key| (key.to_string(), key)));
    assert_eq!(plot_after(many())["parts"].as_array().unwrap().len(), 8);
    let plot = (0..180).map(|_| plot_after(many())).last().unwrap();
    assert_eq!(plot["parts"][0], json!(["0", vec![0.0; 180]]));
    assert_eq!(plot["parts"][7][0], "7");
}

#[test]
fn a_series_beyond_the_limit_is_followed_once_it_is_asked_for() {
    let mut served = Served::new("admin", &[("history.series", "0"), ("interval", "1 s")]);
    served.registry.root().gauge("depth").set(4);
    served.pass_seconds(1);
    assert_eq!(lines(&served, "depth"), json!({ "value": [] }));
    served.pass_seconds(1);
    let plot = &get(served.port, "/api/history?pattern=depth").json()["plot"];
    assert_eq!(plot["lines"], json!({ "value": [4.0] }));
    assert_eq!(plot["times_ms"].as_array().unwrap().len(), 1);
}

#[test]
fn the_table_of_functions_has_recent_and_total_figures() {
    #[timed(name = "table.load")]
    fn load(fails: bool) -> Result<(), ()> {
        if fails { Err(()) } else { Ok(()) }
    }
    let mut served =
        Served::over(Registry::global().clone(), ManualClock::new(), "admin", &[]).unwrap();
    assert_eq!([true, false, false].map(load), [Err(()), Ok(()), Ok(())]);
    served.flush();
    let row = &get(served.port, "/api/functions?pattern=table.*").json()["functions"][0];
    for period in [&row["total"], &row["recent"]] {
        assert_eq!(
            (&period["count"], &period["failed"]),
            (&json!(3), &json!(1)),
            "{row}"
        );
        assert!(period["p50"].as_u64().unwrap() <= period["p99"].as_u64().unwrap());
    }
    let calls =
        row["recent"]["rate"].as_f64().unwrap() * row["recent"]["covered_s"].as_f64().unwrap();
    assert!((calls - 3.0).abs() < 1e-6, "{row}");
}

#[test]
fn info_tells_whether_anything_can_be_changed() {
    for (keys, read_only) in [(&[][..], true), (&[("token", "t")], false)] {
        let served = Served::new("admin", keys);
        let info = get(served.port, "/api/info").json();
        assert_eq!(
            (&info["pid"], &info["read_only"]),
            (&json!(std::process::id()), &json!(read_only))
        );
    }
}

#[test]
fn info_tells_one_run_from_the_next_even_with_the_same_pid() {
    let instance = |served: &Served| get(served.port, "/api/info").json()["instance"].take();
    let [one, next] = [(); 2].map(|()| Served::new("admin", &[]));
    assert_eq!(instance(&one), instance(&one));
    assert_ne!(instance(&one), instance(&next));
}

#[test]
fn history_has_the_buckets_from_the_minimum_to_the_maximum() {
    let served = Served::new("admin", &[]);
    let sizes = served.registry.root().histogram("sizes");
    [3, 3, 1_000_001]
        .into_iter()
        .for_each(|size| sizes.record(size));
    let history = get(served.port, "/api/history?series=sizes").json();
    assert_eq!(
        history["buckets"],
        json!([[3.0, 3.0, 2], [999_424.0, 1_000_001.0, 1]])
    );
    assert_eq!(history["plot"]["step_ms"], 5000);
}

#[test]
fn fractions_are_not_rounded_away() {
    let served = Served::new("admin", &[]);
    record_known_values(&served.registry);
    served.registry.root().float_histogram("fill").record(0.375);
    let dump = dump(&served, "/api/dump");
    let fill = dump.find("fill", &[]).unwrap().fractions().unwrap();
    assert_eq!(
        [fill.sum(), fill.min(), fill.mean(), fill.p99()],
        [0.375; 4]
    );
    assert_eq!(dump.find("queue.size", &[]).unwrap().fractions(), None);
    let history = get(served.port, "/api/history?series=fill").json();
    assert_eq!(history["buckets"], json!([[0.375, 0.375, 1]]));
    let bean = get(served.port, "/jolokia/read/metrics:name=fill/Max,Median").json();
    assert_eq!(bean["value"], json!({ "Max": 0.375, "Median": 0.375 }));
}

#[cfg(feature = "alarms")]
#[test]
fn firing_alarms_are_listed() {
    let mut served = Served::new("admin", &[]);
    let alarms = |served: &Served| get(served.port, "/api/alarms").json()["alarms"].take();
    assert_eq!(alarms(&served), json!([]));
    let _engine = served.fire_alarm("<b>deep</b>");
    let alarm = &alarms(&served)[0];
    assert_eq!(
        (&alarm["rule"], &alarm["name"]),
        (&json!("deep_rule"), &json!("depth"))
    );
    assert_eq!(alarm["message"], "<b>deep</b>");
}
