//! Who this process is in the calls that it records.

use crate::oal::Peer;

/// The status from which an HTTP response counts as a failure.
pub(super) const FIRST_FAILURE: u16 = 500;

#[derive(Clone, Debug)]
pub(super) struct Identity {
    pub(super) service: String,
    pub(super) instance: String,
}

impl Identity {
    /// The instance is this machine.
    pub(super) fn new(service: String) -> Self {
        Self {
            service,
            instance: crate::id::host_name(),
        }
    }

    pub(super) fn peer(&self) -> Peer<'_> {
        Peer::service(&self.service).instance(&self.instance)
    }
}
