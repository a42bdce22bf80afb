//! The record of one call, from which the stock sources' events are made.

use std::time::Duration;

/// One side of a [`Call`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Peer<'a> {
    pub(super) service: &'a str,
    pub(super) instance: Option<&'a str>,
    pub(super) endpoint: Option<&'a str>,
    pub(super) inferred: bool,
}

impl<'a> Peer<'a> {
    /// Whoever calls without saying who they are, under SkyWalking's name for them.
    const USER: Self = Self::service("User")
        .instance("User")
        .endpoint("User")
        .inferred();

    /// The service of this name.
    pub const fn service(name: &'a str) -> Self {
        Self {
            service: name,
            instance: None,
            endpoint: None,
            inferred: false,
        }
    }

    /// Names the service's process, such as a host or a pod.
    pub const fn instance(self, name: &'a str) -> Self {
        Self {
            instance: Some(name),
            ..self
        }
    }

    /// Names the service's operation. Use a template such as `GET:/orders/{id}`, not a path.
    pub const fn endpoint(self, name: &'a str) -> Self {
        Self {
            endpoint: Some(name),
            ..self
        }
    }

    /// Marks a service that is only known from calls to it, as databases and third parties are.
    pub const fn inferred(self) -> Self {
        Self {
            inferred: true,
            ..self
        }
    }
}

/// The protocol of a call: `RequestType.HTTP` and so on in a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RequestType {
    /// A database query.
    Database,
    /// An HTTP request.
    Http,
    /// A remote call of no more specific type.
    Rpc,
    /// A gRPC call.
    Grpc,
    /// Work within the process.
    Logic,
    /// A TCP exchange.
    Tcp,
    /// A message of a queue.
    Mq,
    /// A request to a generative model.
    GenAI,
}

/// The side on which a call was measured: `DetectPoint.CLIENT` or `.SERVER` in a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DetectPoint {
    /// By the caller.
    Client,
    /// By the callee.
    Server,
}

/// The fields that every stock source has, beside the names of its entity.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CallFields<'a> {
    /// How long the call took.
    pub latency: Duration,
    /// Whether it succeeded.
    pub status: bool,
    /// The HTTP status of the response.
    pub http_response_status_code: Option<u16>,
    /// The status of a remote call, in its protocol's words.
    pub rpc_status_code: Option<&'a str>,
    /// The protocol.
    pub r#type: RequestType,
    /// Who measured it.
    pub detect_point: DetectPoint,
    /// The tags, for `tags contain "key:value"`.
    pub tags: &'a [(&'a str, &'a str)],
    /// The same tags, for `tag["key"]`.
    pub tag: &'a [(&'a str, &'a str)],
}

/// One finished call. [`Stock::dispatch`](super::Stock::dispatch) turns it into events of the
/// stock sources. It counts as a successful [`RequestType::Rpc`] unless told otherwise.
///
/// ```
/// use std::time::Duration;
/// use metertree::oal::{Call, Peer, Stock};
///
/// let shop = Peer::service("shop").instance("pod-1").endpoint("GET:/cart");
/// let call = Call::served(shop, Duration::from_millis(12)).caller(Peer::service("web")).http_status(200);
/// Stock::global().dispatch(&call);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Call<'a> {
    pub(super) caller: Peer<'a>,
    pub(super) callee: Peer<'a>,
    pub(super) fields: CallFields<'a>,
}

impl<'a> Call<'a> {
    /// A call that `callee` received and measured. Its caller is `User` until one is given.
    pub fn served(callee: Peer<'a>, latency: Duration) -> Self {
        let fields = CallFields {
            latency,
            status: true,
            http_response_status_code: None,
            rpc_status_code: None,
            r#type: RequestType::Rpc,
            detect_point: DetectPoint::Server,
            tags: &[],
            tag: &[],
        };
        Self {
            caller: Peer::USER,
            callee,
            fields,
        }
    }

    /// A call that `caller` made and measured.
    pub fn sent(caller: Peer<'a>, callee: Peer<'a>, latency: Duration) -> Self {
        let mut call = Self::served(callee, latency).caller(caller);
        call.fields.detect_point = DetectPoint::Client;
        call
    }

    /// A query that `caller` sent to the database of this name, usually its `host:port`.
    pub fn database(caller: Peer<'a>, database: &'a str, latency: Duration) -> Self {
        Self::sent(caller, Peer::service(database).inferred(), latency)
            .request_type(RequestType::Database)
    }

    /// Says who called.
    pub fn caller(self, caller: Peer<'a>) -> Self {
        Self { caller, ..self }
    }

    /// Says whether the call succeeded.
    pub fn success(mut self, success: bool) -> Self {
        self.fields.status = success;
        self
    }

    /// Gives the HTTP status, and makes this an HTTP call. It does not change the success.
    pub fn http_status(mut self, status: u16) -> Self {
        self.fields.http_response_status_code = Some(status);
        self.request_type(RequestType::Http)
    }

    /// Gives the status of a remote call. It does not change the success.
    pub fn rpc_status(mut self, status: &'a str) -> Self {
        self.fields.rpc_status_code = Some(status);
        self
    }

    /// Names the protocol.
    pub fn request_type(mut self, request_type: RequestType) -> Self {
        self.fields.r#type = request_type;
        self
    }

    /// Attaches keys and values for statements to test or read.
    pub fn tags(mut self, tags: &'a [(&'a str, &'a str)]) -> Self {
        (self.fields.tags, self.fields.tag) = (tags, tags);
        self
    }
}
