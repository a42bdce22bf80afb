//! Exact numbers, and the walk that finds them in a gauge's map.

use std::fmt;

use super::{Datum, Statistic};

/// How deep in a map numbers are looked for.
const MAX_DEPTH: usize = 8;

/// The percentiles that aggregation rules give, and that a list of thresholds tests.
pub(crate) const AGGREGATED_RANKS: [u8; 5] = [50, 75, 90, 95, 99];

/// The label under which a map holds percentiles, as in `p=99`.
pub(crate) const PERCENTILE_LABEL: &str = "p";

/// An integer that stays exact, or a float. It prints in plain decimals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub(crate) fn as_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// None if it has a fraction.
    #[cfg(feature = "report")]
    pub(crate) fn whole(self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(value),
            Self::Float(value) => {
                (value.fract() == 0.0 && value.abs() < 1e38).then_some(value as i128)
            }
        }
    }

    /// Without NaN, the infinities and `-0`, which many back ends refuse.
    pub(crate) fn finite(self) -> Option<Self> {
        match self {
            Self::Float(value) => value.is_finite().then_some(Self::Float(value + 0.0)),
            int => Some(int),
        }
    }
}

impl From<u64> for Number {
    fn from(value: u64) -> Self {
        Self::Int(value.into())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
        }
    }
}

/// The key of a number in a map. Nested keys are joined by dots.
pub(crate) struct Key(pub(crate) String);

impl Key {
    pub(crate) fn of_percentile(rank: u8) -> Self {
        Self(format!("{PERCENTILE_LABEL}={rank}"))
    }

    /// The two sides of a key such as `status=200`.
    pub(crate) fn label(&self) -> Option<(&str, &str)> {
        self.0.split_once('=')
    }

    pub(crate) fn percentile(&self) -> Option<Statistic> {
        let (_, rank) = self.label().filter(|label| label.0 == PERCENTILE_LABEL)?;
        Statistic::percentile(rank)
    }
}

impl Datum {
    /// A number as it is; a boolean as 1 or 0.
    pub(crate) fn number(&self) -> Option<Number> {
        match *self {
            Self::Int(value) => Some(Number::Int(value.into())),
            Self::UInt(value) => Some(value.into()),
            _ => self.as_f64().map(Number::Float),
        }
    }

    /// The numbers in a map, in order. Anything but a map has none.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = (Key, Number)> {
        self.leaves(MAX_DEPTH, |path, key| format!("{path}.{key}"))
            .filter_map(|(path, leaf)| Some((Key(path.get(1..)?.to_owned()), leaf.number()?)))
    }

    /// Every value down to `max_depth` that is not itself a map, with its path. That starts
    /// empty, and `join` adds each key to it.
    pub(crate) fn leaves(
        &self,
        max_depth: usize,
        mut join: impl FnMut(&str, &str) -> String,
    ) -> impl Iterator<Item = (String, &Self)> {
        let mut pending = vec![(String::new(), self, 0)];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    (path, Self::Map(entries), depth) if depth < max_depth => {
                        let first = pending.len();
                        for (key, value) in entries.iter() {
                            pending.push((join(&path, key), value, depth + 1));
                        }
                        pending[first..].reverse();
                    }
                    (_, Self::Map(_), _) => {}
                    (path, leaf, _) => return Some((path, leaf)),
                }
            }
        })
    }
}
