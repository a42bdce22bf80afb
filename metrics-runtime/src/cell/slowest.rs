//! The slowest calls in a bank, with what was kept of them.

use std::time::{Duration, SystemTime};

use super::call::Finished;
use crate::data::{SLOWEST, SlowCall, TraceId};
use crate::id::text::cut_to;

/// A longer kept value is cut.
const MAX_KEPT_BYTES: usize = 64;
const HEAD: usize = size_of::<u128>();

/// A value that a call carries in case it turns out slow. It becomes text only then.
#[derive(Clone, Copy, Debug)]
pub struct Kept {
    /// An integer, or the start of a text. Most values end here, and never leave the registers.
    head: [u64; 2],
    rest: [u8; MAX_KEPT_BYTES - HEAD],
    /// None for an integer.
    length: Option<u8>,
}

impl Kept {
    #[inline(always)]
    pub(crate) fn integer(number: i128) -> Self {
        Self {
            head: [number as u64, (number >> 64) as u64],
            rest: [0; MAX_KEPT_BYTES - HEAD],
            length: None,
        }
    }

    #[inline(always)]
    pub(crate) fn text(text: &str) -> Self {
        let (length, rest) = match text.len() {
            ..=HEAD => (text.len() as u8, [0; MAX_KEPT_BYTES - HEAD]),
            _ => beyond_head(text),
        };
        let (first, second) = text.as_bytes().split_at(text.len().min(8));
        Self {
            head: [little_endian(first), little_endian(second)],
            rest,
            length: Some(length),
        }
    }

    fn spelt(&self) -> Box<str> {
        let head = u128::from(self.head[1]) << 64 | u128::from(self.head[0]);
        let Some(length) = self.length else {
            return head.cast_signed().to_string().into();
        };
        let bytes = [&head.to_le_bytes()[..], &self.rest].concat();
        String::from_utf8_lossy(&bytes[..length.into()]).into()
    }
}

#[inline(never)]
fn beyond_head(text: &str) -> (u8, [u8; MAX_KEPT_BYTES - HEAD]) {
    let (text, mut rest) = (cut_to(text, MAX_KEPT_BYTES), [0; MAX_KEPT_BYTES - HEAD]);
    rest[..text.len() - HEAD].copy_from_slice(&text.as_bytes()[HEAD..]);
    (text.len() as u8, rest)
}

/// Up to the first eight bytes.
#[inline(always)]
fn little_endian(bytes: &[u8]) -> u64 {
    match (
        bytes.first_chunk(),
        bytes.first_chunk().zip(bytes.last_chunk()),
    ) {
        (Some(eight), _) => u64::from_le_bytes(*eight),
        (_, Some((low, high))) => {
            let [low, high] = [low, high].map(|four| u64::from(u32::from_le_bytes(*four)));
            low | high << (8 * (bytes.len() - 4))
        }
        _ => (0..3).fold(0, |word, at| {
            word | u64::from(*bytes.get(at).unwrap_or(&0)) << (8 * at)
        }),
    }
}

/// What tells one slow call from the others.
#[derive(Clone, Copy)]
pub(crate) struct Details<V> {
    pub(crate) time: SystemTime,
    pub(crate) trace_id: Option<TraceId>,
    pub(crate) keys: &'static [&'static str],
    pub(crate) values: V,
}

impl<V: AsRef<[Kept]>> Details<V> {
    pub(crate) fn of(&self, call: &Finished) -> SlowCall {
        let pairs = self.keys.iter().zip(self.values.as_ref());
        SlowCall {
            duration: Duration::from_nanos(call.nanos),
            time: self.time,
            outcome: call.outcome,
            values: pairs
                .map(|(key, value)| ((*key).into(), value.spelt()))
                .collect(),
            trace_id: self.trace_id,
        }
    }
}

/// It allocates when it is first used, and keeps that memory when it is emptied.
#[derive(Default)]
pub(super) struct Slowest {
    /// The first `used` count, slowest first.
    calls: Vec<(Finished, Details<Vec<Kept>>)>,
    used: usize,
    /// A call must take at least this long to be among them.
    entry: u64,
}

impl Slowest {
    #[inline(always)]
    pub(super) fn would_take(&self, call: &Finished) -> bool {
        call.nanos >= self.entry
    }

    pub(super) fn offer(&mut self, call: Finished, details: Details<&[Kept]>) {
        if !self.would_take(&call) {
            return;
        }
        let Details {
            time,
            trace_id,
            keys,
            values,
        } = details;
        let stored = |values| {
            (
                call,
                Details {
                    time,
                    trace_id,
                    keys,
                    values,
                },
            )
        };
        if self.calls.is_empty() {
            self.calls = vec![stored(values.to_vec()); SLOWEST];
        }
        self.used = SLOWEST.min(self.used + 1);
        let last = &mut self.calls[self.used - 1];
        let mut room = std::mem::take(&mut last.1.values);
        values.clone_into(&mut room);
        *last = stored(room);
        self.calls[..self.used].sort_unstable_by_key(|(call, _)| std::cmp::Reverse(call.nanos));
        if self.used == SLOWEST {
            self.entry = self.calls[SLOWEST - 1].0.nanos.saturating_add(1);
        }
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = SlowCall> {
        self.entry = 0;
        let calls = &self.calls[..std::mem::take(&mut self.used)];
        calls.iter().map(|(call, details)| details.of(call))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_every_length_read_back() {
        let text: String = ('!'..='~').collect();
        for length in 0..text.len() {
            assert_eq!(*Kept::text(&text[..length]).spelt(), text[..length.min(64)]);
        }
        for number in [0, -1, i64::MIN.into(), u64::MAX.into()] {
            assert_eq!(*Kept::integer(number).spelt(), number.to_string());
        }
    }
}
