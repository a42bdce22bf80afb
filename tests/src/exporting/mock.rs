//! Servers that keep what they are sent.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

pub struct Udp(UdpSocket);

impl Udp {
    pub fn start() -> Self {
        Self::at(0)
    }

    pub fn at(port: u16) -> Self {
        let socket = UdpSocket::bind(("127.0.0.1", port)).unwrap();
        socket
            .set_read_timeout(Some(Duration::from_millis(50)))
            .unwrap();
        Self(socket)
    }

    pub fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    /// All that has arrived since the last call.
    pub fn datagrams(&self) -> Vec<Vec<u8>> {
        let mut buffer = vec![0; 65_536];
        let next = || self.0.recv(&mut buffer).ok().map(|n| buffer[..n].to_vec());
        std::iter::from_fn(next).collect()
    }

    pub fn lines(&self) -> Vec<String> {
        let text = String::from_utf8(self.datagrams().concat()).unwrap();
        text.lines().map(str::to_owned).collect()
    }
}

pub struct Request {
    /// In lower case.
    pub head: String,
    /// Decompressed.
    pub body: Vec<u8>,
}

#[derive(Default)]
struct Exchanges {
    requests: Vec<Request>,
    replies: VecDeque<Vec<u8>>,
}

/// Answers 202, unless it has been given other replies.
pub struct Http {
    pub port: u16,
    exchanges: Arc<Mutex<Exchanges>>,
}

impl Http {
    pub fn start() -> Self {
        Self::at(0)
    }

    pub fn at(port: u16) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let exchanges = Arc::<Mutex<Exchanges>>::default();
        let shared = Arc::clone(&exchanges);
        thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let mut exchanges = shared.lock().unwrap();
                exchanges.requests.push(read_request(&stream));
                let reply = exchanges.replies.pop_front();
                let _ = stream.write_all(&reply.unwrap_or(reply_of("202 OK", b"")));
            }
        });
        Self { port, exchanges }
    }

    /// Queues a reply. Further header lines may follow the status.
    pub fn reply(&self, status: &str, body: &[u8]) {
        let reply = reply_of(status, body);
        self.exchanges.lock().unwrap().replies.push_back(reply);
    }

    /// Queues a connection that closes without a reply.
    pub fn hang_up(&self) {
        self.exchanges.lock().unwrap().replies.push_back(Vec::new());
    }

    /// All that has arrived since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.exchanges.lock().unwrap().requests)
    }
}

fn reply_of(status: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

fn read_request(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head).unwrap() > 2 {}
    let head = head.to_lowercase();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "));
    let mut wire = reader.take(length.map_or(0, |length| length.parse().unwrap()));
    let mut body = Vec::new();
    match head.contains("content-encoding: gzip") {
        true => flate2::read::GzDecoder::new(wire).read_to_end(&mut body),
        false => wire.read_to_end(&mut body),
    }
    .unwrap();
    Request { head, body }
}
