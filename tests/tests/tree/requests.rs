//! Requests through the tower layer.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::MatchedPath;
use axum::routing::get;
use futures_util::stream;
use http::{Request, Response};
use metertree::tower::MetricsLayer;
use metertree::{time, timed};
use tower::{Layer, ServiceExt, service_fn};

use super::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

/// The series of either layer for the route `/items/{id}`, before its status.
const SERIES: [(&str, &str); 2] = [
    (
        r#"http.server.request.duration{http.request.method=GET,http.route="/items/{id}""#,
        ",http.response.status_code=200}",
    ),
    (
        r#"http.server.requests{method=GET,route="/items/{id}""#,
        ",status=200}",
    ),
];

#[timed(name = "load")]
async fn load() {
    sleep(50).await;
}

async fn item() {
    work(10);
    load().await;
    sleep(20).await;
}

async fn panics() {
    work(1);
    panic!("a handler's bug");
}

fn shops() -> [Router; 2] {
    let routes = Router::new()
        .route("/items/{id}", get(item))
        .route("/panics", get(panics));
    [
        (routes.clone()).layer(MetricsLayer::http_server().route(MatchedPath::as_str)),
        routes.layer(MetricsLayer::server("shop").route(MatchedPath::as_str)),
    ]
}

fn request(uri: &str, traceparents: &[&str]) -> Request<Body> {
    let header =
        |request: http::request::Builder, value: &&str| request.header("traceparent", *value);
    let request = traceparents.iter().fold(Request::get(uri), header);
    request.body(Body::empty()).unwrap()
}

fn trace_ids(series: &str) -> Vec<String> {
    let calls = calls(series);
    let ids = calls.slowest().iter().filter_map(|call| call.trace_id());
    ids.map(|id| id.to_string()).collect()
}

#[test]
fn a_request_is_the_root_of_its_handlers_calls() {
    on_manual_clock(|| {
        for (shop, (series, status)) in shops().into_iter().zip(SERIES) {
            block_on(shop.oneshot(request("/items/7", &[]))).unwrap();
            assert_eq!(times(&format!("{series}{status}")), (80, 30, Some(10)));
        }
        let [shop, _] = shops();
        block_on(shop.oneshot(request("/made/up", &[]))).unwrap();
        assert_eq!(
            paths(),
            [
                "GET /items/{id} > load: 2 100 100",
                "GET /items/{id}: 2 160 60",
                "GET unmatched: 1 0 0",
            ]
        );
    });
}

#[test]
fn a_request_in_progress_has_a_row_of_its_own_for_just_that_long() {
    on_manual_clock(|| {
        for (shop, (series, _)) in shops().into_iter().zip(SERIES) {
            let (series, running) = (
                format!("{series}}}"),
                shop.oneshot(request("/items/7", &[])),
            );
            let running = started(running);
            work(5_000);
            let calls = calls(&series);
            assert_eq!((calls.count(), calls.oldest()), (0, Some(ms(5_010))));
            assert_eq!(calls.oldest_path().unwrap().to_string(), "GET /items/{id}");
            block_on(running).unwrap();
            assert!((metertree::snapshot().iter()).all(|row| row.id().to_string() != series));
        }
    });
}

#[test]
fn only_a_valid_traceparent_gives_its_id_and_only_to_its_own_request() {
    on_manual_clock(|| {
        let valid = format!("00-{TRACE}-00f067aa0ba902b7-01");
        let upper = valid.to_uppercase();
        for (done, (shop, (series, status))) in shops().into_iter().zip(SERIES).enumerate() {
            let serve =
                |headers: &[&str]| started(shop.clone().oneshot(request("/items/7", headers)));
            // They interleave on this thread, and the traced one is the slowest.
            let traced = serve(&[&valid]);
            for other in [serve(&[&upper]), serve(&[&valid, &valid]), serve(&[])] {
                block_on(other).unwrap();
            }
            block_on(traced).unwrap();
            assert_eq!(trace_ids(&format!("{series}{status}")), [TRACE]);
            assert_eq!(trace_ids("load"), vec![TRACE; done + 1]);
        }
    });
}

#[test]
fn a_panic_or_a_cancellation_leaves_no_request_behind_on_the_thread() {
    on_manual_clock(|| {
        let [shop, _] = shops();
        let mut panics = Box::pin(shop.clone().oneshot(request("/panics", &[])));
        assert!(catch_unwind(AssertUnwindSafe(|| poll(panics.as_mut()))).is_err());
        time!("before_drop", ());
        drop(panics);
        drop(started(shop.oneshot(request("/items/7", &[]))));
        time!("after", ());
        assert_eq!(
            paths(),
            [
                "GET /items/{id} > load: 1 0 0",
                "GET /items/{id}: 1 10 10",
                "GET /panics: 1 1 1",
                "after: 1 0 0",
                "before_drop: 1 0 0",
            ]
        );
        assert!(
            metertree::snapshot()
                .paths()
                .iter()
                .all(|path| path.running() == 0)
        );
    });
}

#[test]
fn a_sent_request_is_a_callee_and_shares_the_trace() {
    on_manual_clock(|| {
        // It connects nowhere.
        let bank = MetricsLayer::http_client().layer(service_fn(|_| async {
            sleep(40).await;
            Ok::<_, Infallible>(Response::new(()))
        }));
        let shop = MetricsLayer::http_server().layer(service_fn(|_| {
            time!("in_call", work(2));
            bank.clone()
                .oneshot(request("https://bank.invalid/pay", &[]))
        }));
        let traceparent = format!("00-{TRACE}-00f067aa0ba902b7-01");
        block_on(shop.oneshot(request("/", &[&traceparent]))).unwrap();
        assert_eq!(
            paths(),
            [
                "GET unmatched > GET bank.invalid:443: 1 40 40",
                "GET unmatched > in_call: 1 2 2",
                "GET unmatched: 1 42 0",
            ]
        );
        let sent = "http.client.request.duration{server.address=bank.invalid,server.port=443,\
                    http.request.method=GET,http.response.status_code=200}";
        assert_eq!(trace_ids(sent), [TRACE]);
    });
}

#[test]
fn a_grpc_call_goes_on_in_its_body() {
    on_manual_clock(|| {
        let service = MetricsLayer::http_server().layer(service_fn(|_| async {
            let messages = stream::unfold(0, |sent| async move {
                load().await;
                (sent < 2).then_some((Ok::<_, Infallible>("message"), sent + 1))
            });
            let response = Response::builder().header("content-type", "application/grpc");
            response.body(Body::from_stream(messages))
        }));
        let response = block_on(service.oneshot(request("/", &[]))).unwrap();
        time!("between", work(5));
        block_on(to_bytes(Body::new(response.into_body()), 100)).unwrap();
        assert_eq!(
            paths(),
            [
                "GET unmatched > load: 3 150 150",
                "GET unmatched: 1 155 5",
                "between: 1 5 5",
            ]
        );
    });
}
