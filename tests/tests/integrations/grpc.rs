//! tonic's client calls tonic's server through both layers, without a socket.

use std::convert::Infallible;
use std::future::ready;

use bytes::{Buf, BufMut};
use futures_util::{StreamExt, stream};
use http::{Request, Response, Uri};
use metertree::Registry;
use metertree::tower::MetricsLayer;
use tonic::body::Body;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::{Code, Status};
use tower::{Layer, ServiceExt, service_fn};

use crate::readings;
use crate::tower::requests;

/// Each message is one byte.
struct Byte;

impl Codec for Byte {
    type Encode = u8;
    type Decode = u8;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Byte {
    type Item = u8;
    type Error = Status;

    fn encode(&mut self, byte: u8, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        out.put_u8(byte);
        Ok(())
    }
}

impl Decoder for Byte {
    type Item = u8;
    type Error = Status;

    fn decode(&mut self, bytes: &mut DecodeBuf<'_>) -> Result<Option<u8>, Status> {
        Ok(Some(bytes.get_u8()))
    }
}

/// Ends with the status that it is sent: `/Head` at once, `/Trailers` after a message, and
/// `/Endless` never.
async fn serve(request: Request<Body>) -> Result<Response<Body>, Infallible> {
    let path = request.uri().path().to_owned();
    let method = service_fn(move |request: tonic::Request<u8>| {
        let code = Code::from_i32(request.into_inner().into());
        let failure = (code != Code::Ok).then(|| Status::new(code, ""));
        let rest = match &*path {
            "/Head" => return ready(Err(failure.unwrap())),
            "/Trailers" => stream::iter(failure.map(Err)).boxed(),
            _ => stream::pending().boxed(),
        };
        ready(Ok(tonic::Response::new(stream::iter([Ok(7)]).chain(rest))))
    });
    let mut server = tonic::server::Grpc::new(Byte);
    Ok(server.server_streaming(method, request).await)
}

/// Gives the registries of the server and the client, and the status that the client saw.
async fn call(path: &'static str, code: Code) -> (Registry, Registry, Option<Code>) {
    let (served, sent) = (Registry::new(), Registry::new());
    let server = MetricsLayer::http_server().calls("shop");
    let server = server.registry(served.clone()).layer(service_fn(serve));
    let channel = MetricsLayer::http_client()
        .registry(sent.clone())
        .layer(server);
    let mut client = tonic::client::Grpc::new(channel);
    client.ready().await.unwrap();
    let (message, path) = (tonic::Request::new(code as u8), Uri::from_static(path));
    let route = path.path_and_query().unwrap().clone();
    let status = match client.server_streaming(message, route, Byte).await {
        Err(status) => Some(status.code()),
        Ok(response) => {
            let mut messages = response.into_inner();
            assert_eq!(messages.message().await.unwrap(), Some(7));
            match path.path() {
                "/Endless" => None,
                _ => Some(
                    messages
                        .message()
                        .await
                        .map_or_else(|end| end.code(), |_| Code::Ok),
                ),
            }
        }
    };
    (served, sent, status)
}

/// What follows the HTTP status in the one series.
fn ending(registry: &Registry) -> String {
    let [line] = &requests(registry)[..] else {
        panic!("{:?}", requests(registry))
    };
    line.split_once("status_code=200").unwrap().1.to_owned()
}

#[tokio::test]
async fn the_status_in_the_head_or_the_trailers_decides_the_outcome() {
    let (ok, failed) = ("} 1 0 0 0", |name| format!(",error.type={name}}} 1 1 0 0"));
    for (path, code, server, client) in [
        ("/Trailers", Code::Ok, ok.into(), ok.into()),
        (
            "/Trailers",
            Code::Internal,
            failed("INTERNAL"),
            failed("INTERNAL"),
        ),
        ("/Trailers", Code::NotFound, ok.into(), failed("NOT_FOUND")),
        (
            "/Head",
            Code::Unavailable,
            failed("UNAVAILABLE"),
            failed("UNAVAILABLE"),
        ),
        (
            "/Head",
            Code::InvalidArgument,
            ok.into(),
            failed("INVALID_ARGUMENT"),
        ),
    ] {
        let (served, sent, status) = call(path, code).await;
        assert_eq!(status, Some(code));
        let sla = if server == ok { 10_000 } else { 0 };
        assert_eq!([ending(&served), ending(&sent)], [server, client]);
        assert_eq!(
            readings(&served, "service_sla"),
            [format!("service_sla{{service=shop}} {sla}")]
        );
    }
}

#[tokio::test]
async fn a_stream_that_is_dropped_is_cancelled() {
    let (served, sent, _) = call("/Endless", Code::Ok).await;
    assert_eq!(
        [ending(&served), ending(&sent)],
        [",error.type=cancelled} 1 0 0 1"; 2]
    );
}

#[tokio::test]
async fn a_body_without_a_status_has_failed_unless_it_is_not_grpc() {
    for (content_type, expected) in [
        ("application/grpc+proto", ",error.type=UNKNOWN} 1 1 0 0"),
        ("application/grpc-web+proto", "} 1 0 0 0"),
    ] {
        let registry = Registry::new();
        let layer = MetricsLayer::http_server().registry(registry.clone());
        let service = layer.layer(service_fn(|_| {
            let response = Response::builder().header("content-type", content_type);
            ready(response.body("text".to_owned()))
        }));
        let body = service.oneshot(Request::new(())).await.unwrap().into_body();
        let bytes = axum::body::to_bytes(axum::body::Body::new(body), 100).await;
        assert_eq!(bytes.unwrap(), "text");
        assert_eq!(ending(&registry), expected);
    }
}

#[tokio::test]
async fn a_named_layer_sees_a_status_in_the_head() {
    let registry = Registry::new();
    let layer = MetricsLayer::server("shop").registry(registry.clone());
    let service = layer.layer(service_fn(|_| {
        ready(Ok::<Response<Body>, Infallible>(
            Status::internal("").into_http(),
        ))
    }));
    service.oneshot(Request::new(())).await.unwrap();
    assert_eq!(
        requests(&registry),
        ["http.server.requests{method=GET,route=unmatched,status=200} 1 1 0 0"]
    );
}
