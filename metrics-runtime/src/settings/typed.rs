//! The typed getters of [`Settings`].

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::units::parse_bytes;
use super::{Entry, Origin, Raw, Settings, parse_duration, quoted, suggestion};
use crate::Error;

/// A password, token or key, which `Debug` does not show.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

impl Settings {
    /// The value exactly as written, which may be empty.
    pub fn text(&self, key: &str) -> Result<Option<String>, Error> {
        let text = self.entry(key).map(single).transpose()?;
        Ok(text.map(str::to_owned))
    }

    /// The value as any type that parses from text, such as a number or an address.
    pub fn parse<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, Error> {
        self.convert(key, |text| {
            (text.parse()).map_err(|why| format!("{} is not valid: {why}", quoted(text)))
        })
    }

    /// `true`, `yes`, `on` or `1`, or their opposites, in any letter case.
    pub fn flag(&self, key: &str) -> Result<Option<bool>, Error> {
        self.convert(key, |text| match &*text.to_ascii_lowercase() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(format!("{} is neither true nor false", quoted(text))),
        })
    }

    /// A whole number and a unit, such as `10 s`. A bare number is in milliseconds.
    pub fn duration(&self, key: &str) -> Result<Option<Duration>, Error> {
        self.convert(key, parse_duration)
    }

    /// A whole number and a unit, such as `10 MB`. Units are powers of 1,024.
    pub fn bytes(&self, key: &str) -> Result<Option<u64>, Error> {
        self.convert(key, parse_bytes)
    }

    /// The option that the value names, in any letter case.
    pub fn choice<T: Clone>(&self, key: &str, options: &[(&str, T)]) -> Result<Option<T>, Error> {
        self.convert(key, |text| {
            let chosen = options
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(text));
            chosen.map(|(_, option)| option.clone()).ok_or_else(|| {
                let names: Vec<&str> = options.iter().map(|(name, _)| *name).collect();
                let (shown, all) = (quoted(text), names.join(", "));
                format!("{shown} is not one of {all}{}", suggestion(text, names))
            })
        })
    }

    /// The value without surrounding blanks. No error ever repeats it.
    pub fn secret(&self, key: &str) -> Result<Option<Secret>, Error> {
        self.convert(key, |text| match text.contains(char::is_control) {
            true => Err("the value contains a line break or control character".to_owned()),
            false => Ok(Secret(text.to_owned())),
        })
    }

    /// The path of a file to read. A relative one is looked for beside the configuration
    /// file that names it, and then in the working directory.
    pub fn input_file(&self, key: &str) -> Result<Option<PathBuf>, Error> {
        let folder = self.entry(key).and_then(|entry| match &entry.origin {
            Origin::Line(Some(file), _) => file.parent(),
            _ => None,
        });
        self.convert(key, |text| {
            let beside = folder.map(|folder| folder.join(text));
            let given = PathBuf::from(text);
            let beside = beside.filter(|beside| beside.exists() || !given.exists());
            Ok(beside.unwrap_or(given))
        })
    }

    /// A YAML list, or text split at `separator`. Items are trimmed and empty ones dropped.
    pub fn list(&self, key: &str, separator: char) -> Result<Option<Vec<String>>, Error> {
        let Some(entry) = self.entry(key) else {
            return Ok(None);
        };
        let items: Vec<&str> = match &entry.value {
            Raw::Text(text) => match enclosed(text, '[', ']') {
                Some(inside) => split_flow(inside).map(unquote).collect(),
                None => text.split(separator).collect(),
            },
            Raw::List(items) => items.iter().map(String::as_str).collect(),
            Raw::Nested => return Err(entry.error("expected a list of plain values")),
        };
        let items = items
            .into_iter()
            .map(str::trim)
            .filter(|item| !item.is_empty());
        Ok(Some(items.map(str::to_owned).collect()))
    }

    /// The keys below `key`, or text of the form `k:v,k2:v2`, in the order written.
    pub fn map(&self, key: &str) -> Result<Option<Vec<(String, String)>>, Error> {
        let entries = self.subtree(key);
        let mut pairs = Vec::new();
        for (name, entry) in &entries {
            match name {
                Some(name) => insert(&mut pairs, name, single(entry)?),
                None => pairs = inline_map(entry)?,
            }
        }
        Ok((!entries.is_empty()).then_some(pairs))
    }

    /// Reads a key that must be set, through one of the getters:
    /// `settings.required("host", Settings::text)`.
    pub fn required<T>(
        &self,
        key: &str,
        get: impl FnOnce(&Self, &str) -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        if let Some(blank) = self.entry(key).filter(|entry| entry.is_blank()) {
            return Err(blank.error(NO_VALUE));
        }
        get(self, key)?.ok_or_else(|| self.missing(key))
    }

    fn convert<T>(
        &self,
        key: &str,
        convert: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        let converted = self.entry(key).map(|entry| match single(entry)?.trim() {
            "" => Err(entry.error(NO_VALUE)),
            text => convert(text).map_err(|why| entry.error(why)),
        });
        converted.transpose()
    }
}

const NO_VALUE: &str = "this key has no value";

fn single(entry: &Entry) -> Result<&str, Error> {
    match &entry.value {
        Raw::Text(text) => Ok(text),
        Raw::List(_) | Raw::Nested => Err(entry.error("expected one value, not a list")),
    }
}

fn insert(pairs: &mut Vec<(String, String)>, key: &str, value: &str) {
    match pairs.iter_mut().find(|(known, _)| known == key) {
        Some((_, old)) => value.clone_into(old),
        None => pairs.push((key.to_owned(), value.to_owned())),
    }
}

fn inline_map(entry: &Entry) -> Result<Vec<(String, String)>, Error> {
    const MAX_PAIRS: usize = 1_000;
    // The text is not repeated in errors: maps hold HTTP headers, and those hold tokens.
    let malformed = || entry.error("expected a map, or text of the form `key:value,key2:value2`");
    let Raw::Text(text) = &entry.value else {
        return Err(malformed());
    };
    let mut pairs = Vec::new();
    let items = split_flow(enclosed(text, '{', '}').unwrap_or(text));
    for item in items.filter(|item| !item.trim().is_empty()) {
        let (key, value) = item.split_once(':').ok_or_else(malformed)?;
        if unquote(key).is_empty() {
            return Err(malformed());
        }
        insert(&mut pairs, unquote(key), unquote(value));
        if pairs.len() > MAX_PAIRS {
            return Err(entry.error(format!("a map holds at most {MAX_PAIRS} pairs")));
        }
    }
    Ok(pairs)
}

fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    text.trim().strip_prefix(open)?.strip_suffix(close)
}

/// Splits at the commas that are outside quotes. A quote opens only where a value starts.
fn split_flow(text: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut at_start) = (None, true);
    text.split(move |c: char| {
        let splits = c == ',' && quote.is_none();
        match quote {
            Some(open) if c == open => quote = None,
            None if at_start && matches!(c, '"' | '\'') => quote = Some(c),
            _ => {}
        }
        at_start = matches!(c, ',' | ':') || (at_start && c.is_whitespace());
        splits
    })
}

fn unquote(text: &str) -> &str {
    let inside = enclosed(text, '"', '"').or_else(|| enclosed(text, '\'', '\''));
    inside.unwrap_or(text.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn maps_may_be_nested_or_inline() {
        let expected = [("a", "it's"), ("b", "x:1,y")].map(|(k, v)| (k.to_owned(), v.to_owned()));
        for pairs in [
            &[("m.a", "it's"), ("m.b", "x:1,y")][..],
            &[("m", "a:it's, b: 'x:1,y'")],
            &[("m", r#"{"a": "it's", b: "x:1,y"}"#)],
            &[
                ("m.c", "replaced"),
                ("m", "a:old,b:'x:1,y'"),
                ("m.a", "it's"),
            ],
        ] {
            let settings = Settings::of("r", pairs);
            assert_eq!(settings.map("m").unwrap().unwrap(), expected, "{pairs:?}");
            settings.finish().unwrap();
        }
    }

    #[test]
    fn lists_may_be_separated_or_bracketed() {
        for text in ["a,b ; c;", r#"["a,b", c]"#] {
            let list = Settings::of("r", &[("l", text)]).list("l", ';');
            assert_eq!(list.unwrap().unwrap(), ["a,b", "c"]);
        }
    }

    #[test]
    fn a_misspelt_required_key_is_pointed_at() {
        let settings = Settings::of("r", &[("hots", "x")]);
        let error = settings
            .required("host", Settings::text)
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("r.hots") && error.ends_with("`host`?"),
            "{error}"
        );
    }

    #[test]
    fn secrets_stay_out_of_errors_and_debug() {
        let settings = Settings::of("r", &[("a", "hunter2"), ("b", "hunter2\nx")]);
        let (a, b) = (settings.secret("a"), settings.secret("b"));
        let shown = format!("{settings:?} {a:?} {b:?} {:?}", settings.map("a"));
        assert!(b.is_err() && !shown.contains("hunter2"), "{shown}");
    }
}
