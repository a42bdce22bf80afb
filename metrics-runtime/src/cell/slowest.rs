//! The slowest calls in a bank, with what was kept of them.

use std::time::{Duration, SystemTime};

use super::call::Finished;
use crate::data::{SLOWEST, SlowCall, TraceId};
use crate::id::text::cut_to;

/// A longer kept value is cut.
const MAX_KEPT_BYTES: usize = 64;

/// A value that a call carries in case it turns out slow. An integer becomes text only then.
#[derive(Clone, Copy, Debug)]
pub struct Kept(Value);

#[derive(Clone, Copy, Debug)]
enum Value {
    Unsigned(u64),
    Signed(i64),
    Text([u8; MAX_KEPT_BYTES], u8),
}

impl Kept {
    /// `number` has at most 64 bits, with or without a sign.
    #[inline(always)]
    pub(crate) fn integer(number: i128) -> Self {
        Self(u64::try_from(number).map_or(Value::Signed(number as i64), Value::Unsigned))
    }

    #[inline(always)]
    pub(crate) fn text(text: &str) -> Self {
        let (text, mut bytes) = (cut_to(text, MAX_KEPT_BYTES), [0; MAX_KEPT_BYTES]);
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Self(Value::Text(bytes, text.len() as u8))
    }

    fn spelt(&self) -> Box<str> {
        match &self.0 {
            Value::Unsigned(number) => number.to_string().into(),
            Value::Signed(number) => number.to_string().into(),
            Value::Text(bytes, length) => {
                String::from_utf8_lossy(&bytes[..usize::from(*length)]).into()
            }
        }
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
