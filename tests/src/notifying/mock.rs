//! An HTTP server on loopback that keeps its requests and their times on a manual clock.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use metertree::{ManualClock, Moment};
use serde_json::Value;

use crate::peers::wait_for;

/// Real time in which a request that should not come would have come.
const QUIET: Duration = Duration::from_millis(30);

#[derive(Clone, Debug)]
pub struct Request {
    pub time: Moment,
    /// The path and the query.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub bytes: usize,
    pub body: Value,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(known, _)| known == name);
        found.map(|(_, value)| value.as_str())
    }

    /// The text at a JSON pointer.
    #[track_caller]
    pub fn text(&self, pointer: &str) -> &str {
        let text = self.body.pointer(pointer).and_then(Value::as_str);
        text.unwrap_or_else(|| panic!("no {pointer} in {}", self.body))
    }
}

/// Further header lines may follow the status.
pub fn reply(status: &str, body: &str) -> String {
    let length = body.len();
    format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}")
}

pub struct Mock {
    /// Scheme, host and port.
    pub origin: String,
    clock: ManualClock,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// Gives these replies in turn, and then 200.
    pub fn scripted(clock: &ManualClock, replies: impl IntoIterator<Item = String>) -> Self {
        let mut replies = Vec::from_iter(replies).into_iter();
        Self::new(clock, move |_| {
            replies.next().unwrap_or(reply("200 OK", ""))
        })
    }

    pub fn new(
        clock: &ManualClock,
        answer: impl FnMut(&Request) -> String + Send + 'static,
    ) -> Self {
        Self::serve(clock, 0, None, answer)
    }

    pub fn serve(
        clock: &ManualClock,
        port: u16,
        tls: Option<Arc<rustls::ServerConfig>>,
        mut answer: impl FnMut(&Request) -> String + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let mock = Self {
            origin: format!("{scheme}://{}", listener.local_addr().unwrap()),
            clock: clock.clone(),
            requests: Arc::default(),
        };
        let (clock, requests) = (clock.clone(), mock.requests.clone());
        let mut handle = move |request: Request| {
            requests.lock().unwrap().push(request.clone());
            answer(&request)
        };
        thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                // A client may hang up, as one that distrusts the certificate does.
                _ = match tls.clone() {
                    Some(tls) => {
                        let session = rustls::ServerConnection::new(tls).unwrap();
                        exchange(
                            rustls::StreamOwned::new(session, stream),
                            &clock,
                            &mut handle,
                        )
                    }
                    None => exchange(stream, &clock, &mut handle),
                };
            }
        });
        mock
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Waits for `count` requests in all, and sees that no more follow while the clock stands.
    #[track_caller]
    pub fn expect(&self, count: usize) -> Vec<Request> {
        wait_for("requests", || (self.count() >= count).then_some(()));
        thread::sleep(QUIET);
        let requests = self.requests();
        assert_eq!(requests.len(), count, "{:#?}", requests.last());
        requests
    }

    /// Moves the clock on whenever the client seems to wait for it, until there are `count`.
    #[track_caller]
    pub fn run_until(&self, count: usize, step: Duration) -> Vec<Request> {
        let mut before = None;
        wait_for("requests", || {
            let seen = self.count();
            if seen < count && before.replace(seen) == Some(seen) {
                self.clock.advance(step);
            }
            (seen >= count).then(|| self.requests())
        })
    }

    fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

fn exchange(
    stream: impl Read + Write,
    clock: &ManualClock,
    handle: &mut impl FnMut(Request) -> String,
) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > 2 {}
    let target = head
        .strip_prefix("POST ")
        .and_then(|rest| rest.split(' ').next());
    let headers = head.lines().filter_map(|line| line.split_once(": "));
    let mut request = Request {
        time: clock.now(),
        target: target.ok_or(io::ErrorKind::InvalidData)?.to_owned(),
        headers: (headers.map(|(name, value)| (name.to_lowercase(), value.to_owned()))).collect(),
        bytes: 0,
        body: Value::Null,
    };
    assert_eq!(request.header("content-type"), Some("application/json"));
    request.bytes = request.header("content-length").unwrap().parse().unwrap();
    let mut body = vec![0; request.bytes];
    reader.read_exact(&mut body)?;
    request.body = serde_json::from_slice(&body).unwrap();
    reader.get_mut().write_all(handle(request).as_bytes())?;
    reader.get_mut().flush()
}
