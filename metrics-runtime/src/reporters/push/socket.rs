//! Finds a server by name, and sends it datagrams or a stream.
//!
//! Each report uses a new socket. The first write to a connection that a restarted server has
//! forgotten succeeds and is lost, and a kept datagram socket reports the errors of an older send.

use std::io::{self, ErrorKind, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::Error;
use crate::report::Settings;

/// How long a name's addresses are used while they work.
const ADDRESS_LIFETIME: Duration = Duration::from_secs(60);
const MAX_ADDRESSES: usize = 4;

/// How long another machine gets to refuse a report's first datagram.
const REFUSAL_WAIT: Duration = Duration::from_millis(20);

/// A stream must take this much within each timeout.
const STREAM_CHUNK_BYTES: usize = 64 * 1024;

type Lookup = io::Result<Vec<SocketAddr>>;

/// A host and port.
pub(crate) struct Server {
    host: String,
    port: u16,
    timeout: Duration,
    resolve: fn(&str, u16) -> Lookup,
    addresses: Option<(Vec<SocketAddr>, Instant)>,
    /// A lookup that outlasted the timeout. It cannot be cancelled, so no second one starts.
    lookup: Option<Receiver<Lookup>>,
}

impl Server {
    /// Reads `host`, `port` and `timeout`.
    pub(crate) fn from_settings(settings: &Settings, default_port: u16) -> Result<Self, Error> {
        let host: String = settings.required("host", Settings::parse)?;
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let in_a_name = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
        if host.parse::<IpAddr>().is_err() && (host.is_empty() || !host.chars().all(in_a_name)) {
            let why = "expected a host name or IP address, without scheme or port";
            return Err(settings.invalid("host", why));
        }
        let port = match settings.parse::<i64>("port")?.map(u16::try_from) {
            None => default_port,
            Some(Ok(port @ 1..)) => port,
            Some(_) => return Err(settings.invalid("port", "must be from 1 to 65535")),
        };
        Ok(Self {
            host: host.to_owned(),
            port,
            timeout: super::timeout(settings)?,
            resolve: |host, port| Ok((host, port).to_socket_addrs()?.collect()),
            addresses: None,
            lookup: None,
        })
    }

    /// Sends `bytes` over a connection of their own.
    pub(crate) fn send_stream(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let timeout = self.timeout;
        self.try_each_address(|address| {
            let mut stream = TcpStream::connect_timeout(&address, timeout)?;
            (bytes.chunks(STREAM_CHUNK_BYTES))
                .try_for_each(|chunk| write_within(&mut stream, chunk, timeout))
        })
    }

    fn try_each_address(
        &mut self,
        mut send: impl FnMut(SocketAddr) -> io::Result<()>,
    ) -> Result<(), Error> {
        let sent = self.take_addresses().and_then(|(mut addresses, found)| {
            let mut first_error = None;
            for at in 0..addresses.len() {
                match send(addresses[at]) {
                    Ok(()) => {
                        addresses.swap(0, at);
                        self.addresses = Some((addresses, found));
                        return Ok(());
                    }
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
            Err(first_error.unwrap_or_else(|| io::Error::other("the name has no address")))
        });
        sent.map_err(|why| Error::new(format!("{} port {}: {why}", self.host, self.port)))
    }

    /// The caller puts them back if they work, so a failure leads to a new lookup.
    fn take_addresses(&mut self) -> io::Result<(Vec<SocketAddr>, Instant)> {
        let old = self.addresses.take();
        match old {
            Some(old) if old.1.elapsed() < ADDRESS_LIFETIME => Ok(old),
            // Addresses that still work outlive a failing name server.
            _ => (self.look_up())
                .or_else(|error| old.map(|old| old.0).ok_or(error))
                .map(|addresses| (addresses, Instant::now())),
        }
    }

    fn look_up(&mut self) -> Lookup {
        if let Ok(address) = self.host.parse::<IpAddr>() {
            return Ok(vec![(address, self.port).into()]);
        }
        let lookup = match self.lookup.take() {
            Some(running) => running,
            None => {
                let (answer, lookup) = mpsc::channel();
                let (resolve, host, port) = (self.resolve, self.host.clone(), self.port);
                (thread::Builder::new().name("metertree-lookup".into()))
                    .spawn(move || answer.send(resolve(&host, port)))?;
                lookup
            }
        };
        let mut addresses = match lookup.recv_timeout(self.timeout) {
            Ok(answer) => answer?,
            Err(why) => {
                self.lookup = (why == RecvTimeoutError::Timeout).then_some(lookup);
                return Err(io::Error::other("looking up the name timed out"));
            }
        };
        // These servers mostly listen on IPv4 alone, and a datagram can go astray in silence.
        addresses.sort_by_key(SocketAddr::is_ipv6);
        addresses.truncate(MAX_ADDRESSES);
        Ok(addresses)
    }
}

/// Unlike `write_all`, this is not kept alive by a server that takes a byte now and then.
fn write_within(stream: &mut TcpStream, mut bytes: &[u8], timeout: Duration) -> io::Result<()> {
    let start = Instant::now();
    while !bytes.is_empty() {
        let left = timeout.saturating_sub(start.elapsed());
        if left.is_zero() {
            return Err(ErrorKind::TimedOut.into());
        }
        stream.set_write_timeout(Some(left))?;
        match stream.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(why) if matches!(why.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
            Err(why) => return Err(why),
        }
    }
    Ok(())
}

pub(crate) struct Datagram {
    pub(crate) bytes: Vec<u8>,
    /// How many items are delivered once this is.
    pub(crate) items: usize,
}

/// This fits an Ethernet frame, with room for a tunnel's headers.
pub(crate) const UDP_BYTES: usize = 1_432;

/// The key `max-datagram`.
pub(crate) fn max_datagram_bytes(settings: &Settings, default: usize) -> Result<usize, Error> {
    match settings.bytes("max-datagram")? {
        None => Ok(default),
        Some(bytes @ 64..=65_507) => Ok(bytes as usize),
        Some(_) => Err(settings.invalid("max-datagram", "must be from 64 to 65507 bytes")),
    }
}

/// Fills datagrams with whole items. An item above `max_bytes` gets one to itself.
pub(crate) fn pack<T>(
    items: &[T],
    max_bytes: usize,
    encode: impl Fn(&T, &mut String),
) -> Vec<Datagram> {
    let mut datagrams: Vec<Datagram> = Vec::new();
    let mut text = String::new();
    for item in items {
        text.clear();
        encode(item, &mut text);
        match datagrams.last_mut() {
            Some(last) if last.bytes.len() + text.len() <= max_bytes => {
                last.bytes.extend(text.as_bytes());
                last.items += 1;
            }
            _ => datagrams.push(Datagram {
                bytes: text.clone().into(),
                items: 1,
            }),
        }
    }
    datagrams
}

/// Sends datagrams one at a time: a burst overflows the server's buffer even on loopback.
pub(crate) struct Udp {
    server: Server,
    pause: Duration,
    pub(crate) multicast_ttl: u8,
}

impl Udp {
    /// Reads `pause`, and the keys of a [`Server`].
    pub(crate) fn from_settings(settings: &Settings, default_port: u16) -> Result<Self, Error> {
        let server = Server::from_settings(settings, default_port)?;
        let pause = (settings.duration("pause")?).unwrap_or(Duration::from_millis(1));
        if pause > Duration::from_millis(100) {
            return Err(settings.invalid("pause", "must be at most 100 ms"));
        }
        Ok(Self {
            server,
            pause,
            multicast_ttl: 1,
        })
    }

    /// Removes from the front of `items` those whose datagrams were not refused.
    pub(crate) fn send<T>(
        &mut self,
        mut datagrams: &[Datagram],
        items: &mut Vec<T>,
    ) -> Result<(), Error> {
        let (timeout, mut delivered) = (self.server.timeout, 0);
        let result = self.server.try_each_address(|address| {
            let socket = match address {
                SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?,
                SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))?,
            };
            if address.is_ipv4() && address.ip().is_multicast() {
                socket.set_multicast_ttl_v4(self.multicast_ttl.into())?;
            }
            socket.set_write_timeout(Some(timeout))?;
            socket.connect(address)?;
            let mut pause = match address.ip().is_loopback() {
                true => self.pause,
                false => self.pause.max(REFUSAL_WAIT),
            };
            while let [next, rest @ ..] = datagrams {
                if !next.bytes.is_empty() {
                    socket.send(&next.bytes)?;
                    thread::sleep(std::mem::replace(&mut pause, self.pause));
                    // A send to a closed port succeeds, and the refusal comes afterwards.
                    socket.take_error()?.map_or(Ok(()), Err)?;
                }
                delivered += next.items;
                datagrams = rest;
            }
            Ok(())
        });
        items.drain(..delivered);
        result
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

    use super::*;

    fn server(host: &str, resolve: fn(&str, u16) -> Lookup) -> Server {
        let settings = Settings::of("r", &[("host", host)]);
        let server = Server::from_settings(&settings, 1).unwrap();
        Server { resolve, ..server }
    }

    #[test]
    fn a_name_is_looked_up_again_only_after_a_failure() {
        static LOOKUPS: AtomicU16 = AtomicU16::new(0);
        let mut server = server("moving", |_, _| {
            let port = LOOKUPS.fetch_add(1, Relaxed);
            Ok(vec![(Ipv4Addr::LOCALHOST, port).into()])
        });
        let mut tried = Vec::new();
        for works in [true, true, false, true, true] {
            let result = server.try_each_address(|address| {
                tried.push(address.port());
                works.then_some(()).ok_or(ErrorKind::TimedOut.into())
            });
            assert_eq!(result.is_ok(), works);
        }
        assert_eq!(tried, [0, 0, 0, 1, 1]);
    }

    #[test]
    fn the_address_that_worked_is_tried_first() {
        let mut server = server("both", |_, _| {
            let v6 = (Ipv6Addr::LOCALHOST, 6).into();
            Ok(vec![v6, (Ipv4Addr::LOCALHOST, 4).into()])
        });
        let mut tried = Vec::new();
        for _ in 0..2 {
            let result = server.try_each_address(|address| {
                tried.push(address.port());
                (address.is_ipv6().then_some(())).ok_or(ErrorKind::TimedOut.into())
            });
            result.unwrap();
        }
        assert_eq!(tried, [4, 6, 6]);
    }

    #[test]
    fn a_stuck_lookup_times_out_and_is_not_repeated() {
        static LOOKUPS: AtomicU16 = AtomicU16::new(0);
        let mut server = server("stuck", |_, _| {
            LOOKUPS.fetch_add(1, Relaxed);
            loop {
                thread::park();
            }
        });
        server.timeout = Duration::from_millis(20);
        for _ in 0..3 {
            let error = server.try_each_address(|_| Ok(())).unwrap_err().to_string();
            assert_eq!(error, "stuck port 1: looking up the name timed out");
        }
        assert!(LOOKUPS.load(Relaxed) <= 1);
    }

    #[test]
    fn a_server_that_does_not_read_times_out() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut server = server("127.0.0.1", |_, _| unreachable!());
        server.port = listener.local_addr().unwrap().port();
        server.timeout = Duration::from_millis(200);
        let error = server.send_stream(&vec![0; 64 << 20]).unwrap_err();
        assert!(error.to_string().ends_with("timed out"), "{error}");
    }

    #[test]
    fn packing_keeps_items_whole_and_datagrams_full() {
        let mut random = fastrand::Rng::with_seed(3);
        let lengths: Vec<usize> = (0..2_000).map(|_| random.usize(1..120)).collect();
        let datagrams = pack(&lengths, 100, |length, text| *text += &"x".repeat(*length));
        let mut rest = &lengths[..];
        for Datagram { bytes, items } in datagrams {
            assert_eq!(bytes.len(), rest[..items].iter().sum::<usize>());
            assert!(bytes.len() <= 100 || items == 1);
            rest = &rest[items..];
            assert!(rest.first().is_none_or(|next| bytes.len() + next > 100));
        }
        assert!(rest.is_empty());
    }
}
