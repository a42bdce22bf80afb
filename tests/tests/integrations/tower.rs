use std::convert::Infallible;
use std::future::{pending, ready};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::MatchedPath;
use axum::routing::get;
use http::{Request, Response, StatusCode};
use metertree::Registry;
use metertree::tower::MetricsLayer;
use tower::{Layer, ServiceExt, service_fn};

use crate::readings;

fn shop(registry: &Registry) -> Router {
    let layer = MetricsLayer::server("shop").route(MatchedPath::as_str);
    routes().layer(layer.instance("s1").registry(registry.clone()))
}

pub fn routes() -> Router {
    async fn panics() {
        panic!("a handler's bug");
    }
    let admin = Router::new().route("/users/{name}", get(|| ready(())));
    Router::new()
        .route("/items/{id}", get(|| ready("item")))
        .route("/broken", get(|| ready(StatusCode::BAD_GATEWAY)))
        .route(
            "/slow",
            get(|| tokio::time::sleep(Duration::from_millis(30))),
        )
        .route("/stuck", get(pending::<()>))
        .route("/panics", get(panics))
        .nest("/admin", admin)
}

pub fn request(method: &str, uri: &str) -> Request<Body> {
    Request::builder()
        .method(method)
        .uri(uri)
        .body(Body::empty())
        .unwrap()
}

/// `series count errors panics cancelled`
pub fn requests(registry: &Registry) -> Vec<String> {
    let mut lines: Vec<String> = (registry.snapshot().iter())
        .filter_map(|series| {
            let calls = series.total().calls()?;
            Some(format!(
                "{} {} {} {} {}",
                series.id(),
                calls.count(),
                calls.errors(),
                calls.panics(),
                calls.cancelled()
            ))
        })
        .collect();
    lines.sort();
    lines
}

#[tokio::test]
async fn a_server_records_by_template_method_and_status() {
    let registry = Registry::new();
    let shop = shop(&registry);
    for (method, uri, status) in [
        ("GET", "/items/1", 200),
        ("GET", "/items/2?secret=x", 200),
        ("GET", "/admin/users/ann", 200),
        ("GET", "/broken", 502),
        ("GET", "/made/up", 404),
        ("GET", "/made/up/too", 404),
        ("MADEUP", "/items/3", 405),
    ] {
        assert_eq!(
            shop.clone()
                .oneshot(request(method, uri))
                .await
                .unwrap()
                .status(),
            status
        );
    }
    assert_eq!(
        requests(&registry),
        [
            r#"http.server.requests{method=GET,route="/admin/users/{name}",status=200} 1 0 0 0"#,
            r#"http.server.requests{method=GET,route="/items/{id}",status=200} 2 0 0 0"#,
            "http.server.requests{method=GET,route=/broken,status=502} 1 1 0 0",
            "http.server.requests{method=GET,route=unmatched,status=404} 2 0 0 0",
            r#"http.server.requests{method=OTHER,route="/items/{id}",status=405} 1 0 0 0"#,
        ]
    );
    assert_eq!(
        readings(&registry, "service_instance_sla"),
        ["service_instance_sla{service=shop,instance=s1} 8571"]
    );
    assert!(
        readings(&registry, "endpoint_sla")
            .contains(&"endpoint_sla{service=shop,endpoint=GET:/broken} 0".into())
    );
}

#[tokio::test]
async fn the_latency_includes_the_wait() {
    let registry = Registry::new();
    shop(&registry)
        .oneshot(request("GET", "/slow"))
        .await
        .unwrap();
    let snapshot = registry.snapshot();
    let mean = snapshot
        .find("service_resp_time", &[("service", "shop")])
        .unwrap()
        .total()
        .datum()
        .unwrap();
    assert!(mean.as_f64() >= Some(29.0), "{mean}");
}

#[tokio::test]
async fn a_panic_is_counted_and_passed_on() {
    let registry = Registry::new();
    assert!(
        tokio::spawn(shop(&registry).oneshot(request("GET", "/panics")))
            .await
            .unwrap_err()
            .is_panic()
    );
    assert_eq!(
        requests(&registry),
        ["http.server.requests{method=GET,route=/panics,status=none} 1 0 1 0"]
    );
    assert_eq!(
        readings(&registry, "in_flight"),
        ["http.server.in_flight 0"]
    );
}

#[test]
fn a_client_that_hangs_up_cancels_its_request() {
    let (registry, runtime) = (Registry::new(), tokio::runtime::Runtime::new().unwrap());
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))
        .unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(axum::serve(listener, shop(&registry)).into_future());
    let wait_until = |what, condition: &dyn Fn() -> bool| {
        metertree_tests::peers::wait_for(what, || condition().then_some(()))
    };

    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(30)))
        .unwrap();
    stream
        .write_all(b"GET /items/1 HTTP/1.1\r\nhost: shop\r\n\r\n")
        .unwrap();
    let mut reply = Vec::new();
    while !reply.ends_with(b"item") {
        reply.push(0);
        stream
            .read_exact(reply.last_chunk_mut::<1>().unwrap())
            .unwrap();
    }
    stream
        .write_all(b"GET /stuck HTTP/1.1\r\nhost: shop\r\n\r\n")
        .unwrap();
    wait_until("the request", &|| {
        readings(&registry, "in_flight") == ["http.server.in_flight 1"]
    });
    drop(stream);

    wait_until("its end", &|| {
        readings(&registry, "service_sla") == ["service_sla{service=shop} 5000"]
    });
    assert_eq!(
        requests(&registry)[1],
        "http.server.requests{method=GET,route=/stuck,status=none} 1 0 0 1"
    );
    assert_eq!(
        readings(&registry, "in_flight"),
        ["http.server.in_flight 0"]
    );
}

#[tokio::test]
async fn a_client_records_by_peer_and_keeps_passwords_out() {
    let registry = Registry::new();
    let layer = MetricsLayer::client("shop")
        .route_with(|uri, _| uri.path().starts_with("/pay/").then_some("/pay"))
        .registry(registry.clone());
    // Neither service connects anywhere.
    let answers = layer.layer(service_fn(|_| {
        ready(Ok::<_, Infallible>(Response::new(())))
    }));
    let refuses = layer.layer(service_fn(|_| ready(Err::<Response<()>, _>("refused"))));

    answers
        .oneshot(request(
            "POST",
            "http://ann:hunter2@bank.invalid:8443/pay/7",
        ))
        .await
        .unwrap();
    assert_eq!(
        refuses
            .oneshot(request("GET", "http://mail.invalid/x"))
            .await
            .unwrap_err(),
        "refused"
    );
    assert_eq!(
        requests(&registry),
        [
            "http.client.requests{peer=bank.invalid:8443,method=POST,route=/pay,status=200} 1 0 0 0",
            "http.client.requests{peer=mail.invalid,method=GET,route=unmatched,status=none} 1 1 0 0",
        ]
    );
    assert_eq!(
        readings(&registry, "service_relation_client_call_sla"),
        [
            "service_relation_client_call_sla{service=shop,dest_service=bank.invalid:8443,dest_inferred=true} 10000",
            "service_relation_client_call_sla{service=shop,dest_service=mail.invalid,dest_inferred=true} 0",
        ]
    );
}

#[cfg(feature = "alarms")]
#[tokio::test]
async fn a_stock_alarm_rule_fires_on_a_failing_service() {
    const RULE: &str = "
rules:
  service_sla_rule:
    expression: sum(service_sla < 8000) >= 2
    period: 10
";
    let clock = metertree::ManualClock::new();
    let registry = Registry::with_clock(clock.clock());
    let alarms = metertree::alarm::Alarms::new().yaml(RULE);
    let folder = tempfile::tempdir().unwrap();
    let mut pipeline = metertree::builder()
        .registry(registry.clone())
        .set("metrics.reporter.file.type", "log")
        .set(
            "metrics.reporter.file.path",
            folder.path().join("report").display(),
        )
        .alarms(alarms)
        .manual()
        .unwrap();
    let shop = shop(&registry);
    for firing in [0, 1] {
        shop.clone()
            .oneshot(request("GET", "/broken"))
            .await
            .unwrap();
        pipeline.tick(clock.advance(Duration::from_secs(60)));
        assert_eq!(metertree::alarm::firing(&registry).len(), firing);
    }
}

#[test]
fn the_types_of_a_named_layer_need_no_further_parameter() {
    use metertree::tower::{MetricsService, ResponseFuture};
    use tower::Service;

    let layer: MetricsLayer = MetricsLayer::server("shop").registry(Registry::new());
    let mut service: MetricsService<Router> = layer.layer(routes());
    let future: ResponseFuture<_> = service.call(request("GET", "/items/1"));
    let response: Response<Body> = futures_util::FutureExt::now_or_never(future)
        .unwrap()
        .unwrap();
    assert_eq!(response.status(), 200);
}
