//! A [`tower`](https://docs.rs/tower) layer that measures HTTP and gRPC servers and clients.
//!
//! With axum it is one line, which must come after the routes:
//!
//! ```text
//! router.layer(MetricsLayer::http_server().route(MatchedPath::as_str))
//! ```

mod endpoint;
mod exchange;
mod series;
mod service;

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use http::{Extensions, Uri};
use tower_layer::Layer;

use self::endpoint::Endpoints;
use self::series::Names;
pub use self::service::{MetricsService, ResponseBody, ResponseFuture};
use super::calls::Side;
use crate::registry::Registry;

type Route = dyn for<'a> Fn(&'a Uri, &'a Extensions) -> Option<&'a str> + Send + Sync;

/// Wraps services in a [`MetricsService`].
///
/// ```
/// use metertree::tower::MetricsLayer;
///
/// /// A request extension, as axum's `MatchedPath` is.
/// struct Template(&'static str);
///
/// let server = MetricsLayer::http_server().route(|template: &Template| template.0);
/// let client = MetricsLayer::http_client().route_with(|uri, _| uri.path().starts_with("/pay").then_some("/pay"));
/// ```
#[derive(Clone)]
#[must_use]
pub struct MetricsLayer<U = Head> {
    settings: Settings,
    /// Made once the settings are final. Routers apply a layer many times, some for each request.
    endpoints: Arc<OnceLock<Arc<Endpoints>>>,
    until: PhantomData<U>,
}

/// Marks a layer that stops at the head of a response, and leaves the type of its body as it is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Head;

/// Marks a layer that wraps each body in a [`ResponseBody`], to follow gRPC calls to their trailers.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Trailers;

#[derive(Clone)]
struct Settings {
    side: Side,
    names: Names,
    service: Option<String>,
    instance: Option<String>,
    registry: Option<Registry>,
    route: Arc<Route>,
}

impl MetricsLayer<Trailers> {
    /// Records `http.server.request.duration` and `http.server.active_requests`, as OpenTelemetry's
    /// conventions name them.
    pub fn http_server() -> Self {
        Self::new(Side::Server, Names::Conventional)
    }

    /// Records `http.client.request.duration` and `http.client.active_requests`, by the URI's host
    /// and port.
    pub fn http_client() -> Self {
        Self::new(Side::Client, Names::Conventional)
    }
}

impl MetricsLayer<Head> {
    /// Records `http.server.requests`, `http.server.in_flight` and the [`calls`](Self::calls) of
    /// this service. Stock dashboards know the names of [`MetricsLayer::http_server`] instead.
    pub fn server(service: impl Into<String>) -> Self {
        Self::new(Side::Server, Names::Short).calls(service)
    }

    /// The same for the requests that this service sends. The peer is the URI's host and port.
    pub fn client(service: impl Into<String>) -> Self {
        Self::new(Side::Client, Names::Short).calls(service)
    }
}

impl<U> MetricsLayer<U> {
    fn new(side: Side, names: Names) -> Self {
        let settings = Settings {
            side,
            names,
            service: None,
            instance: None,
            registry: None,
            route: Arc::new(|_, _| None),
        };
        Self {
            settings,
            endpoints: Arc::default(),
            until: PhantomData,
        }
    }

    /// Reads the route template from the request extension `T`. A request without one has no
    /// route: its path is never used, since anybody can make up paths.
    pub fn route<T: Send + Sync + 'static>(self, template: fn(&T) -> &str) -> Self {
        self.route_with(move |_, extensions| extensions.get().map(template))
    }

    /// Works the route template out from a request's URI and extensions.
    pub fn route_with(
        self,
        template: impl for<'a> Fn(&'a Uri, &'a Extensions) -> Option<&'a str> + Send + Sync + 'static,
    ) -> Self {
        self.with(|settings| settings.route = Arc::new(template))
    }

    /// Also records each request as a [`Call`](crate::oal::Call) of the service of this name, for
    /// SkyWalking's stock metrics and the alarm rules on them.
    pub fn calls(self, service: impl Into<String>) -> Self {
        self.with(|settings| settings.service = Some(service.into()))
    }

    /// Names this instance of the service in those calls. The default is the host's name.
    pub fn instance(self, name: impl Into<String>) -> Self {
        self.with(|settings| settings.instance = Some(name.into()))
    }

    /// Records into this registry instead of the global one.
    pub fn registry(self, registry: Registry) -> Self {
        self.with(|settings| settings.registry = Some(registry))
    }

    fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self.endpoints = Arc::default();
        self
    }
}

impl<S, U> Layer<S> for MetricsLayer<U> {
    type Service = MetricsService<S, U>;

    fn layer(&self, inner: S) -> Self::Service {
        let endpoints = (self.endpoints).get_or_init(|| Arc::new(Endpoints::new(&self.settings)));
        MetricsService::new(inner, endpoints.clone())
    }
}

impl<U> fmt::Debug for MetricsLayer<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MetricsLayer")
            .field("side", &self.settings.side)
            .field("calls", &self.settings.service)
            .finish_non_exhaustive()
    }
}
