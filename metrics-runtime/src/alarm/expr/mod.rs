//! The one tree that threshold, expression and composite rules all compile to.

mod composite;
mod cursor;
mod eval;
mod mqe;
#[cfg(test)]
mod tests;
mod threshold;

pub(super) use composite::parse_composite;
pub(super) use eval::{Evaluator, UnitMismatch};
pub(super) use mqe::parse_expression;
pub(super) use threshold::{parse_comparison, parse_metric, threshold_condition};

use super::unit::Quantity;

/// The most buckets that a window covers, and that a trend looks back.
pub(super) const MAX_BUCKETS: usize = 1440;

/// Metrics are named by their place in the rule's list of inputs.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expr {
    Number(Quantity),
    Metric(usize),
    Trend {
        input: usize,
        range: usize,
        per_second: bool,
    },
    Present(Vec<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// Turns the buckets into one value.
    Reduce(Reducer, Box<Expr>),
    /// Turns labelled rows into one, except those whose label key is listed.
    Merge(Reducer, Vec<String>, Box<Expr>),
    Each(Adjustment, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Compare(Comparison),
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Greater,
    AtLeast,
    Less,
    AtMost,
    Equal,
    Unequal,
}

/// Longer signs come before those they begin with.
const COMPARISONS: [(&str, Comparison); 6] = [
    (">=", Comparison::AtLeast),
    ("<=", Comparison::AtMost),
    ("==", Comparison::Equal),
    ("!=", Comparison::Unequal),
    (">", Comparison::Greater),
    ("<", Comparison::Less),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reducer {
    Sum,
    Count,
    Average,
    Max,
    Min,
    Latest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Adjustment {
    Abs,
    Ceil,
    Floor,
    Round(i32),
}

impl Expr {
    fn join(self, operator: Operator, right: Self) -> Self {
        Self::Binary(operator, Box::new(self), Box::new(right))
    }

    fn compare(self, comparison: Comparison, right: Quantity) -> Self {
        self.join(Operator::Compare(comparison), Self::Number(right))
    }

    /// True if none of the first `inputs` inputs has data.
    pub(super) fn absent(inputs: usize) -> Self {
        Self::Present((0..inputs).map(Self::Metric).collect())
            .compare(Comparison::Equal, Quantity::bare(0.0))
    }

    pub(super) fn or(self, other: Self) -> Self {
        self.join(Operator::Or, other)
    }

    /// How many buckets before the window its trends need.
    pub(super) fn lookback(&self) -> usize {
        match self {
            Self::Trend { range, .. } => *range,
            _ => self
                .operands()
                .into_iter()
                .map(Self::lookback)
                .max()
                .unwrap_or(0),
        }
    }

    pub(super) fn tests_presence(&self) -> bool {
        matches!(self, Self::Present(_)) || self.operands().into_iter().any(Self::tests_presence)
    }

    fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Number(_) | Self::Metric(_) | Self::Trend { .. } => Vec::new(),
            Self::Present(operands) => operands.iter().collect(),
            Self::Binary(_, left, right) => vec![left, right],
            Self::Reduce(_, inner) | Self::Merge(_, _, inner) | Self::Each(_, inner) => vec![inner],
        }
    }

    fn is_constant(&self) -> bool {
        !matches!(self, Self::Metric(_) | Self::Trend { .. })
            && self.operands().into_iter().all(Self::is_constant)
    }

    fn is_condition(&self) -> bool {
        matches!(
            self,
            Self::Binary(Operator::Compare(_) | Operator::And | Operator::Or, ..)
        )
    }
}

/// The place of `input` in `inputs`, where it is added if it is new.
fn index_of<T: PartialEq>(inputs: &mut Vec<T>, input: T) -> usize {
    inputs
        .iter()
        .position(|known| *known == input)
        .unwrap_or_else(|| {
            inputs.push(input);
            inputs.len() - 1
        })
}
