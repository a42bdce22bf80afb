//! Label values as pairs of words, so that a key can be rewritten while others compare against it.
//!
//! A pair holds 15 bytes of a value and a mark. The mark is `MORE`, or in the value's last pair the
//! number of bytes that were left. A value of one pair is padded with zeros. In a longer one the last
//! pair holds the last 15 bytes, some of them again, which spares a copy of varying length.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;

use portable_atomic::AtomicU64;

use crate::id::text::{self, MAX_TEXT_BYTES};

type Pair = [u64; 2];

const TEXT_BYTES: usize = 15;
const MARK_SHIFT: u32 = 56;
const MORE: u8 = u8::MAX;

/// Stops at the first pair for which `visit` is false, and returns whether there was none.
#[inline(always)]
fn all_pairs(key: &[&str], mut visit: impl FnMut(Pair) -> bool) -> bool {
    for value in key {
        let mut rest = value.as_bytes();
        let last = if let Some(start) = rest.first_chunk() {
            if !visit(followed(start)) {
                return false;
            }
            let mut end = rest;
            rest = &rest[TEXT_BYTES..];
            // Kept apart, so that the usual values meet no loop.
            if rest.len() > TEXT_BYTES {
                end = text::cut(value).as_bytes();
                rest = &end[TEXT_BYTES..];
                while let Some(middle) = rest.first_chunk() {
                    if !visit(followed(middle)) {
                        return false;
                    }
                    rest = &rest[TEXT_BYTES..];
                }
            }
            split(
                end.last_chunk()
                    .map_or(0, |end| u128::from_le_bytes(*end) >> 8),
            )
        } else {
            padded(rest)
        };
        if !visit([last[0], last[1] | (rest.len() as u64) << MARK_SHIFT]) {
            return false;
        }
    }
    true
}

#[inline(always)]
fn split(pair: u128) -> Pair {
    [pair as u64, (pair >> 64) as u64]
}

/// A pair that is not the value's last. Its mark covers the sixteenth byte.
#[inline(always)]
fn followed(bytes: &[u8; 16]) -> Pair {
    let [low, high] = split(u128::from_le_bytes(*bytes));
    [low, high | u64::from(MORE) << MARK_SHIFT]
}

/// At most 15 bytes, by overlapping reads.
#[inline(always)]
fn padded(bytes: &[u8]) -> Pair {
    let len = bytes.len();
    if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let [low, high] = [low, high].map(|half| u64::from_le_bytes(*half));
        return [low, high >> 8 >> (8 * (TEXT_BYTES - len))];
    }
    if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let [low, high] = [low, high].map(|half| u64::from(u32::from_le_bytes(*half)));
        return [low | high << (8 * (len - 4)), 0];
    }
    let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
    match len {
        0 => [0, 0],
        _ => [byte(0) | byte(len / 2) | byte(len - 1), 0],
    }
}

/// Random for each table, so that nobody can prepare colliding label values.
pub(super) struct Seed(Pair);

impl Seed {
    pub(super) fn new() -> Self {
        let random = RandomState::new();
        Self([random.hash_one(0), random.hash_one(1)])
    }

    #[inline(always)]
    pub(super) fn hash(&self, key: &[&str]) -> u32 {
        let mut state = self.0[0];
        all_pairs(key, |[low, high]| {
            let [low, high] = split(u128::from(low ^ state) * u128::from(high ^ self.0[1]));
            state = low ^ high;
            true
        });
        // The index uses the low bits, and a last multiplication spreads similar keys over those.
        (state.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
    }
}

type StoredPair = [AtomicU64; 2];

pub(super) enum StoredKey {
    /// One short value needs no allocation of its own.
    Short([StoredPair; 1]),
    Long(Box<[StoredPair]>),
}

impl StoredKey {
    /// In pairs. Rounded up, so that the storage of removed keys fits later ones.
    pub(super) fn capacity_for(key: &[&str]) -> usize {
        let mut pairs = 0_usize;
        all_pairs(key, |_| {
            pairs += 1;
            true
        });
        pairs.next_power_of_two()
    }

    pub(super) fn with_capacity(pairs: usize) -> Self {
        match pairs {
            1 => Self::Short(Default::default()),
            _ => Self::Long((0..pairs).map(|_| StoredPair::default()).collect()),
        }
    }

    pub(super) fn capacity(&self) -> usize {
        self.pairs().len()
    }

    pub(super) fn set(&self, key: &[&str]) {
        self.zip(key, |stored, pair| {
            stored[0].store(pair[0], Relaxed);
            stored[1].store(pair[1], Relaxed);
            true
        });
    }

    /// All keys of one table have the same number of values, so none is a prefix of another.
    #[inline(always)]
    pub(super) fn equals(&self, key: &[&str]) -> bool {
        self.zip(key, |stored, pair| {
            (stored[0].load(Relaxed) ^ pair[0]) | (stored[1].load(Relaxed) ^ pair[1]) == 0
        })
    }

    /// Decodes it on the stack.
    pub(super) fn with_values<const N: usize, T>(&self, look: impl FnOnce([&str; N]) -> T) -> T {
        let mut pairs = self.pairs().iter().map(|[low, high]| {
            (u128::from(low.load(Relaxed)) | u128::from(high.load(Relaxed)) << 64).to_le_bytes()
        });
        let mut buffers = [[0; MAX_TEXT_BYTES]; N];
        look(buffers.each_mut().map(|buffer| {
            let mut len = 0;
            for [bytes @ .., mark] in &mut pairs {
                len += usize::from(mark).min(TEXT_BYTES);
                buffer[len.saturating_sub(TEXT_BYTES)..][..TEXT_BYTES].copy_from_slice(&bytes);
                if mark != MORE {
                    break;
                }
            }
            str::from_utf8(&buffer[..len]).unwrap_or_default()
        }))
    }

    #[inline(always)]
    fn zip(&self, key: &[&str], mut visit: impl FnMut(&StoredPair, Pair) -> bool) -> bool {
        let mut stored = self.pairs().iter();
        all_pairs(key, |pair| {
            stored.next().is_some_and(|stored| visit(stored, pair))
        })
    }

    #[inline(always)]
    fn pairs(&self) -> &[StoredPair] {
        match self {
            Self::Short(pair) => pair,
            Self::Long(pairs) => pairs,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_key_equals_only_itself_and_decodes() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut value = || -> String {
            let longest = [3, 20, 200][random.usize(..3)];
            (0..random.usize(..longest))
                .map(|_| ['a', '\0', 'é'][random.usize(..3)])
                .collect()
        };
        for _ in 0..5_000 {
            let values = [value(), value(), value(), value()];
            let key @ [a, b, c, d] = values.each_ref().map(String::as_str);
            let [cut_a, cut_b, cut_c, cut_d] = key.map(text::cut);
            let stored = StoredKey::with_capacity(StoredKey::capacity_for(&[a, b]));
            stored.set(&[a, b]);
            assert!(stored.equals(&[a, b]) && stored.equals(&[cut_a, cut_b]));
            assert_eq!(stored.equals(&[c, d]), [cut_a, cut_b] == [cut_c, cut_d]);
            assert_eq!(stored.equals(&[b, a]), cut_a == cut_b);
            stored.with_values(|decoded| assert_eq!(decoded, [cut_a, cut_b]));
        }
    }
}
