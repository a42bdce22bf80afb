//! A [`tower`](https://docs.rs/tower) layer that measures HTTP servers and clients.
//!
//! With axum it is one line, which must come after the routes:
//!
//! ```text
//! router.layer(MetricsLayer::server("shop").route(MatchedPath::as_str))
//! ```
//!
//! It records `http.server.requests{method, route, status}` and `http.server.in_flight`, or
//! `http.client.requests{peer, method, route, status}` and `http.client.in_flight`. Each request is
//! also a [`Call`](crate::oal::Call), so the stock metrics and the alarm rules on them work.

mod exchange;

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use http::{Extensions, Request, Response, Uri};
use pin_project_lite::pin_project;
use tower_layer::Layer;
use tower_service::Service;

use self::exchange::{Exchange, Recorder, Settings, Side};
use super::identity::Identity;
use crate::registry::Registry;

/// Wraps services in a [`MetricsService`].
///
/// ```
/// use metertree::tower::MetricsLayer;
///
/// /// A request extension, as axum's `MatchedPath` is.
/// struct Template(&'static str);
///
/// let server = MetricsLayer::server("shop").instance("pod-1").route(|template: &Template| template.0);
/// let client = MetricsLayer::client("shop").route_with(|uri, _| uri.path().starts_with("/pay").then_some("/pay"));
/// ```
#[derive(Clone)]
#[must_use]
pub struct MetricsLayer {
    settings: Settings,
    /// Made once the settings are final. Routers apply a layer many times, some for each request.
    recorder: Arc<OnceLock<Arc<Recorder>>>,
}

impl MetricsLayer {
    /// For the requests that the service of this name receives.
    pub fn server(service: impl Into<String>) -> Self {
        Self::new(Side::Server, service.into())
    }

    /// For the requests that the service of this name sends. The peer is the URI's host and port.
    pub fn client(service: impl Into<String>) -> Self {
        Self::new(Side::Client, service.into())
    }

    fn new(side: Side, service: String) -> Self {
        let settings = Settings {
            side,
            identity: Identity::new(service),
            registry: None,
            route: Arc::new(|_, _| None),
        };
        Self {
            settings,
            recorder: Arc::default(),
        }
    }

    /// Names this instance of the service. The default is the host's name.
    pub fn instance(self, name: impl Into<String>) -> Self {
        self.with(|settings| settings.identity.instance = name.into())
    }

    /// Records into this registry instead of the global one.
    pub fn registry(self, registry: Registry) -> Self {
        self.with(|settings| settings.registry = Some(registry))
    }

    /// Reads the route template from the request extension `T`. Requests without one have the
    /// route `unmatched`: a path is never used, since anybody can make up paths.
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

    fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        Self {
            settings: self.settings,
            recorder: Arc::default(),
        }
    }
}

impl<S> Layer<S> for MetricsLayer {
    type Service = MetricsService<S>;

    fn layer(&self, inner: S) -> MetricsService<S> {
        let recorder = self
            .recorder
            .get_or_init(|| Arc::new(Recorder::new(self.settings.clone())));
        MetricsService {
            inner,
            recorder: recorder.clone(),
        }
    }
}

impl fmt::Debug for MetricsLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MetricsLayer")
            .field(&self.settings.side)
            .field(&self.settings.identity)
            .finish()
    }
}

/// Measures each request from its `call` to the head of its response.
#[derive(Clone)]
pub struct MetricsService<S> {
    inner: S,
    recorder: Arc<Recorder>,
}

impl<S, In, Out> Service<Request<In>> for MetricsService<S>
where
    S: Service<Request<In>, Response = Response<Out>>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = ResponseFuture<S::Future>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        let mut exchange = Exchange::begin(self.recorder.clone(), &request);
        ResponseFuture {
            inner: exchange.watch(|| self.inner.call(request)),
            exchange: Some(exchange),
        }
    }
}

impl<S: fmt::Debug> fmt::Debug for MetricsService<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MetricsService").field(&self.inner).finish()
    }
}

pin_project! {
    /// The future of a [`MetricsService`]. Dropped unfinished, its request counts as cancelled.
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<F> {
        #[pin]
        inner: F,
        exchange: Option<Exchange>,
    }
}

impl<F, Out, E> Future for ResponseFuture<F>
where
    F: Future<Output = Result<Response<Out>, E>>,
{
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let Some(exchange) = this.exchange else {
            return this.inner.poll(context);
        };
        let result = std::task::ready!(exchange.watch(|| this.inner.poll(context)));
        if let Some(exchange) = this.exchange.take() {
            exchange.finish(result.as_ref().ok().map(Response::status));
        }
        Poll::Ready(result)
    }
}

impl<F> fmt::Debug for ResponseFuture<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
