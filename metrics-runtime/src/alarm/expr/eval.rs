//! Evaluates a condition over one subject's windows.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use super::{Adjustment, Comparison, Expr, Operator, Reducer};
use crate::alarm::unit::{Scale, shift, times};
use crate::alarm::window::{EMPTY, Window};
use crate::data::Unit;

/// Something about the units that only shows once a rule meets a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::alarm) enum UnitMismatch {
    /// Such as `30ms` against a count. The comparison is left empty.
    WrongUnit,
    /// A bare number against nanoseconds, which is seldom meant.
    BareNanoseconds,
}

pub(in crate::alarm) struct Evaluator<'a> {
    windows: &'a [Window],
    period: usize,
    bucket: Duration,
    mismatch: Cell<Option<UnitMismatch>>,
}

type Key<'a> = Option<&'a (String, String)>;

/// At least one row. Each holds a point for every bucket, or a single value.
struct Rows<'a> {
    rows: BTreeMap<Key<'a>, Vec<f64>>,
    unit: Scale,
}

impl<'a> Evaluator<'a> {
    pub(in crate::alarm) fn new(windows: &'a [Window], period: usize, bucket: Duration) -> Self {
        Self {
            windows,
            period,
            bucket,
            mismatch: Cell::new(None),
        }
    }

    /// Whether the condition is true for any label.
    pub(in crate::alarm) fn holds(&self, condition: &Expr) -> bool {
        self.evaluate(condition).points().any(|point| point == 1.0)
    }

    pub(in crate::alarm) fn mismatch(&self) -> Option<UnitMismatch> {
        self.mismatch.get()
    }

    fn evaluate(&self, expr: &Expr) -> Rows<'a> {
        match expr {
            Expr::Number(number) => Rows::single(number.value, number.unit),
            Expr::Metric(input) => self.read(*input, |row, at| row[at]),
            &Expr::Trend {
                input,
                range,
                per_second,
            } => {
                let seconds = self.bucket.as_secs_f64() * range as f64;
                let divisor = if per_second { seconds } else { 1.0 };
                self.read(input, |row, at| (row[at] - row[at - range]) / divisor)
            }
            Expr::Present(arguments) => {
                let present = arguments.iter().any(|argument| match argument {
                    Expr::Metric(input) => self.windows[*input].idle < self.period,
                    _ => self.evaluate(argument).has_data(),
                });
                Rows::single(truth(present), Scale::NONE)
            }
            Expr::Binary(operator, left, right) => self.binary(*operator, left, right),
            Expr::Reduce(reducer, inner) => {
                let mut rows = self.evaluate(inner);
                for row in rows.rows.values_mut() {
                    *row = vec![reducer.apply(row.iter().copied())];
                }
                if *reducer == Reducer::Count {
                    rows.unit = Scale::NONE;
                }
                rows
            }
            Expr::Merge(reducer, kept, inner) => self.evaluate(inner).merge(*reducer, kept),
            Expr::Each(adjustment, inner) => self.evaluate(inner).map(|x| adjustment.apply(x)),
        }
    }

    fn read(&self, input: usize, point: impl Fn(&VecDeque<f64>, usize) -> f64) -> Rows<'a> {
        let window = &self.windows[input];
        let mut rows = BTreeMap::new();
        for (label, row) in &window.rows {
            let points = (row.len() - self.period..row.len()).map(|at| point(row, at));
            rows.insert(label.as_ref(), points.collect());
        }
        if rows.is_empty() {
            rows.insert(None, vec![EMPTY; self.period]);
        }
        Rows {
            rows,
            unit: window.unit,
        }
    }

    fn binary(&self, operator: Operator, left_expr: &Expr, right_expr: &Expr) -> Rows<'a> {
        let (mut left, mut right) = (self.evaluate(left_expr), self.evaluate(right_expr));
        // Arithmetic on percentages alone gives a percentage, which can still meet any share.
        let is_constant = left_expr.is_constant() && right_expr.is_constant();
        let of_percentage = is_constant && left.unit.is_percentage();
        if is_constant && matches!(operator, Operator::Add | Operator::Subtract) {
            left = left.beside(right.unit);
            right = right.beside(left.unit);
        }
        // `metric * 5%` is a twentieth of the metric, whatever that counts in, and `metric / 50%`
        // is twice the metric unless that is a share too.
        let (left_target, right_target) = match operator {
            Operator::Multiply if of_percentage && right.unit.is_percentage() => {
                (left.unit, Scale::NONE)
            }
            Operator::Divide if of_percentage && right.unit.is_none() => (left.unit, Scale::NONE),
            Operator::Multiply => (Scale::NONE, Scale::NONE),
            Operator::Divide if left.unit.dimension != right.unit.dimension => {
                (Scale::NONE, Scale::NONE)
            }
            _ => (right.unit, left.unit),
        };
        let (left, right) = (left.toward(left_target), right.toward(right_target));

        let scales = matches!(operator, Operator::Multiply | Operator::Divide);
        let differ = left.unit.dimension != right.unit.dimension;
        if differ && !scales && (left.unit.written || right.unit.written) {
            if left.has_data() && right.has_data() {
                self.mismatch.set(Some(UnitMismatch::WrongUnit));
            }
            return Rows::single(EMPTY, Scale::NONE);
        }
        if let (Operator::Compare(_), Expr::Number(number)) = (operator, right_expr)
            && left.unit == Scale::NANOSECONDS
            && is_unscaled(left_expr)
            && number.unit.is_none()
            && number.value != 0.0
        {
            self.mismatch.set(Some(UnitMismatch::BareNanoseconds));
        }

        let unit = match operator {
            Operator::Compare(_) | Operator::And | Operator::Or => Scale::NONE,
            Operator::Divide if !right.unit.is_none() => Scale::NONE,
            _ if left.unit.is_none() => right.unit,
            _ => left.unit,
        };
        let mut keys: BTreeSet<Key> = left.rows.keys().chain(right.rows.keys()).copied().collect();
        if keys.len() > 1 && (left.is_plain() || right.is_plain()) {
            keys.remove(&None);
        }
        let length = left.length().max(right.length());
        let combine = |key| {
            let (left, right) = (left.row(key), right.row(key));
            let points = (0..length).map(|at| operator.apply(point(left, at), point(right, at)));
            (key, points.collect())
        };
        Rows {
            rows: keys.into_iter().map(combine).collect(),
            unit,
        }
    }
}

/// A single value applies to every bucket.
fn point(row: &[f64], at: usize) -> f64 {
    row.get(at).copied().unwrap_or(row[0])
}

fn is_unscaled(expr: &Expr) -> bool {
    !matches!(expr, Expr::Binary(..)) && expr.operands().into_iter().all(is_unscaled)
}

fn truth(holds: bool) -> f64 {
    u8::from(holds).into()
}

impl<'a> Rows<'a> {
    fn single(value: f64, unit: Scale) -> Self {
        Self {
            rows: BTreeMap::from([(None, vec![value])]),
            unit,
        }
    }

    fn points(&self) -> impl Iterator<Item = f64> {
        self.rows.values().flatten().copied()
    }

    fn has_data(&self) -> bool {
        self.points().any(|point| !point.is_nan())
    }

    fn length(&self) -> usize {
        self.rows.values().map(Vec::len).max().unwrap_or(1)
    }

    fn is_plain(&self) -> bool {
        self.rows.len() == 1 && self.rows.contains_key(&None)
    }

    /// A value without labels pairs with every label.
    fn row(&self, key: Key<'a>) -> &[f64] {
        let key = key.filter(|_| !self.is_plain());
        self.rows.get(&key).map_or(&[EMPTY], Vec::as_slice)
    }

    fn map(mut self, change: impl Fn(f64) -> f64) -> Self {
        self.rows
            .values_mut()
            .flatten()
            .for_each(|point| *point = change(*point));
        self
    }

    /// Beside a percentage, a bare 1 is 100 %.
    fn beside(mut self, other: Scale) -> Self {
        if self.unit.is_none() && other.is_percentage() {
            self = self.map(|point| times(point, Unit::WHOLE));
            self.unit = other;
        }
        self
    }

    fn toward(self, other: Scale) -> Self {
        let (divisor, unit) = self.unit.toward(other);
        Self {
            unit,
            ..self.map(|point| point / divisor)
        }
    }

    fn merge(self, reducer: Reducer, kept: &[String]) -> Self {
        let length = self.length();
        let is_kept = |key: &Key| key.is_some_and(|(key, _)| kept.contains(key));
        let (mut rows, merged): (BTreeMap<_, _>, _) =
            self.rows.into_iter().partition(|(key, _)| is_kept(key));
        if !merged.is_empty() {
            let across = |at| {
                let points = merged.values().map(|row| point(row, at));
                // A bucket that no label has data for is empty, even as a sum.
                if points.clone().all(f64::is_nan) {
                    EMPTY
                } else {
                    reducer.apply(points)
                }
            };
            rows.insert(None, (0..length).map(across).collect());
        }
        Self {
            rows,
            unit: self.unit,
        }
    }
}

impl Operator {
    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            // One side can decide, whether or not the other has data.
            Self::Or if left == 1.0 || right == 1.0 => 1.0,
            Self::And if left == 0.0 || right == 0.0 => 0.0,
            _ if left.is_nan() || right.is_nan() => EMPTY,
            Self::Or => 0.0,
            Self::And => 1.0,
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => left % right,
            Self::Compare(Comparison::Greater) => truth(left > right),
            Self::Compare(Comparison::AtLeast) => truth(left >= right),
            Self::Compare(Comparison::Less) => truth(left < right),
            Self::Compare(Comparison::AtMost) => truth(left <= right),
            Self::Compare(Comparison::Equal) => truth(left == right),
            Self::Compare(Comparison::Unequal) => truth(left != right),
        }
    }
}

impl Reducer {
    fn apply(self, points: impl Iterator<Item = f64> + Clone) -> f64 {
        let points = points.filter(|point| !point.is_nan());
        match self {
            Self::Sum => points.sum(),
            Self::Count => points.count() as f64,
            Self::Average => points.clone().sum::<f64>() / points.count() as f64,
            Self::Max => points.fold(EMPTY, f64::max),
            Self::Min => points.fold(EMPTY, f64::min),
            Self::Latest => points.last().unwrap_or(EMPTY),
        }
    }
}

impl Adjustment {
    fn apply(self, point: f64) -> f64 {
        match self {
            Self::Abs => point.abs(),
            Self::Ceil => point.ceil(),
            Self::Floor => point.floor(),
            Self::Round(places) => shift(shift(point, places).round(), -places),
        }
    }
}
