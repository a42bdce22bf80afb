//! A finished call, as words in a distribution's ring.
//!
//! The top four bits of a word say what the other sixty are. A synchronous call without measured
//! callees is one word, which is its bare duration if it succeeded. Others take up to four, and
//! those are published together, so that a call's times always land in one interval.

use std::time::Duration;

use crate::data::{Breakdown, Outcome, Polls};

const TAG_SHIFT: u32 = 60;
/// That is 36 years.
pub(super) const MAX_NANOS: u64 = (1 << TAG_SHIFT) - 1;

// A duration's tag is one of these three plus its outcome.
const SYNCHRONOUS: u64 = 0;
const POLLED_ONCE: u64 = 4;
const POLLED_AGAIN: u64 = 8;
const CALLEES: u64 = 12;
const BUSY: u64 = 13;
const LONGEST_POLL: u64 = 14;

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
    pub(crate) fn untimed(outcome: Outcome) -> Self {
        Self {
            nanos: 0,
            callees: 0,
            polled: Polled::Never,
            outcome,
        }
    }

    #[inline(always)]
    pub(crate) fn busy_and_longest_poll(self) -> Option<(u64, u64)> {
        match self.polled {
            Polled::Never => None,
            Polled::Once => Some((self.nanos, self.nanos)),
            Polled::Again { busy, longest } => Some((busy, longest)),
        }
    }

    /// Its one word, if it has no more.
    #[inline(always)]
    pub(super) fn only_word(self) -> Option<u64> {
        let ([first, ..], length) = self.words();
        (length == 1).then_some(first)
    }

    /// Its words, and how many of them count.
    #[inline(always)]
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
            let (tag, nanos) = (words[at] >> TAG_SHIFT, words[at] & MAX_NANOS);
            match tag {
                CALLEES => self.callees += u128::from(nanos),
                BUSY => self.busy += u128::from(nanos),
                LONGEST_POLL => self.longest_poll = self.longest_poll.max(Some(nanos)),
                _ => {
                    self.add_alike(tag, 1, nanos.into(), nanos);
                    words[durations] = nanos;
                    durations += 1;
                }
            }
        }
        &mut words[..durations]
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

    /// The tag of all the words from `least` to `most`, if they share it and it is a duration's.
    #[inline(always)]
    pub(super) fn common_tag(least: u64, most: u64) -> Option<u64> {
        Some(least >> TAG_SHIFT).filter(|tag| *tag == most >> TAG_SHIFT && *tag < CALLEES)
    }

    /// Adds `count` durations with one tag, given their sum and the longest.
    #[inline(always)]
    pub(super) fn add_alike(&mut self, tag: u64, count: u64, sum: u128, longest: u64) {
        self.outcomes[tag as usize % 4] += count;
        if (POLLED_ONCE..POLLED_AGAIN).contains(&tag) {
            self.busy += sum;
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
