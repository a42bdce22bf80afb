//! Metric names and base units.

use std::fmt::Write;

use crate::data::{Dimension, Unit};

/// Converts recorded numbers to their base unit. It is a fraction because dividing by 1e9 rounds
/// correctly, and multiplying by 1e-9 does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scale {
    times: u64,
    over: u64,
}

impl Scale {
    pub(super) const ONE: Self = Self { times: 1, over: 1 };

    pub(super) fn apply(self, value: f64) -> f64 {
        value * self.times as f64 / self.over as f64
    }
}

/// The base unit that a series is exposed in.
pub(super) struct BaseUnit {
    /// The end of the name; empty without a unit.
    pub(super) suffix: String,
    pub(super) scale: Scale,
    recorded: Option<Unit>,
}

impl BaseUnit {
    pub(super) fn of(declared: Option<&str>) -> Self {
        // `1` is how OpenTelemetry says "no unit".
        let declared = declared.filter(|unit| *unit != "1").unwrap_or_default();
        let recorded = Unit::named(declared);
        let other = identifier(&declared.replace('/', "_per_"));
        let (suffix, size, base) = match recorded.map(|unit| (unit.dimension, unit.size)) {
            Some((Dimension::Time, size)) => ("seconds", size, Unit::SECOND.size),
            Some((Dimension::Size, size)) => ("bytes", size, 1),
            Some((Dimension::Ratio, size)) => ("ratio", size, Unit::WHOLE),
            None => (other.trim_matches('_'), 1, 1),
        };
        // One of the two is always a multiple of the other.
        let (times, over) = ((size / base).max(1), (base / size).max(1));
        Self {
            suffix: suffix.to_owned(),
            scale: Scale { times, over },
            recorded,
        }
    }

    /// The nanoseconds in one recorded unit, if it measures time.
    pub(super) fn nanos(&self) -> Option<u64> {
        let unit = self.recorded?;
        (unit.dimension == Dimension::Time).then_some(unit.size)
    }

    /// `name` without this unit at its end, so that `wait_ms` can become `wait_seconds`.
    pub(super) fn strip_from<'a>(&self, name: &'a str) -> &'a str {
        let spellings = self.recorded.into_iter().flat_map(Unit::names);
        let stem = (spellings.map(|name| -> &str { name }))
            .chain([self.suffix.as_str()])
            // `wait_min` is more likely a minimum, and `shard_1` a number.
            .filter(|spelling| !matches!(*spelling, "" | "1" | "min"))
            .find_map(|spelling| without_suffix(name, spelling));
        stem.unwrap_or(name)
    }
}

/// `name` without `_suffix` at its end, provided that something is left.
pub(super) fn without_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let stem = name.strip_suffix(suffix)?.strip_suffix('_')?;
    (!stem.is_empty()).then_some(stem)
}

/// Any text as a metric or label name. Letters outside ASCII are spelt by their code, because as
/// underscores all the words of a script would clash.
pub(super) fn identifier(text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    if !text.starts_with(|c: char| !c.is_ascii_digit()) {
        name.push('_');
    }
    for c in text.chars() {
        if c.is_ascii_alphanumeric() {
            name.push(c);
        } else if c.is_alphanumeric() {
            let _ = write!(name, "_u{:04x}", u32::from(c));
        } else {
            name.push('_');
        }
    }
    name
}

/// Escapes backslashes and newlines, and quotes too unless they are ordinary in that place.
pub(super) fn push_escaped(out: &mut String, text: &str, quotes: bool) {
    for c in text.chars() {
        match c {
            '\\' => out.push_str(r"\\"),
            '\n' => out.push_str(r"\n"),
            '"' if quotes => out.push_str("\\\""),
            c => out.push(c),
        }
    }
}
