//! One request in progress, which records itself when it is dropped.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use http::{Extensions, Request, StatusCode, Uri};

use crate::clock::Stopwatch;
use crate::data::Outcome;
use crate::family::Family;
use crate::id::{Spec, text};
use crate::integration::identity::{FIRST_FAILURE, Identity};
use crate::metric::{Function, Gauge};
use crate::oal::{Call, Peer, RequestType, Stock};
use crate::registry::Registry;

/// Any token is a valid method, so all but these share one label value.
const METHODS: [&str; 9] = [
    "GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "CONNECT", "TRACE",
];

type Route = dyn for<'a> Fn(&'a Uri, &'a Extensions) -> Option<&'a str> + Send + Sync;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    Server,
    Client,
}

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) side: Side,
    pub(super) identity: Identity,
    pub(super) registry: Option<Registry>,
    pub(super) route: Arc<Route>,
}

pub(super) struct Recorder {
    settings: Settings,
    requests: Requests,
    in_flight: Gauge,
    stock: Stock,
    stopwatch: &'static Stopwatch,
}

enum Requests {
    Served(Family<Function, 3>),
    Sent(Family<Function, 4>),
}

impl Recorder {
    pub(super) fn new(settings: Settings) -> Self {
        let registry = settings
            .registry
            .as_ref()
            .unwrap_or_else(|| Registry::global());
        let mut spec =
            Spec::new("requests").help("HTTP requests, timed to the head of the response.");
        spec.options.timed = true;
        let group;
        let requests = match settings.side {
            Side::Server => {
                group = registry.root().group("http.server");
                Requests::Served(group.metric(spec.labels(["method", "route", "status"])))
            }
            Side::Client => {
                group = registry.root().group("http.client");
                Requests::Sent(group.metric(spec.labels(["peer", "method", "route", "status"])))
            }
        };
        let in_flight =
            group.gauge(Spec::new("in_flight").help("HTTP requests without a response yet."));
        Self {
            requests,
            in_flight,
            stock: Stock::register(registry),
            stopwatch: Stopwatch::get(),
            settings,
        }
    }
}

pub(super) struct Exchange {
    recorder: Arc<Recorder>,
    method: &'static str,
    /// `GET:/orders/{id}`, as SkyWalking names endpoints.
    endpoint: String,
    /// Empty on a server.
    peer: String,
    started: u64,
    /// What the request will have come to if it is dropped now.
    outcome: Outcome,
    status: Option<StatusCode>,
}

impl Exchange {
    pub(super) fn begin<B>(recorder: Arc<Recorder>, request: &Request<B>) -> Self {
        let method = METHODS
            .into_iter()
            .find(|known| request.method() == known)
            .unwrap_or("OTHER");
        let route =
            (recorder.settings.route)(request.uri(), request.extensions()).unwrap_or("unmatched");
        let endpoint = [method, ":", text::cut(route)].concat();
        let peer = if recorder.settings.side == Side::Client {
            peer(request.uri())
        } else {
            String::new()
        };
        recorder.in_flight.add(1);
        let started = recorder.stopwatch.start();
        Self {
            recorder,
            method,
            endpoint,
            peer,
            started,
            outcome: Outcome::Cancelled,
            status: None,
        }
    }

    /// Runs the inner service's code. If that panics, the outcome stays a panic.
    pub(super) fn watch<T>(&mut self, inner: impl FnOnce() -> T) -> T {
        self.outcome = Outcome::Panic;
        let result = inner();
        self.outcome = Outcome::Cancelled;
        result
    }

    /// Without a status, the service returned an error.
    pub(super) fn finish(mut self, status: Option<StatusCode>) {
        let succeeded = status.is_some_and(|status| status.as_u16() < FIRST_FAILURE);
        self.outcome = if succeeded {
            Outcome::Ok
        } else {
            Outcome::Error
        };
        self.status = status;
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let Recorder {
            settings,
            requests,
            in_flight,
            stock,
            stopwatch,
        } = &*self.recorder;
        let nanos = stopwatch.nanos_since(self.started);
        in_flight.sub(1);

        let (route, latency) = (
            &self.endpoint[self.method.len() + 1..],
            Duration::from_nanos(nanos),
        );
        let (status, own) = (
            self.status.as_ref().map_or("none", StatusCode::as_str),
            settings.identity.peer(),
        );
        let call = match requests {
            Requests::Served(requests) => {
                requests
                    .with([self.method, route, status])
                    .record(nanos, self.outcome);
                Call::served(own.endpoint(&self.endpoint), latency)
            }
            Requests::Sent(requests) => {
                requests
                    .with([&*self.peer, self.method, route, status])
                    .record(nanos, self.outcome);
                Call::sent(
                    own,
                    Peer::service(&self.peer)
                        .endpoint(&self.endpoint)
                        .inferred(),
                    latency,
                )
            }
        };
        let tags = [("http.method", self.method)];
        let call = call
            .request_type(RequestType::Http)
            .success(self.outcome == Outcome::Ok)
            .tags(&tags);
        stock.dispatch(
            &self
                .status
                .map_or(call, |status| call.http_status(status.as_u16())),
        );
    }
}

/// Host and port only: the rest of an authority may hold a password.
fn peer(uri: &Uri) -> String {
    let mut peer = uri.host().unwrap_or("unknown").to_owned();
    if let Some(port) = uri.port_u16() {
        let _ = write!(peer, ":{port}");
    }
    peer
}
