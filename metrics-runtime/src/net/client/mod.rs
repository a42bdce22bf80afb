//! A blocking HTTP client that only posts, with a limit on every wait and every buffer.
//!
//! No message or `Debug` output from here holds a URL's path, query or password, or a header's
//! value: any of them can be a credential.

// The exporters and the alarm hooks each use their own part of this.
#![cfg_attr(
    not(all(feature = "datadog", feature = "otlp", feature = "hooks")),
    allow(dead_code)
)]

mod options;
mod proxy;
mod tls;
mod url;

use std::fmt;
use std::io::Read;
use std::time::{Duration, SystemTime};

use ureq::SendBody;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

pub(crate) use self::options::{BadOption, Options};
use self::proxy::Proxy;
pub(crate) use self::url::Url;

const MAX_REPLY_BYTES: u64 = 64 * 1024;
const EXCERPT_CHARS: usize = 200;

/// A request header that is known to be well formed. `Debug` hides its value.
#[derive(Clone, Debug)]
pub(crate) struct Header(HeaderName, HeaderValue);

impl Header {
    pub(crate) fn new(name: &str, value: &str) -> Result<Self, String> {
        // The name is not quoted: a missing separator would put the value in it.
        let name = HeaderName::try_from(name)
            .map_err(|_| "a header name may hold only letters, digits and hyphens".to_owned())?;
        if matches!(name.as_str(), "content-length" | "transfer-encoding") {
            return Err(format!("the header `{name}` cannot be set"));
        }
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| format!("the value of the header `{name}` has a control character"))?;
        value.set_sensitive(true);
        Ok(Self(name, value))
    }
}

/// Posts requests, keeping connections between them. A clone shares those connections.
///
/// It follows no redirect. Names are resolved for each request.
#[derive(Clone)]
pub(crate) struct Client {
    direct: ureq::Agent,
    proxied: Option<(Proxy, ureq::Agent)>,
}

impl Client {
    /// Nothing is connected yet.
    pub(crate) fn new(options: &Options) -> Result<Self, BadOption> {
        let tls = tls::config(options)?;
        let agent = |proxy: Option<&Proxy>| {
            ureq::Agent::config_builder()
                .timeout_global(Some(options.timeout))
                .http_status_as_error(false)
                .max_redirects(0)
                .user_agent(concat!("metertree/", env!("CARGO_PKG_VERSION")))
                .tls_config(tls.clone())
                .proxy(proxy.map(|proxy| proxy.server.clone()))
                .build()
                .new_agent()
        };
        let proxy = Proxy::choose(options, |name| std::env::var(name).ok())?;
        Ok(Self {
            direct: agent(None),
            proxied: proxy.map(|proxy| (proxy.clone(), agent(Some(&proxy)))),
        })
    }

    /// Any status is a reply. Of two headers with one name the later wins, so `headers` can
    /// replace `content_type`.
    pub(crate) fn post(
        &self,
        url: &Url,
        content_type: &'static str,
        headers: &[Header],
        body: &[u8],
    ) -> Result<Reply, Failure> {
        let proxied = self.proxied.as_ref().filter(|(proxy, _)| proxy.takes(url));
        let agent = proxied.map_or(&self.direct, |(_, agent)| agent);
        let request = agent.post(url.0.clone()).content_type(content_type);
        let mut request = request.header("content-length", body.len());
        if let Some(all) = request.headers_mut() {
            for Header(name, value) in headers {
                all.insert(name, value.clone());
            }
        }
        // ureq reads the body only once it has a connection, with its tunnel and its TLS session.
        let mut unsent = body;
        let response = request.send(SendBody::from_reader(&mut unsent));
        let has_begun = body.is_empty() || unsent.len() < body.len();
        let response = response.map_err(|why| Failure::new(url, &why, has_begun))?;
        let (head, reply) = response.into_parts();
        let mut body = Vec::new();
        // The status already says what became of the request, so a body cut short is no failure.
        let _ = (reply.into_reader().take(MAX_REPLY_BYTES)).read_to_end(&mut body);
        Ok(Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body,
        })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

/// What a server answered.
pub(crate) struct Reply {
    pub(crate) status: u16,
    headers: HeaderMap,
    /// The first 64 KiB.
    pub(crate) body: Vec<u8>,
}

impl Reply {
    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the same request may well succeed later.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self.status, 408 | 429 | 500..)
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The wait that the server asks for.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        if let Ok(seconds) = self.header("retry-after")?.trim().parse() {
            return Some(Duration::from_secs(seconds));
        }
        let date = |name| httpdate::parse_http_date(self.header(name)?).ok();
        // By the server's own clock if it tells it, since ours may differ.
        let now = date("date").unwrap_or_else(SystemTime::now);
        Some(date("retry-after")?.duration_since(now).unwrap_or_default())
    }

    /// The start of the body on one line. A server may echo a credential in it.
    pub(crate) fn excerpt(&self) -> String {
        excerpt(&String::from_utf8_lossy(&self.body))
    }
}

/// The start of a server's text, on one line.
pub(crate) fn excerpt(text: &str) -> String {
    let start: String = text.trim().chars().take(EXCERPT_CHARS).collect();
    start.replace(char::is_control, " ")
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reply").field(&self.status).finish()
    }
}

/// A request that got no reply. It prints as the server and the cause.
#[derive(Debug)]
pub(crate) struct Failure {
    message: String,
    /// False only when the server cannot have seen the request.
    pub(crate) may_have_arrived: bool,
}

impl Failure {
    fn new(url: &Url, error: &ureq::Error, has_begun: bool) -> Self {
        use ureq::Error as E;

        let cause = match error {
            E::Io(why) => why.to_string(),
            E::Timeout(_) => "timed out".to_owned(),
            // These quote the URL.
            E::BadUri(_) | E::RequireHttpsOnly(_) => "the URL cannot be used".to_owned(),
            other => other.to_string(),
        };
        let may_have_arrived = has_begun && !refuses_our_certificate(error);
        Self {
            message: format!("{url}: {cause}"),
            may_have_arrived,
        }
    }
}

/// In TLS 1.3 a server says so only after the client has begun to send.
fn refuses_our_certificate(error: &ureq::Error) -> bool {
    use rustls::AlertDescription as A;

    let ureq::Error::Io(error) = error else {
        return false;
    };
    matches!(
        error.get_ref().and_then(|inner| inner.downcast_ref()),
        Some(rustls::Error::AlertReceived(
            A::CertificateRequired
                | A::BadCertificate
                | A::UnsupportedCertificate
                | A::CertificateExpired
                | A::CertificateRevoked
                | A::CertificateUnknown
                | A::UnknownCA
                | A::AccessDenied
                | A::DecryptError
                | A::HandshakeFailure
        ))
    )
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, BufRead, BufReader, Write};
    use std::net::{TcpListener, TcpStream};
    use std::thread::{self, JoinHandle};

    use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
    use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

    use super::*;

    /// Reads one request without a body, lets `answer` reply, and gives back the request's head.
    fn serve(answer: fn(&mut TcpStream) -> io::Result<()>) -> (Url, JoinHandle<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/secret", listener.local_addr().unwrap());
        let server = thread::spawn(move || {
            let mut stream = listener.accept().unwrap().0;
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = answer(&mut stream);
            head.join("\n")
        });
        (Url::parse(&url).unwrap(), server)
    }

    fn client(seconds: u64) -> Client {
        Client::new(&Options::new(Duration::from_secs(seconds))).unwrap()
    }

    #[test]
    fn urls_and_headers_print_no_secret() {
        let url = Url::parse("https://user:secret@[::1]:8443/secret?key=secret").unwrap();
        assert_eq!(
            format!("{url} {url:?}"),
            ["https://[::1]:8443"; 2].join(" ")
        );
        let header = Header::new("Authorization", "secret").unwrap();
        assert!(!format!("{header:?}").contains("secret"));
        for (name, value) in [("a", "secret\r\nb: c"), ("a secret", "")] {
            assert!(!Header::new(name, value).unwrap_err().contains("secret"));
        }
    }

    #[test]
    fn a_redirect_is_a_reply_and_an_endless_body_is_cut() {
        let (url, server) = serve(|stream| {
            stream.write_all(b"HTTP/1.1 307 X\r\nLocation: /b\r\nRetry-After: 7\r\n")?;
            stream.write_all(b"Content-Length: 999999999\r\n\r\n")?;
            (0..1000).try_for_each(|_| stream.write_all(&[b'x'; 1000]))
        });
        let headers = [Header::new("Content-Type", "a/b").unwrap()];
        let reply = client(30).post(&url, "c/d", &headers, b"").unwrap();
        assert_eq!((reply.status, reply.body.len()), (307, 64 * 1024));
        assert_eq!(reply.retry_after(), Some(Duration::from_secs(7)));
        let head = server.join().unwrap();
        assert!(head.contains("content-type: a/b") && !head.contains("c/d"));
    }

    #[test]
    fn the_timeout_covers_a_reply_that_trickles() {
        let (url, _server) = serve(|stream| {
            stream.write_all(b"HTTP/1.1 200 OK\r\nSlow: ")?;
            (0..1000).try_for_each(|_| {
                thread::sleep(Duration::from_millis(50));
                stream.write_all(b"x")
            })
        });
        let failure = client(1).post(&url, "a/b", &[], b"").unwrap_err();
        assert_eq!(failure.to_string(), format!("{url}: timed out"));
        assert!(failure.may_have_arrived);
    }

    #[test]
    fn a_request_to_a_name_that_does_not_resolve_has_not_arrived() {
        #[derive(Debug)]
        struct NoNameServer;
        impl Resolver for NoNameServer {
            fn resolve(
                &self,
                _: &ureq::http::Uri,
                _: &ureq::config::Config,
                _: NextTimeout,
            ) -> Result<ResolvedSocketAddrs, ureq::Error> {
                Err(io::Error::other("in any language").into())
            }
        }
        let agent =
            ureq::Agent::with_parts(Default::default(), DefaultConnector::new(), NoNameServer);
        let url = Url::parse("http://127.0.0.1:1").unwrap();
        let client = Client {
            direct: agent,
            proxied: None,
        };
        let failure = client.post(&url, "a/b", &[], b"x").unwrap_err();
        assert_eq!(failure.to_string(), format!("{url}: in any language"));
        assert!(!failure.may_have_arrived);
    }

    #[test]
    fn a_request_has_not_arrived_if_the_handshake_fails_or_stalls() {
        for answer in [&b"HTTP/1.1 400 Not TLS\r\n\r\n"[..], b""] {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let url = Url::parse(&format!("https://{}", listener.local_addr().unwrap())).unwrap();
            let _server = thread::spawn(move || {
                let mut stream = listener.accept()?.0;
                stream.write_all(answer)?;
                io::copy(&mut stream, &mut io::sink())
            });
            let failure = client(1).post(&url, "a/b", &[], b"x").unwrap_err();
            assert!(!failure.may_have_arrived, "{failure}");
        }
    }

    #[test]
    fn a_request_may_have_arrived_if_the_server_hangs_up_after_it() {
        let (url, _server) = serve(|_| Ok(()));
        let failure = client(30).post(&url, "a/b", &[], b"x").unwrap_err();
        assert!(failure.may_have_arrived, "{failure}");
    }

    #[test]
    fn a_date_to_retry_at_is_read_by_the_servers_clock() {
        let wait = |headers: &[(&'static str, &'static str)]| {
            let header = |&(name, value): &(&'static str, &'static str)| {
                (
                    HeaderName::from_static(name),
                    HeaderValue::from_static(value),
                )
            };
            let reply = Reply {
                status: 503,
                headers: headers.iter().map(header).collect(),
                body: Vec::new(),
            };
            reply.retry_after().map(|wait| wait.as_secs())
        };
        let retry = ("retry-after", "Mon, 01 Jan 2024 00:01:30 GMT");
        assert_eq!(
            wait(&[retry, ("date", "Mon, 01 Jan 2024 00:00:00 GMT")]),
            Some(90)
        );
        assert_eq!(wait(&[retry]), Some(0));
        assert_eq!(wait(&[("retry-after", "soon")]), None);
    }

    #[test]
    fn a_proxy_is_asked_for_a_tunnel() {
        let (proxy, server) = serve(|stream| stream.write_all(b"HTTP/1.1 403 No\r\n\r\n"));
        let options = Options {
            proxy: Some(proxy.clone()),
            ..Options::new(Duration::from_secs(30))
        };
        let client = Client::new(&options).unwrap();
        let failure = client.post(&proxy, "a/b", &[], b"x").unwrap_err();
        assert!(!failure.may_have_arrived, "{failure}");
        assert!(server.join().unwrap().starts_with("CONNECT 127.0.0.1:"));
    }

    #[test]
    fn a_ca_file_must_hold_a_certificate() {
        let options = Options {
            ca_file: Some(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml").into()),
            ..Options::new(Duration::from_secs(1))
        };
        let BadOption { key, why } = Client::new(&options).unwrap_err();
        assert_eq!(key, "ca-file");
        assert!(why.ends_with("Cargo.toml: it holds no PEM certificate"));
    }
}
