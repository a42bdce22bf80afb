//! What the tower and tracing layers agree on: who makes a call, and which statuses are failures.

use crate::oal::Peer;

/// The status from which an HTTP response counts as a failure.
pub(super) const FIRST_FAILURE: u16 = 500;

/// The end of a call at which it is measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    Server,
    Client,
}

/// Who this process is in the calls that it records.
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

/// A gRPC status, by its number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct GrpcStatus(u8);

impl GrpcStatus {
    /// In the order of their numbers.
    const NAMES: [&str; 17] = [
        "OK",
        "CANCELLED",
        "UNKNOWN",
        "INVALID_ARGUMENT",
        "DEADLINE_EXCEEDED",
        "NOT_FOUND",
        "ALREADY_EXISTS",
        "PERMISSION_DENIED",
        "RESOURCE_EXHAUSTED",
        "FAILED_PRECONDITION",
        "ABORTED",
        "OUT_OF_RANGE",
        "UNIMPLEMENTED",
        "INTERNAL",
        "UNAVAILABLE",
        "DATA_LOSS",
        "UNAUTHENTICATED",
    ];

    pub(super) const UNKNOWN: Self = Self(2);

    /// Reads a number, or a name as in `NOT_FOUND` and tonic's `NotFound`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        fn letters(text: &str) -> impl Iterator<Item = u8> {
            let letters = text.bytes().filter(|byte| *byte != b'_');
            letters.map(|byte| byte.to_ascii_uppercase())
        }
        let is_named = |name: &&str| letters(name).eq(letters(text));
        let number = (text.parse().ok()).or_else(|| Self::NAMES.iter().position(is_named))?;
        Some(match number < Self::NAMES.len() {
            true => Self(number as u8),
            false => Self::UNKNOWN,
        })
    }

    pub(super) fn name(self) -> &'static str {
        Self::NAMES[usize::from(self.0)]
    }

    /// As OpenTelemetry has it: a caller's mistake, like a status of 404, is not the server's.
    pub(super) fn is_failure(self, side: Side) -> bool {
        match self.name() {
            "OK" => false,
            "UNKNOWN" | "DEADLINE_EXCEEDED" | "UNIMPLEMENTED" | "INTERNAL" | "UNAVAILABLE"
            | "DATA_LOSS" => true,
            _ => side == Side::Client,
        }
    }
}
