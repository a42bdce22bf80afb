//! Metric names and base units.

use std::fmt::Write;

pub(super) const NANOS_PER_SECOND: u64 = 1_000_000_000;
const SECONDS: &str = "seconds";

/// Spellings of a unit, its base unit, and the fraction of the base unit that one of it makes.
const KNOWN_UNITS: &[(&[&str], &str, u64, u64)] = &[
    (
        &["ns", "nanos", "nanoseconds"],
        SECONDS,
        1,
        NANOS_PER_SECOND,
    ),
    (
        &["us", "\u{b5}s", "\u{3bc}s", "micros", "microseconds"],
        SECONDS,
        1,
        1_000_000,
    ),
    (&["ms", "millis", "milliseconds"], SECONDS, 1, 1_000),
    (&["s", "sec", "secs", "seconds"], SECONDS, 1, 1),
    (&["min", "minutes"], SECONDS, 60, 1),
    (&["h", "hours"], SECONDS, 3_600, 1),
    (&["d", "days"], SECONDS, 86_400, 1),
    (&["B", "By", "byte", "bytes"], "bytes", 1, 1),
    (&["kB", "kilobytes"], "bytes", 1_000, 1),
    (&["MB", "megabytes"], "bytes", 1_000_000, 1),
    (&["GB", "gigabytes"], "bytes", 1_000_000_000, 1),
    (&["KiB"], "bytes", 1 << 10, 1),
    (&["MiB"], "bytes", 1 << 20, 1),
    (&["GiB"], "bytes", 1 << 30, 1),
    (&["%", "percent"], "ratio", 1, 100),
    (&["", "1"], "", 1, 1),
];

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

/// The unit that a series is exposed in.
pub(super) struct Unit {
    /// The end of the name; empty without a unit.
    pub(super) suffix: String,
    pub(super) scale: Scale,
    spellings: &'static [&'static str],
}

impl Unit {
    pub(super) fn of(declared: Option<&str>) -> Self {
        let declared = declared.unwrap_or_default();
        let known = KNOWN_UNITS.iter().find(|unit| unit.0.contains(&declared));
        match known {
            Some(&(spellings, base, times, over)) => Self {
                suffix: base.to_owned(),
                scale: Scale { times, over },
                spellings,
            },
            None => Self {
                suffix: (identifier(&declared.replace('/', "_per_")).trim_matches('_')).to_owned(),
                scale: Scale::ONE,
                spellings: &[],
            },
        }
    }

    /// The nanoseconds in one recorded unit, if it measures time.
    pub(super) fn nanos(&self) -> Option<u64> {
        (self.suffix == SECONDS).then(|| NANOS_PER_SECOND / self.scale.over * self.scale.times)
    }

    /// `name` without this unit at its end, so that `wait_ms` can become `wait_seconds`.
    pub(super) fn strip_from<'a>(&self, name: &'a str) -> &'a str {
        let spellings = self.spellings.iter().copied().chain([self.suffix.as_str()]);
        let stem = spellings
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
