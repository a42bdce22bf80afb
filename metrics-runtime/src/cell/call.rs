//! A finished call, as words in a distribution's ring.
//!
//! The top four bits of a word say what the other sixty are. The common call is one word with the
//! tag zero: it is synchronous, succeeded within a second, and has its callees' time above its
//! duration. Others take up to four words, which are published together, so that a call's times
//! always land in one interval.

use std::time::Duration;

use super::bank::Extent;
use crate::data::{Breakdown, Outcome, Polls};

const TAG_SHIFT: u32 = 60;
/// That is 36 years.
pub(super) const MAX_NANOS: u64 = (1 << TAG_SHIFT) - 1;

/// The bits of each of a common call's two times.
const SHORT: u32 = TAG_SHIFT / 2;
const MAX_SHORT: u64 = (1 << SHORT) - 1;

const COMMON: u64 = 0;
// A duration's tag is one of these three plus its outcome.
const SYNCHRONOUS: u64 = 1;
const POLLED_ONCE: u64 = 5;
const POLLED_AGAIN: u64 = 9;
const CALLEES: u64 = 13;
const BUSY: u64 = 14;
const LONGEST_POLL: u64 = 15;

/// All times are nanoseconds, and none is more than `nanos`.
#[derive(Clone, Copy)]
pub(crate) struct Finished {
    pub(crate) nanos: u64,
    pub(crate) callees: u64,
    pub(crate) polled: Polled,
    pub(crate) outcome: Outcome,
}

#[derive(Clone, Copy)]
pub(crate) enum Polled {
    /// It was no future.
    Never,
    Once,
    Again {
        busy: u64,
        longest: u64,
    },
}

#[inline(always)]
fn word(tag: u64, nanos: u64) -> u64 {
    tag << TAG_SHIFT | nanos.min(MAX_NANOS)
}

impl Finished {
    #[inline(always)]
    pub(crate) fn busy_and_longest_poll(self) -> Option<(u64, u64)> {
        match self.polled {
            Polled::Never => None,
            Polled::Once => Some((self.nanos, self.nanos)),
            Polled::Again { busy, longest } => Some((busy, longest)),
        }
    }

    /// Its one word, if it is a common call or a future that was nearly as simple.
    #[inline(always)]
    pub(super) fn only_word(self) -> Option<u64> {
        match (self.polled, self.outcome) {
            _ if self.nanos > MAX_SHORT => None,
            (Polled::Never, Outcome::Ok) => Some(self.callees << SHORT | self.nanos),
            (Polled::Once, outcome) if self.callees == 0 => {
                Some(word(POLLED_ONCE + outcome as u64, self.nanos))
            }
            _ => None,
        }
    }

    /// Its words in the form that serves any call, and how many of them count.
    pub(super) fn words(self) -> ([u64; 4], usize) {
        let duration = |tag| word(tag + self.outcome as u64, self.nanos);
        let (callees, has_callees) = (word(CALLEES, self.callees), usize::from(self.callees > 0));
        match self.polled {
            Polled::Never => ([duration(SYNCHRONOUS), callees, 0, 0], 1 + has_callees),
            Polled::Once => ([duration(POLLED_ONCE), callees, 0, 0], 1 + has_callees),
            Polled::Again { busy, longest } => {
                let (busy, longest) = (word(BUSY, busy), word(LONGEST_POLL, longest));
                (
                    [duration(POLLED_AGAIN), busy, longest, callees],
                    3 + has_callees,
                )
            }
        }
    }
}

/// All that the words of some calls say, beside their durations.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct CallSums {
    pub(crate) outcomes: [u64; 4],
    callees: u128,
    busy: u128,
    /// Some if there was a future.
    longest_poll: Option<u64>,
}

impl CallSums {
    /// Adds up `words`, and returns the bare durations among them.
    pub(super) fn split<'a>(&mut self, words: &'a mut [u64]) -> &'a mut [u64] {
        let mut durations = 0;
        for at in 0..words.len() {
            let (tag, mut nanos) = (words[at] >> TAG_SHIFT, words[at] & MAX_NANOS);
            match tag {
                CALLEES => self.callees += u128::from(nanos),
                BUSY => self.busy += u128::from(nanos),
                LONGEST_POLL => self.longest_poll = self.longest_poll.max(Some(nanos)),
                COMMON => {
                    self.callees += u128::from(nanos >> SHORT);
                    self.outcomes[Outcome::Ok as usize] += 1;
                    nanos &= MAX_SHORT;
                }
                _ => self.add_alike(tag, 1, nanos, nanos),
            }
            words[durations] = nanos;
            durations += usize::from(tag < CALLEES);
        }
        &mut words[..durations]
    }

    /// Like `split` for a ring whose `extent` is known, and gives that of the durations. It is
    /// much faster if the calls are all of a kind.
    #[inline]
    pub(super) fn split_ring<'a>(
        &mut self,
        words: &'a mut [u64],
        mut extent: Extent,
    ) -> (&'a mut [u64], Extent) {
        let (tag, count) = (extent.max >> TAG_SHIFT, words.len() as u64);
        if tag == COMMON {
            self.outcomes[Outcome::Ok as usize] += count;
            if extent.max > MAX_SHORT {
                self.callees += u128::from(words.iter().map(|word| word >> SHORT).sum::<u64>());
                words.iter_mut().for_each(|word| *word &= MAX_SHORT);
                extent = Extent::of(words);
            }
        } else if tag == extent.min >> TAG_SHIFT
            && tag < CALLEES
            && extent.max & MAX_NANOS <= MAX_SHORT
        {
            words.iter_mut().for_each(|word| *word &= MAX_NANOS);
            for word in [&mut extent.min, &mut extent.max, &mut extent.wrapped_sum] {
                *word &= MAX_NANOS;
            }
            self.add_alike(tag, count, extent.wrapped_sum, extent.max);
        } else {
            let durations = self.split(words);
            let extent = Extent::of(durations);
            return (durations, extent);
        }
        (words, extent)
    }

    #[inline(always)]
    pub(super) fn add(&mut self, call: Finished) {
        self.outcomes[call.outcome as usize] += 1;
        self.callees += u128::from(call.callees);
        if let Some((busy, longest)) = call.busy_and_longest_poll() {
            self.busy += u128::from(busy);
            self.longest_poll = self.longest_poll.max(Some(longest));
        }
    }

    /// Adds `count` durations with one tag, given their sum and the longest.
    #[inline(always)]
    fn add_alike(&mut self, tag: u64, count: u64, sum: u64, longest: u64) {
        self.outcomes[(tag - SYNCHRONOUS) as usize % 4] += count;
        if (POLLED_ONCE..POLLED_AGAIN).contains(&tag) {
            self.busy += u128::from(sum);
            self.longest_poll = self.longest_poll.max(Some(longest));
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (count, more) in self.outcomes.iter_mut().zip(other.outcomes) {
            *count += more;
        }
        self.callees += other.callees;
        self.busy += other.busy;
        self.longest_poll = self.longest_poll.max(other.longest_poll);
    }

    /// `sum` is that of the durations.
    pub(super) fn breakdown(self, sum: u128) -> Breakdown {
        let duration = |nanos: u128| {
            let seconds = u64::try_from(nanos / 1_000_000_000).unwrap_or(u64::MAX);
            Duration::new(seconds, (nanos % 1_000_000_000) as u32)
        };
        Breakdown {
            self_time: duration(sum.saturating_sub(self.callees)),
            polls: self.longest_poll.map(|longest| Polls {
                busy: duration(self.busy),
                longest: Duration::from_nanos(longest),
            }),
        }
    }
}
