//! Brings the numbers of series and of rules into the same unit.

use crate::data::{Dimension, Unit};
use crate::settings::quoted;

/// What a number in a condition counts in. Unlike a [`Unit`], it may be none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scale {
    pub(super) dimension: Option<Dimension>,
    /// As [`Unit::size`].
    size: f64,
    /// The rule spelt the unit out, so it must not be taken for any other.
    pub(super) written: bool,
}

impl Scale {
    pub(super) const NONE: Self = Self::new(None, 1);
    pub(super) const NANOSECONDS: Self = Self::new(Some(Dimension::Time), 1);
    pub(super) const TEN_THOUSANDTHS: Self = Self::new(Some(Dimension::Ratio), 1);

    const fn new(dimension: Option<Dimension>, size: u64) -> Self {
        Self {
            dimension,
            size: size as f64,
            written: false,
        }
    }

    /// For a series that declares this unit, even in a loose spelling. An unknown one is none.
    pub(super) fn named(name: &str) -> Self {
        let unit = Unit::named(name).or_else(|| Unit::in_setting(name));
        unit.map_or(Self::NONE, |unit| {
            Self::new(Some(unit.dimension), unit.size)
        })
    }

    pub(super) fn is_none(self) -> bool {
        self.dimension.is_none()
    }

    /// Whether the rule wrote it with `%`.
    pub(super) fn is_percentage(self) -> bool {
        self.written && self.dimension == Some(Dimension::Ratio)
    }

    /// What to divide a number in this scale by before it meets one in `other`, and the scale it
    /// then has. The finer side converts, since dividing by a whole number rounds correctly.
    pub(super) fn toward(self, other: Self) -> (f64, Self) {
        if self.is_percentage() && other.is_none() {
            (Unit::WHOLE as f64 / self.size, Self::NONE)
        } else if self.dimension == other.dimension && (self.size < other.size || self.written) {
            (other.size / self.size, other)
        } else {
            (1.0, self)
        }
    }
}

/// A number that a rule gives, in the base unit of its dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Quantity {
    pub(super) value: f64,
    pub(super) unit: Scale,
}

impl Quantity {
    pub(super) fn bare(value: f64) -> Self {
        Self {
            value,
            unit: Scale::NONE,
        }
    }

    /// `number` is decimal and may have an exponent; `unit` may be empty.
    pub(super) fn new(number: &str, unit: &str) -> Result<Self, String> {
        let value = number
            .parse()
            .ok()
            .filter(|value: &f64| value.abs() < 1e100);
        let value = value.ok_or_else(|| format!("{} is not a usable number", quoted(number)))?;
        if unit.is_empty() {
            return Ok(Self::bare(value));
        }
        let unit = Unit::in_setting(unit).ok_or_else(|| {
            let units = "ns, us, ms, s, min, h, B, KB, MB, GB or %";
            format!("{} is not a unit; use {units}", quoted(unit))
        })?;
        Ok(Self {
            value: times(value, unit.size),
            unit: Scale {
                written: true,
                ..Scale::new(Some(unit.dimension), 1)
            },
        })
    }
}

/// Applies the powers of ten in `size` as a shift, so that `1.1ms` is exactly 1,100,000 ns.
pub(super) fn times(value: f64, size: u64) -> f64 {
    let zeros = (1..)
        .take_while(|&n| size.is_multiple_of(10_u64.pow(n)))
        .count();
    shift(value, zeros as i32) * (size / 10_u64.pow(zeros as u32)) as f64
}

/// Moves the decimal point of the number as it prints, which multiplying would not do exactly.
pub(super) fn shift(value: f64, places: i32) -> f64 {
    format!("{value}e{places}").parse().unwrap_or(value)
}
