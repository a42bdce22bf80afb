//! Gives each series a name that a back end can hold, and that no other series has.
//!
//! Mapping characters can give two series one name, and a back end would then show one's values as
//! the other's. So a series claims its names, and a later one is set apart by a mark.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::spelling::{Dialect, Filter, TagRules, mark, shorten};
use crate::Error;
use crate::data::SeriesId;
use crate::report::{Naming, Settings};

/// Graphite, which StatsD also feeds, makes a file of each segment. This leaves room for a mark.
const MAX_SEGMENT_BYTES: usize = 240;

/// Keeps a line inside the 8 KiB that the Datadog Agent reads.
const MAX_TAGS_BYTES: usize = 6_000;

/// The tag that sets apart series whose labels have become the same.
const MARK_TAG: &str = "metertree_id";

/// A series as a back end knows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    pub(crate) path: String,
    /// Sorted by key, each key once.
    pub(crate) tags: Vec<(String, String)>,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path)?;
        (self.tags.iter()).try_for_each(|(key, value)| write!(f, " {key}={value:?}"))
    }
}

pub(crate) struct Names {
    dialect: Dialect,
    /// Empty, or ends in a dot.
    prefix: String,
    logical: bool,
    known: HashMap<SeriesId, Known>,
    /// Hashes of the full names in use.
    claimed: HashSet<u64>,
    hasher: RandomState,
}

struct Known {
    name: Arc<Name>,
    claims: Vec<u64>,
}

impl Names {
    /// With `logical`, names leave out what the groups' variables already say.
    pub(crate) fn new(dialect: Dialect, logical: bool) -> Self {
        Self {
            dialect,
            prefix: String::new(),
            logical,
            known: HashMap::new(),
            claimed: HashSet::new(),
            hasher: RandomState::new(),
        }
    }

    /// Reads `prefix`, and `useLogicalIdentifier` if there are tags to hold the variables.
    pub(crate) fn from_settings(dialect: Dialect, settings: &Settings) -> Result<Self, Error> {
        const LOGICAL: &str = "useLogicalIdentifier";
        let logical = settings.flag(LOGICAL)?.unwrap_or(false);
        if logical && dialect.tags.is_none() {
            return Err(settings.invalid(LOGICAL, "this needs a format that has tags"));
        }
        let prefix = settings.text("prefix")?.unwrap_or_default();
        let segments = prefix.trim().split('.').filter(|text| !text.is_empty());
        Ok(Self {
            prefix: segments.map(|text| (dialect.segment)(text) + ".").collect(),
            ..Self::new(dialect, logical)
        })
    }

    pub(super) fn get(&self, id: &SeriesId) -> Option<&Arc<Name>> {
        self.known.get(id).map(|known| &known.name)
    }

    /// Names the series that are new, and returns those that had to be set apart.
    pub(super) fn admit<'a>(
        &mut self,
        ids: impl Iterator<Item = &'a SeriesId>,
        naming: &Naming,
        suffixes: impl Fn(&SeriesId) -> Vec<&'static str>,
    ) -> Vec<(&'a SeriesId, Arc<Name>)> {
        let new = ids.filter(|id| !self.known.contains_key(id));
        let mut new: Vec<_> = new.map(|id| (id, self.spell(id, naming))).collect();
        // Of `a b` and `a_b`, the name `a_b` goes to the one that is really called so.
        new.sort_by_cached_key(|(id, _)| self.is_respelt(id));

        let mut marked = Vec::new();
        for (id, wanted) in new {
            let suffixes = suffixes(id);
            let (mut name, mut attempts) = (wanted.clone(), 0_u32);
            let mut claims = self.claims(&name, &suffixes);
            while claims.iter().any(|claim| self.claimed.contains(claim)) {
                attempts += 1;
                name = set_apart(&wanted, id, attempts);
                claims = self.claims(&name, &suffixes);
            }
            let name = Arc::new(name);
            if attempts > 0 {
                marked.push((id, Arc::clone(&name)));
            }
            self.claimed.extend(&claims);
            self.known.insert(id.clone(), Known { name, claims });
        }
        marked
    }

    pub(super) fn release(&mut self, id: &SeriesId) {
        for claim in self.known.remove(id).into_iter().flat_map(|old| old.claims) {
            self.claimed.remove(&claim);
        }
    }

    fn spell(&self, id: &SeriesId, naming: &Naming) -> Name {
        let dialect = &self.dialect;
        let mut segments = match self.logical {
            true => naming.logical_segments(id),
            false => naming.segments(id),
        };
        if dialect.tags.is_none() {
            segments.extend(id.labels().flat_map(|(key, value)| [key, value]));
        }

        let mut path = naming.join(&segments, dialect.segment);
        let delimiter = naming.delimiter();
        if !keeps(dialect.segment, &format!("a{delimiter}a")) {
            path = path.replace(delimiter, ".");
        }
        path.insert_str(0, &self.prefix);
        if dialect.needs_initial_letter && !path.starts_with(|c: char| c.is_ascii_alphabetic()) {
            path.insert_str(0, "m_");
        }
        let pieces = path.split('.').map(|text| shorten(text, MAX_SEGMENT_BYTES));
        let path = pieces.collect::<Vec<_>>().join(".");

        // A group's variable `host` is this machine, but a label is more likely one that it calls.
        let reserves_host = dialect.tags.is_some_and(|rules| rules.reserves_host);
        let labels = id.labels().map(|label| match label {
            ("host", value) if reserves_host => ("exported_host", value),
            label => label,
        });
        let pairs = labels.chain(naming.variables(id));
        Name {
            path: shorten(&path, dialect.max_path_bytes),
            tags: (dialect.tags).map_or(Vec::new(), |rules| tags(&rules, pairs)),
        }
    }

    fn is_respelt(&self, id: &SeriesId) -> bool {
        let Dialect { segment, tags, .. } = self.dialect;
        let label = tags.map_or(segment, |rules| rules.value);
        !(id.name().split('.').all(|text| keeps(segment, text))
            && id.labels().all(|(_, value)| keeps(label, value)))
    }

    fn claims(&self, name: &Name, suffixes: &[&str]) -> Vec<u64> {
        let tags = match self.dialect.tags.and_then(|rules| rules.as_stored) {
            Some(stored) => {
                let tags = name.tags.iter().map(|(k, v)| stored(&format!("{k}:{v}")));
                self.hasher.hash_one(BTreeSet::from_iter(tags))
            }
            None => self.hasher.hash_one(&name.tags),
        };
        let claim = |suffix: &&str| self.hasher.hash_one((name.path.clone() + suffix, tags));
        suffixes.iter().map(claim).collect()
    }
}

fn keeps(filter: Filter, text: &str) -> bool {
    filter(text) == text
}

/// Of two pairs with one key the first wins.
fn tags<'a>(
    rules: &TagRules,
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) -> Vec<(String, String)> {
    let mut room = MAX_TAGS_BYTES;
    let mut tags = Vec::new();
    for (key, value) in pairs {
        let key = shorten(&(rules.key)(key), rules.max_bytes / 2);
        let value = shorten(&(rules.value)(value), rules.max_bytes - key.len());
        if let Some(left) = room.checked_sub(key.len() + value.len() + 2) {
            room = left;
            tags.push((key, value));
        }
    }
    tags.sort_by(|a, b| a.0.cmp(&b.0));
    tags.dedup_by(|a, b| a.0 == b.0);
    tags
}

fn set_apart(name: &Name, id: &SeriesId, attempt: u32) -> Name {
    let labels: Vec<_> = id.labels().flat_map(|(key, value)| [key, value]).collect();
    let mark = mark(format!("{}\n{}\n{attempt}", id.name(), labels.join("\n")));
    let mut name = name.clone();
    if labels.is_empty() || name.tags.is_empty() {
        name.path = format!("{}_{mark}", name.path);
    } else {
        // The name stays, so that a sum over the family stays right.
        name.tags.retain(|(key, _)| key != MARK_TAG);
        name.tags.push((MARK_TAG.to_owned(), mark));
        name.tags.sort();
    }
    name
}
