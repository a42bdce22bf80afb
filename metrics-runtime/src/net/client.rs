//! A blocking HTTP client that only posts, with a limit on every wait and every buffer.
//!
//! No message or `Debug` output from here holds a URL's path, query or password, or a header's
//! value: any of them can be a credential.

// The exporters and the alarm hooks each use their own part of this.
#![cfg_attr(
    not(all(feature = "datadog", feature = "otlp", feature = "hooks")),
    allow(dead_code)
)]

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

const MAX_REPLY_BYTES: u64 = 64 * 1024;
const MAX_CA_FILE_BYTES: u64 = 4 * 1024 * 1024;
const EXCERPT_CHARS: usize = 200;

/// An `http` or `https` address. It prints as its scheme, host and port alone.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Url(Uri);

impl Url {
    /// The error says what is wrong without quoting `text`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let uri: Uri = text
            .trim()
            .parse()
            .map_err(|why| format!("not a URL: {why}"))?;
        if !matches!(uri.scheme_str(), Some("http" | "https")) {
            return Err("a URL must start with http:// or https://".into());
        }
        let host = uri.host().unwrap_or_default();
        if host.is_empty() {
            return Err("the URL has no host".into());
        }
        // `Uri` reads a bad port as no port, which would send to 80 or 443 instead.
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        if !authority.ends_with(host) && uri.port_u16().is_none_or(|port| port == 0) {
            return Err("the URL's port must be a number from 1 to 65535".into());
        }
        Ok(Self(uri))
    }

    /// The whole address, secrets included: for building another, never for a message.
    pub(crate) fn expose(&self) -> String {
        self.0.to_string()
    }

    /// This address, with `path` if it has none of its own.
    pub(crate) fn or_path(self, path: &str) -> Result<Self, String> {
        match (self.0.path(), self.0.query()) {
            ("/", None) => Self::parse(&format!("{}{path}", self.expose().trim_end_matches('/'))),
            _ => Ok(self),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, host) = (self.0.scheme_str(), self.0.host());
        write!(f, "{}://{}", scheme.unwrap_or(""), host.unwrap_or(""))?;
        match self.0.port_u16() {
            Some(port) => write!(f, ":{port}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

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
/// It follows no redirect, and takes no proxy from the environment. Names are resolved for each
/// request.
#[derive(Clone)]
pub(crate) struct Client(ureq::Agent);

impl Client {
    /// `timeout` covers a whole request, from resolving the name to the reply's last byte. The
    /// certificates in `ca_file` replace the bundled roots. Nothing is connected yet.
    pub(crate) fn new(
        timeout: Duration,
        ca_file: Option<&Path>,
        proxy: Option<&Url>,
    ) -> Result<Self, String> {
        // Naming the provider leaves the process-wide default to the program.
        #[allow(deprecated)]
        // For lacking post-quantum key exchange; the other one builds far more C.
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(ca_file.map_or(Ok(RootCerts::WebPki), read_roots)?)
            .build();
        let proxy = proxy
            .map(|url| ureq::Proxy::new(&url.expose()).map_err(|why| format!("{url}: {why}")))
            .transpose()?;
        let config = ureq::Agent::config_builder()
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("metertree/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls)
            .proxy(proxy)
            .build();
        let (connector, resolver) = (DefaultConnector::new(), Lookup(DefaultResolver::default()));
        Ok(Self(ureq::Agent::with_parts(config, connector, resolver)))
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
        let mut request = self.0.post(url.0.clone()).content_type(content_type);
        if let Some(all) = request.headers_mut() {
            for Header(name, value) in headers {
                all.insert(name, value.clone());
            }
        }
        let response = request.send(body).map_err(|why| Failure::new(url, &why))?;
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

/// Reports any failed lookup as `HostNotFound`. Otherwise it is an I/O error or a timeout, like
/// that of a request which was already sent.
#[derive(Debug)]
struct Lookup<R>(R);

impl<R: Resolver> Resolver for Lookup<R> {
    fn resolve(
        &self,
        uri: &Uri,
        config: &ureq::config::Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        (self.0.resolve(uri, config, timeout)).or(Err(ureq::Error::HostNotFound))
    }
}

fn read_roots(path: &Path) -> Result<RootCerts, String> {
    let failed = |why: &dyn fmt::Display| format!("cannot use {}: {why}", path.display());
    let mut pem = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_CA_FILE_BYTES).read_to_end(&mut pem))
        .map_err(|why| failed(&why))?;
    let mut certificates = Vec::new();
    // After a byte order mark, the parser would skip the first certificate.
    for item in ureq::tls::parse_pem(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem)) {
        if let PemItem::Certificate(certificate) = item.map_err(|_| failed(&"bad PEM"))? {
            certificates.push(certificate);
        }
    }
    if certificates.is_empty() {
        return Err(failed(&"it holds no PEM certificate"));
    }
    Ok(RootCerts::new_with_certs(&certificates))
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

    /// The wait that the server asks for, if it gives one in seconds.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let seconds = self.header("retry-after")?.trim().parse().ok()?;
        Some(Duration::from_secs(seconds))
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
    fn new(url: &Url, error: &ureq::Error) -> Self {
        use io::ErrorKind::{ConnectionRefused, HostUnreachable, NetworkUnreachable};
        use ureq::Error as E;

        let cause = match error {
            E::Io(why) => why.to_string(),
            E::Timeout(_) => "timed out".to_owned(),
            // These quote the URL.
            E::BadUri(_) | E::RequireHttpsOnly(_) => "the URL cannot be used".to_owned(),
            other => other.to_string(),
        };
        let may_have_arrived = match error {
            E::Io(why) => !matches!(
                why.kind(),
                ConnectionRefused | HostUnreachable | NetworkUnreachable
            ),
            E::HostNotFound | E::ConnectionFailed | E::ConnectProxyFailed(_) => false,
            _ => true,
        };
        Self {
            message: format!("{url}: {cause}"),
            may_have_arrived,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::{TcpListener, TcpStream};
    use std::thread::{self, JoinHandle};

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
        Client::new(Duration::from_secs(seconds), None, None).unwrap()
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
    fn bad_urls_are_refused_unquoted() {
        for bad in [
            "secret",
            "ftp://h/secret",
            "http://:1/secret",
            "http://h:99999/secret",
            "http://h:0/secret",
            "http://h/a secret",
        ] {
            assert!(!Url::parse(bad).unwrap_err().contains("secret"), "{bad}");
        }
    }

    #[test]
    fn a_path_is_added_only_where_there_is_none() {
        let full = |text| Url::parse(text).unwrap().or_path("/v1").unwrap().expose();
        assert_eq!(full("http://h:1"), "http://h:1/v1");
        assert_eq!(full("http://h:1/own"), "http://h:1/own");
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
                _: &Uri,
                _: &ureq::config::Config,
                _: NextTimeout,
            ) -> Result<ResolvedSocketAddrs, ureq::Error> {
                Err(io::Error::other("in any language").into())
            }
        }
        let agent = ureq::Agent::with_parts(
            Default::default(),
            DefaultConnector::new(),
            Lookup(NoNameServer),
        );
        let url = Url::parse("http://127.0.0.1:1").unwrap();
        let failure = Client(agent).post(&url, "a/b", &[], b"").unwrap_err();
        assert_eq!(failure.to_string(), format!("{url}: host not found"));
        assert!(!failure.may_have_arrived);
    }

    #[test]
    fn a_proxy_is_asked_for_a_tunnel() {
        let (proxy, server) = serve(|stream| stream.write_all(b"HTTP/1.1 403 No\r\n\r\n"));
        let client = Client::new(Duration::from_secs(30), None, Some(&proxy)).unwrap();
        let failure = client.post(&proxy, "a/b", &[], b"").unwrap_err();
        assert!(!failure.may_have_arrived, "{failure}");
        assert!(server.join().unwrap().starts_with("CONNECT 127.0.0.1:"));
    }

    #[test]
    fn a_ca_file_must_hold_a_certificate() {
        let manifest = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"));
        let error = Client::new(Duration::from_secs(1), Some(manifest), None).unwrap_err();
        assert!(error.ends_with("Cargo.toml: it holds no PEM certificate"));
    }
}
