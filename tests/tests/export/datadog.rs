//! Datadog's payload, and through it the HTTP behaviour that OTLP shares.

use std::time::Duration;

use metertree::{Counter, Family, ReporterConfig, Spec};
use metertree_tests::exporting::mock::{Http, Request};
use metertree_tests::exporting::{INTERVAL, Program, to_url};
use metertree_tests::peers::free_port;
use metertree_tests::problems;
use serde_json::{Value, json};

fn config(port: u16) -> ReporterConfig {
    to_url("datadog", port, "").set("apikey", "k3y-s3cret")
}

fn series(request: &Request) -> Vec<Value> {
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    body["series"].as_array().unwrap().clone()
}

/// The value of each point, request by request.
fn values(server: &Http) -> Vec<Vec<f64>> {
    let value = |series: &Value| series["points"][0]["value"].as_f64().unwrap();
    let values = |request: &Request| series(request).iter().map(value).collect();
    server.requests().iter().map(values).collect()
}

#[test]
fn the_payload_has_counts_gauges_tags_and_hosts() {
    let server = Http::start();
    let mut program = Program::new(config(server.port).set("tags", "env:prod, canary"));
    let spec = Spec::new("queue.puts").constant_label("host", "a b");
    program.root.counter(spec).add(3);
    program.root.keyed("host", "h2").gauge("up").set(1);
    program.root.gauge_fn("ratio", || f64::NAN);
    program.report().unwrap();

    let request = &server.requests()[0];
    assert!(request.head.starts_with("post /api/v2/series http/1.1"));
    assert!(request.head.contains("dd-api-key: k3y-s3cret"));
    let now = program.now().as_secs();
    let gauge = json!({
        "metric": "host.h2.up", "type": 3, "points": [{"timestamp": now, "value": 1.0}],
        "tags": ["env:prod", "canary"], "resources": [{"type": "host", "name": "h2"}],
    });
    let count = json!({
        "metric": "queue.puts", "type": 1, "interval": 10,
        "points": [{"timestamp": now, "value": 3.0}],
        "tags": ["exported_host:a_b", "env:prod", "canary"],
        "resources": [{"type": "host", "name": "node1"}],
    });
    assert_eq!(series(request), [gauge, count]);
}

#[test]
fn a_timer_has_datadogs_suffixes() {
    let server = Http::start();
    let mut program = Program::new(config(server.port));
    program.root.timer("t").record(Duration::from_millis(2));
    program.report().unwrap();
    let all = series(&server.requests()[0]);
    let names: Vec<&str> = all
        .iter()
        .map(|one| one["metric"].as_str().unwrap())
        .collect();
    let expected = "t.count t.min t.max t.avg t.median t.95percentile t.99percentile";
    assert_eq!(names.join(" "), expected);
}

#[test]
fn counts_that_were_not_stored_join_the_next_report() {
    let port = free_port();
    let mut program = Program::new(config(port));
    let hits = program.root.counter("hits");
    hits.add(1);
    program.report().unwrap_err();

    let server = Http::at(port);
    for (status, hint) in [
        ("503 Busy", "status 503"),
        ("403 No", "check the credentials"),
    ] {
        server.reply(status, b"");
        hits.add(2);
        assert!(program.report().unwrap_err().to_string().ends_with(hint));
    }
    assert_eq!(values(&server), [[3.0], [5.0]]);

    program.report().unwrap();
    assert_eq!(series(&server.requests()[0])[0]["interval"], 40);
    program.report().unwrap();
    assert_eq!(values(&server), [[0.0]]);
}

#[test]
fn only_the_unsent_part_of_a_split_report_is_carried() {
    let server = Http::start();
    let mut program = Program::new(config(server.port).set("maxMetricsPerRequest", 2));
    (1..=5).for_each(|n| program.root.counter(format!("c{n}")).add(n));
    server.reply("202 OK", b"");
    server.reply("500 Oops", b"");
    program.report().unwrap_err();
    assert_eq!(values(&server), [[1.0, 2.0], [3.0, 4.0]]);
    program.report().unwrap();
    assert_eq!(values(&server).concat(), [3.0, 4.0, 5.0, 0.0, 0.0]);
}

#[test]
fn a_request_without_a_reply_is_repeated_as_it_was() {
    let server = Http::start();
    let mut program = Program::new(config(server.port));
    let hits = program.root.counter("hits");
    hits.add(3);
    server.hang_up();
    program.report().unwrap_err();
    hits.add(4);
    program.report().unwrap();

    let requests = server.requests();
    assert_eq!(requests[0].body, requests[1].body);
    assert_eq!(series(&requests[2])[0]["points"][0]["value"], 4.0);
}

#[test]
fn a_request_in_doubt_is_given_up_after_an_hour() {
    let server = Http::start();
    let mut program = Program::new(config(server.port));
    program.root.counter("hits").add(3);
    server.reply("504 Slow", b"");
    program.report().unwrap_err();
    program.tick(Duration::from_secs(3_600));
    assert_eq!(values(&server), [[3.0], [0.0]]);
    assert_eq!(problems::of(&program.registry, "export_dropped"), 1);
}

#[test]
fn a_bad_request_is_dropped_and_counted() {
    let server = Http::start();
    let mut program = Program::new(config(server.port));
    program.root.counter("hits").add(3);
    server.reply("400 Bad", b"no");
    program.report().unwrap();
    program.report().unwrap();
    assert_eq!(values(&server), [[3.0], [0.0]]);
    assert_eq!(problems::of(&program.registry, "export_dropped"), 1);
}

#[test]
fn retry_after_is_obeyed() {
    let server = Http::start();
    let mut program = Program::new(config(server.port));
    let hits = program.root.counter("hits");
    server.reply("429 Slow down\r\nRetry-After: 25", b"");
    for _ in 0..4 {
        hits.inc();
        program.tick(INTERVAL);
    }
    assert_eq!(values(&server), [[1.0], [4.0]]);
}

#[test]
fn requests_are_halved_until_they_fit() {
    let server = Http::start();
    let mut program = Program::new(config(server.port));
    let puts: Family<Counter> = program.root.metric(Spec::new("puts").labels(["topic"]));
    (0..1_900).for_each(|n| puts.with(&*format!("{n:0>190}")).inc());
    server.reply("413 Too large", b"");
    program.report().unwrap();

    let requests = server.requests();
    assert!(requests.iter().all(|request| request.body.len() <= 512_000));
    let sizes: Vec<usize> = requests
        .iter()
        .map(|request| series(request).len())
        .collect();
    assert_eq!(sizes, [950, 475, 475, 475, 475]);
}

#[test]
fn two_counts_never_share_a_second() {
    let server = Http::start();
    let mut program = Program::new(config(server.port));
    let hits = program.root.counter("hits");
    let now = program.now().as_secs();
    for _ in 0..12 {
        hits.inc();
        program.flush().unwrap();
    }
    // This report falls in a second that a flush has taken, so its count waits for the next.
    for _ in 0..2 {
        hits.inc();
        program.tick(INTERVAL);
    }
    let requests = server.requests();
    let points: Vec<Value> = requests
        .iter()
        .map(|r| series(r)[0]["points"][0].clone())
        .collect();
    let expected = (0..12).map(|second| (second, 1.0)).chain([(20, 2.0)]);
    let point = |(second, value)| json!({"timestamp": now + second, "value": value});
    assert_eq!(points, expected.map(point).collect::<Vec<_>>());
}

#[test]
fn flinks_proxy_keys_are_used() {
    let (server, proxy) = (Http::start(), Http::start());
    let config = config(server.port).set("proxyHost", "127.0.0.1");
    let mut program = Program::new(config.set("proxyPort", proxy.port));
    program.root.counter("hits").inc();
    proxy.reply("403 No", b"");
    program.report().unwrap_err();
    let expected = format!("connect 127.0.0.1:{} ", server.port);
    assert!(proxy.requests()[0].head.starts_with(&expected));
    assert!(server.requests().is_empty());
}

#[test]
fn tags_that_datadog_would_store_as_one_are_kept_apart() {
    let server = Http::start();
    let mut program = Program::new(config(server.port));
    for (key, value) in [("k", "a_b"), ("k", "a  b!"), ("_k", "a_b"), ("9", "x")] {
        let spec = Spec::new("hits").constant_label(key, value);
        program.root.counter(spec).inc();
    }
    program.report().unwrap();
    let all = series(&server.requests()[0]);
    let tags = Vec::from_iter(all.iter().map(|one| one["tags"].to_string())).join(" ");
    assert_eq!(tags.matches("metertree_id").count(), 2, "{tags}");
    assert!(tags.contains(r#"["key__9:x"]"#), "{tags}");
}
