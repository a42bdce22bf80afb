//! The series that a layer records into, under either set of names.

use std::time::Duration;

use http::StatusCode;

use crate::family::{Family, Member};
use crate::id::text::cut;
use crate::id::{Convention, Spec};
use crate::integration::calls::Side;
use crate::metric::{Function, Gauge, SignedCounter};
use crate::registry::{Group, Registry};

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
const ROUTE: &str = "http.route";
const TEMPLATE: &str = "url.template";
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

pub(super) struct Series {
    group: Group,
    families: Families,
}

enum Families {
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
        let level = |name, help| {
            let mut spec = Spec::new(name).help(help);
            spec.options.is_work_in_progress = true;
            spec
        };
        let active = |keys| with_keys(level("active_requests", "HTTP requests in progress."), keys);
        let duration = |keys| with_keys(duration_spec(), keys);
        let requests = |keys: &[&str]| requests_spec().labels(keys);
        let in_flight = level("in_flight", "HTTP requests without a response yet.");
        let families = match (names, side) {
            (Names::Conventional, Side::Server) => Families::HttpServer(
                group.metric(duration(&[METHOD, ROUTE, STATUS, ERROR])),
                group.metric(active(&[METHOD])),
            ),
            (Names::Conventional, Side::Client) => Families::HttpClient(
                group.metric(duration(&[ADDRESS, PORT, METHOD, TEMPLATE, STATUS, ERROR])),
                group.metric(active(&[ADDRESS, PORT, METHOD])),
            ),
            (Names::Short, Side::Server) => Families::Server(
                group.metric(requests(&["method", "route", "status"])),
                group.gauge(in_flight),
            ),
            (Names::Short, Side::Client) => Families::Client(
                group.metric(requests(&["peer", "method", "route", "status"])),
                group.gauge(in_flight),
            ),
        };
        Self { group, families }
    }

    /// Where the oldest request in progress is shown, since it has no status to be counted under.
    pub(super) fn running(&self, to: Target<'_>, peer: &str) -> Function {
        let (mut spec, labels): (_, &[_]) = match self.families {
            Families::HttpServer(..) => {
                (duration_spec(), &[(METHOD, to.method), (ROUTE, to.route)])
            }
            Families::HttpClient(..) => (
                duration_spec(),
                &[
                    (METHOD, to.method),
                    (ADDRESS, to.host),
                    (PORT, to.port),
                    (TEMPLATE, to.route),
                ],
            ),
            Families::Server(..) => (
                requests_spec(),
                &[("method", to.method), ("route", to.route)],
            ),
            Families::Client(..) => (
                requests_spec(),
                &[("method", to.method), ("peer", peer), ("route", to.route)],
            ),
        };
        let present = labels.iter().filter(|(_, value)| !value.is_empty());
        spec.options.constant_labels = present
            .map(|&(key, value)| (key.into(), cut(value).into()))
            .collect();
        spec.options.only_while_running = true;
        self.group.metric(spec)
    }

    pub(super) fn active(&self, to: Target<'_>) -> Active {
        match &self.families {
            Families::HttpServer(_, active) => Active::Counter(active.owned(to.method)),
            Families::HttpClient(_, active) => {
                Active::Counter(active.owned([to.host, to.port, to.method]))
            }
            Families::Server(_, gauge) | Families::Client(_, gauge) => Active::Gauge(gauge.clone()),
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
        match &self.families {
            Families::HttpServer(family, _) => family.with([to.method, to.route, code(""), error]),
            Families::HttpClient(family, _) => {
                family.with([to.host, to.port, to.method, to.route, code(""), error])
            }
            Families::Server(family, _) => family.with([to.method, to.route, code("none")]),
            Families::Client(family, _) => family.with([peer, to.method, to.route, code("none")]),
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

fn duration_spec() -> Spec {
    let mut spec = Spec::new("request.duration").help("How long HTTP requests took.");
    (spec.options.timed, spec.options.convention) = (true, Some(&HTTP));
    spec
}

fn requests_spec() -> Spec {
    let mut spec = Spec::new("requests").help("HTTP requests, timed to the head of the response.");
    spec.options.timed = true;
    spec
}

/// [`Spec::labels`] would turn the dots of these keys into underscores.
fn with_keys(mut spec: Spec, keys: &[&str]) -> Spec {
    spec.options.label_keys = keys.iter().map(|key| (*key).into()).collect();
    spec
}
