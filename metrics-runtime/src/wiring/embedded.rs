//! The same keys as a part of an application's own configuration, through serde.

use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::settings::{Entry, Raw};

const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 100_000;

/// The `metrics` section of a configuration, read by serde from any self-describing format.
///
/// Keys may be flat, nested or mixed, with or without the leading `metrics`. They are checked
/// at the start, like those of a file.
///
/// ```
/// use serde::Deserialize;
/// use serde::de::value::{Error, MapDeserializer};
///
/// // Usually a field of a struct that derives `Deserialize`.
/// let keys = [("reporter.out.type", "log"), ("interval", "10 s")];
/// let config = metertree::Config::deserialize(MapDeserializer::<_, Error>::new(keys.into_iter()))?;
/// let _reporting = metertree::builder().config(config).start()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Config {
    pub(crate) entries: Vec<Entry>,
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut entries = Vec::new();
        let root = Place {
            key: "metrics".to_owned(),
            depth: 0,
            entries: &mut entries,
        };
        root.deserialize(deserializer)?;
        Ok(Self { entries })
    }
}

/// Shows no values, because any of them may be a secret.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<_> = self.entries.iter().map(|entry| &entry.key).collect();
        f.debug_struct("Config").field("keys", &keys).finish()
    }
}

/// Appends whatever stands under `key` to `entries`.
struct Place<'a> {
    key: String,
    depth: usize,
    entries: &'a mut Vec<Entry>,
}

impl Place<'_> {
    fn set<E>(self, value: Raw) -> Result<(), E> {
        self.entries.push(Entry::in_code(self.key, value));
        Ok(())
    }

    fn text<E>(self, value: impl fmt::Display) -> Result<(), E> {
        self.set(Raw::Text(value.to_string()))
    }
}

impl<'de> DeserializeSeed<'de> for Place<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.depth > MAX_DEPTH
            || self.key.len() > Entry::MAX_KEY_BYTES
            || self.entries.len() > MAX_VALUES
        {
            return Err(de::Error::custom(
                "the metrics settings are too deep or too large",
            ));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Place<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("metrics settings: text, a number, a boolean, a list or a map")
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.text(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.text(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.text(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.text(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.text(value)
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.text("")
    }

    fn visit_none<E>(self) -> Result<(), E> {
        self.text("")
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let (mut items, depth) = (Vec::new(), self.depth + 1);
        let mut has_more = true;
        while has_more {
            let item = Place {
                key: String::new(),
                depth,
                entries: &mut items,
            };
            has_more = list.next_element_seed(item)?.is_some();
        }
        let plain = items.into_iter().map(|item| match item.value {
            Raw::Text(text) if item.key.is_empty() => Some(text),
            _ => None,
        });
        self.set(plain.collect::<Option<_>>().map_or(Raw::Nested, Raw::List))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (before, depth) = (self.entries.len(), self.depth + 1);
        while let Some(name) = map.next_key::<String>()? {
            let key = match self.depth == 0 && name.split('.').next() == Some("metrics") {
                true => name,
                false => format!("{}.{name}", self.key),
            };
            let entries = &mut *self.entries;
            map.next_value_seed(Place {
                key,
                depth,
                entries,
            })?;
        }
        match self.entries.len() == before {
            true => self.text(""),
            false => Ok(()),
        }
    }
}
