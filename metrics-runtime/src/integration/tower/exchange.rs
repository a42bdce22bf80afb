//! One request in progress, which records itself when it is dropped.

use std::mem;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use http::header::{CONTENT_TYPE, HeaderName};
use http::{HeaderMap, StatusCode};

use super::endpoint::Endpoint;
use crate::data::{Outcome, TraceId};
use crate::instrument::Request;
use crate::integration::calls::GrpcStatus;
use crate::sync::fork;

static GRPC_STATUS: HeaderName = HeaderName::from_static("grpc-status");
static TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");

pub(super) struct Exchange {
    endpoint: Arc<Endpoint>,
    /// Its time and its place in the call tree.
    call: Request,
    /// What the request will have come to if it is dropped now.
    ending: Ending,
    /// Tells the process in which it counts as active from a forked child.
    generation: u32,
}

pub(super) struct Ending {
    pub(super) outcome: Outcome,
    pub(super) status: Option<StatusCode>,
    pub(super) grpc: Option<GrpcStatus>,
}

impl Exchange {
    #[inline]
    pub(super) fn begin(endpoint: Arc<Endpoint>, headers: &HeaderMap) -> Self {
        // A gauge is written before its thread finds out that it is in a forked child.
        fork::before_recording();
        endpoint.active.add(1);
        Self {
            call: Request::new(endpoint.node, endpoint.running.get(), trace_id(headers)),
            endpoint,
            generation: fork::generation(),
            ending: Ending {
                outcome: Outcome::Cancelled,
                status: None,
                grpc: None,
            },
        }
    }

    /// Runs the inner service's code as this thread's current call. If that panics, the outcome
    /// stays a panic.
    pub(super) fn run<T>(&mut self, inner: impl FnOnce() -> T) -> T {
        let result = self.enter(inner);
        self.suspend();
        result
    }

    /// The same for a poll. One that is ready stays the current call, which saves suspending a
    /// request just to end it, so the caller must drop or [suspend](Self::suspend) it next.
    pub(super) fn poll<T>(&mut self, inner: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let poll = self.enter(inner);
        if poll.is_pending() {
            self.suspend();
        }
        poll
    }

    pub(super) fn suspend(&mut self) {
        self.call.leave();
    }

    fn enter<T>(&mut self, inner: impl FnOnce() -> T) -> T {
        struct OnPanic<'a>(&'a mut Exchange);

        impl Drop for OnPanic<'_> {
            fn drop(&mut self) {
                self.0.ending.outcome = Outcome::Panic;
                self.0.suspend();
            }
        }

        self.call.enter();
        let guard = OnPanic(self);
        let result = inner();
        mem::forget(guard);
        result
    }

    /// Returns whether a gRPC status is still to come.
    pub(super) fn saw_head(&mut self, status: StatusCode, headers: &HeaderMap) -> bool {
        self.ending.status = Some(status);
        self.decide(self.endpoint.is_failure(status));
        let content_type = headers
            .get(CONTENT_TYPE)
            .filter(|_| status == StatusCode::OK);
        let Some(subtype) =
            content_type.and_then(|it| it.as_bytes().strip_prefix(b"application/grpc"))
        else {
            return false;
        };
        if let Some(grpc) = grpc_status(headers) {
            self.saw_grpc(grpc);
        }
        // gRPC-Web, whose type begins alike, hides its trailers in the body.
        self.ending.grpc.is_none() && matches!(subtype, [] | [b'+' | b';', ..])
    }

    pub(super) fn await_trailers(&mut self) {
        self.ending.outcome = Outcome::Cancelled;
        self.suspend();
    }

    /// A gRPC call that ends without a status has failed.
    pub(super) fn saw_end(&mut self, trailers: Option<&HeaderMap>) {
        self.saw_grpc(
            trailers
                .and_then(grpc_status)
                .unwrap_or(GrpcStatus::UNKNOWN),
        );
    }

    /// The service or the body returned `Err`.
    pub(super) fn saw_error(&mut self) {
        self.decide(true);
    }

    fn saw_grpc(&mut self, status: GrpcStatus) {
        self.ending.grpc = Some(status);
        self.decide(status.is_failure(self.endpoint.side()));
    }

    fn decide(&mut self, has_failed: bool) {
        self.ending.outcome = match has_failed {
            true => Outcome::Error,
            false => Outcome::Ok,
        };
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let (endpoint, ending) = (&*self.endpoint, &self.ending);
        let nanos = endpoint.with_series(ending, |series| self.call.finish(series, ending.outcome));
        if self.generation == fork::generation() {
            endpoint.active.add(-1);
        }
        endpoint.dispatch(ending, Duration::from_nanos(nanos));
    }
}

impl Ending {
    /// The label `error.type`, which is empty for a success.
    pub(super) fn error_type(&self) -> &str {
        match (self.outcome, self.grpc, &self.status) {
            (Outcome::Ok, ..) => "",
            (Outcome::Error, Some(grpc), _) => grpc.name(),
            (Outcome::Error, _, Some(status)) if !status.is_success() => status.as_str(),
            (Outcome::Error, ..) => "_OTHER",
            (outcome, ..) => outcome.as_str(),
        }
    }
}

fn grpc_status(headers: &HeaderMap) -> Option<GrpcStatus> {
    let text = headers.get(&GRPC_STATUS)?.to_str().ok();
    Some(
        text.and_then(GrpcStatus::parse)
            .unwrap_or(GrpcStatus::UNKNOWN),
    )
}

/// The standard says to ignore a header that comes twice.
fn trace_id(headers: &HeaderMap) -> Option<TraceId> {
    let mut values = headers.get_all(&TRACEPARENT).into_iter();
    let only = values.next().filter(|_| values.next().is_none())?;
    TraceId::from_traceparent(only.to_str().ok()?)
}
