//! One key with its value and its place of origin.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use super::spelling::{normalize, printable};
use crate::Error;

/// Where a key was set, for error messages.
#[derive(Clone)]
pub(crate) enum Origin {
    Code,
    /// A line of YAML text, which may or may not have come from a file.
    #[cfg_attr(not(feature = "config"), expect(dead_code))]
    Line(Option<Arc<Path>>, usize),
    /// The name of an environment variable.
    Environment(String),
}

impl Origin {
    /// An error that says where, and under which key.
    pub(crate) fn error(&self, key: Option<&str>, why: impl Display) -> Error {
        let error = Error::new(why);
        let keyed = |error: Error| match key {
            Some(key) => error.for_key(printable(key)),
            None => error,
        };
        match self {
            Self::Code => keyed(error),
            Self::Line(Some(file), line) => keyed(error).at(file.display(), *line),
            Self::Line(None, line) => keyed(error).on_line(*line),
            Self::Environment(variable) => error.for_key(printable(variable)),
        }
    }
}

/// A value before anyone has said what type it should have.
#[derive(Clone, PartialEq)]
pub(crate) enum Raw {
    Text(String),
    List(Vec<String>),
    /// A list of lists or maps, which no getter accepts.
    #[cfg_attr(not(any(feature = "config", feature = "serde")), expect(dead_code))]
    Nested,
}

/// A value under its whole dotted key.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) key: String,
    pub(crate) value: Raw,
    pub(crate) origin: Origin,
    /// How many bytes of the key name its section, such as a rule, and so hold no value.
    pub(crate) section_len: usize,
}

impl Entry {
    /// The longest dotted key. Nesting repeats a prefix for every key below it.
    #[cfg(any(feature = "config", feature = "serde"))]
    pub(crate) const MAX_KEY_BYTES: usize = 512;

    pub(crate) fn in_code(key: impl Into<String>, value: Raw) -> Self {
        Self {
            key: key.into(),
            value,
            origin: Origin::Code,
            section_len: 0,
        }
    }

    pub(crate) fn error(&self, why: impl Display) -> Error {
        // After a forgotten space the key has the value in it, and that may be a secret.
        match self.key[self.section_len..].find([':', '=']) {
            Some(at) => {
                let why = format!("{why} (write `key: value`, with the space)");
                self.origin
                    .error(Some(&self.key[..self.section_len + at]), why)
            }
            None => self.origin.error(Some(&self.key), why),
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        matches!(&self.value, Raw::Text(text) if text.trim().is_empty())
    }

    /// Whether the part of the key after `prefix` bytes is `key`.
    pub(super) fn is(&self, prefix: usize, key: &str) -> bool {
        let own = &self.key[prefix..];
        match self.origin {
            // A variable's name can carry neither letter case nor `.` and `-`.
            Origin::Environment(_) => normalize(own) == normalize(key),
            _ => own == key,
        }
    }
}
