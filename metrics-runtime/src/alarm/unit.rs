//! The units of series and of thresholds, and how they are brought together.

use crate::settings::quoted;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Dimension {
    #[default]
    None,
    /// Based on the nanosecond.
    Time,
    /// Based on the byte.
    Size,
    /// Based on the ten-thousandth.
    Share,
}

/// What a number counts in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Unit {
    pub(super) dimension: Dimension,
    /// How many of the dimension's base unit make one of this.
    pub(super) scale: f64,
    /// A rule spelt it out, so it must not be taken for anything else.
    pub(super) written: bool,
}

/// Names, dimension, and the scale as a factor and a power of ten. The power is applied while
/// parsing, so that `1.1ms` is exactly 1,100,000 ns.
const UNITS: [(&[&str], Dimension, f64, u8); 11] = [
    (&["ns", "nanoseconds"], Dimension::Time, 1.0, 0),
    (
        &["us", "\u{b5}s", "\u{3bc}s", "microseconds"],
        Dimension::Time,
        1.0,
        3,
    ),
    (&["ms", "milliseconds"], Dimension::Time, 1.0, 6),
    (&["s", "sec", "seconds"], Dimension::Time, 1.0, 9),
    (&["min", "minutes"], Dimension::Time, 6.0, 10),
    (&["h", "hours"], Dimension::Time, 36.0, 11),
    (&["b", "by", "bytes"], Dimension::Size, 1.0, 0),
    (&["kb", "kib"], Dimension::Size, 1024.0, 0),
    (&["mb", "mib"], Dimension::Size, 1024.0 * 1024.0, 0),
    (&["gb", "gib"], Dimension::Size, 1024.0 * 1024.0 * 1024.0, 0),
    (&["%", "percent"], Dimension::Share, 1.0, 2),
];

fn look_up(name: &str) -> Option<(Dimension, f64, u8)> {
    let is_named = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let &(_, dimension, factor, power) = UNITS.iter().find(|unit| is_named(unit.0))?;
    Some((dimension, factor, power))
}

impl Unit {
    pub(super) const NONE: Self = Self::new(Dimension::None, 1.0);
    pub(super) const NANOSECONDS: Self = Self::new(Dimension::Time, 1.0);
    pub(super) const TEN_THOUSANDTHS: Self = Self::new(Dimension::Share, 1.0);
    const WHOLE: Self = Self::new(Dimension::Share, 10_000.0);

    const fn new(dimension: Dimension, scale: f64) -> Self {
        Self {
            dimension,
            scale,
            written: false,
        }
    }

    /// The unit that a series declares. One that is not known here counts as none.
    pub(super) fn named(name: &str) -> Self {
        look_up(name).map_or(Self::NONE, |(dimension, factor, power)| {
            Self::new(dimension, factor * 10_f64.powi(power.into()))
        })
    }

    pub(super) fn is_none(self) -> bool {
        self.dimension == Dimension::None
    }

    /// What to divide a number in this unit by before it meets one in `other`, and the unit it
    /// then has. The finer side converts, since dividing by a whole number rounds correctly.
    pub(super) fn toward(self, other: Self) -> (f64, Self) {
        if self.written && self.dimension == Dimension::Share && other.is_none() {
            (Self::WHOLE.scale / self.scale, Self::NONE)
        } else if self.dimension == other.dimension && (self.scale < other.scale || self.written) {
            (other.scale / self.scale, other)
        } else {
            (1.0, self)
        }
    }
}

/// A number that a rule gives, in the base unit of its dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Quantity {
    pub(super) value: f64,
    pub(super) unit: Unit,
}

impl Quantity {
    pub(super) fn bare(value: f64) -> Self {
        Self {
            value,
            unit: Unit::NONE,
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
        let (dimension, factor, power) = look_up(unit).ok_or_else(|| {
            let units = "ns, us, ms, s, min, h, B, KB, MB, GB or %";
            format!("{} is not a unit; use {units}", quoted(unit))
        })?;
        Ok(Self {
            value: shift(value, power.into()) * factor,
            unit: Unit {
                dimension,
                scale: 1.0,
                written: true,
            },
        })
    }
}

/// Moves the decimal point of the number as it prints, which multiplying would not do exactly.
pub(super) fn shift(value: f64, places: i32) -> f64 {
    format!("{value}e{places}").parse().unwrap_or(value)
}
