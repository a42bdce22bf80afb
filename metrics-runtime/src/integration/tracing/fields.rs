//! Reads a call from a span's fields, under OpenTelemetry's names for them.

use std::fmt;
use std::time::Duration;

use tracing::field::{Field, Visit};
use tracing::span::Attributes;

use crate::integration::calls::{FIRST_FAILURE, GrpcStatus, Side};
use crate::oal::{Call, Peer, RequestType, Stock};

const KIND: &str = "otel.kind";

#[derive(Clone, Copy)]
enum Key {
    Kind,
    Name,
    Status,
    Error,
    Method,
    Route,
    HttpStatus,
    GrpcStatus,
    RpcStatus,
    RpcSystem,
    RpcService,
    RpcMethod,
    PeerService,
    Address,
    Port,
    Database,
}

impl Key {
    const COUNT: usize = Self::Database as usize + 1;

    fn of(field: &Field) -> Option<Self> {
        Some(match field.name() {
            KIND => Self::Kind,
            "otel.name" => Self::Name,
            "otel.status_code" => Self::Status,
            "error" | "error.type" => Self::Error,
            "http.request.method" | "http.method" => Self::Method,
            "http.route" | "url.template" => Self::Route,
            "http.response.status_code" | "http.status_code" => Self::HttpStatus,
            "rpc.grpc.status_code" => Self::GrpcStatus,
            "rpc.status_code" | "rpc.response.status_code" => Self::RpcStatus,
            "rpc.system.name" | "rpc.system" => Self::RpcSystem,
            "rpc.service" => Self::RpcService,
            "rpc.method" => Self::RpcMethod,
            "service.peer.name" | "peer.service" => Self::PeerService,
            "server.address" => Self::Address,
            "server.port" => Self::Port,
            "db.system.name" | "db.system" => Self::Database,
            _ => return None,
        })
    }
}

/// The fields that matter, as text.
#[derive(Default)]
pub(super) struct CallSpan([Option<String>; Key::COUNT]);

impl CallSpan {
    /// None unless the span declares a kind, whose value may come later.
    pub(super) fn of(attributes: &Attributes<'_>) -> Option<Self> {
        attributes.metadata().fields().field(KIND)?;
        let mut call = Self::default();
        attributes.record(&mut call);
        Some(call)
    }

    pub(super) fn overlay(&mut self, later: Self) {
        for (own, later) in self
            .0
            .iter_mut()
            .zip(later.0)
            .filter(|(_, later)| later.is_some())
        {
            *own = later;
        }
    }

    pub(super) fn fail(&mut self) {
        self.0[Key::Error as usize] = Some(String::new());
    }

    pub(super) fn dispatch(
        &self,
        stock: &Stock,
        own: Peer<'_>,
        span_name: &str,
        latency: Duration,
    ) {
        let (endpoint, address) = (
            self.joined(Key::Method, Key::Route),
            self.joined(Key::Address, Key::Port),
        );
        let rpc_method = self.get(Key::RpcMethod).map(|method| {
            let service = self.get(Key::RpcService);
            service.map_or(method.to_owned(), |service| format!("{service}/{method}"))
        });
        let endpoint = endpoint
            .as_deref()
            .or(self.get(Key::Route))
            .or(self.get(Key::Name))
            .or(rpc_method.as_deref())
            .unwrap_or(span_name);
        let address = address
            .as_deref()
            .or(self.get(Key::Address))
            .or(self.get(Key::Database));
        let named = self.get(Key::PeerService);
        let other = named.map_or(
            Peer::service(address.unwrap_or("unknown")).inferred(),
            Peer::service,
        );

        let served = Call::served(own.endpoint(endpoint), latency);
        let served = if named.is_some() {
            served.caller(other)
        } else {
            served
        };
        let sent = Call::sent(own, other.endpoint(endpoint), latency);
        let kind = self.get(Key::Kind).map(str::to_ascii_lowercase);
        let side = match kind.as_deref() {
            Some("server" | "consumer") => Side::Server,
            _ => Side::Client,
        };
        let mut call = match kind.as_deref() {
            Some("server") => served,
            Some("consumer") => served.request_type(RequestType::Mq),
            Some("client") if self.get(Key::Database).is_some() => {
                Call::database(own, named.or(address).unwrap_or_default(), latency)
            }
            Some("client") => sent,
            Some("producer") => sent.request_type(RequestType::Mq),
            _ => return,
        };

        // A number, or the text of an `http::StatusCode`, which goes on with the reason.
        let status = self
            .get(Key::HttpStatus)
            .and_then(|text| text.split(' ').next()?.parse().ok());
        let tag = self.get(Key::Method).map(|method| ("http.method", method));
        if tag.is_some() {
            call = call.request_type(RequestType::Http).tags(tag.as_slice());
        }
        if let Some(status) = status {
            call = call.http_status(status);
        }
        let rpc_status = self.get(Key::GrpcStatus).or(self.get(Key::RpcStatus));
        if let Some(status) = rpc_status {
            call = call.rpc_status(status);
        }
        // Other systems have statuses of their own.
        let is_grpc = match self.get(Key::RpcSystem) {
            Some(system) if self.get(Key::GrpcStatus).is_none() => system == "grpc",
            _ => rpc_status.is_some(),
        };
        if is_grpc {
            call = call.request_type(RequestType::Grpc);
        }
        let grpc_status = rpc_status.filter(|_| is_grpc).and_then(GrpcStatus::parse);
        let failed = grpc_status.is_some_and(|status| status.is_failure(side))
            || self.get(Key::Error).is_some_and(|error| error != "false")
            || self
                .get(Key::Status)
                .is_some_and(|status| status.eq_ignore_ascii_case("error"))
            || status.is_some_and(|status| status >= FIRST_FAILURE);
        stock.dispatch(&call.success(!failed));
    }

    fn get(&self, key: Key) -> Option<&str> {
        self.0[key as usize].as_deref()
    }

    fn joined(&self, first: Key, second: Key) -> Option<String> {
        Some([self.get(first)?, ":", self.get(second)?].concat())
    }
}

impl Visit for CallSpan {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if let Some(key) = Key::of(field) {
            // Not `format!`, which panics if the program's `Debug` returns an error.
            let mut text = String::new();
            let _ = fmt::write(&mut text, format_args!("{value:?}"));
            self.0[key as usize] = Some(text);
        }
    }
}
