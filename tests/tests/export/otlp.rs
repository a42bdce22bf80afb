//! Reads requests by the field numbers of OpenTelemetry's `metrics.proto`.

use std::collections::BTreeMap;
use std::time::Duration;

use metertree::{Counter, Family, Spec};
use metertree_tests::exporting::mock::Http;
use metertree_tests::exporting::{AWKWARD, INTERVAL, Program, to_url};
use metertree_tests::problems;
use metertree_tests::process::{in_own_process, run};
use metertree_tests::protobuf::Wire;

const SUM: u64 = 7;
const EXPLICIT: u64 = 9;
const HISTOGRAM: u64 = 10;

/// The metrics of the latest request, by name.
fn metrics(server: &Http) -> BTreeMap<String, Wire> {
    let all = Wire(server.requests().pop().unwrap().body)
        .at(&[1, 2])
        .all(2);
    all.into_iter().map(|one| (one.text(&[1]), one)).collect()
}

/// The start, end and value of a counter's only point.
fn count(server: &Http) -> (Duration, Duration, u64) {
    let point = metrics(server)["hits"].at(&[SUM, 1]);
    let [start, end] = [2, 3].map(|number| Duration::from_nanos(point.int(number)));
    (start, end, point.int(6))
}

#[test]
fn the_request_names_its_source_and_keeps_labels_as_they_are() {
    let server = Http::start();
    let config = to_url("otlp", server.port, "").set("resource.service.name", "shop");
    let mut program = Program::new(config.set("headers.Authorization", "Bearer t0ken"));
    let spec = Spec::new("queue.puts")
        .labels(["topic"])
        .unit("bytes")
        .help("Stored.");
    let puts: Family<Counter> = program.root.keyed("shard", "7").metric(spec);
    puts.with(AWKWARD).add(3);
    puts.with("b").add(4);
    program.report().unwrap();

    let request = server.requests().remove(0);
    assert!(request.head.starts_with("post /v1/metrics "));
    assert!(
        request
            .head
            .contains("content-type: application/x-protobuf")
    );
    assert!(request.head.contains("authorization: bearer t0ken"));
    let resource = Wire(request.body).at(&[1]);
    let source = resource.at(&[1]).attributes(1);
    assert_eq!(
        [&source["service.name"], &source["host.name"]],
        ["shop", "node1"]
    );

    let metric = resource.at(&[2, 2]);
    assert_eq!(
        [1, 2, 3].map(|n| metric.text(&[n])),
        ["shard.queue.puts", "Stored.", "By"]
    );
    let sum = metric.at(&[SUM]);
    assert_eq!((sum.int(2), sum.int(3), sum.all(1).len()), (2, 1, 2));
    let labels = sum.at(&[1]).attributes(7);
    assert_eq!([&labels["topic"], &labels["shard"]], [AWKWARD, "7"]);
}

#[test]
fn a_cumulative_sum_keeps_its_start_until_the_series_is_made_anew() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    let began = program.now();
    for total in [3, 6] {
        program.root.counter("hits").add(3);
        program.report().unwrap();
        assert_eq!(count(&server), (began, program.now(), total));
    }
    program.root.remove("hits");
    program.report().unwrap();
    program.root.counter("hits").add(8);
    let began = program.now();
    for _ in 0..3 {
        program.report().unwrap();
        assert_eq!(count(&server), (began, program.now(), 8));
    }
}

#[test]
fn a_series_made_anew_within_an_interval_goes_on_counting() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    let began = program.now();
    for round in 1..=3 {
        for count in [2, 8] {
            program.root.remove("hits");
            program.root.remove("load");
            program.root.counter("hits").add(count);
            program.root.timer("load").record(INTERVAL);
        }
        program.report().unwrap();
        let all = metrics(&server);
        let (hits, load) = (all["hits"].at(&[SUM, 1]), all["load"].at(&[HISTOGRAM, 1]));
        assert_eq!((hits.int(6), load.int(4)), (10 * round, 2 * round));
        assert_eq!(Duration::from_nanos(hits.int(2)), began);
    }
}

#[test]
fn an_unsent_last_total_is_not_replaced_by_the_next_life() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    program.root.counter("hits").add(9);
    program.root.remove("hits");
    server.reply("503 Busy", b"");
    program.report().unwrap_err();
    program.root.counter("hits").add(2);
    program.report().unwrap();
    let points = metrics(&server)["hits"].at(&[SUM]).all(1);
    let totals: Vec<u64> = points.iter().map(|point| point.int(6)).collect();
    assert_eq!(totals, [9, 2]);
    assert_eq!(points[0].int(3), points[1].int(2));
}

#[test]
fn a_series_with_its_own_interval_keeps_its_start_too() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    let began = program.now();
    let hits = program
        .root
        .counter(Spec::new("hits").interval(INTERVAL * 2));
    for total in [3, 6] {
        hits.add(3);
        (0..2).for_each(|_| program.tick(INTERVAL));
        assert_eq!(count(&server), (began, program.now(), total));
    }
}

#[test]
fn an_unsent_delta_is_merged_into_the_next() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, "").set("temporality", "delta"));
    let (began, hits, load) = (
        program.now(),
        program.root.counter("hits"),
        program.root.timer("load"),
    );
    server.reply("503 Busy", b"");
    for millis in [250, 500] {
        hits.add(3);
        load.record(Duration::from_millis(millis));
        assert_eq!(program.report().is_ok(), millis == 500);
    }
    let all = metrics(&server);
    let (sum, histogram) = (all["hits"].at(&[SUM]), all["load"].at(&[HISTOGRAM, 1]));
    assert_eq!((sum.int(2), sum.at(&[1]).int(6)), (1, 6));
    assert_eq!(
        (Duration::from_nanos(histogram.int(2)), histogram.int(4)),
        (began, 2)
    );
    assert_eq!(
        [5, 12, 13].map(|n| f64::from_bits(histogram.int(n))),
        [0.75, 0.25, 0.5]
    );

    hits.inc();
    program.report().unwrap();
    assert_eq!(count(&server), (program.now() - INTERVAL, program.now(), 1));
}

#[test]
fn the_last_total_of_a_removed_series_waits_for_the_server() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    program.root.counter("hits").add(9);
    program.root.remove("hits");
    server.reply("503 Busy", b"");
    program.report().unwrap_err();
    server.requests();
    program.report().unwrap();
    assert_eq!(count(&server).2, 9);
}

#[test]
fn points_that_the_server_rejects_are_counted() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    program.root.counter("hits").inc();
    server.reply("200 OK", b"\x0a\x00");
    server.reply("200 OK", b"\x0a\x06\x08\x01\x12\x02no");
    for expected in [0, 1] {
        program.report().unwrap();
        assert_eq!(problems::of(&program.registry, "export_dropped"), expected);
    }
}

#[test]
fn functions_share_their_metrics() {
    #[metertree::metered(name = "otlp.check", labels(outcome = outcome))]
    fn check(outcome: &str) -> Result<(), String> {
        Err(outcome.to_owned())
    }

    let server = Http::start();
    let config = to_url("otlp", server.port, "").include("otlp:check");
    let mut pipeline = metertree::builder().reporter(config).manual().unwrap();
    check("mine").unwrap_err();
    pipeline.flush().unwrap();

    let all = metrics(&server);
    let names = [
        "function.calls",
        "function.calls.in_flight",
        "function.duration",
        "function.oldest_call",
        "function.self",
    ];
    assert_eq!(all.keys().collect::<Vec<_>>(), names);
    let errors = &all["function.calls"].at(&[SUM]).all(1)[1];
    let labels: Vec<String> = errors.attributes(7).into_values().collect();
    assert_eq!(
        (labels.join(" "), errors.int(6)),
        ("mine otlp.check error".into(), 1)
    );
}

fn float(wire: &Wire, number: u64) -> f64 {
    f64::from_bits(wire.int(number))
}

/// The bounds and counts of an explicit histogram's point.
fn buckets(point: &Wire) -> (Vec<f64>, Vec<u64>) {
    let packed = |number| {
        let word = |bytes: &[u8]| u64::from_le_bytes(bytes.try_into().unwrap());
        Vec::from_iter(point.at(&[number]).0.chunks(8).map(word))
    };
    (
        packed(7).into_iter().map(f64::from_bits).collect(),
        packed(6),
    )
}

#[test]
fn explicit_buckets_are_in_the_unit_of_their_metric() {
    let server = Http::start();
    let config = to_url("otlp", server.port, "").set("histograms", "explicit");
    let config = config.set("buckets.durations", "100 ms, 1 s");
    let mut program = Program::new(config.set("buckets.values", "0.5, 2").set("units", "ucum"));
    let root = &program.root;
    for millis in [100, 150, 200, 5_000] {
        root.timer("load").record(Duration::from_millis(millis));
        (root.histogram(Spec::new("lag").unit("millis"))).record(millis);
        (root.float_histogram(Spec::new("score").unit("points"))).record(millis as f64 / 300.0);
    }
    program.report().unwrap();
    let all = metrics(&server);
    for (name, unit, bounds, counts) in [
        ("load", "s", [0.1, 1.0], [1, 2, 1]),
        ("lag", "ms", [100.0, 1_000.0], [1, 2, 1]),
        ("score", "{points}", [0.5, 2.0], [2, 1, 1]),
    ] {
        assert_eq!(all[name].text(&[3]), unit);
        let found = buckets(&all[name].at(&[EXPLICIT, 1]));
        assert_eq!(found, (bounds.into(), counts.into()), "{name}");
    }
    let load = all["load"].at(&[EXPLICIT, 1]);
    assert_eq!([5, 11, 12].map(|n| float(&load, n)), [5.45, 0.1, 5.0]);
    let score = float(&all["score"].at(&[EXPLICIT, 1]), 5);
    assert!((score - 5_450.0 / 300.0).abs() < 1e-6, "{score}");
}

#[test]
fn an_endpoint_keeps_its_path_and_a_key_has_a_letter() {
    let server = Http::start();
    let config = metertree::ReporterConfig::new("test", "otlp");
    let endpoint = format!("http://127.0.0.1:{}/otlp?tenant=7", server.port);
    let mut program = Program::new(config.set("endpoint", endpoint));
    let spec = Spec::new("hits").constant_label("地区", "a");
    program.root.counter(spec).inc();
    program.report().unwrap();
    let request = server.requests().remove(0);
    assert!(request.head.starts_with("post /otlp/v1/metrics?tenant=7 "));
    let labels = Wire(request.body).at(&[1, 2, 2, SUM, 1]).attributes(7);
    assert!(labels.keys().eq(["key___"]), "{labels:?}");
}

#[test]
fn a_500_is_not_retried_and_holds_up_no_other_request() {
    let server = Http::start();
    let config = to_url("otlp", server.port, "").set("temporality", "delta");
    let mut program = Program::new(config.set("maxMetricsPerRequest", 1));
    program.root.counter("bad").add(5);
    program.root.counter("hits").add(3);
    server.reply("500 Oops", b"");
    program.report().unwrap();
    assert_eq!(count(&server).2, 3);
    assert_eq!(problems::of(&program.registry, "export_dropped"), 1);

    server.reply("503 Busy", b"\x08\x0e\x12\x09disk full");
    let error = program.report().unwrap_err().to_string();
    assert!(error.ends_with("status 503: disk full"), "{error}");
    assert_eq!(metrics(&server)["bad"].at(&[SUM, 1]).int(6), 0);
}

#[test]
fn a_401_is_told_once_whatever_env_logger_hides() {
    for filter in [None, Some("myapp=debug"), Some("warn")] {
        let Some(mut test) = in_own_process(|| {
            env_logger::init();
            let server = Http::start();
            let mut program = Program::new(to_url("otlp", server.port, ""));
            for _ in 0..3 {
                program.root.counter("hits").inc();
                server.reply("401 Unauthorized", b"");
                program.tick(INTERVAL);
            }
            assert_eq!(server.requests().len(), 3);
        }) else {
            return;
        };
        test.env_remove("RUST_LOG");
        let (_, err) = run(test.envs(filter.map(|filter| ("RUST_LOG", filter))));
        assert_eq!(err.matches("status 401").count(), 1, "{err}");
        let has_notice = err.contains("RUST_LOG=metertree=warn");
        assert_eq!(has_notice, filter != Some("warn"), "{err}");
    }
}

#[test]
fn deltas_outlast_any_time_in_which_the_handshake_fails() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let config = metertree::ReporterConfig::new("test", "otlp").set("url", url);
    let mut program = Program::new(config.set("temporality", "delta"));
    for _ in 0..3 {
        program.root.counter("hits").inc();
        program.clock.advance(Duration::from_secs(7_200));
        program.report().unwrap_err();
    }
    assert_eq!(problems::of(&program.registry, "export_dropped"), 0);
}

#[cfg(all(feature = "testing", feature = "tower"))]
#[test]
fn a_request_and_its_callee_have_their_times_and_exemplars() {
    use futures_util::FutureExt;
    use metertree::ManualClock;
    use tower::{Layer, ServiceExt, service_fn};

    const GAUGE: u64 = 5;

    #[metertree::timed(name = "load", keep(order))]
    async fn load(order: u32, clock: &ManualClock) {
        clock.advance(Duration::from_millis(80));
    }

    metertree_tests::process::alone(|| {
        let (clock, server) = (&ManualClock::new(), Http::start());
        metertree::testing::time_calls_with(clock).unwrap();
        let config = to_url("otlp", server.port, "");
        let mut pipeline = metertree::builder().reporter(config).manual().unwrap();
        let service = service_fn(|_| async move {
            load(7, clock).await;
            http::Response::builder().body(())
        });
        let parent = format!("00-{}-00f067aa0ba902b7-01", "ab".repeat(16));
        let request = http::Request::builder().header("traceparent", parent);
        let service = metertree::tower::MetricsLayer::http_server().layer(service);
        let reply = service.oneshot(request.body(()).unwrap());
        reply.now_or_never().unwrap().unwrap();
        pipeline.flush().unwrap();

        let all = metrics(&server);
        let requests = &all["http.server.request.duration"];
        let point = requests.at(&[EXPLICIT, 1]);
        let keys = ["http.request.method", "http.response.status_code"];
        assert!(point.attributes(9).keys().eq(keys) && requests.text(&[3]) == "s");
        let (bounds, counts) = buckets(&point);
        assert_eq!((bounds.len(), bounds[5], counts[5]), (14, 0.1, 1));
        assert_eq!(point.at(&[8, 5]).0, [0xab; 16]);

        let exemplar = all["function.duration"].at(&[HISTOGRAM, 1, 11]);
        assert_eq!(
            (float(&exemplar, 3), &*exemplar.attributes(7)["order"]),
            (0.08, "7")
        );
        for (name, kind, seconds) in [
            ("function.self", SUM, 0.08),
            ("function.busy", SUM, 0.08),
            ("function.oldest_call", GAUGE, 0.0),
        ] {
            let points = all[name].at(&[kind]).all(1);
            assert_eq!((points.len(), float(&points[0], 4)), (1, seconds), "{name}");
        }

        pipeline.flush().unwrap();
        let later = metrics(&server)["function.duration"].at(&[HISTOGRAM, 1]);
        assert!(later.int(4) == 1 && later.all(11).is_empty());
    });
}
