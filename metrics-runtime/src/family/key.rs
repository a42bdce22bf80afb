//! Label values as pairs of words, so that a key can be rewritten while others compare against it.
//!
//! A value of up to 15 bytes is one pair: its bytes, padded with zeros, and its length in the last
//! byte. A longer one has a pair with its length and a mark in that byte, and then its bytes.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;

use portable_atomic::AtomicU64;

use crate::id::text::{self, MAX_TEXT_BYTES};

type Pair = [u64; 2];

const PAIR_BYTES: usize = 16;
const LONG: u64 = 0xFF << 56;

/// Stops at the first pair for which `visit` is false, and returns whether there was none.
#[inline(always)]
fn all_pairs(key: &[&str], mut visit: impl FnMut(Pair) -> bool) -> bool {
    for value in key {
        let goes_on = if value.len() < PAIR_BYTES {
            visit(short(value.as_bytes()))
        } else {
            let bytes = text::cut(value).as_bytes();
            let (whole, rest) = bytes.as_chunks();
            visit([bytes.len() as u64, LONG])
                && whole
                    .iter()
                    .all(|bytes| visit(split(u128::from_le_bytes(*bytes))))
                && (rest.is_empty() || visit(short(rest)))
        };
        if !goes_on {
            return false;
        }
    }
    true
}

#[inline(always)]
fn split(pair: u128) -> Pair {
    [pair as u64, (pair >> 64) as u64]
}

/// Uses overlapping reads rather than a copy of varying length.
#[inline(always)]
fn short(bytes: &[u8]) -> Pair {
    let len = bytes.len();
    let length = (len as u64) << 56;
    if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return [
            u64::from_le_bytes(*low),
            u64::from_le_bytes(*high) >> 8 >> (8 * (15 - len)) | length,
        ];
    }
    if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let [low, high] = [low, high].map(|half| u64::from(u32::from_le_bytes(*half)));
        return [low | high << (8 * (len - 4)), length];
    }
    let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
    [
        if len == 0 {
            0
        } else {
            byte(0) | byte(len / 2) | byte(len - 1)
        },
        length,
    ]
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

/// The usual key, one short value, needs nothing beyond `first`.
pub(super) struct StoredKey {
    first: StoredPair,
    rest: Option<Box<Rest>>,
}

/// Behind a thin pointer, which keeps every entry smaller.
struct Rest(Box<[StoredPair]>);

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
        let rest = || Box::new(Rest((1..pairs).map(|_| StoredPair::default()).collect()));
        Self {
            first: StoredPair::default(),
            rest: (pairs > 1).then(rest),
        }
    }

    pub(super) fn capacity(&self) -> usize {
        1 + self.rest.as_ref().map_or(0, |rest| rest.0.len())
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
        let stored = (0..).map_while(|at| self.pair(at));
        let mut pairs = stored.map(|pair| {
            u128::from(pair[0].load(Relaxed)) | u128::from(pair[1].load(Relaxed)) << 64
        });
        let mut buffers = [[0; MAX_TEXT_BYTES]; N];
        look(buffers.each_mut().map(|buffer| {
            let first = pairs.next().unwrap_or(0);
            let chunks = buffer.as_chunks_mut().0;
            let len = if let [len, LONG] = split(first) {
                let used = chunks.iter_mut().take((len as usize).div_ceil(PAIR_BYTES));
                used.zip(&mut pairs)
                    .for_each(|(chunk, pair)| *chunk = pair.to_le_bytes());
                len as usize
            } else {
                chunks[0] = first.to_le_bytes();
                chunks[0][PAIR_BYTES - 1].into()
            };
            buffer
                .get(..len)
                .and_then(|bytes| std::str::from_utf8(bytes).ok())
                .unwrap_or_default()
        }))
    }

    #[inline(always)]
    fn zip(&self, key: &[&str], mut visit: impl FnMut(&StoredPair, Pair) -> bool) -> bool {
        let mut next = 0;
        all_pairs(key, |pair| {
            next += 1;
            self.pair(next - 1)
                .is_some_and(|stored| visit(stored, pair))
        })
    }

    #[inline(always)]
    fn pair(&self, at: usize) -> Option<&StoredPair> {
        match at {
            0 => Some(&self.first),
            _ => self.rest.as_ref()?.0.get(at - 1),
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
