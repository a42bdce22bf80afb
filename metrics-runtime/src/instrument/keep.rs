//! The values that a call carries because its attribute has `keep`.

#![expect(
    private_interfaces,
    reason = "generated code only passes a series along"
)]

use super::site::Series;
use super::span::Subject;
use crate::cell::Kept;
use crate::id::label::Label;
use crate::metric::Function;

/// A series, with `K` values of one call.
pub struct Keeping<S, const K: usize> {
    series: S,
    values: [Kept; K],
}

#[inline(always)]
pub fn keep<S: Series, const K: usize>(
    series: Option<S>,
    values: [Kept; K],
) -> Option<Keeping<S, K>> {
    Some(Keeping {
        series: series?,
        values,
    })
}

#[inline(always)]
pub fn kept<T: Label + ?Sized>(value: &T) -> Kept {
    match value.__integer() {
        Some(number) => Kept::integer(number),
        None => Kept::text(value.__label().as_str()),
    }
}

impl<S: Series, const K: usize> Series for Keeping<S, K> {
    const KIND: u8 = S::KIND;

    #[inline(always)]
    fn function(&self) -> &Function {
        self.series.function()
    }

    #[inline(always)]
    fn subject(&self) -> Subject {
        self.series.subject()
    }

    #[inline(always)]
    fn kept(&self) -> (&'static [&'static str], &[Kept]) {
        (self.series.kept().0, &self.values)
    }

    #[inline]
    fn relabelled(self, values: &[&str]) -> Self {
        Self {
            series: self.series.relabelled(values),
            ..self
        }
    }

    fn duplicate(&self) -> Self {
        Self {
            series: self.series.duplicate(),
            values: self.values,
        }
    }
}
