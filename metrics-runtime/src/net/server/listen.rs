//! Where a reporter listens: its keys, the search for a free port, and the address it got.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::ops::RangeInclusive;
use std::sync::{Arc, Once};
use std::time::Duration;

use super::{Request, Response, Server};
use crate::route::Route;
use crate::settings::Settings;
use crate::sync::Lock;
use crate::{Error, Registry};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUTS: RangeInclusive<Duration> = Duration::from_millis(10)..=Duration::from_secs(600);

/// The addresses of a registry's servers, by the reporter's name.
#[derive(Default)]
struct Addresses(Lock<BTreeMap<String, SocketAddr>>);

impl Registry {
    /// The address that the `admin` or `prometheus` reporter of this name listens on, while it does.
    ///
    /// This tells which port was taken from a range, or given by the system for port 0.
    pub fn local_addr(&self, reporter: &str) -> Option<SocketAddr> {
        let addresses = self.extension::<Addresses>();
        addresses.0.lock().get(reporter).copied()
    }
}

/// The keys `host`, `port` and `timeout`.
pub(crate) struct Listen {
    pub(crate) host: String,
    ports: Vec<RangeInclusive<u16>>,
    timeout: Duration,
}

impl Listen {
    pub(crate) fn parse(settings: &Settings, default_port: u16) -> Result<Self, Error> {
        let host = match settings.parse::<String>("host")? {
            Some(host) if !host.eq_ignore_ascii_case("localhost") => {
                host.trim_matches(['[', ']']).to_owned()
            }
            _ => Ipv4Addr::LOCALHOST.to_string(),
        };
        if host.contains([':', '/']) && host.parse::<IpAddr>().is_err() {
            let why = "expected an address or a name, without a scheme or port";
            return Err(settings.invalid("host", why));
        }
        let ports = match settings.list("port", ',')? {
            None => Some(vec![default_port..=default_port]),
            Some(items) if items.is_empty() => None,
            Some(items) => items.iter().map(|item| port_range(item)).collect(),
        };
        let ports = ports.ok_or_else(|| {
            let why = "expected ports from 0 to 65535, such as `9249` or `9250-9260,9300`";
            settings.invalid("port", why)
        })?;
        let timeout = settings.duration("timeout")?.unwrap_or(DEFAULT_TIMEOUT);
        if !TIMEOUTS.contains(&timeout) {
            return Err(settings.invalid("timeout", "it must be between 10 ms and 10 min"));
        }
        Ok(Self {
            host,
            ports,
            timeout,
        })
    }

    /// Serves `handler` on the first free port.
    pub(crate) fn serve(
        &self,
        registry: &Registry,
        reporter: &str,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Result<Listening, Error> {
        let (weak, name, warned) = (registry.downgrade(), reporter.to_owned(), Once::new());
        let on_full = move |limit| {
            let warning = format!(
                "reporter `{name}` has reached its limit of {limit} connections (64, or a \
                 sixteenth of `ulimit -n` if that is less); the one idle for longest gives way"
            );
            warned.call_once(|| _ = weak.upgrade().map(|registry| registry.warn(warning)));
        };
        let server = (self.bind())
            .and_then(|listener| Server::spawn(listener, self.timeout, handler, on_full))
            .map_err(|why| {
                let (host, ports) = (&self.host, self.shown_ports());
                Error::new(format!("cannot listen on {host:?}, port {ports}: {why}"))
            })?;
        let (reporter, address) = (reporter.to_owned(), server.address);
        let line = format!("reporter {reporter:?} listens on http://{address}/");
        Route::current().write(log::Level::Info, &line);
        let addresses = registry.extension::<Addresses>();
        addresses.0.lock().insert(reporter.clone(), address);
        Ok(Listening {
            server,
            reporter,
            addresses,
        })
    }

    fn bind(&self) -> io::Result<TcpListener> {
        use io::ErrorKind::{AddrInUse, PermissionDenied};
        let mut bound = Err(AddrInUse.into());
        for port in self.ports.iter().cloned().flatten() {
            bound = TcpListener::bind((self.host.as_str(), port));
            if !matches!(&bound, Err(why) if [AddrInUse, PermissionDenied].contains(&why.kind())) {
                break;
            }
        }
        bound
    }

    fn shown_ports(&self) -> String {
        let shown = |ports: &RangeInclusive<u16>| match (ports.start(), ports.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        self.ports.iter().map(shown).collect::<Vec<_>>().join(",")
    }
}

fn port_range(text: &str) -> Option<RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
    (!range.is_empty()).then_some(range)
}

/// A reporter's running server. Dropping it disconnects every client and frees the port.
pub(crate) struct Listening {
    server: Server,
    reporter: String,
    addresses: Arc<Addresses>,
}

impl Drop for Listening {
    fn drop(&mut self) {
        let mut addresses = self.addresses.0.lock();
        // A later pipeline may have given the name to another server.
        if addresses.get(&self.reporter) == Some(&self.server.address) {
            addresses.remove(&self.reporter);
        }
    }
}
