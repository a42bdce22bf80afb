//! The one table of units, which every format, exporter, alarm and setting reads.

use super::digits::significant;

/// A unit of time, size or ratio that reporters can convert.
///
/// ```
/// use metertree::data::Unit;
///
/// assert_eq!(Unit::NANOSECOND.format(1_900_000.0), "1.9ms");
/// assert_eq!(Unit::named("bytes").unwrap().format(1536.0), "1.5KiB");
/// assert_eq!(Unit::named("rows"), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    pub(crate) dimension: Dimension,
    /// How many nanoseconds, bytes or ten-thousandths make one.
    pub(crate) size: u64,
    /// What a series may declare, from the symbol to the plural. Prometheus puts any other
    /// spelling into the metric's name, so adding one here renames the metrics that use it.
    names: &'static str,
    /// Further spellings for configuration and rule files.
    aliases: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dimension {
    Time,
    Size,
    Ratio,
}

use Dimension::{Ratio, Size, Time};

const SECOND: u64 = 1_000_000_000;

#[rustfmt::skip]
const UNITS: &[Unit] = &[
    unit(Time, 1, "ns nanos nanoseconds", "nano nanosecond"),
    unit(Time, 1_000, "\u{b5}s \u{3bc}s us micros microseconds", "micro microsecond"),
    unit(Time, 1_000_000, "ms millis milliseconds", "milli millisecond"),
    unit(Time, SECOND, "s sec secs seconds", "second"),
    unit(Time, 60 * SECOND, "min minutes", "mins minute"),
    unit(Time, 3_600 * SECOND, "h hours", "hr hrs hour"),
    unit(Time, 86_400 * SECOND, "d days", "day"),
    unit(Size, 1, "B By byte bytes", ""),
    unit(Size, 1 << 10, "KiB", "kb"),
    unit(Size, 1 << 20, "MiB", "mb"),
    unit(Size, 1 << 30, "GiB", "gb"),
    unit(Size, 1 << 40, "", "tb tib"),
    unit(Size, 1_000, "kB kilobytes", ""),
    unit(Size, 1_000_000, "MB megabytes", ""),
    unit(Size, 1_000_000_000, "GB gigabytes", ""),
    unit(Ratio, 100, "% percent", ""),
];

const fn unit(dimension: Dimension, size: u64, names: &'static str, aliases: &'static str) -> Unit {
    Unit {
        dimension,
        size,
        names,
        aliases,
    }
}

impl Unit {
    /// The unit of timers and functions.
    pub const NANOSECOND: Self = UNITS[0];

    /// The unit of a series that declares `name`, such as `ms`, `seconds`, `KiB` or `%`. Letter
    /// case matters, and `kB`, `MB` and `GB` are powers of 1,000.
    pub fn named(name: &str) -> Option<Self> {
        let is_named = |unit: &Self| unit.names().any(|known| known == name);
        UNITS.iter().copied().find(is_named)
    }

    /// `value` of this unit for people to read: to three digits, and in a larger or smaller unit
    /// where that is shorter, as in `412µs` or `1.5KiB`.
    pub fn format(self, value: f64) -> String {
        let base = value * self.size as f64;
        match self.dimension {
            _ if value == 0.0 || !value.is_finite() => format!("{}{}", value + 0.0, self.symbol()),
            Time => {
                let fits = |unit: &&Self| base.abs() / (unit.size as f64) < 999.5;
                let unit = UNITS[..3].iter().find(fits).unwrap_or(&Self::SECOND);
                let value = base / unit.size as f64;
                let precision = match value.abs() {
                    ..10.0 => 100.0,
                    10.0..100.0 => 10.0,
                    _ => 1.0,
                };
                let rounded = (value * precision).round() / precision;
                format!("{rounded}{}", unit.symbol())
            }
            Size => {
                let (mut value, mut symbol) = (base, "B");
                for larger in ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"] {
                    if value.abs() >= 1023.5 {
                        (value, symbol) = (value / 1024.0, larger);
                    }
                }
                significant(value, 3) + symbol
            }
            Ratio => significant(value, 3) + self.symbol(),
        }
    }

    pub(crate) const SECOND: Self = UNITS[3];

    pub(crate) fn names(self) -> impl DoubleEndedIterator<Item = &'static str> {
        self.names.split_whitespace()
    }

    fn symbol(self) -> &'static str {
        self.names().next().unwrap_or_default()
    }
}

#[cfg(feature = "report")]
impl Unit {
    /// The size of 100 %.
    #[cfg(any(feature = "alarms", feature = "prometheus"))]
    pub(crate) const WHOLE: u64 = 10_000;
    pub(crate) const MILLISECOND: Self = UNITS[2];

    /// Every spelling that configuration and rule files may use, in any letter case. Sizes there
    /// are powers of 1,024, so the decimal units are left out.
    pub(crate) fn spellings() -> impl Iterator<Item = (&'static str, Self)> {
        let is_decimal = |unit: &Self| unit.dimension == Size && !unit.size.is_power_of_two();
        let units = UNITS.iter().filter(move |unit| !is_decimal(unit));
        units.flat_map(|&unit| {
            let all = unit.names().chain(unit.aliases.split_whitespace());
            all.map(move |name| (name, unit))
        })
    }

    /// The unit that `name` stands for in a configuration or rule file.
    pub(crate) fn in_setting(name: &str) -> Option<Self> {
        let found = Self::spellings().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, unit)| unit)
    }

    /// The units of time, each under its plural.
    pub(crate) fn of_time() -> impl Iterator<Item = (&'static str, Self)> {
        let units = UNITS.iter().filter(|unit| unit.dimension == Time);
        units.map(|&unit| (unit.plural(), unit))
    }

    pub(crate) fn plural(self) -> &'static str {
        self.names().next_back().unwrap_or_default()
    }
}
