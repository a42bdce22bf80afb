//! The functions: what each accumulates, and the value that it gives.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::data::Datum;
use crate::data::number::{AGGREGATED_RANKS as RANKS, Key};

/// What `percent`, `rate` and `apdex` give for "all".
const WHOLE: i128 = 10_000;

/// The function that ends a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the OAL function of that name")]
pub enum Function {
    Count,
    Cpm,
    Sum,
    LongAvg,
    Max,
    Min,
    DoubleAvg,
    MaxDouble,
    MinDouble,
    Percent,
    Rate,
    Apdex,
    Percentile { precision: u32 },
    Histogram { step: u32, steps: u32 },
    LabelCount { max_labels: u32 },
    LabelAvg { max_labels: u32 },
}

/// What a function keeps of one or more samples. Two of them merge, so minutes add up to hours.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Accumulator {
    Total(Total),
    /// The count and the sum of floats.
    Real(u64, f64),
    /// The smallest and largest sample, mapped to `u64` in a way that keeps their order.
    Range(u64, u64),
    /// The number of samples in each slot that has any.
    Slots(BTreeMap<i64, u64>),
    Labels(BTreeMap<Arc<str>, Total>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Total {
    pub(super) count: u64,
    pub(super) sum: i128,
}

impl Total {
    fn add(&mut self, more: Self) {
        self.count = self.count.saturating_add(more.count);
        self.sum = self.sum.saturating_add(more.sum);
    }

    fn mean_times(self, factor: i128) -> i128 {
        self.sum
            .saturating_mul(factor)
            .checked_div(self.count.into())
            .unwrap_or(0)
    }
}

/// A function's value. It is smaller than a `Datum`, which repeats a map's keys in every bucket.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Evaluated {
    One(Datum),
    Ranks(Box<[i64; RANKS.len()]>),
    Steps(Box<[(i64, u64)]>),
    Labelled(Box<[(Arc<str>, i128)]>),
}

impl Function {
    /// Whether the value is in the unit of the field that it was made from.
    pub(super) fn keeps_unit(self) -> bool {
        !self.is_share()
            && !matches!(
                self,
                Self::Count | Self::Cpm | Self::Histogram { .. } | Self::LabelCount { .. }
            )
    }

    /// Whether the value is in ten-thousandths.
    pub(crate) fn is_share(self) -> bool {
        matches!(self, Self::Percent | Self::Rate | Self::Apdex)
    }

    /// Whether a longer interval gives a larger value.
    #[cfg(feature = "alarms")]
    pub(crate) fn is_total(self) -> bool {
        matches!(
            self,
            Self::Count | Self::Sum | Self::Histogram { .. } | Self::LabelCount { .. }
        )
    }

    /// The value of the samples that came in over `elapsed`.
    pub(super) fn evaluate(self, accumulator: &Accumulator, elapsed: Duration) -> Evaluated {
        match (accumulator, self) {
            (Accumulator::Total(total), _) => Evaluated::One(self.of_total(*total, elapsed).into()),
            (Accumulator::Real(count, sum), _) => Evaluated::One((sum / *count as f64).into()),
            (Accumulator::Range(min, _), Self::Min) => Evaluated::One(to_integer(*min).into()),
            (Accumulator::Range(_, max), Self::Max) => Evaluated::One(to_integer(*max).into()),
            (Accumulator::Range(min, _), Self::MinDouble) => Evaluated::One(to_float(*min).into()),
            (Accumulator::Range(_, max), _) => Evaluated::One(to_float(*max).into()),
            (Accumulator::Slots(slots), Self::Percentile { precision }) => Evaluated::Ranks(
                Box::new(RANKS.map(|rank| slot_at(slots, rank).saturating_mul(precision.into()))),
            ),
            (Accumulator::Slots(slots), _) => Evaluated::Steps(slots.clone().into_iter().collect()),
            (Accumulator::Labels(labels), _) => Evaluated::Labelled(
                labels
                    .iter()
                    .map(|(label, total)| (label.clone(), self.of_total(*total, elapsed)))
                    .collect(),
            ),
        }
    }

    fn of_total(self, total: Total, elapsed: Duration) -> i128 {
        match self {
            Self::Cpm => per_minute(total.count, elapsed),
            Self::Sum => total.sum,
            Self::LongAvg => total.mean_times(1),
            Self::LabelAvg { .. } if total.sum > 0 => total.mean_times(1).max(1),
            Self::LabelAvg { .. } => total.mean_times(1),
            Self::Percent | Self::Rate => total.mean_times(WHOLE),
            // A satisfied request scores 2, a tolerating one 1.
            Self::Apdex => total.mean_times(WHOLE / 2),
            _ => total.count.into(),
        }
    }

    pub(super) fn datum(self, evaluated: &Evaluated) -> Datum {
        match (evaluated, self) {
            (Evaluated::One(datum), _) => datum.clone(),
            (Evaluated::Ranks(values), _) => Datum::map(
                RANKS
                    .iter()
                    .map(|rank| Key::of_percentile(*rank).0)
                    .zip(**values),
            ),
            (Evaluated::Steps(counts), Self::Histogram { step, steps }) => {
                Datum::map((0..=i64::from(steps)).map(|slot| {
                    let count = counts
                        .binary_search_by_key(&slot, |count| count.0)
                        .map_or(0, |at| counts[at].1);
                    ((slot * i64::from(step)).to_string(), count)
                }))
            }
            (Evaluated::Steps(_), _) => Datum::Null,
            (Evaluated::Labelled(values), _) => Datum::map(
                values
                    .iter()
                    .map(|(label, value)| (format!("n={label}"), *value)),
            ),
        }
    }
}

impl Accumulator {
    /// Adds `more` to `sum`. The two come from the same function.
    pub(super) fn accumulate(sum: &mut Option<Self>, more: &Self) {
        match (sum, more) {
            (Some(Self::Total(own)), Self::Total(more)) => own.add(*more),
            (Some(Self::Real(count, sum)), Self::Real(more, added)) => {
                *count = count.saturating_add(*more);
                *sum += added;
            }
            (Some(Self::Range(min, max)), Self::Range(low, high)) => {
                (*min, *max) = (*low.min(min), *high.max(max));
            }
            (Some(Self::Slots(own)), Self::Slots(more)) => {
                for (slot, count) in more {
                    let own = own.entry(*slot).or_default();
                    *own = own.saturating_add(*count);
                }
            }
            (Some(Self::Labels(own)), Self::Labels(more)) => {
                for (label, total) in more {
                    own.entry(label.clone()).or_default().add(*total);
                }
            }
            (sum, more) => *sum = Some(more.clone()),
        }
    }
}

/// The lowest slot whose cumulative count reaches `rank` percent of all, rounded half up.
fn slot_at(slots: &BTreeMap<i64, u64>, rank: u8) -> i64 {
    let all: u128 = slots.values().copied().map(u128::from).sum();
    let target = (all * u128::from(rank) + 50) / 100;
    let mut seen = 0;
    let reached = slots.iter().find(|(_, count)| {
        seen += u128::from(**count);
        seen >= target
    });
    reached.map_or(0, |(slot, _)| *slot)
}

/// The division truncates, so a reporter that woke a millisecond late would turn 67 calls in a
/// minute into 66. Within 1 % of whole seconds, an interval therefore counts as those seconds.
fn per_minute(count: u64, elapsed: Duration) -> i128 {
    const SECOND: u128 = 1_000_000_000;
    let measured = elapsed.as_nanos();
    let rounded = (measured + SECOND / 2) / SECOND * SECOND;
    let nanos = if rounded.abs_diff(measured) <= rounded / 100 {
        rounded
    } else {
        measured
    };
    (u128::from(count) * 60 * SECOND)
        .checked_div(nanos)
        .unwrap_or(count.into()) as i128
}

const SIGN: u64 = 1 << 63;

/// Keeps order.
#[inline]
pub(super) fn from_integer(value: i64) -> u64 {
    value.cast_unsigned() ^ SIGN
}

fn to_integer(ordered: u64) -> i64 {
    (ordered ^ SIGN).cast_signed()
}

/// Keeps order.
#[inline]
pub(super) fn from_float(value: f64) -> u64 {
    if value.is_sign_negative() {
        !value.to_bits()
    } else {
        value.to_bits() ^ SIGN
    }
}

fn to_float(ordered: u64) -> f64 {
    f64::from_bits(if ordered & SIGN == 0 {
        !ordered
    } else {
        ordered ^ SIGN
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_per_minute_survive_a_late_reader() {
        let over = |count, millis| per_minute(count, Duration::from_millis(millis));
        assert_eq!([over(67, 60_003), over(67, 59_990), over(67, 0)], [67; 3]);
        assert_eq!(
            [over(10, 1_002), over(10, 1_500), over(10, 250)],
            [600, 400, 2400]
        );
    }

    #[test]
    fn the_mappings_keep_order_and_can_be_undone() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let (a, b) = (
                random.i64(..) >> random.u32(..64),
                random.i64(..) >> random.u32(..64),
            );
            assert_eq!(from_integer(a).cmp(&from_integer(b)), a.cmp(&b));
            assert_eq!(to_integer(from_integer(a)), a);

            let (a, b) = (
                f64::from_bits(random.u64(..)),
                f64::from_bits(random.u64(..)),
            );
            assert_eq!(from_float(a).cmp(&from_float(b)), a.total_cmp(&b));
            assert_eq!(to_float(from_float(a)).to_bits(), a.to_bits());
        }
    }
}
