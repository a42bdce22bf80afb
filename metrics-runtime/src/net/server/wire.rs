//! Reads requests from a socket and writes responses to it, each against a deadline.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use super::message::{Request, Response};

const MAX_HEAD_BYTES: usize = 16 * 1024;
const MAX_HEADERS: usize = 64;
const MAX_BODY_BYTES: usize = 1024 * 1024;
/// How long a refused client may go on sending before its connection is reset.
const LINGER: Duration = Duration::from_millis(500);

/// Why no request was read.
pub(super) enum NoRequest {
    /// The client left or stayed silent: there is nobody to answer.
    Gone,
    /// The status and reason to answer with before closing.
    Refused(u16, &'static str),
}

/// A request, and whether its connection may carry another.
pub(super) struct Received {
    pub(super) request: Request,
    pub(super) keep_alive: bool,
}

pub(super) struct Wire<'a> {
    stream: &'a TcpStream,
    /// Bytes received and not yet part of a finished request.
    unread: Vec<u8>,
}

impl<'a> Wire<'a> {
    pub(super) fn new(stream: &'a TcpStream) -> Self {
        let unread = Vec::new();
        Self { stream, unread }
    }

    /// Waits up to `idle` for a first byte, and from then on `timeout` for all the rest.
    pub(super) fn receive(
        &mut self,
        idle: Duration,
        timeout: Duration,
    ) -> Result<Received, NoRequest> {
        if self.unread.is_empty() {
            self.fill(Instant::now() + idle)
                .map_err(|_| NoRequest::Gone)?;
        }
        let deadline = Instant::now() + timeout;
        let (mut received, head_bytes) = loop {
            match parse_head(&self.unread)? {
                Some(head) => break head,
                None => self.fill(deadline)?,
            }
        };
        let end = head_bytes + body_length(&received.request)?;
        let expectation = received.request.header("expect").unwrap_or_default();
        if self.unread.len() < end && expectation.eq_ignore_ascii_case("100-continue") {
            self.write(b"HTTP/1.1 100 Continue\r\n\r\n", deadline)
                .map_err(|_| NoRequest::Gone)?;
        }
        while self.unread.len() < end {
            self.fill(deadline)?;
        }
        received.request.body = self.unread[head_bytes..end].to_vec();
        self.unread = self.unread.split_off(end);
        Ok(received)
    }

    pub(super) fn write(&mut self, mut bytes: &[u8], deadline: Instant) -> io::Result<()> {
        while !bytes.is_empty() {
            self.stream.set_write_timeout(Some(left_until(deadline)?))?;
            // A send timeout may start again whenever a part gets through, so parts stay small.
            match self.stream.write(&bytes[..bytes.len().min(64 * 1024)]) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written) => bytes = &bytes[written..],
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Answers a bad request. Closing with unread bytes would reset the connection, and the
    /// client would lose the answer, so what it still sends is discarded for a moment.
    pub(super) fn refuse(mut self, status: u16, reason: &str) -> io::Result<()> {
        let response = Response::text(status, reason);
        let deadline = Instant::now() + LINGER;
        self.write(response.head(false).as_bytes(), deadline)?;
        self.write(&response.body, deadline)?;
        self.stream.shutdown(Shutdown::Write)?;
        while self.fill(deadline).is_ok() {
            self.unread.clear();
        }
        Ok(())
    }

    fn fill(&mut self, deadline: Instant) -> Result<(), NoRequest> {
        let mut chunk = [0; 8 * 1024];
        let read = left_until(deadline)
            .and_then(|left| self.stream.set_read_timeout(Some(left)))
            .and_then(|()| self.stream.read(&mut chunk));
        match read.map_err(|error| error.kind()) {
            Ok(length @ 1..) => {
                self.unread.extend_from_slice(&chunk[..length]);
                Ok(())
            }
            Err(ErrorKind::Interrupted) => Ok(()),
            Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => Err(NoRequest::Refused(
                408,
                "the request did not arrive in time",
            )),
            Ok(0) | Err(_) => Err(NoRequest::Gone),
        }
    }
}

fn left_until(deadline: Instant) -> io::Result<Duration> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() {
        return Err(ErrorKind::TimedOut.into());
    }
    Ok(left)
}

/// The request without its body, and the length of its head; `None` until the head is whole.
fn parse_head(bytes: &[u8]) -> Result<Option<(Received, usize)>, NoRequest> {
    const TOO_LARGE: NoRequest = NoRequest::Refused(431, "a head may have 16 KiB and 64 headers");
    let mut slots = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut slots);
    let length = match head.parse(&bytes[..bytes.len().min(MAX_HEAD_BYTES)]) {
        Ok(httparse::Status::Complete(length)) => length,
        Ok(httparse::Status::Partial) if bytes.len() < MAX_HEAD_BYTES => return Ok(None),
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            return Err(TOO_LARGE);
        }
        Err(_) => return Err(NoRequest::Refused(400, "this is not plain HTTP/1")),
    };
    let request = Request {
        method: head.method.unwrap_or_default().to_owned(),
        target: head.path.unwrap_or_default().to_owned(),
        headers: joined(head.headers),
        body: Vec::new(),
    };
    let mut options = request.header("connection").unwrap_or_default().split(',');
    let keep_alive =
        head.version == Some(1) && !options.any(|o| o.trim().eq_ignore_ascii_case("close"));
    let received = Received {
        request,
        keep_alive,
    };
    Ok(Some((received, length)))
}

/// Joins repeated headers, so that a second `Host` or `Content-Length` fails its check.
fn joined(headers: &[httparse::Header<'_>]) -> Vec<(String, String)> {
    let mut joined: Vec<(String, String)> = Vec::with_capacity(headers.len());
    for header in headers {
        let value = String::from_utf8_lossy(header.value);
        let mut earlier = joined.iter_mut();
        match earlier.find(|(name, _)| name.eq_ignore_ascii_case(header.name)) {
            Some((_, list)) => list.extend([",", &value]),
            None => joined.push((header.name.to_owned(), value.into_owned())),
        }
    }
    joined
}

fn body_length(request: &Request) -> Result<usize, NoRequest> {
    if request.header("transfer-encoding").is_some() {
        return Err(NoRequest::Refused(411, "a body needs a Content-Length"));
    }
    let length = request.header("content-length").unwrap_or("0");
    if length.is_empty() || !length.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(NoRequest::Refused(400, "Content-Length is not a number"));
    }
    match length.parse() {
        Ok(length @ ..=MAX_BODY_BYTES) => Ok(length),
        _ => Err(NoRequest::Refused(413, "a body may have 1 MiB")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_head_is_parsed_awaited_or_refused() {
        let whole = b"POST /a?b=c HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\nhost: y\r\n\r\n";
        let Ok(Some((received, length))) = parse_head(whole) else {
            panic!("the undamaged head was not parsed");
        };
        assert_eq!(length, whole.len());
        assert_eq!(received.request.header("HOST"), Some("x,y"));

        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..20_000 {
            let mut bytes = whole.to_vec();
            for _ in 0..random.usize(1..4) {
                bytes[random.usize(..whole.len())] = random.u8(..);
            }
            if let Ok(Some((received, length))) = parse_head(&bytes) {
                assert!(length <= bytes.len());
                assert!(body_length(&received.request).unwrap_or(0) <= MAX_BODY_BYTES);
            }
        }
    }
}
