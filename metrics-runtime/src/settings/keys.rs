//! Looks keys up, and remembers which were asked for so that the rest can be refused.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Entry, Fallbacks, Origin, nearest};
use crate::Error;
use crate::sync::Lock;

/// One reporter's keys, without their `metrics.reporter.<name>.` prefix.
///
/// Every getter gives `None` for a key that is not set, and an error with file, line and key
/// for a value of the wrong form. A key that no getter asked for fails the start, with the
/// nearest spelling among those that were asked for: so ask for every key that you accept.
///
/// ```
/// use metertree::{Error, report::Settings};
/// use std::time::Duration;
///
/// fn destination(settings: &Settings) -> Result<(String, u16, Duration), Error> {
///     let host = settings.required("host", Settings::text)?;
///     let port = settings.parse("port")?.unwrap_or(4000);
///     let timeout = settings.duration("timeout")?.unwrap_or(Duration::from_secs(3));
///     Ok((host, port, timeout))
/// }
/// ```
#[derive(Clone)]
pub struct Settings {
    name: String,
    /// Empty, or ends in a dot.
    prefix: String,
    /// In order of precedence, lowest first.
    entries: Vec<Arc<Tracked>>,
    /// Every dotted key that a getter asked for, from which spellings are suggested.
    asked: Arc<Lock<BTreeSet<String>>>,
}

/// An entry, and what the getters have done with it.
struct Tracked {
    entry: Entry,
    read: AtomicBool,
    ignored: AtomicBool,
}

impl Tracked {
    fn read(&self) -> &Entry {
        self.read.store(true, Relaxed);
        &self.entry
    }
}

impl Settings {
    /// Of two entries with one key, the later wins.
    pub(crate) fn new(entries: impl IntoIterator<Item = Entry>) -> Self {
        let item = |entry| {
            Arc::new(Tracked {
                entry,
                read: AtomicBool::new(false),
                ignored: AtomicBool::new(false),
            })
        };
        Self {
            name: String::new(),
            prefix: String::new(),
            entries: entries.into_iter().map(item).collect(),
            asked: Arc::default(),
        }
    }

    #[cfg(test)]
    pub(crate) fn of(name: &str, pairs: &[(&str, &str)]) -> Self {
        let prefix = format!("metrics.reporter.{name}");
        let entry = |(key, value): &(&str, &str)| {
            Entry::in_code(
                format!("{prefix}.{key}"),
                super::Raw::Text((*value).to_owned()),
            )
        };
        Self::new(pairs.iter().map(entry)).section(&prefix)
    }

    /// The reporter's name in the configuration.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// An error about the value of `key`, which says where that was set.
    pub fn invalid(&self, key: &str, why: impl Display) -> Error {
        let exact = self.matching(key).next_back();
        match exact.or_else(|| self.below(key).next()) {
            Some(item) => item.entry.error(why),
            None => self.error_in_section(&format!("{}{key}", self.prefix), why),
        }
    }

    /// An error that says `key` must be set, or points at the key that misspells it.
    pub fn missing(&self, key: &str) -> Error {
        // One edit can turn a short key into another valid one, so both facts are stated.
        match self.unread().find(|(_, own)| nearest(own, [key]).is_some()) {
            Some((entry, _)) => {
                entry.error(format!("a required key is missing; did you mean `{key}`?"))
            }
            None => self.invalid(key, "this key is required"),
        }
    }

    /// Places an error that has neither line nor key at the start of this section.
    pub(crate) fn place(&self, error: Error) -> Error {
        match error.line().is_some() || error.key().is_some() {
            true => error,
            false => self.error_in_section(self.prefix.trim_end_matches('.'), error),
        }
    }

    /// These settings, with `fallbacks` under the keys that they lack.
    #[allow(dead_code, reason = "only some exporters have variables")]
    pub(crate) fn or(&self, fallbacks: Fallbacks) -> Self {
        let in_section = |entry: Entry| Entry {
            key: format!("{}{}", self.prefix, entry.key),
            ..entry
        };
        // Later entries win.
        let mut entries = Self::new(fallbacks.0.into_iter().map(in_section)).entries;
        entries.extend(self.entries.iter().cloned());
        Self {
            entries,
            ..self.clone()
        }
    }

    fn error_in_section(&self, key: &str, why: impl Display) -> Error {
        let first = self.entries.first().map(|item| &item.entry.origin);
        let line = first.filter(|origin| matches!(origin, Origin::Line(..)));
        line.unwrap_or(&Origin::Code).error(Some(key), why)
    }

    /// The keys below `prefix`. Reading them there counts as reading them here.
    pub(crate) fn section(&self, prefix: &str) -> Self {
        Self {
            name: prefix.rsplit('.').next().unwrap_or(prefix).to_owned(),
            prefix: format!("{}{prefix}.", self.prefix),
            entries: self.below(prefix).cloned().collect(),
            asked: Arc::clone(&self.asked),
        }
    }

    /// Every key once, in the order written. Does not count as reading them.
    pub(crate) fn keys(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let keys = self
            .entries
            .iter()
            .map(|item| self.relative_key(&item.entry));
        keys.filter(|key| seen.insert(*key))
            .map(str::to_owned)
            .collect()
    }

    /// Whether `key` or anything below it is set. Does not count as reading it.
    pub(crate) fn contains(&self, key: &str) -> bool {
        self.matching(key).chain(self.below(key)).next().is_some()
    }

    /// Accepts keys, and those below them, that have no effect here. One notice lists them.
    pub(crate) fn ignore(&self, keys: &[&str]) {
        for key in keys {
            for item in self.matching(key).chain(self.below(key)) {
                item.read();
                item.ignored.store(true, Relaxed);
            }
        }
    }

    /// The dotted keys that are set, and that [`ignore`](Self::ignore) accepted.
    pub(crate) fn ignored(&self) -> BTreeSet<&str> {
        let ignored = self
            .entries
            .iter()
            .filter(|item| item.ignored.load(Relaxed));
        ignored.map(|item| item.entry.key.as_str()).collect()
    }

    /// Counts every key as read, for a section that is switched off or already reported.
    pub(crate) fn dismiss(&self) {
        for item in &self.entries {
            item.read();
        }
    }

    /// Fails on the first key that nobody asked for.
    pub(crate) fn finish(&self) -> Result<(), Error> {
        match self.unread().next() {
            Some((entry, key)) => Err(self.unknown(entry, key)),
            None => Ok(()),
        }
    }

    /// The entries that nobody asked for, each with its key in this section.
    pub(crate) fn unread(&self) -> impl Iterator<Item = (&Entry, &str)> {
        let unread = self.entries.iter().filter(|item| !item.read.load(Relaxed));
        unread.map(|item| (&item.entry, self.relative_key(&item.entry)))
    }

    fn unknown(&self, entry: &Entry, key: &str) -> Error {
        let asked = self.asked.lock();
        let known = asked
            .iter()
            .filter_map(|key| key.strip_prefix(&self.prefix));
        let known: Vec<&str> = known.collect();
        entry.error(match nearest(key, known.iter().copied()) {
            Some(near) => format!("unknown key; did you mean `{near}`?"),
            None if known.is_empty() => "unknown key".to_owned(),
            None => format!("unknown key; the keys here are {}", known.join(", ")),
        })
    }

    /// The entry for `key` from the source of highest precedence. All for `key` count as read.
    pub(super) fn entry(&self, key: &str) -> Option<&Entry> {
        self.note_asked(key);
        self.matching(key).fold(None, |_, item| Some(item.read()))
    }

    /// The entries at and below `key`, each with the rest of its key if it is below.
    pub(super) fn subtree(&self, key: &str) -> Vec<(Option<&str>, &Entry)> {
        self.note_asked(key);
        let found = self.entries.iter().filter_map(|item| {
            let rest = self.rest(item, key);
            (rest.is_some() || item.entry.is(self.prefix.len(), key)).then(|| (rest, item.read()))
        });
        found.collect()
    }

    fn note_asked(&self, key: &str) {
        self.asked.lock().insert(format!("{}{key}", self.prefix));
    }

    fn matching(&self, key: &str) -> impl DoubleEndedIterator<Item = &Arc<Tracked>> {
        let prefix = self.prefix.len();
        (self.entries.iter()).filter(move |item| item.entry.is(prefix, key))
    }

    fn below(&self, key: &str) -> impl Iterator<Item = &Arc<Tracked>> {
        (self.entries.iter()).filter(move |item| self.rest(item, key).is_some())
    }

    fn rest<'a>(&self, item: &'a Tracked, key: &str) -> Option<&'a str> {
        self.relative_key(&item.entry)
            .strip_prefix(key)?
            .strip_prefix('.')
    }

    fn relative_key<'a>(&self, entry: &'a Entry) -> &'a str {
        &entry.key[self.prefix.len()..]
    }
}

/// Shows no values, because any of them may be a secret.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("name", &self.name)
            .field("keys", &self.keys())
            .finish()
    }
}
