//! SkyWalking's `AlarmService`, over HTTP/2 without TLS.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Request};
use prost::Message;
use tokio::net::TcpStream;

use super::keys::Keys;
use super::{Destinations, epoch_millis, shared};
use crate::alarm::Alarm;
use crate::alarm::hooks::destination::{
    DELIVERED, Destination, Failure, Notice, Outcome, Policy, Retry,
};
use crate::net::client::Url;
use crate::os::without_write_signals;
use crate::{Error, Moment};

const MAX_HEADER_BYTES: u32 = 64 * 1024;

#[derive(Message)]
struct AlarmMessage {
    #[prost(int64, tag = "1")]
    scope_id: i64,
    #[prost(string, tag = "2")]
    scope: String,
    #[prost(string, tag = "3")]
    name: String,
    #[prost(string, tag = "4")]
    id0: String,
    #[prost(string, tag = "5")]
    id1: String,
    #[prost(string, tag = "6")]
    rule_name: String,
    #[prost(string, tag = "7")]
    alarm_message: String,
    #[prost(int64, tag = "8")]
    start_time: i64,
    #[prost(message, optional, tag = "9")]
    tags: Option<Tags>,
    #[prost(string, tag = "10")]
    uuid: String,
    /// 0 is left out, which makes this the message of an alarm.
    #[prost(int64, tag = "11")]
    recovery_time: i64,
}

#[derive(Message)]
struct Tags {
    #[prost(message, repeated, tag = "1")]
    data: Vec<Tag>,
}

#[derive(Message)]
struct Tag {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

struct Grpc {
    /// Host and port.
    authority: String,
    timeout: Duration,
}

pub(super) fn create(keys: &Keys) -> Result<Destinations, Error> {
    let (timeout, host) = (keys.timeout()?, keys.required("target-host")?);
    let port = keys.required("target-port")?.parse::<u16>();
    let port = (port.ok().filter(|port| *port > 0))
        .ok_or_else(|| keys.invalid("target-port", "must be a number from 1 to 65535"))?;
    let authority = match host.parse::<std::net::Ipv6Addr>() {
        Ok(_) => format!("[{host}]:{port}"),
        Err(_) => format!("{host}:{port}"),
    };
    let origin = format!("http://{authority}");
    if !Url::parse(&origin).is_ok_and(|url| url.to_string() == origin) {
        return Err(keys.invalid("target-host", "expected only a host name or an IP address"));
    }
    Ok(vec![shared(Grpc { authority, timeout })])
}

impl Destination for Grpc {
    fn address(&self) -> String {
        format!("gRPC {}", self.authority)
    }

    fn policy(&self) -> Policy {
        Policy::BATCHED
    }

    fn deliver(&self, notices: &[Notice], _: Moment) -> Outcome {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = runtime.map_err(|why| self.failure(Retry::UNTIL_EXPIRED, why))?;
        let call = async { tokio::time::timeout(self.timeout, self.call(notices)).await };
        // h2 writes with `writev`, which can raise SIGPIPE.
        let outcome = without_write_signals(|| runtime.block_on(call));
        // Dropping it would wait for a name lookup that has timed out.
        runtime.shutdown_background();
        outcome.unwrap_or_else(|_| Err(self.failure(Retry::FewTimes, "timed out")))
    }
}

impl Grpc {
    async fn call(&self, notices: &[Notice]) -> Outcome {
        let method = match notices[0].recovery_time {
            Some(_) => "doAlarmRecovery",
            None => "doAlarm",
        };
        let request = Request::post(format!("http://{}/AlarmService/{method}", self.authority))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .header("grpc-timeout", format!("{}m", self.timeout.as_millis()))
            .body(())
            .map_err(|why| self.failure(Retry::Never, why))?;
        let stream = TcpStream::connect(&self.authority).await;
        let stream = stream.map_err(|why| self.failure(Retry::UNTIL_EXPIRED, why))?;
        let status = exchange(stream, request, frames(notices)).await;
        // Such an error can hold the server's own text, so only its kind is shown.
        let status = status.map_err(|why| match (why.get_io(), why.reason()) {
            (Some(why), _) => self.failure(Retry::FewTimes, why),
            (_, Some(reason)) => self.failure(Retry::FewTimes, format!("HTTP/2: {reason}")),
            _ => self.failure(Retry::FewTimes, "the HTTP/2 exchange failed"),
        })?;
        Err(match status {
            Some(0) => return DELIVERED,
            Some(12) => self.failure(Retry::Never, format!("the server has no {method}")),
            // Resource exhausted, unavailable.
            Some(code @ (8 | 14)) => {
                self.failure(Retry::UNTIL_EXPIRED, format!("gRPC status {code}"))
            }
            // Cancelled, unknown, deadline exceeded, aborted, internal.
            Some(code @ (1 | 2 | 4 | 10 | 13)) => {
                self.failure(Retry::FewTimes, format!("gRPC status {code}"))
            }
            Some(code) => self.failure(Retry::Never, format!("gRPC status {code}")),
            None => self.failure(Retry::FewTimes, "the reply has no gRPC status"),
        })
    }

    fn failure(&self, retry: Retry, why: impl std::fmt::Display) -> Failure {
        retry.because(format!("{}: {why}", self.authority))
    }
}

/// Makes one call, and gives its `grpc-status`.
async fn exchange(
    stream: TcpStream,
    request: Request<()>,
    body: Bytes,
) -> Result<Option<u32>, h2::Error> {
    let status = |headers: &HeaderMap| headers.get("grpc-status")?.to_str().ok()?.parse().ok();
    _ = stream.set_nodelay(true);
    let mut builder = h2::client::Builder::new();
    builder
        .enable_push(false)
        .max_header_list_size(MAX_HEADER_BYTES);
    let (client, connection) = builder.handshake(stream).await?;
    tokio::spawn(connection);
    let mut client = client.ready().await?;
    let (response, mut upload) = client.send_request(request, false)?;
    upload.send_data(body, true)?;
    let (head, mut reply) = response.await?.into_parts();
    if let Some(status) = status(&head.headers) {
        return Ok(Some(status));
    }
    while let Some(data) = reply.data().await {
        reply.flow_control().release_capacity(data?.len())?;
    }
    Ok(reply.trailers().await?.as_ref().and_then(status))
}

/// Each message follows a flag for "not compressed" and its length.
fn frames(notices: &[Notice]) -> Bytes {
    let mut frames = Vec::new();
    for notice in notices {
        let message = message(notice).encode_to_vec();
        frames.push(0);
        frames.extend((message.len() as u32).to_be_bytes());
        frames.extend(message);
    }
    frames.into()
}

fn message(alarm: &Alarm) -> AlarmMessage {
    let tags = alarm.tags.iter().cloned();
    let data = tags.map(|(key, value)| Tag { key, value }).collect();
    AlarmMessage {
        scope_id: alarm.scope_id.into(),
        scope: alarm.scope.to_owned(),
        name: alarm.name.clone(),
        id0: alarm.id0.clone(),
        id1: alarm.id1.clone(),
        rule_name: alarm.rule.clone(),
        alarm_message: alarm.message.clone(),
        start_time: epoch_millis(alarm.start_time),
        tags: Some(Tags { data }),
        uuid: alarm.uuid.clone(),
        recovery_time: alarm.recovery_time.map_or(0, epoch_millis),
    }
}
