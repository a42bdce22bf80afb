//! The series that a layer records into, under either set of names.

use std::time::Duration;

use http::StatusCode;

use crate::family::{Family, Member};
use crate::id::{Convention, Spec};
use crate::integration::calls::Side;
use crate::metric::{Function, Gauge, SignedCounter};
use crate::registry::Registry;

static HTTP: Convention = Convention {
    bounds: &[
        Duration::from_millis(5),
        Duration::from_millis(10),
        Duration::from_millis(25),
        Duration::from_millis(50),
        Duration::from_millis(75),
        Duration::from_millis(100),
        Duration::from_millis(250),
        Duration::from_millis(500),
        Duration::from_millis(750),
        Duration::from_millis(1_000),
        Duration::from_millis(2_500),
        Duration::from_millis(5_000),
        Duration::from_millis(7_500),
        Duration::from_millis(10_000),
    ],
};

const METHOD: &str = "http.request.method";
const STATUS: &str = "http.response.status_code";
const ERROR: &str = "error.type";
const ADDRESS: &str = "server.address";
const PORT: &str = "server.port";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Names {
    /// OpenTelemetry's, for `http_server` and `http_client`.
    Conventional,
    /// Those of `server` and `client`.
    Short,
}

/// What a request is known by before it has a response. What it lacks is empty.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub(super) method: &'a str,
    pub(super) route: &'a str,
    pub(super) host: &'a str,
    pub(super) port: &'a str,
}

pub(super) enum Series {
    HttpServer(Family<Function, 4>, Family<SignedCounter>),
    HttpClient(Family<Function, 6>, Family<SignedCounter, 3>),
    Server(Family<Function, 3>, Gauge),
    Client(Family<Function, 4>, Gauge),
}

/// Counts the requests in progress.
pub(super) enum Active {
    Counter(SignedCounter),
    Gauge(Gauge),
}

impl Series {
    pub(super) fn new(registry: &Registry, side: Side, names: Names) -> Self {
        let group = registry.root().group(match side {
            Side::Server => "http.server",
            Side::Client => "http.client",
        });
        let active = |keys| conventional("active_requests", "HTTP requests in progress.", keys);
        let duration = |keys| {
            let mut spec = conventional("request.duration", "How long HTTP requests took.", keys);
            spec.options.convention = Some(&HTTP);
            timed(spec)
        };
        let requests = |keys: &[&str]| {
            let help = "HTTP requests, timed to the head of the response.";
            timed(Spec::new("requests").help(help).labels(keys))
        };
        let in_flight = Spec::new("in_flight").help("HTTP requests without a response yet.");
        match (names, side) {
            (Names::Conventional, Side::Server) => Self::HttpServer(
                group.metric(duration(&[METHOD, "http.route", STATUS, ERROR])),
                group.metric(active(&[METHOD])),
            ),
            (Names::Conventional, Side::Client) => Self::HttpClient(
                group.metric(duration(&[
                    ADDRESS,
                    PORT,
                    METHOD,
                    "url.template",
                    STATUS,
                    ERROR,
                ])),
                group.metric(active(&[ADDRESS, PORT, METHOD])),
            ),
            (Names::Short, Side::Server) => Self::Server(
                group.metric(requests(&["method", "route", "status"])),
                group.gauge(in_flight),
            ),
            (Names::Short, Side::Client) => Self::Client(
                group.metric(requests(&["peer", "method", "route", "status"])),
                group.gauge(in_flight),
            ),
        }
    }

    pub(super) fn active(&self, to: Target<'_>) -> Active {
        match self {
            Self::HttpServer(_, active) => Active::Counter(active.owned(to.method)),
            Self::HttpClient(_, active) => {
                Active::Counter(active.owned([to.host, to.port, to.method]))
            }
            Self::Server(_, gauge) | Self::Client(_, gauge) => Active::Gauge(gauge.clone()),
        }
    }

    /// `peer` is the target's host and port in one, and `error` is empty for a success.
    pub(super) fn requests(
        &self,
        to: Target<'_>,
        peer: &str,
        status: Option<&StatusCode>,
        error: &str,
    ) -> Member<'_, Function> {
        let code = |otherwise| status.map_or(otherwise, StatusCode::as_str);
        match self {
            Self::HttpServer(family, _) => family.with([to.method, to.route, code(""), error]),
            Self::HttpClient(family, _) => {
                family.with([to.host, to.port, to.method, to.route, code(""), error])
            }
            Self::Server(family, _) => family.with([to.method, to.route, code("none")]),
            Self::Client(family, _) => family.with([peer, to.method, to.route, code("none")]),
        }
    }
}

impl Active {
    #[inline]
    pub(super) fn add(&self, change: i64) {
        match self {
            Self::Counter(counter) => counter.add(change),
            Self::Gauge(gauge) => gauge.add(change),
        }
    }
}

/// [`Spec::labels`] would turn the dots of these keys into underscores.
fn conventional(name: &str, help: &'static str, keys: &[&str]) -> Spec {
    let mut spec = Spec::new(name).help(help);
    spec.options.label_keys = keys.iter().map(|key| (*key).into()).collect();
    spec
}

fn timed(mut spec: Spec) -> Spec {
    spec.options.timed = true;
    spec
}
