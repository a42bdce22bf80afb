//! A number that any thread may set: an exact integer or a float, in one atomic.

use std::sync::atomic::Ordering::Relaxed;

use portable_atomic::AtomicU128;

use crate::data::Datum;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Wide enough for `i64` and `u64` alike.
    Int(i128),
    Float(f64),
}

/// The high half of a float's encoding. Integers are clamped, so that none has it.
const FLOAT_TAG: u128 = 1 << 127;
const INT_LIMIT: i128 = 1 << 100;

impl Number {
    #[inline]
    fn encode(self) -> u128 {
        match self {
            Self::Int(value) => value.clamp(-INT_LIMIT, INT_LIMIT) as u128,
            Self::Float(value) => FLOAT_TAG | u128::from(value.to_bits()),
        }
    }

    #[inline]
    fn decode(bits: u128) -> Self {
        if bits >> 64 == FLOAT_TAG >> 64 {
            Self::Float(f64::from_bits(bits as u64))
        } else {
            Self::Int(bits as i128)
        }
    }

    pub(crate) fn as_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    #[inline]
    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Int(value) => Self::Int(-value),
            Self::Float(value) => Self::Float(-value),
        }
    }
}

impl From<Number> for Datum {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(value) => value.into(),
            Number::Float(value) => value.into(),
        }
    }
}

/// Starts at the integer zero.
#[derive(Default)]
pub(crate) struct LevelCell(AtomicU128);

impl LevelCell {
    pub(crate) fn get(&self) -> Number {
        Number::decode(self.0.load(Relaxed))
    }

    #[inline]
    pub(crate) fn set(&self, value: Number) {
        self.0.store(value.encode(), Relaxed);
    }

    #[inline]
    pub(crate) fn add(&self, amount: Number) {
        let sum = |bits| match (Number::decode(bits), amount) {
            (Number::Int(level), Number::Int(amount)) => Number::Int(level + amount),
            (level, amount) => Number::Float(level.as_f64() + amount.as_f64()),
        };
        // The closure always gives a value, so the update cannot fail.
        let _ = self
            .0
            .fetch_update(Relaxed, Relaxed, |bits| Some(sum(bits).encode()));
    }
}
