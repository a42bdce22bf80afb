//! A request as a handler sees it, and the response that it gives.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

/// Below this size gzip saves less than a packet.
const GZIP_FROM_BYTES: usize = 1024;

/// A complete request. It has no `Debug`, because its headers may hold a token.
pub(crate) struct Request {
    pub(crate) method: String,
    /// The path and query, still percent-encoded.
    pub(super) target: String,
    pub(super) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
}

impl Request {
    /// The path, still percent-encoded.
    pub(crate) fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// The query string, still percent-encoded.
    #[cfg(feature = "admin")]
    pub(crate) fn query(&self) -> &str {
        self.target.split_once('?').map_or("", |(_, query)| query)
    }

    /// Whether the method is GET or HEAD.
    pub(crate) fn is_get(&self) -> bool {
        matches!(self.method.as_str(), "GET" | "HEAD")
    }

    /// The value of a header. Repeated headers read as one list, joined by commas.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let (_, value) = headers.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value)
    }
}

/// A complete response.
pub(crate) struct Response {
    status: u16,
    headers: Vec<(&'static str, &'static str)>,
    pub(super) body: Vec<u8>,
}

impl Response {
    pub(crate) fn new(status: u16, content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: vec![("Content-Type", content_type)],
            body: body.into(),
        }
    }

    /// One line of plain text.
    pub(crate) fn text(status: u16, line: &str) -> Self {
        Self::new(status, "text/plain; charset=utf-8", format!("{line}\n"))
    }

    /// Adds a header. It is static so that no outside text can reach the head.
    pub(crate) fn with_header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }

    /// Compresses the body if the client accepts gzip and it is worth it.
    pub(super) fn encoded_for(mut self, request: &Request) -> Self {
        let accepted = request.header("accept-encoding").unwrap_or_default();
        let gzip = preferences(accepted).any(|p| p.name.eq_ignore_ascii_case("gzip") && p.q > 0.0);
        if !gzip || self.body.len() < GZIP_FROM_BYTES {
            return self;
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        match encoder
            .write_all(&self.body)
            .and_then(|()| encoder.finish())
        {
            Ok(compressed) => {
                self.body = compressed;
                self.with_header("Content-Encoding", "gzip")
            }
            Err(_) => self,
        }
    }

    /// The status line and headers.
    pub(super) fn head(&self, keep_alive: bool) -> String {
        let mut head = format!(
            "HTTP/1.1 {} {}\r\nContent-Length: {}\r\nConnection: {}\r\n\
             Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n",
            self.status,
            reason(self.status),
            self.body.len(),
            if keep_alive { "keep-alive" } else { "close" },
        );
        for (name, value) in &self.headers {
            head.extend([name, ": ", value, "\r\n"]);
        }
        head + "\r\n"
    }
}

fn reason(status: u16) -> &'static str {
    match status {
        200 => "OK",
        400 => "Bad Request",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "Not Found",
        405 => "Method Not Allowed",
        408 => "Request Timeout",
        411 => "Length Required",
        413 => "Content Too Large",
        431 => "Request Header Fields Too Large",
        _ => "Internal Server Error",
    }
}

/// One entry of an `Accept` or `Accept-Encoding` header.
pub(crate) struct Preference<'a> {
    pub(crate) name: &'a str,
    pub(crate) q: f32,
}

/// The entries of an `Accept` or `Accept-Encoding` header. An unreadable `q` counts as 0.
pub(crate) fn preferences(header: &str) -> impl Iterator<Item = Preference<'_>> {
    header.split(',').map(|entry| {
        let mut parts = entry.split(';').map(str::trim);
        let name = parts.next().unwrap_or_default();
        let q = match parts.find_map(|part| part.strip_prefix(['q', 'Q'])?.strip_prefix('=')) {
            Some(q) => q.parse().ok().filter(|q| (0.0..=1.0).contains(q)),
            None => Some(1.0),
        };
        Preference {
            name,
            q: q.unwrap_or(0.0),
        }
    })
}
