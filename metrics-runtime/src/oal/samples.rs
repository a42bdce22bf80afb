//! Where one series' samples wait to be read.
//!
//! A sample is a single write, so a read never sees a sum without its count.

use std::collections::BTreeMap;
use std::sync::Arc;

use portable_atomic::AtomicU128;
use portable_atomic::Ordering::Relaxed;

use super::function::{self, Accumulator, Function, Total};
use super::slots::Slots;
use crate::cell::{DistributionCell, PairCell, SumCell, WaitBudget};
use crate::family::{Lookup, Table};
use crate::id::text;
use crate::sync::Lock;

/// The cells that one function records into. A method meant for another function does nothing.
pub(super) enum Samples {
    Count(SumCell),
    Total(PairCell),
    /// The count, then the bits of the sum. Floats do not wrap, so a running total would lose
    /// precision; this one shared word is emptied instead.
    Real(AtomicU128),
    Range(DistributionCell),
    /// Bit 1 of a value is the numerator's condition, and bit 0 the denominator's.
    Rate(DistributionCell),
    Slots {
        width: i64,
        lowest: i64,
        highest: i64,
        slots: Box<Slots>,
    },
    Labels(Box<Table<Labelled>>),
}

pub(super) struct Labelled {
    label: Lock<Arc<str>>,
    total: PairCell,
}

impl Samples {
    pub(super) fn new(function: Function) -> Self {
        let slots = |width: u32, lowest, highest| Self::Slots {
            width: width.max(1).into(),
            lowest,
            highest,
            slots: Box::new(Slots::new()),
        };
        match function {
            Function::Count | Function::Cpm => Self::Count(SumCell::new()),
            Function::Sum | Function::LongAvg | Function::Percent | Function::Apdex => {
                Self::Total(PairCell::new())
            }
            Function::DoubleAvg => Self::Real(AtomicU128::new(0)),
            Function::Max | Function::Min | Function::MaxDouble | Function::MinDouble => {
                Self::Range(DistributionCell::new())
            }
            Function::Rate => Self::Rate(DistributionCell::new()),
            Function::Percentile { precision } => slots(precision, i64::MIN, i64::MAX),
            Function::Histogram { step, steps } => slots(step, 0, steps.into()),
            Function::LabelCount { max_labels } | Function::LabelAvg { max_labels } => {
                Self::Labels(Box::new(Table::new(max_labels as usize)))
            }
        }
    }

    #[inline]
    pub(super) fn count(&self) {
        if let Self::Count(cell) = self {
            cell.add(1);
        }
    }

    /// Inlined into each statement, whose branch is then always the same.
    #[inline(always)]
    pub(super) fn integer(&self, value: i64) {
        match self {
            Self::Total(cell) => add(cell, value),
            _ => self.distribute(value),
        }
    }

    fn distribute(&self, value: i64) {
        match self {
            Self::Range(cell) => record(cell, function::from_integer(value)),
            Self::Slots {
                width,
                lowest,
                highest,
                slots,
            } => slots.record((value / width).clamp(*lowest, *highest)),
            _ => {}
        }
    }

    #[inline]
    pub(super) fn float(&self, value: f64) {
        match self {
            Self::Range(cell) => record(cell, function::from_float(value)),
            Self::Real(word) => {
                let _ = word.fetch_update(Relaxed, Relaxed, |before| {
                    let (count, sum) = unpack(before);
                    Some(
                        u128::from(count.wrapping_add(1)) << 64
                            | u128::from((sum + value).to_bits()),
                    )
                });
            }
            _ => {}
        }
    }

    #[inline]
    pub(super) fn rate(&self, numerator: bool, denominator: bool) {
        if let Self::Rate(cell) = self {
            record(cell, u64::from(numerator) << 1 | u64::from(denominator));
        }
    }

    /// Returns false if the label is one too many.
    pub(super) fn labelled(&self, label: &str, value: i64) -> bool {
        let Self::Labels(table) = self else {
            return true;
        };
        let create = || Labelled {
            label: Lock::default(),
            total: PairCell::new(),
        };
        let bind = |new: &Labelled| *new.label.lock() = text::cut(label).into();
        match table.find(&[label]).map_or_else(
            || table.find_or_insert(&[label], create, bind),
            Lookup::Found,
        ) {
            Lookup::Found(labelled) => add(&labelled.total, value),
            Lookup::Busy => crate::cell::count_dropped_event(),
            Lookup::Full => return false,
        }
        true
    }

    /// The samples since the last call. Must not run twice at once.
    pub(super) fn drain(&self, wait: &mut WaitBudget) -> Option<Accumulator> {
        match self {
            Self::Count(cell) => Some(cell.drain())
                .filter(|count| *count > 0)
                .map(|count| Accumulator::Total(Total { count, sum: 0 })),
            Self::Total(cell) => total(cell).map(Accumulator::Total),
            Self::Real(word) => {
                let (count, sum) = unpack(word.swap(0, Relaxed));
                (count > 0).then_some(Accumulator::Real(count, sum))
            }
            Self::Range(cell) => cell
                .drain(wait)
                .map(|all| Accumulator::Range(all.min(), all.max())),
            Self::Rate(cell) => cell.drain(wait).map(|all| {
                let having = |bit: u64| -> u64 {
                    all.buckets()
                        .filter(|(values, _)| values.start() & bit != 0)
                        .map(|(_, count)| count)
                        .sum()
                };
                Accumulator::Total(Total {
                    count: having(1),
                    sum: having(2).into(),
                })
            }),
            Self::Slots { slots, .. } => Some(slots.drain(wait))
                .filter(|slots| !slots.is_empty())
                .map(Accumulator::Slots),
            Self::Labels(table) => {
                let mut labels = BTreeMap::new();
                table.for_each(|each| {
                    labels
                        .extend(total(&each.total).map(|total| (each.label.lock().clone(), total)))
                });
                (!labels.is_empty()).then_some(Accumulator::Labels(labels))
            }
        }
    }

    /// Forgets samples and labels.
    pub(super) fn clear(&self) {
        self.drain(&mut WaitBudget::new());
        if let Self::Labels(table) = self {
            table.mark_removed_where(|_| true);
            table.sweep(|_| true);
        }
    }
}

#[inline]
pub(super) fn record(cell: &DistributionCell, value: u64) {
    if !cell.try_record(value) {
        cell.record_slowly(value);
    }
}

#[inline]
fn add(cell: &PairCell, value: i64) {
    if !cell.try_add(value, 1) {
        cell.add_slowly(value, 1);
    }
}

fn total(cell: &PairCell) -> Option<Total> {
    let (sum, count) = cell.drain();
    (count > 0).then(|| Total {
        count: count.cast_unsigned(),
        sum: sum.into(),
    })
}

fn unpack(word: u128) -> (u64, f64) {
    ((word >> 64) as u64, f64::from_bits(word as u64))
}
