//! What a layer adds to a request through an axum router.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Waker};

use axum::Router;
use axum::body::Body;
use axum::extract::MatchedPath;
use axum::http::{Request, Uri};
use axum::routing::get;
use axum_prometheus::metrics_exporter_prometheus::PrometheusBuilder;
use axum_prometheus::utils::SECONDS_DURATION_BUCKETS;
use metertree::tower::MetricsLayer;
use tower_service::Service;

use crate::harness::Case;

const ROUTES: usize = 8;

pub fn through_axum() {
    // What `PrometheusMetricLayer::pair` installs, but for its task, which needs a runtime.
    let upkeep = PrometheusBuilder::new()
        .set_buckets(SECONDS_DURATION_BUCKETS)
        .and_then(PrometheusBuilder::install_recorder)
        .expect("no other recorder of this version");
    let peer = routes().layer(axum_prometheus::PrometheusMetricLayer::new());
    let compare = |title, own: Router, target| {
        Case::new(title, &[1, 2])
            .add("metertree", requests(own))
            .add("axum-prometheus", requests(peer.clone()))
            .target(target, Some(target))
            .baseline("no layer, subtracted above", requests(routes()))
            .run();
        upkeep.run_upkeep();
    };
    let layer = MetricsLayer::http_server().route(MatchedPath::as_str);
    compare("Request, `http_server()`", routes().layer(layer), 0.25);
    let layer = MetricsLayer::server("shop").route(MatchedPath::as_str);
    compare("Request, with the stock rules", routes().layer(layer), 0.4);
}

fn routes() -> Router {
    (0..ROUTES).fold(Router::new(), |router, number| {
        router.route(
            &format!("/api/v1/items_{number}/{{id}}"),
            get(async || "ok"),
        )
    })
}

fn requests(router: Router) -> impl Fn(usize) + Sync {
    // As `axum::serve` does. Otherwise each request would build its route and layers anew.
    let router = router.with_state(());
    let uri = |number| &*format!("/api/v1/items_{number}/7").leak();
    let uris: [_; ROUTES] = std::array::from_fn(uri);
    move |number| {
        let mut request = Request::new(Body::empty());
        *request.uri_mut() = Uri::from_static(uris[number % ROUTES]);
        let response = pin!(router.clone().call(request));
        assert!(black_box(response.poll(&mut Context::from_waker(Waker::noop()))).is_ready());
    }
}
