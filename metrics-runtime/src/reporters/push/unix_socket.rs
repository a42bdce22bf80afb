//! Sends datagrams to a Unix socket, which makes a sender wait where UDP would lose them.

use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::time::Duration;

use super::socket::Datagram;
use crate::Error;

pub(crate) struct UnixSocket {
    pub(crate) path: PathBuf,
    pub(crate) timeout: Duration,
}

impl UnixSocket {
    /// Removes from the front of `items` those whose datagrams were taken.
    pub(crate) fn send<T>(&self, datagrams: &[Datagram], items: &mut Vec<T>) -> Result<(), Error> {
        let mut delivered = 0;
        // A new socket each time finds a server that has restarted.
        let sent = UnixDatagram::unbound().and_then(|socket| {
            socket.set_write_timeout(Some(self.timeout))?;
            socket.connect(&self.path)?;
            for datagram in datagrams {
                if !datagram.bytes.is_empty() {
                    socket.send(&datagram.bytes)?;
                }
                delivered += datagram.items;
            }
            Ok(())
        });
        items.drain(..delivered);
        sent.map_err(|why| Error::new(format!("{}: {why}", self.path.display())))
    }
}
