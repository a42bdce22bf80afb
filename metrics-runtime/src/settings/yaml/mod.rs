//! A bounded YAML tree that knows its lines and keeps every scalar as text.

#![cfg_attr(
    not(feature = "alarms"),
    allow(dead_code, reason = "rule files need more of it")
)]

mod decode;
mod tree;

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

pub(crate) use decode::Source;

use super::{Entry, Origin, Raw, Settings, quoted};
use crate::Error;
use crate::id::text::cut_to;

/// Reads and parses a file. An empty file gives a null node.
pub(crate) fn load(path: &Path) -> Result<Node, Error> {
    Source::read(path)?.parse()?.without_duplicates()
}

/// Parses text. Empty text gives a null node.
pub(crate) fn parse(text: &str) -> Result<Node, Error> {
    Source::from_text(text)?.parse()?.without_duplicates()
}

/// A scalar, list or map. Clones share their content, so an alias costs no memory.
#[derive(Clone)]
pub(crate) struct Node {
    file: Option<Arc<Path>>,
    /// Counted from 1.
    line: usize,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Null,
    Text(Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<[Field]>),
}

/// One key of a map, with the line of the key.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(crate) key: String,
    pub(crate) line: usize,
    pub(crate) value: Node,
}

impl Node {
    pub(crate) fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_list(&self) -> Option<&[Node]> {
        match &self.content {
            Content::List(items) => Some(items),
            _ => None,
        }
    }

    pub(crate) fn as_map(&self) -> Option<&[Field]> {
        match &self.content {
            Content::Map(fields) => Some(fields),
            _ => None,
        }
    }

    /// The value of `key`, if this is a map that has it.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        let field = self.as_map()?.iter().find(|field| field.key == key)?;
        Some(&field.value)
    }

    /// An error at this node's file and line.
    pub(crate) fn error(&self, why: impl Display) -> Error {
        self.origin(self.line).error(None, why)
    }

    /// Typed getters over this map. Errors name its keys as `prefix.key`.
    pub(crate) fn settings(&self, prefix: &str) -> Settings {
        let mut entries = Vec::new();
        for field in self.as_map().unwrap_or_default() {
            field.flatten(&format!("{prefix}."), &mut entries);
        }
        entries
            .iter_mut()
            .for_each(|entry| entry.section_len = prefix.len());
        Settings::new(entries).section(prefix)
    }

    fn origin(&self, line: usize) -> Origin {
        Origin::Line(self.file.clone(), line)
    }

    fn without_duplicates(self) -> Result<Self, Error> {
        self.check_duplicates().map(|()| self)
    }

    fn check_duplicates(&self) -> Result<(), Error> {
        let mut lines = HashMap::new();
        for field in self.as_map().unwrap_or_default() {
            if let Some(first) = lines.insert(&field.key, field.line) {
                let key = quoted(&field.key);
                return Err(field.error(format!("{key} is already set on line {first}")));
            }
            field.value.check_duplicates()?;
        }
        let items = self.as_list().unwrap_or_default();
        items.iter().try_for_each(Self::check_duplicates)
    }
}

impl Field {
    /// An error at the line of the key.
    pub(crate) fn error(&self, why: impl Display) -> Error {
        self.value.origin(self.line).error(None, why)
    }

    /// Appends every value at or below this field, under its dotted key.
    pub(crate) fn flatten(&self, prefix: &str, entries: &mut Vec<Entry>) {
        let mut key = format!("{prefix}{}", self.key);
        let text = |node: &Node| node.as_text().map(str::to_owned);
        let value = match &self.value.content {
            _ if key.len() > Entry::MAX_KEY_BYTES => {
                // Nothing asks for such a key, so it is refused as unknown.
                key.truncate(cut_to(&key, Entry::MAX_KEY_BYTES.max(prefix.len())).len());
                Raw::Nested
            }
            Content::Map(fields) if !fields.is_empty() => {
                key.push('.');
                return fields.iter().for_each(|field| field.flatten(&key, entries));
            }
            Content::Null | Content::Map(_) => Raw::Text(String::new()),
            Content::Text(text) => Raw::Text(text.to_string()),
            Content::List(items) => {
                let items = items.iter().filter(|item| !item.is_null()).map(text);
                items.collect::<Option<_>>().map_or(Raw::Nested, Raw::List)
            }
        };
        let origin = self.value.origin(self.line);
        entries.push(Entry {
            origin,
            ..Entry::in_code(key, value)
        });
    }
}

/// Shows no content, which may hold secrets.
impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Node").field("line", &self.line)).finish_non_exhaustive()
    }
}
