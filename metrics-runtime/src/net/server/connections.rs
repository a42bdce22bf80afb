//! The open connections of one server, and which of them gives way when it is full.

use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use crate::os;
use crate::sync::Lock;

const MAX_CONNECTIONS: usize = 64;
/// One server takes at most one in so many of the files that the process may open.
const SHARE_OF_FILES: usize = 16;
/// How long a newcomer waits for the socket of one that gave way to be closed.
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);
/// The most that slow readers may hold in memory together, besides the largest response.
const MAX_UNSENT_BYTES: usize = 64 * 1024 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// Waiting for a request, or for the rest of one.
    Receiving,
    /// In the handler, which closing the socket would not interrupt.
    Handling,
    /// Writing a response of this many bytes.
    Sending(usize),
}

struct Connection {
    stream: Arc<TcpStream>,
    stage: Stage,
}

#[derive(Default)]
struct Pool {
    /// Ordered by when each entered its stage, the longest ago first.
    open: Vec<Connection>,
    /// Disconnected, but their threads may still hold the descriptors.
    evicted: Vec<Weak<TcpStream>>,
    closed: bool,
}

impl Pool {
    fn take(&mut self, stream: &Arc<TcpStream>) -> Option<Connection> {
        let mut open = self.open.iter();
        let index = open.position(|connection| Arc::ptr_eq(&connection.stream, stream))?;
        Some(self.open.remove(index))
    }

    /// Disconnects whichever has been longest in a matching stage, and so wakes its thread.
    fn evict(&mut self, matches: impl Fn(Stage) -> bool) -> bool {
        let Some(index) = self.open.iter().position(|open| matches(open.stage)) else {
            return false;
        };
        let stream = self.open.remove(index).stream;
        // It fails only if the client has left already.
        let _ = stream.shutdown(Shutdown::Both);
        self.evicted.retain(|stream| stream.strong_count() > 0);
        self.evicted.push(Arc::downgrade(&stream));
        true
    }

    /// The bytes being sent, less the largest response, which must get through whatever its size.
    fn unsent_bytes(&self) -> usize {
        let sizes = self.open.iter().map(|connection| match connection.stage {
            Stage::Sending(bytes) => bytes,
            Stage::Receiving | Stage::Handling => 0,
        });
        sizes.clone().sum::<usize>() - sizes.max().unwrap_or(0)
    }
}

#[derive(Default)]
pub(super) struct Connections {
    state: Lock<Pool>,
}

fn is_sending(stage: Stage) -> bool {
    matches!(stage, Stage::Sending(_))
}

/// The program may change its limit on open files at any time.
pub(super) fn limit() -> usize {
    let share = os::open_file_limit().map(|files| files / SHARE_OF_FILES);
    share.map_or(MAX_CONNECTIONS, |share| share.clamp(2, MAX_CONNECTIONS))
}

impl Connections {
    pub(super) fn is_full(&self) -> bool {
        self.state.lock().open.len() >= limit()
    }

    /// Keeps a burst of clients from piling up descriptors faster than threads close them.
    pub(super) fn await_evicted(&self) {
        let (evicted, begun) = (
            std::mem::take(&mut self.state.lock().evicted),
            Instant::now(),
        );
        while evicted.iter().any(|it| it.strong_count() > 0) && begun.elapsed() < CLOSE_PATIENCE {
            thread::sleep(Duration::from_micros(200));
        }
    }

    /// Takes in a new connection. When the server is full the one that has stalled longest
    /// gives way, so that stalled clients cannot lock a scraper out.
    pub(super) fn admit(&self, stream: &Arc<TcpStream>) -> bool {
        let mut state = self.state.lock();
        let admitted = !state.closed
            && (state.open.len() < limit()
                || state.evict(|stage| stage == Stage::Receiving)
                || state.evict(is_sending));
        if admitted {
            state.open.push(Connection {
                stream: Arc::clone(stream),
                stage: Stage::Receiving,
            });
        }
        admitted
    }

    /// Sets the stage of a connection. `None` means that it was evicted, and its thread should end.
    pub(super) fn enter(&self, stream: &Arc<TcpStream>, stage: Stage) -> Option<()> {
        let mut state = self.state.lock();
        let connection = state.take(stream)?;
        state.open.push(Connection {
            stage,
            ..connection
        });
        while state.unsent_bytes() > MAX_UNSENT_BYTES {
            state.evict(is_sending);
        }
        Some(())
    }

    pub(super) fn leave(&self, stream: &Arc<TcpStream>) {
        self.state.lock().take(stream);
    }

    /// Disconnects every client and admits no more.
    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        while state.evict(|_| true) {}
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.lock().closed
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    /// Whether each client is still connected after all have entered these stages, in order.
    fn survivors<const N: usize>(stages: [Stage; N]) -> [bool; N] {
        let listener = TcpListener::bind(("127.0.0.1", 0)).unwrap();
        let connections = Connections::default();
        let streams = stages.map(|stage| {
            let stream = Arc::new(TcpStream::connect(listener.local_addr().unwrap()).unwrap());
            assert!(connections.admit(&stream));
            connections.enter(&stream, stage).unwrap();
            stream
        });
        streams.map(|stream| connections.state.lock().take(&stream).is_some())
    }

    #[test]
    fn the_slowest_readers_give_way_when_too_much_is_unsent() {
        let half = Stage::Sending(MAX_UNSENT_BYTES / 2);
        assert_eq!(survivors([half; 3]), [true; 3]);
        assert_eq!(
            survivors([Stage::Handling, half, half, half, half, half]),
            [true, false, false, true, true, true]
        );
    }

    #[test]
    fn other_clients_do_not_cut_off_one_large_response() {
        let large = Stage::Sending(2 * MAX_UNSENT_BYTES);
        let others = [large, Stage::Handling, Stage::Sending(100)];
        assert_eq!(survivors(others), [true; 3]);
        assert_eq!(survivors([large, large]), [false, true]);
    }
}
