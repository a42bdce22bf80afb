//! What a scrape has beyond counts and buckets: where time goes, exemplars and created timestamps.

use std::time::{Duration, UNIX_EPOCH};

use metertree::prometheus::Renderer;
use metertree::{Counter, Family, ManualClock, Registry, Spec};
use metertree_tests::protobuf::Wire;

use crate::exposition::assert_has_lines;
use crate::fixtures::Served;
use crate::http::{get, request};

/// What a Prometheus with native histograms sends.
const PREFERS_PROTOBUF: &str = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;\
    encoding=delimited;q=0.6,application/openmetrics-text;version=1.0.0;q=0.5,*/*;q=0.1";

#[test]
fn protobuf_is_served_only_with_its_key_and_to_a_client_that_prefers_it() {
    for (offered, accept, expected) in [
        ("false", PREFERS_PROTOBUF, "openmetrics"),
        ("true", PREFERS_PROTOBUF, "protobuf"),
        (
            "true",
            "application/vnd.google.protobuf;q=0.1,text/plain",
            "text/plain",
        ),
        ("true", "*/*", "text/plain"),
    ] {
        let served = Served::new("prometheus", &[("protobuf", offered)]);
        let reply = request(
            served.port,
            "GET /metrics",
            &[&format!("Accept: {accept}")],
            "",
        );
        assert!(reply.head.contains(expected), "{accept}: {}", reply.head);
    }
}

#[test]
fn a_created_time_is_the_scrape_before_and_lasts_as_long_as_the_total() {
    let clock = ManualClock::starting_at(UNIX_EPOCH + Duration::from_secs(1_000));
    let registry = Registry::with_clock(clock.clock());
    let hits: Family<Counter> = registry.root().metric(Spec::new("hits").labels(["key"]));
    let mut renderer = Renderer::new(&registry);
    // The total and created time of each series, ten seconds later.
    let mut scrape = || {
        clock.advance(Duration::from_secs(10));
        let families = Wire::delimited(&renderer.answer(PREFERS_PROTOBUF).1);
        let family = families.iter().find(|one| one.text(&[1]) == "hits_total");
        let counters = family.unwrap().all(4).into_iter().map(|one| one.at(&[3]));
        Vec::from_iter(counters.map(|one| (f64::from_bits(one.int(1)), one.at(&[3]).int(1))))
    };
    hits.with("a").inc();
    assert_eq!(scrape(), [(1.0, 1_000)]);
    hits.with("b").add(5);
    assert_eq!(scrape(), [(1.0, 1_000), (5.0, 1_010)]);

    hits.remove("b");
    hits.with("b").inc();
    assert_eq!(scrape(), [(1.0, 1_000), (6.0, 1_010)]);
    hits.remove("b");
    assert_eq!(scrape(), [(1.0, 1_000), (6.0, 1_010)]);
    hits.with("b").inc();
    assert_eq!(scrape(), [(1.0, 1_000), (1.0, 1_040)]);
}

#[test]
fn the_process_says_when_it_started_and_what_it_is() {
    let clock = ManualClock::starting_at(UNIX_EPOCH + Duration::from_millis(1_000_500));
    let registry = Registry::with_clock(clock.clock());
    let keys = [("build-info", "version:1.4.2,program:shop")];
    let served = Served::over(registry, clock, "prometheus", &keys).unwrap();
    let version = env!("CARGO_PKG_VERSION");
    assert_has_lines(
        get(served.port, "/metrics").text(),
        &[
            "process_start_time_seconds 1000.5",
            &format!(
                r#"build_info{{metertree_version="{version}",program="shop",version="1.4.2"}} 1"#
            ),
        ],
    );

    // A series of the program's own keeps its name.
    (served.registry.root().gauge("process_start_time_seconds")).set(7);
    let reply = get(served.port, "/metrics");
    let starts = (reply.text().lines()).filter(|line| line.starts_with("process_start"));
    assert!(
        starts.eq(["process_start_time_seconds 7"]),
        "{}",
        reply.text()
    );
}

#[test]
fn fractions_have_bounds_below_one() {
    let served = Served::new("prometheus", &[("buckets.for.given", "0.25, 0.5, 2")]);
    for name in ["score", "given"] {
        let histogram = served.registry.root().float_histogram(name);
        for value in [0.002, 0.37, 3.0] {
            histogram.record(value);
        }
    }
    assert_has_lines(
        get(served.port, "/metrics").text(),
        &[
            r#"score_bucket{le="0"} 0"#,
            r#"score_bucket{le="0.0025"} 1"#,
            r#"score_bucket{le="0.5"} 2"#,
            r#"score_bucket{le="5"} 3"#,
            "score_sum 3.372",
            r#"given_bucket{le="0.25"} 1"#,
            r#"given_bucket{le="2"} 2"#,
        ],
    );
}

#[cfg(feature = "testing")]
mod calls {
    use std::sync::LazyLock;

    use futures_util::FutureExt;
    use metertree::data::TraceId;
    use metertree::prometheus::Format;
    use metertree::timed;
    use metertree_tests::process::alone;

    use super::*;

    static CLOCK: LazyLock<ManualClock> =
        LazyLock::new(|| ManualClock::starting_at(UNIX_EPOCH + Duration::from_secs(1_000)));

    fn text(renderer: &mut Renderer, format: Format) -> String {
        let mut text = String::new();
        renderer.render(format, &mut text);
        text
    }

    fn on_manual_clock(test: impl FnOnce(&mut Renderer)) {
        alone(|| {
            Registry::set_global_clock(CLOCK.clock()).unwrap();
            metertree::testing::time_calls_with(&CLOCK).unwrap();
            test(&mut Renderer::new(Registry::global()));
        });
    }

    #[timed(name = "ship", keep(order))]
    fn ship(order: &str, millis: u64) {
        CLOCK.advance(Duration::from_millis(millis));
    }

    #[test]
    fn self_busy_and_oldest_are_exposed() {
        #[timed(name = "checkout")]
        async fn checkout(paid: tokio::sync::oneshot::Receiver<()>) {
            CLOCK.advance(Duration::from_millis(250));
            ship("1", 500);
            paid.await.unwrap();
        }

        on_manual_clock(|renderer| {
            let (pay, paid) = tokio::sync::oneshot::channel();
            let mut call = Box::pin(checkout(paid));
            assert_eq!((&mut call).now_or_never(), None);
            CLOCK.advance(Duration::from_secs(2));
            assert_has_lines(
                &text(renderer, Format::Text),
                &[
                    r#"function_oldest_call_seconds{function="checkout"} 2.75"#,
                    r#"function_oldest_call_seconds{function="ship"} 0"#,
                    r#"function_self_seconds_total{function="checkout"} 0"#,
                ],
            );
            pay.send(()).unwrap();
            call.now_or_never().unwrap();
            let text = text(renderer, Format::Text);
            assert_has_lines(
                &text,
                &[
                    r#"function_oldest_call_seconds{function="checkout"} 0"#,
                    r#"function_self_seconds_total{function="checkout"} 2.25"#,
                    r#"function_busy_seconds_total{function="checkout"} 0.75"#,
                    r#"function_self_seconds_total{function="ship"} 0.5"#,
                ],
            );
            assert!(
                !text.contains(r#"busy_seconds_total{function="ship"#) && !text.contains(" # ")
            );
        });
    }

    #[test]
    fn exemplars_are_the_slowest_calls_of_late_and_keep_to_their_limit() {
        on_manual_clock(|renderer| {
            metertree::setup::set_trace_id_source(|| TraceId::from_bytes([0xab; 16])).unwrap();
            let mut exemplars = || {
                let text = text(renderer, Format::OpenMetrics).replace(&"ab".repeat(16), "ID");
                let lines = text.lines().filter(|line| line.contains(" # "));
                Vec::from_iter(lines.map(|line| line.split_once(",le=").unwrap().1.to_owned()))
            };
            for (order, millis) in [("a", 700), ("b\"", 900), ("c", 800), ("d", 1)] {
                ship(order, millis);
            }
            let first = [r#""1.006632959"} 4 # {trace_id="ID",order="b\""} 0.9 1001.600"#];
            assert_eq!(exemplars(), first);
            assert_eq!(exemplars(), first);
            ship("e", 70);
            let later = [r#""0.100663295"} 2 # {trace_id="ID",order="e"} 0.07 1002.471"#];
            assert_eq!(exemplars(), later);
            assert_eq!(exemplars(), later);

            #[timed(name = "wordy", keep(one, two, three))]
            fn wordy(one: &str, two: &str, three: &str) {
                CLOCK.advance(Duration::from_millis(1));
            }
            let long = "x".repeat(44);
            wordy(&long, &long, "y");
            let expected = format!(r#"{{trace_id="ID",one="{long}",three="y"}}"#);
            assert!(exemplars().iter().any(|line| line.contains(&expected)));
        });
    }

    #[cfg(feature = "tower")]
    #[test]
    fn a_request_in_progress_has_an_age_and_nothing_else() {
        use tower::{Layer, ServiceExt, service_fn};

        on_manual_clock(|renderer| {
            let hang = service_fn(|_| std::future::pending::<Result<http::Response<()>, ()>>());
            let service = metertree::tower::MetricsLayer::http_server().layer(hang);
            let mut reply = Box::pin(service.oneshot(http::Request::new(())));
            assert!((&mut reply).now_or_never().is_none());
            CLOCK.advance(Duration::from_secs(3));
            let text = text(renderer, Format::Text);
            let labels = r#"function="http.server.request.duration",http_request_method="GET""#;
            assert_has_lines(
                &text,
                &[&format!("function_oldest_call_seconds{{{labels}}} 3")],
            );
            assert_eq!(text.matches("duration").count(), 1, "{text}");
        });
    }

    #[cfg(feature = "tower")]
    #[test]
    fn requests_have_the_conventional_name_and_bounds() {
        use tower::{Layer, ServiceExt, service_fn};

        on_manual_clock(|renderer| {
            let service = metertree::tower::MetricsLayer::http_server().layer(service_fn(|_| {
                CLOCK.advance(Duration::from_millis(80));
                std::future::ready(http::Response::builder().body(()))
            }));
            let reply = service.oneshot(http::Request::new(()));
            reply.now_or_never().unwrap().unwrap();
            let text = text(renderer, Format::Text);
            let labels = r#"http_request_method="GET",http_response_status_code="200""#;
            let name = "http_server_request_duration_seconds";
            assert_has_lines(
                &text,
                &[
                    &format!(r#"{name}_bucket{{{labels},le="0.075"}} 0"#),
                    &format!(r#"{name}_bucket{{{labels},le="0.1"}} 1"#),
                    &format!("{name}_sum{{{labels}}} 0.08"),
                ],
            );
            assert_eq!(text.matches("_bucket").count(), 15);
            assert!(!text.contains("function"), "{text}");
        });
    }
}
