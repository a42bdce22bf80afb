//! The layers that follow OpenTelemetry's conventions.

use std::convert::Infallible;
use std::future::ready;

use axum::Router;
use axum::extract::MatchedPath;
use futures_util::FutureExt;
use http::{Request, Response, StatusCode};
use metertree::Registry;
use metertree::tower::MetricsLayer;
use metertree_tests::allocator::allocations;
use metertree_tests::problems;
use tower::{Layer, Service, ServiceExt, service_fn};

use crate::readings;
use crate::tower::{request, requests, routes};

fn shop(registry: &Registry) -> Router {
    let layer = MetricsLayer::http_server().route(MatchedPath::as_str);
    routes().layer(layer.registry(registry.clone()))
}

fn active(registry: &Registry) -> Vec<String> {
    let snapshot = registry.snapshot();
    let line = |series: &metertree::data::Series| {
        Some(format!(
            "{} {}",
            series.id(),
            series.total().signed_count()?
        ))
    };
    snapshot.iter().filter_map(line).collect()
}

#[tokio::test]
async fn a_server_records_the_conventional_series_and_no_others() {
    let registry = Registry::new();
    let shop = shop(&registry);
    for (method, uri) in [
        ("GET", "/items/1"),
        ("GET", "/items/2?secret=x"),
        ("GET", "/broken"),
        ("GET", "/made/up"),
        ("MADEUP", "/items/3"),
    ] {
        shop.clone().oneshot(request(method, uri)).await.unwrap();
    }
    let panics = tokio::spawn(shop.clone().oneshot(request("GET", "/panics")));
    assert!(panics.await.unwrap_err().is_panic());
    let mut stuck = shop.oneshot(request("GET", "/stuck"));
    assert!((&mut stuck).now_or_never().is_none());
    let counted = "http.server.active_requests{http.request.method=GET}";
    assert!(active(&registry).contains(&format!("{counted} 1")));
    drop(stuck);
    assert!(active(&registry).contains(&format!("{counted} 0")));

    let expected = [
        "GET,http.response.status_code=404} 1 0 0 0",
        r#"GET,http.route="/items/{id}",http.response.status_code=200} 2 0 0 0"#,
        "GET,http.route=/broken,http.response.status_code=502,error.type=502} 1 1 0 0",
        "GET,http.route=/panics,error.type=panic} 1 0 1 0",
        "GET,http.route=/stuck,error.type=cancelled} 1 0 0 1",
        r#"_OTHER,http.route="/items/{id}",http.response.status_code=405} 1 0 0 0"#,
    ];
    let full = |rest| format!("http.server.request.duration{{http.request.method={rest}");
    assert_eq!(requests(&registry), expected.map(full));
    let snapshot = registry.snapshot();
    assert!((snapshot.iter()).all(|series| series.id().name().starts_with("http.server.")));
}

#[tokio::test]
async fn calls_add_the_stock_metrics() {
    let registry = Registry::new();
    let layer = MetricsLayer::http_server().instance("s1").calls("shop");
    let shop = routes().layer(layer.route(MatchedPath::as_str).registry(registry.clone()));
    for uri in ["/items/1", "/broken", "/made/up", "/items/2"] {
        shop.clone().oneshot(request("GET", uri)).await.unwrap();
    }
    assert_eq!(
        readings(&registry, "service_instance_sla"),
        ["service_instance_sla{service=shop,instance=s1} 7500"]
    );
    let unmatched = "endpoint_cpm{service=shop,endpoint=GET:unmatched} 1";
    assert!(readings(&registry, "endpoint_cpm").contains(&unmatched.into()));
}

#[tokio::test]
async fn a_client_records_by_address_and_counts_its_own_mistakes() {
    let registry = Registry::new();
    let layer = MetricsLayer::http_client()
        .route_with(|uri, _| uri.path().starts_with("/pay/").then_some("/pay/{}"))
        .registry(registry.clone());
    // It connects nowhere.
    let client = layer.layer(service_fn(|request: Request<_>| {
        let status = request.uri().path().rsplit('/').next().unwrap();
        let response = |status: StatusCode| Response::builder().status(status).body(()).unwrap();
        ready(status.parse().map(response))
    }));
    for uri in [
        "https://ann:hunter2@bank.invalid/pay/200",
        "http://bank.invalid:81/404",
        "http://mail.invalid/refused",
    ] {
        _ = client.clone().oneshot(request("GET", uri)).await;
    }
    let expected = [
        r#"bank.invalid,server.port=443,http.request.method=GET,url.template="/pay/{}",http.response.status_code=200} 1 0 0 0"#,
        "bank.invalid,server.port=81,http.request.method=GET,http.response.status_code=404,error.type=404} 1 1 0 0",
        "mail.invalid,server.port=80,http.request.method=GET,error.type=_OTHER} 1 1 0 0",
    ];
    let full = |rest| format!("http.client.request.duration{{server.address={rest}");
    assert_eq!(requests(&registry), expected.map(full));
}

/// Answers with the status in the query, and knows every path for a route.
fn echo<U>(
    layer: MetricsLayer<U>,
) -> metertree::tower::MetricsService<
    impl Service<Request<()>, Response = Response<()>, Error = Infallible>,
    U,
> {
    let layer = layer.route_with(|uri, _| Some(uri.path()));
    layer.layer(service_fn(|request: Request<()>| {
        let mut response = Response::new(());
        *response.status_mut() = request.uri().query().unwrap().parse().unwrap();
        ready(Ok(response))
    }))
}

fn get(uri: &str) -> Request<()> {
    Request::get(uri).body(()).unwrap()
}

#[test]
fn a_known_route_allocates_nothing() {
    fn check(mut service: impl Service<Request<()>>) {
        let mut traffic = || {
            let status = ["200", "404", "500"].into_iter().cycle().take(900);
            let all: Vec<_> =
                (status.map(|code| get(&format!("http://h.invalid:1/a?{code}")))).collect();
            allocations(|| {
                for request in all {
                    assert!(service.call(request).now_or_never().is_some());
                }
            })
        };
        // A duration in a new power of two allocates once, and a busy machine makes some.
        assert!((0..20).any(|_| traffic() == 0));
    }
    check(echo(MetricsLayer::http_server().registry(Registry::new())));
    check(echo(MetricsLayer::http_client().registry(Registry::new())));
    check(echo(
        MetricsLayer::http_server()
            .calls("shop")
            .registry(Registry::new()),
    ));
    check(echo(MetricsLayer::client("shop").registry(Registry::new())));
}

#[test]
fn a_flood_of_routes_is_bounded_and_fully_counted() {
    let registry = Registry::new();
    let mut service = echo(MetricsLayer::http_server().registry(registry.clone()));
    for number in 0..5_000 {
        service.call(get(&format!("/{number}?200"))).now_or_never();
    }
    let snapshot = registry.snapshot();
    let calls: Vec<_> = (snapshot.iter().filter_map(|series| series.total().calls())).collect();
    assert_eq!(calls.len(), 2_001);
    assert_eq!(calls.iter().map(|calls| calls.count()).sum::<u64>(), 5_000);
    assert_ne!(problems::of(&registry, "overflow"), 0);
}

#[test]
fn a_layers_entities_keep_their_place_while_idle_ones_make_way() {
    use std::time::Duration;

    use metertree::oal::{Aggregator, Call, Peer, Stock};

    let clock = metertree::ManualClock::new();
    let registry = Registry::with_clock(clock.clock());
    let mut service = echo(
        MetricsLayer::http_server()
            .calls("shop")
            .registry(registry.clone()),
    );
    let mut serve = |uri| (0..2).for_each(|_| _ = service.call(get(uri)).now_or_never());
    let others = |numbers: std::ops::Range<u32>| {
        let stock = Stock::register(&registry);
        for name in numbers.map(|number| number.to_string()) {
            stock.dispatch(&Call::served(
                Peer::service("shop").endpoint(&name),
                Duration::ZERO,
            ));
        }
    };
    let pass = |minutes: u64| {
        clock.advance(Duration::from_secs(60 * minutes));
        registry.snapshot();
    };
    serve("/kept?200");
    others(0..1_999);
    pass(1);
    pass(20);
    others(5_000..5_001);
    pass(1);
    others(6_000..6_010);
    serve("/kept?500");
    let entities = Aggregator::of(&registry).entities("endpoint_sla");
    assert_eq!(entities.len(), 1 + 10 + 1, "with the overflow");
    let kept = "endpoint_sla{service=shop,endpoint=GET:/kept} 5000";
    assert!(readings(&registry, "endpoint_sla").contains(&kept.into()));
}

#[cfg(unix)]
#[test]
fn a_forked_child_has_only_its_own_requests_in_progress() {
    use metertree_tests::process::{alone, fork};

    alone(|| {
        let registry = Registry::new();
        let short = MetricsLayer::server("shop").registry(registry.clone());
        let shop = shop(&registry).layer(short);
        let begin = || {
            let mut stuck = shop.clone().oneshot(request("GET", "/stuck"));
            assert!((&mut stuck).now_or_never().is_none());
            stuck
        };
        let assert_in_progress = |requests| {
            let counted = "http.server.active_requests{http.request.method=GET}";
            assert_eq!(active(&registry), [format!("{counted} {requests}")]);
            let short = crate::readings(&registry, "in_flight");
            assert_eq!(short, [format!("http.server.in_flight {requests}")]);
        };
        let mut inherited = vec![begin(), begin(), begin()];
        let status = fork(|| {
            let _own = begin();
            inherited.pop();
            assert_in_progress(1);
        });
        assert!(status.success());
        assert_in_progress(3);
    });
}
