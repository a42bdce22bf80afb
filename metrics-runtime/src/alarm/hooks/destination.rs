//! What the delivery machinery needs to know of a place that notices go to.

use std::sync::Arc;
use std::time::Duration;

use super::rate_limit::Rate;
use crate::Moment;
use crate::alarm::Alarm;

/// An alarm or a recovery, shared by every queue that holds it.
pub(super) type Notice = Arc<Alarm>;

/// The same from an alarm's first notice to its recovery.
pub(super) type Identity = [String; 3];

pub(super) fn identity(alarm: &Alarm) -> Identity {
    [&alarm.rule, &alarm.id0, &alarm.id1].map(String::clone)
}

pub(super) trait Destination: Send + Sync {
    /// Destinations with one address share an order and a rate limit, across reloads too. It may
    /// hold a token, so it is never shown.
    fn address(&self) -> String;

    fn policy(&self) -> Policy;

    /// What the receiver tells alarms apart by, if a reload can change that.
    fn identifying_labels(&self, _: &Alarm) -> String {
        String::new()
    }

    /// One attempt. `notices` are all alarms or all recoveries: at least one, at most a batch.
    fn deliver(&self, notices: &[Notice], now: Moment) -> Outcome;
}

/// How a destination wants its notices.
#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub(super) takes_alarms: bool,
    pub(super) takes_recoveries: bool,
    /// The most notices in one attempt.
    pub(super) batch: usize,
    pub(super) rates: &'static [Rate],
    /// People read it, so a repeat is no news while the one before is still held back.
    pub(super) skips_repeats: bool,
    /// It forgets alarms unless they are sent again this often.
    pub(super) resend: Option<Duration>,
    /// It keeps an alarm open until the recovery, which it is owed even after a reload removes it.
    pub(super) keeps_open: bool,
}

impl Policy {
    pub(super) const ONE_BY_ONE: Self = Self {
        takes_alarms: true,
        takes_recoveries: true,
        batch: 1,
        rates: &[],
        skips_repeats: false,
        resend: None,
        keeps_open: false,
    };

    pub(super) const BATCHED: Self = Self {
        batch: 1000,
        ..Self::ONE_BY_ONE
    };
}

/// On success, the pause that the destination asks for before the next attempt.
pub(super) type Outcome = Result<Duration, Failure>;

pub(super) const DELIVERED: Outcome = Ok(Duration::ZERO);

/// A failed attempt.
pub(super) struct Failure {
    pub(super) retry: Retry,
    /// For the log, so it holds no secret.
    pub(super) why: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Retry {
    /// The same request would be refused again.
    Never,
    /// The request itself may be the cause, and must not block those behind it for long.
    FewTimes,
    /// The destination is away or busy, for at least this long.
    After(Duration),
}

impl Retry {
    /// With the usual back-off, for as long as the notice may wait.
    pub(super) const UNTIL_EXPIRED: Self = Self::After(Duration::ZERO);

    pub(super) fn because(self, why: impl Into<String>) -> Failure {
        Failure {
            retry: self,
            why: why.into(),
        }
    }
}
