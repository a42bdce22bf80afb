//! Reasons why a rule that loaded may never fire. Each is logged once.

use std::collections::HashSet;
use std::fmt;
use std::mem::{Discriminant, discriminant};

use super::expr::UnitMismatch;
use crate::settings::quoted;

pub(super) enum Warning {
    /// The metric, and a hint at the right spelling.
    Unmatched(String, String),
    /// The metric has series, but the rule's labels and filters pass none.
    FilteredOut(String),
    /// The metric is an aggregation rule, and none of them has had an event.
    NoEvents(String),
    Unpaired,
    /// The series, and the input that it cannot serve.
    LacksStatistic(String, String),
    Units(UnitMismatch, String),
    MixedUnits(String),
    Full(usize),
}

#[derive(Default)]
pub(super) struct Warnings {
    raised: HashSet<Discriminant<Warning>>,
    pub(super) unlogged: Vec<Warning>,
}

impl Warnings {
    /// Keeps the first of each kind.
    pub(super) fn raise(&mut self, warning: Warning) {
        if self.raised.insert(discriminant(&warning)) {
            self.unlogged.push(warning);
        }
    }
}

/// Completes a sentence that starts with the rule's name.
impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmatched(metric, hint) => {
                write!(
                    f,
                    "matches no metric so far: nothing is named {}{hint}",
                    quoted(metric)
                )
            }
            Self::FilteredOut(metric) => write!(
                f,
                "matches no metric so far: no series of {} passes its labels and filters",
                quoted(metric)
            ),
            Self::NoEvents(metric) => write!(
                f,
                "matches no metric so far: no event has been dispatched to {}",
                quoted(metric)
            ),
            Self::Unpaired => f.write_str(
                "has metrics that share no entity or set of labels so far; `aggregate_labels` \
                 merges away the labels that differ",
            ),
            Self::LacksStatistic(series, input) => {
                write!(
                    f,
                    "asks for {}, which {} does not have",
                    quoted(input),
                    quoted(series)
                )
            }
            Self::Units(UnitMismatch::WrongUnit, subject) => write!(
                f,
                "cannot judge {}: its number has a unit that the series does not count in",
                quoted(subject)
            ),
            Self::Units(UnitMismatch::BareNanoseconds, subject) => write!(
                f,
                "compares the duration of {} with a bare number, which means nanoseconds; add a \
                 unit, as in `30ms`",
                quoted(subject)
            ),
            Self::MixedUnits(subject) => {
                write!(
                    f,
                    "leaves out series of {} whose units differ",
                    quoted(subject)
                )
            }
            Self::Full(rows) => write!(
                f,
                "has reached its limit of {rows} rows and leaves further series unwatched; narrow \
                 it or shorten its period"
            ),
        }
    }
}
