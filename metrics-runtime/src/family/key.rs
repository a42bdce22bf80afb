//! Label values as 64-bit words, so that a key can be rewritten while others compare against it.
//!
//! Each value is a word with its length, then its bytes, padded with zeros.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;

use portable_atomic::AtomicU64;

use crate::id::text::{self, MAX_TEXT_BYTES};

/// Stops at the first word for which `visit` is false, and returns whether there was none.
#[inline(always)]
fn all_words(key: &[&str], mut visit: impl FnMut(u64) -> bool) -> bool {
    key.iter().all(|value| {
        let bytes = text::cut(value).as_bytes();
        let (whole, rest) = bytes.as_chunks();
        visit(bytes.len() as u64)
            && whole.iter().all(|word| visit(u64::from_le_bytes(*word)))
            && (rest.is_empty() || visit(padded(rest)))
    })
}

/// One to seven bytes as a word, from overlapping reads rather than a copy of varying length.
#[inline(always)]
fn padded(bytes: &[u8]) -> u64 {
    let len = bytes.len();
    if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return u64::from(u32::from_le_bytes(*low))
            | u64::from(u32::from_le_bytes(*high)) << (8 * (len - 4));
    }
    let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
    byte(0) | byte(len / 2) | byte(len - 1)
}

/// Random for each table, so that nobody can prepare colliding label values.
pub(super) struct Seed([u64; 2]);

impl Seed {
    pub(super) fn new() -> Self {
        let random = RandomState::new();
        Self([random.hash_one(0), random.hash_one(1) | 1])
    }

    #[inline(always)]
    pub(super) fn hash(&self, key: &[&str]) -> u32 {
        let mut state = self.0[0];
        all_words(key, |word| {
            let product = u128::from(state ^ word) * u128::from(self.0[1]);
            state = product as u64 ^ (product >> 64) as u64;
            true
        });
        // The index uses the low bits, and a last multiplication spreads short keys over those.
        (state.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
    }
}

pub(super) struct StoredKey(Box<[AtomicU64]>);

impl StoredKey {
    /// In words. Rounded up, so that the storage of removed keys fits later ones.
    pub(super) fn capacity_for(key: &[&str]) -> usize {
        key.iter()
            .map(|value| 1 + text::cut(value).len().div_ceil(8))
            .sum::<usize>()
            .next_power_of_two()
    }

    pub(super) fn with_capacity(words: usize) -> Self {
        Self((0..words).map(|_| AtomicU64::new(0)).collect())
    }

    pub(super) fn capacity(&self) -> usize {
        self.0.len()
    }

    pub(super) fn set(&self, key: &[&str]) {
        let mut stored = self.0.iter();
        all_words(key, |word| {
            stored
                .next()
                .map(|stored| stored.store(word, Relaxed))
                .is_some()
        });
    }

    /// All keys of one table have the same number of values, so none is a prefix of another.
    #[inline(always)]
    pub(super) fn equals(&self, key: &[&str]) -> bool {
        let mut stored = self.0.iter();
        all_words(key, |word| {
            stored
                .next()
                .is_some_and(|stored| stored.load(Relaxed) == word)
        })
    }

    /// Decodes it on the stack.
    pub(super) fn with_values<const N: usize, T>(&self, look: impl FnOnce([&str; N]) -> T) -> T {
        let mut words = self.0.iter().map(|word| word.load(Relaxed));
        let mut buffers = [[0; MAX_TEXT_BYTES]; N];
        look(buffers.each_mut().map(|buffer| {
            let len = (words.next().unwrap_or(0) as usize).min(MAX_TEXT_BYTES);
            for (bytes, word) in buffer
                .as_chunks_mut()
                .0
                .iter_mut()
                .take(len.div_ceil(8))
                .zip(&mut words)
            {
                *bytes = word.to_le_bytes();
            }
            std::str::from_utf8(&buffer[..len]).unwrap_or_default()
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_key_equals_only_itself_and_decodes() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut value = || -> String {
            (0..random.usize(..20))
                .map(|_| ['a', '\0', 'é'][random.usize(..3)])
                .collect()
        };
        for _ in 0..5_000 {
            let values = [value(), value(), value(), value()];
            let [a, b, c, d] = values.each_ref().map(String::as_str);
            let stored = StoredKey::with_capacity(StoredKey::capacity_for(&[a, b]));
            stored.set(&[a, b]);
            assert!(stored.equals(&[a, b]));
            assert_eq!(stored.equals(&[c, d]), [a, b] == [c, d]);
            assert_eq!(stored.equals(&[b, a]), a == b);
            stored.with_values(|decoded| assert_eq!(decoded, [a, b]));
        }
    }
}
