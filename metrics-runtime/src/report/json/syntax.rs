//! Writes JSON text. The default build has no JSON crate, and none escapes all that a terminal acts on.

use std::fmt::{Display, Write};

use crate::data::Datum;
use crate::id::text::is_unprintable;

/// The inside of an object that is being written.
pub(super) struct Fields<'a> {
    out: &'a mut String,
    empty: bool,
}

pub(super) fn object(out: &mut String, fill: impl FnOnce(&mut Fields<'_>)) {
    out.push('{');
    fill(&mut Fields { out, empty: true });
    out.push('}');
}

pub(super) fn list<T>(out: &mut String, items: &[T], write: impl Fn(&mut String, &T)) {
    out.push('[');
    for (at, item) in items.iter().enumerate() {
        if at > 0 {
            out.push(',');
        }
        write(out, item);
    }
    out.push(']');
}

impl Fields<'_> {
    /// Starts a field. The caller writes its value to the result.
    pub(super) fn key(&mut self, key: &str) -> &mut String {
        if !std::mem::take(&mut self.empty) {
            self.out.push(',');
        }
        string(self.out, key);
        self.out.push(':');
        self.out
    }

    pub(super) fn integer(&mut self, key: &str, value: impl Display) {
        _ = write!(self.key(key), "{value}");
    }

    pub(super) fn float(&mut self, key: &str, value: f64) {
        datum(self.key(key), &Datum::Float(value));
    }

    pub(super) fn text(&mut self, key: &str, value: &str) {
        string(self.key(key), value);
    }
}

pub(super) fn datum(out: &mut String, value: &Datum) {
    match value {
        // Always with a fraction or exponent, for stores that infer a column's type.
        Datum::Float(number) if number.is_finite() => _ = write!(out, "{number:?}"),
        Datum::Float(_) | Datum::Null => out.push_str("null"),
        Datum::Bool(_) | Datum::Int(_) | Datum::UInt(_) => _ = write!(out, "{value}"),
        Datum::Text(text) => string(out, text),
        Datum::List(items) => list(out, items, datum),
        Datum::Map(entries) => object(out, |fields| {
            entries
                .iter()
                .for_each(|(key, value)| datum(fields.key(key), value));
        }),
    }
}

fn string(out: &mut String, text: &str) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(character.escape_default()),
            _ if is_unprintable(character) => _ = write!(out, "\\u{:04x}", u32::from(character)),
            _ => out.push(character),
        }
    }
    out.push('"');
}
