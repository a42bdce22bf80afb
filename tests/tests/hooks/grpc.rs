//! The gRPC hook against a bare HTTP/2 server. `peers_alarm` decodes it with a real one.

use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;

use bytes::Bytes;
use metertree::ManualClock;
use metertree_tests::notifying::{MINUTE, Rig, SECOND, hook, logged};

/// Answers each call with the next status, and gives its path and its messages.
fn server(statuses: &'static [u32]) -> (u16, mpsc::Receiver<(String, Vec<Bytes>)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let (sender, calls) = mpsc::channel();
    thread::spawn(move || {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        for status in statuses {
            let stream = listener.accept().unwrap().0;
            _ = sender.send(runtime.block_on(answer(stream, *status)));
        }
        // Ending the runtime could cut the last reply short.
        _ = listener.accept();
    });
    (port, calls)
}

async fn answer(stream: std::net::TcpStream, status: u32) -> (String, Vec<Bytes>) {
    stream.set_nonblocking(true).unwrap();
    let stream = tokio::net::TcpStream::from_std(stream).unwrap();
    let mut connection = h2::server::handshake(stream).await.unwrap();
    let (mut request, mut respond) = connection.accept().await.unwrap().unwrap();
    tokio::spawn(async move { connection.accept().await.is_some() });
    let mut body = Vec::new();
    while let Some(data) = request.body_mut().data().await.transpose().unwrap() {
        let flow = request.body_mut().flow_control();
        flow.release_capacity(data.len()).unwrap();
        body.extend(data);
    }
    let mut reply = respond
        .send_response(http::Response::new(()), false)
        .unwrap();
    reply.send_data(Bytes::from_static(&[0; 5]), false).unwrap();
    let trailer = ("grpc-status".parse().unwrap(), status.into());
    reply
        .send_trailers([trailer].into_iter().collect())
        .unwrap();

    let (mut body, mut messages) = (Bytes::from(body), Vec::new());
    while !body.is_empty() {
        let length = u32::from_be_bytes(body.split_to(5)[1..].try_into().unwrap());
        messages.push(body.split_to(length as usize));
    }
    (request.uri().path().to_owned(), messages)
}

#[derive(prost::Message)]
struct Times {
    #[prost(int64, tag = "8")]
    start: i64,
    #[prost(int64, optional, tag = "11")]
    recovery: Option<i64>,
}

#[test]
fn a_check_is_one_stream_and_its_status_is_read() {
    let (port, calls) = server(&[14, 0, 12]);
    let clock = ManualClock::new();
    let file = format!("gRPCHook: {{target_host: 127.0.0.1, target_port: {port}}}");
    let mut rig = Rig::new(&clock, &file);
    let next = || {
        let (path, mut messages) = calls.recv_timeout(MINUTE).unwrap();
        let count = messages.len();
        let times: Times = prost::Message::decode(messages.remove(0)).unwrap();
        (path, count, times.recovery.map(|time| time - times.start))
    };
    // More than HTTP/2 lets through without waiting for the server.
    rig.raise(0..900);
    rig.await_problems("alarm_retried", 1);
    clock.advance(SECOND);
    let alarms = ("/AlarmService/doAlarm".to_owned(), 900, None);
    assert_eq!([next(), next()], [alarms.clone(), alarms]);
    rig.lower(0..900);
    assert_eq!(
        next(),
        ("/AlarmService/doAlarmRecovery".into(), 900, Some(61_000))
    );
    rig.await_problems("alarm_undelivered", 900);
    rig.close();
    assert_eq!(
        logged(&format!("{port}: the server has no doAlarmRecovery")).len(),
        1
    );
}

#[test]
fn a_silent_server_times_out() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let keys = format!("target-host: 127.0.0.1, target-port: {port}, timeout: 100 ms");
    let mut rig = Rig::new(&ManualClock::new(), &hook("gRPC", &keys));
    rig.raise([1]);
    rig.await_problems("alarm_retried", 1);
    rig.close();
    assert_eq!(logged(&format!("127.0.0.1:{port}: timed out")).len(), 1);
}
