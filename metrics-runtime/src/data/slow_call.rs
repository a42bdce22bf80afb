//! The slowest calls of an interval, and the ids that find them elsewhere.

use std::cmp::Reverse;
use std::fmt;
use std::num::NonZeroU128;
use std::time::{Duration, SystemTime};

use super::Outcome;

/// How many of the slowest calls a series has in an interval.
pub(crate) const SLOWEST: usize = 3;

/// One of the slowest calls of an interval, with the values that its attribute's `keep` names.
///
/// ```
/// #[metertree::timed(name = "ship", keep(order))]
/// fn ship(order: u32) {}
///
/// ship(7);
/// let snapshot = metertree::snapshot();
/// let calls = snapshot.get("ship").unwrap().interval().calls().unwrap();
/// assert_eq!(calls.slowest()[0].values().next(), Some(("order", "7")));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlowCall {
    pub(crate) duration: Duration,
    pub(crate) time: SystemTime,
    pub(crate) outcome: Outcome,
    pub(crate) values: Vec<(Box<str>, Box<str>)>,
    pub(crate) trace_id: Option<TraceId>,
}

impl SlowCall {
    /// How long it took.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// When it ended.
    pub fn time(&self) -> SystemTime {
        self.time
    }

    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The kept keys and their values, in the attribute's order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.values.iter().map(|(key, value)| (&**key, &**value))
    }

    /// The trace that it was part of.
    pub fn trace_id(&self) -> Option<TraceId> {
        self.trace_id
    }

    /// Keeps the slowest of both, slowest first. Ties are broken by all else, so that the order of
    /// merging does not matter.
    pub(crate) fn accumulate(slowest: &mut Vec<Self>, more: impl IntoIterator<Item = Self>) {
        slowest.extend(more);
        slowest.sort_by(|a, b| a.rank().cmp(&b.rank()));
        slowest.truncate(SLOWEST);
    }

    fn rank(&self) -> impl Ord + '_ {
        let outcome = self.outcome as u8;
        (
            Reverse(self.duration),
            self.time,
            outcome,
            &self.values,
            self.trace_id,
        )
    }
}

/// The id of a distributed trace, as in W3C Trace Context. It displays as 32 hexadecimal digits.
///
/// ```
/// use metertree::data::TraceId;
///
/// let header = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
/// let id = TraceId::from_traceparent(header).unwrap();
/// assert_eq!(id.to_string(), "4bf92f3577b34da6a3ce929d0e0e4736");
/// assert_eq!(TraceId::from_bytes(id.to_bytes()), Some(id));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TraceId(NonZeroU128);

impl TraceId {
    /// None for all zeros, which stands for "no trace".
    pub fn from_bytes(bytes: [u8; 16]) -> Option<Self> {
        NonZeroU128::new(u128::from_be_bytes(bytes)).map(Self)
    }

    /// Its bytes, in the order in which they display.
    pub fn to_bytes(self) -> [u8; 16] {
        self.0.get().to_be_bytes()
    }

    /// The id in the value of a `traceparent` header, if that is valid.
    pub fn from_traceparent(header: &str) -> Option<Self> {
        let mut fields = header.trim_matches([' ', '\t']).split('-');
        let mut field = |digits| hexadecimal(fields.next()?, digits);
        let (version, id, parent, _flags) = (field(2)?, field(32)?, field(16)?, field(2)?);
        // Later versions may append fields.
        let is_known_form = version != 0xff && (version > 0 || fields.next().is_none());
        NonZeroU128::new(id)
            .filter(|_| is_known_form && parent != 0)
            .map(Self)
    }
}

/// Exactly so many lower-case digits.
fn hexadecimal(text: &str, digits: usize) -> Option<u128> {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    let is_valid = text.len() == digits && text.bytes().all(is_digit);
    u128::from_str_radix(text, 16).ok().filter(|_| is_valid)
}

impl fmt::Display for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_valid_traceparent_gives_an_id() {
        let (id, parent) = ("0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331");
        let parsed = |header: String| TraceId::from_traceparent(&header).map(|id| id.to_string());
        for valid in [
            format!("00-{id}-{parent}-00"),
            format!(" 00-{id}-{parent}-01\t"),
            format!("cc-{id}-{parent}-01-what-the-future-holds"),
        ] {
            assert_eq!(parsed(valid).as_deref(), Some(id));
        }
        for invalid in [
            String::new(),
            format!("00-{id}-{parent}"),
            format!("00-{id}-{parent}-01-more"),
            format!("ff-{id}-{parent}-01"),
            format!("00-{}-{parent}-01", id.to_uppercase()),
            format!("00-{}-{parent}-01", "0".repeat(32)),
            format!("00-{id}-{}-01", "0".repeat(16)),
            format!("00-+{}-{parent}-01", &id[1..]),
            format!("00-{id}0-{parent}-01"),
        ] {
            assert_eq!(parsed(invalid.clone()), None, "{invalid}");
        }
    }
}
