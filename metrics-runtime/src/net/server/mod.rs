//! A small HTTP/1.1 server on `std::net`, in which every wait and every buffer has a limit.
//!
//! One thread accepts, and each connection has a thread of its own, so an idle server costs
//! nothing and a stalled client holds up nobody else.

mod connections;
mod listen;
mod message;
mod wire;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use connections::{Connections, Stage};
pub(crate) use listen::{Listen, Listening};
#[cfg(feature = "prometheus")]
pub(crate) use message::preferences;
pub(crate) use message::{Request, Response};
use wire::{NoRequest, Received, Wire};

/// How long a connection may stay silent between requests: longer than the usual scrape interval.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// How long closing may take to wake the accepting thread, and again to wait for its end.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(250);
/// The pause after a failed `accept`, which usually means that descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

struct Service {
    handler: Box<dyn Fn(&Request) -> Response + Send + Sync>,
    /// The time allowed for receiving a whole request, and again for sending its response.
    timeout: Duration,
    connections: Connections,
    /// Is told the limit when a client finds the server full.
    on_full: Box<dyn Fn(usize) + Send + Sync>,
}

/// A running server. Dropping it disconnects every client and frees the port.
struct Server {
    address: SocketAddr,
    service: Arc<Service>,
    /// Disconnected once the accepting thread has dropped the listener.
    stopped: mpsc::Receiver<()>,
}

impl Server {
    fn spawn(
        listener: TcpListener,
        timeout: Duration,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
        on_full: impl Fn(usize) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let service = Arc::new(Service {
            handler: Box::new(handler),
            timeout,
            connections: Connections::default(),
            on_full: Box::new(on_full),
        });
        let (running, stopped) = mpsc::channel();
        let accepting = Arc::clone(&service);
        spawn("metertree-listen", move || {
            accepting.accept_all(listener);
            drop(running);
        })?;
        Ok(Self {
            address,
            service,
            stopped,
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.service.connections.close();
        // std cannot interrupt `accept`, so a connection to our own port wakes it.
        let mut own = self.address;
        if own.ip().is_unspecified() {
            own.set_ip(match own {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        let _wake = TcpStream::connect_timeout(&own, CLOSE_TIMEOUT);
        let _ = self.stopped.recv_timeout(CLOSE_TIMEOUT);
    }
}

impl Service {
    fn accept_all(self: &Arc<Self>, listener: TcpListener) {
        while !self.connections.is_closed() {
            match listener.accept() {
                Ok((stream, _)) => self.admit(Arc::new(stream)),
                Err(_) => thread::sleep(ACCEPT_PAUSE),
            }
            self.connections.await_evicted();
        }
    }

    fn admit(self: &Arc<Self>, stream: Arc<TcpStream>) {
        if self.connections.is_full() {
            (self.on_full)(connections::limit());
        }
        if !self.connections.admit(&stream) {
            return;
        }
        let (service, client) = (Arc::clone(self), Arc::clone(&stream));
        let spawned = spawn("metertree-http", move || {
            service.converse(&client);
            service.connections.leave(&client);
        });
        if spawned.is_err() {
            self.connections.leave(&stream);
        }
    }

    /// Answers requests until the connection ends, for whatever reason.
    fn converse(&self, stream: &Arc<TcpStream>) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut wire = Wire::new(stream);
        let mut idle = self.timeout;
        loop {
            let Received {
                request,
                keep_alive,
            } = match wire.receive(idle, self.timeout) {
                Ok(received) => received,
                Err(NoRequest::Gone) => return None,
                Err(NoRequest::Refused(status, why)) => return wire.refuse(status, why).ok(),
            };

            self.connections.enter(stream, Stage::Handling)?;
            let response = catch_unwind(AssertUnwindSafe(|| (self.handler)(&request)))
                .unwrap_or_else(|_| Response::text(500, "the handler panicked"))
                .encoded_for(&request);

            let sending = Stage::Sending(response.body.len());
            self.connections.enter(stream, sending)?;
            let deadline = Instant::now() + self.timeout;
            let head = response.head(keep_alive);
            wire.write(head.as_bytes(), deadline).ok()?;
            if request.method != "HEAD" {
                wire.write(&response.body, deadline).ok()?;
            }
            if !keep_alive {
                return Some(());
            }
            self.connections.enter(stream, Stage::Receiving)?;
            idle = IDLE_TIMEOUT;
        }
    }
}

fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let builder = thread::Builder::new().name(name.to_owned());
    builder.spawn(run).map(drop)
}
