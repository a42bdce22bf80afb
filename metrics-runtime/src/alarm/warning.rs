//! Reasons why a rule that loaded may never fire. Each is logged once.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};

use super::expr::UnitMismatch;
use crate::settings::quoted;

pub(super) enum Warning {
    /// With a hint at the right spelling.
    Unmatched(String),
    /// The metric has series, but the rule's labels and filters pass none.
    FilteredOut,
    /// The metric is an aggregation rule, and none of them has had an event.
    NoEvents,
    Unpaired,
    /// With the input that the series cannot serve.
    LacksStatistic(String),
    Units(UnitMismatch),
    MixedUnits,
    Full(usize),
    OverBudget,
}

#[derive(Default)]
pub(super) struct Warnings {
    raised: HashSet<Discriminant<Warning>>,
    /// Each completes a sentence that starts with the rule's name.
    pub(super) unlogged: Vec<String>,
}

impl Warnings {
    /// Keeps the first of each kind. `about` is the metric or series that it concerns, if any.
    pub(super) fn raise(&mut self, warning: Warning, about: &str) {
        if !self.raised.insert(discriminant(&warning)) {
            return;
        }
        let (it, unmatched) = (quoted(about), "matches no metric so far");
        self.unlogged.push(match warning {
            Warning::Unmatched(hint) => format!("{unmatched}: nothing is named {it}{hint}"),
            Warning::FilteredOut => {
                format!("{unmatched}: no series of {it} passes its labels and filters")
            }
            Warning::NoEvents => format!("{unmatched}: no event has been dispatched to {it}"),
            Warning::Unpaired => "has metrics that share no entity or set of labels so far; \
                `aggregate_labels` merges away the labels that differ"
                .to_owned(),
            Warning::LacksStatistic(input) => {
                format!("asks for {}, which {it} does not have", quoted(&input))
            }
            Warning::Units(UnitMismatch::WrongUnit) => format!(
                "cannot judge {it}: its number has a unit that the series does not count in"
            ),
            Warning::Units(UnitMismatch::BareNanoseconds) => format!(
                "compares the duration of {it} with a bare number, which means nanoseconds; add a \
                 unit, as in `30ms`"
            ),
            Warning::MixedUnits => format!("leaves out series of {it} whose units differ"),
            Warning::OverBudget => format!(
                "leaves further series unwatched, because all rules together have reached their \
                 limit of {} MB; narrow them or shorten their periods",
                super::budget::MEGABYTES
            ),
            Warning::Full(rows) => format!(
                "has reached its limit of {rows} rows and leaves further series unwatched; narrow \
                 it or shorten its period"
            ),
        });
    }
}
