//! What all requests with one method, route and peer share, so that it is worked out once.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::{Method, Request, StatusCode};
use once_cell::race::OnceBox;

use super::exchange::Ending;
use super::series::{Active, Names, Series, Target};
use super::{Route, Settings};
use crate::cell::tree::Name;
use crate::data::Outcome;
use crate::family::{Lookup, Table};
use crate::id::text;
use crate::integration::calls::{FIRST_FAILURE, Identity, Side};
use crate::metric::Function;
use crate::oal::{Call, HeldEntities, Peer, RequestType, Stock};
use crate::registry::Registry;

/// As many as a family has series. A request beyond them makes its endpoint anew.
const MAX_ENDPOINTS: usize = 2_000;
/// The first endpoints hold on to their stock metrics' entities, which spares them six lookups a
/// request. Later ones do not, so that most entities can still make way when they are idle.
const MAX_HOLDING: usize = 200;

/// Those of one layer.
pub(super) struct Endpoints {
    route: Arc<Route>,
    known: Table<Arc<Endpoint>>,
    made: AtomicUsize,
    output: Arc<Output>,
}

/// Where a layer records.
struct Output {
    side: Side,
    names: Names,
    series: Series,
    calls: Option<(Identity, Stock)>,
}

pub(super) struct Endpoint {
    output: Arc<Output>,
    method: &'static str,
    route: Box<str>,
    host: Box<str>,
    port: Box<str>,
    /// `host:port`
    peer: Box<str>,
    /// `GET:/orders/{id}`, as SkyWalking names endpoints.
    name: Box<str>,
    /// `GET /orders/{id}`, its name in the call tree.
    pub(super) node: &'static Name,
    /// Unset beyond `MAX_ENDPOINTS`.
    pub(super) running: OnceBox<Function>,
    pub(super) active: Active,
    /// Unset beyond `MAX_HOLDING`.
    entities: OnceBox<HeldEntities>,
    /// The series of the first success, which spares most later ones a lookup.
    usual: OnceBox<(StatusCode, Function)>,
}

impl Endpoints {
    pub(super) fn new(settings: &Settings) -> Self {
        let registry = (settings.registry.as_ref()).unwrap_or_else(|| Registry::global());
        let calls = settings.service.clone().map(|service| {
            let mut identity = Identity::new(service);
            identity.instance = settings.instance.clone().unwrap_or(identity.instance);
            (identity, Stock::register(registry))
        });
        Self {
            route: settings.route.clone(),
            known: Table::permanent(MAX_ENDPOINTS),
            made: AtomicUsize::new(0),
            output: Arc::new(Output {
                side: settings.side,
                names: settings.names,
                series: Series::new(registry, settings.side, settings.names),
                calls,
            }),
        }
    }

    pub(super) fn of<B>(&self, request: &Request<B>) -> Arc<Endpoint> {
        let uri = request.uri();
        let (other, unmatched, unknown) = match self.output.names {
            Names::Conventional => ("_OTHER", "", ""),
            Names::Short => ("OTHER", "unmatched", "unknown"),
        };
        let method = standard(request.method()).unwrap_or(other);
        let route = (self.route)(uri, request.extensions()).unwrap_or(unmatched);
        if self.output.side == Side::Server {
            return self.find(method, [method, route]);
        }
        // Host and port only: the rest of an authority may hold a password.
        let given = uri.port();
        let port = match (&given, self.output.names, uri.scheme_str()) {
            (Some(port), ..) => port.as_str(),
            (None, Names::Conventional, Some("http")) => "80",
            (None, Names::Conventional, Some("https")) => "443",
            (None, ..) => "",
        };
        self.find(method, [method, route, uri.host().unwrap_or(unknown), port])
    }

    #[inline]
    fn find<const N: usize>(&self, method: &'static str, key: [&str; N]) -> Arc<Endpoint> {
        match self.known.find(&key) {
            Some(known) => Arc::clone(&known),
            None => self.insert(method, &key),
        }
    }

    #[cold]
    fn insert(&self, method: &'static str, key: &[&str]) -> Arc<Endpoint> {
        let [route, host, port] = [1, 2, 3].map(|at| text::cut(key.get(at).unwrap_or(&"")));
        let or = |text, otherwise| if str::is_empty(text) { otherwise } else { text };
        let target = Target {
            method,
            route,
            host,
            port,
        };
        let peer = match port {
            "" => or(host, "unknown").to_owned(),
            port => format!("{host}:{port}"),
        };
        let place = match (self.output.side, route) {
            (Side::Client, "" | "unmatched") => &peer,
            _ => or(route, "unmatched"),
        };
        // Series are made outside the table's lock, under which a family would not add one.
        let new = Arc::new(Endpoint {
            output: self.output.clone(),
            method,
            route: route.into(),
            host: host.into(),
            port: port.into(),
            peer: peer.as_str().into(),
            node: Name::of_request(&format!("{method} {place}")),
            running: OnceBox::new(),
            entities: OnceBox::new(),
            name: format!("{method}:{}", or(route, "unmatched")).into(),
            active: self.output.series.active(target),
            usual: OnceBox::new(),
        });
        let Lookup::Found(known) = self.known.find_or_insert(key, || new.clone(), |_| ()) else {
            return new;
        };
        (known.running).get_or_init(|| Box::new(self.output.series.running(target, &peer)));
        if self.output.calls.is_some() && self.made.fetch_add(1, Relaxed) < MAX_HOLDING {
            known.entities.get_or_init(Box::default);
        }
        Arc::clone(&known)
    }
}

impl Endpoint {
    pub(super) fn side(&self) -> Side {
        self.output.side
    }

    /// The conventions count a client's request as failed even if the fault is its own.
    pub(super) fn is_failure(&self, status: StatusCode) -> bool {
        let is_strict = self.side() == Side::Client && self.output.names == Names::Conventional;
        status.as_u16() >= FIRST_FAILURE || (is_strict && status.is_client_error())
    }

    /// Shows the series that a request with this ending belongs to.
    #[inline]
    pub(super) fn with_series<T>(&self, ending: &Ending, record: impl FnOnce(&Function) -> T) -> T {
        let success = ending.status.filter(|_| ending.outcome == Outcome::Ok);
        if let Some((_, usual)) = self.usual.get().filter(|usual| Some(usual.0) == success) {
            return record(usual);
        }
        let target = Target {
            method: self.method,
            route: &self.route,
            host: &self.host,
            port: &self.port,
        };
        let (status, error) = (ending.status.as_ref(), ending.error_type());
        let series = (self.output.series).requests(target, &self.peer, status, error);
        if let Some(status) = success {
            (self.usual).get_or_init(|| Box::new((status, Function::clone(&series))));
        }
        record(&series)
    }

    /// Feeds the stock metrics, if the layer has a service's name.
    pub(super) fn dispatch(&self, ending: &Ending, latency: Duration) {
        let Some((identity, stock)) = &self.output.calls else {
            return;
        };
        let call = match self.side() {
            Side::Server => Call::served(identity.peer().endpoint(&self.name), latency),
            Side::Client => {
                let callee = Peer::service(&self.peer).endpoint(&self.name).inferred();
                Call::sent(identity.peer(), callee, latency)
            }
        };
        let tags = [("http.method", self.method)];
        let mut call = (call.request_type(RequestType::Http).tags(&tags))
            .success(ending.outcome == Outcome::Ok);
        if let Some(status) = ending.status {
            call = call.http_status(status.as_u16());
        }
        if let Some(status) = ending.grpc {
            call = call.rpc_status(status.name());
            // The other layers would know it for gRPC only when it fails at once.
            if self.output.names == Names::Conventional {
                call = call.request_type(RequestType::Grpc);
            }
        }
        stock.dispatch_holding(&call, self.entities.get());
    }
}

/// Any token is a valid method, so all but these share one label value.
#[inline]
fn standard(method: &Method) -> Option<&'static str> {
    const METHODS: [&str; 9] = [
        "GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "CONNECT", "TRACE",
    ];
    METHODS.into_iter().find(|known| method == known)
}
