//! Turns a series' place in the group tree into the names that one reporter uses.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Settings;
use crate::data::SeriesId;
use crate::error::Error;
use crate::settings::nearest;

/// The keys under `metrics.scope.`.
#[derive(Clone, Debug, Default)]
pub(super) struct ScopeFormats {
    delimiter: Option<char>,
    by_level: BTreeMap<String, String>,
}

impl ScopeFormats {
    /// Levels are declared by the application, perhaps later, so any other key names one.
    pub(super) fn parse(settings: &Settings) -> Result<Self, Error> {
        let mut by_level = BTreeMap::new();
        for key in settings.keys().iter().filter(|key| *key != "delimiter") {
            // The first letter must match, or a level called `limiter` would pass for a misspelling.
            if key.starts_with(['d', 'D']) && nearest(key, ["delimiter"]).is_some() {
                return Err(settings.invalid(key, "unknown key; did you mean `delimiter`?"));
            }
            by_level.insert(key.to_owned(), settings.text(key)?.unwrap_or_default());
        }
        // Flink's `tm-job` used to be `tm.job`. The newer spelling wins.
        for (key, format) in by_level.clone() {
            by_level.entry(key.replace('.', "-")).or_insert(format);
        }
        Ok(Self {
            delimiter: delimiter(settings, "delimiter")?,
            by_level,
        })
    }

    pub(super) fn delimiter(&self) -> char {
        self.delimiter.unwrap_or('.')
    }
}

fn delimiter(settings: &Settings, key: &str) -> Result<Option<char>, Error> {
    let text = settings.text(key)?.unwrap_or_default();
    let mut characters = text.chars();
    match (characters.next(), characters.next()) {
        (first, None) => Ok(first),
        _ => Err(settings.invalid(key, format!("{text:?} is not a single character"))),
    }
}

/// Names series for one reporter, by the configured scope formats, delimiter and variables.
/// Cheap to clone.
///
/// Labels are not part of these names: see [`SeriesId::labels`].
///
/// ```
/// use metertree::report::Naming;
///
/// let registry = metertree::Registry::new();
/// registry.root().group("kafka").keyed("topic", "eu.orders").counter("lag");
/// let snapshot = registry.snapshot();
/// let id = snapshot.get("kafka.topic.eu.orders.lag").unwrap().id();
///
/// let naming = Naming::default();
/// assert_eq!(naming.identifier(id), "kafka.topic.eu_orders.lag");
/// assert_eq!(naming.identifier_with(id, str::to_uppercase), "KAFKA.TOPIC.EU_ORDERS.LAG");
/// assert_eq!(naming.logical_name(id), "kafka.topic.lag");
/// assert_eq!(naming.variables(id), [("topic", "eu.orders")]);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Naming(Arc<Rules>);

#[derive(Debug, Default)]
struct Rules {
    formats: ScopeFormats,
    hidden: Vec<String>,
    additional: Vec<(String, String)>,
}

impl Naming {
    pub(super) fn parse(global: &ScopeFormats, reporter: &Settings) -> Result<Self, Error> {
        let bare = |name: String| {
            name.trim_start_matches('<')
                .trim_end_matches('>')
                .to_owned()
        };
        let delimiter = delimiter(reporter, "scope.delimiter")?.or(global.delimiter);
        let hidden = reporter
            .list("scope.variables.excludes", ';')?
            .unwrap_or_default();
        let additional = reporter
            .map("scope.variables.additional")?
            .unwrap_or_default();
        Ok(Self(Arc::new(Rules {
            formats: ScopeFormats {
                delimiter,
                ..global.clone()
            },
            hidden: hidden.into_iter().map(bare).collect(),
            additional: additional
                .into_iter()
                .map(|(key, value)| (bare(key), value))
                .collect(),
        })))
    }

    /// What separates the segments of a name.
    pub fn delimiter(&self) -> char {
        self.0.formats.delimiter()
    }

    /// The full name: its [`segments`](Self::segments) joined by the delimiter. Inside a segment
    /// the delimiter becomes `_`, or `-` if it is `_` itself.
    pub fn identifier(&self, id: &SeriesId) -> String {
        self.identifier_with(id, str::to_owned)
    }

    /// The identifier with each segment passed through `filter`, for a back end that cannot carry
    /// every character.
    pub fn identifier_with(&self, id: &SeriesId, filter: impl Fn(&str) -> String) -> String {
        self.join(&self.segments(id), filter)
    }

    /// The groups' segments under the configured scope formats, then the metric's own name.
    /// Nothing in them is replaced.
    pub fn segments<'a>(&'a self, id: &'a SeriesId) -> Vec<&'a str> {
        let configured = &self.0.formats.by_level;
        let mut segments = id
            .scope()
            .segments(&|level| configured.get(level.name).map_or(level.format, |f| f));
        segments.push(id.leaf());
        segments
    }

    /// The kinds of the groups rather than their values, such as `taskmanager.job.task`. Scope
    /// formats do not affect it.
    pub fn logical_scope(&self, id: &SeriesId) -> String {
        self.join(&id.scope().logical_segments(), str::to_owned)
    }

    /// The logical scope and the metric's own name. With the [`variables`](Self::variables) as
    /// tags, this suits back ends that have tags.
    pub fn logical_name(&self, id: &SeriesId) -> String {
        self.join(&self.logical_segments(id), str::to_owned)
    }

    /// The segments of the logical name. Nothing in them is replaced.
    pub fn logical_segments<'a>(&self, id: &'a SeriesId) -> Vec<&'a str> {
        let mut segments = id.scope().logical_segments();
        segments.push(id.leaf());
        segments
    }

    /// The groups' variables that are not hidden, and the additional ones, sorted by key. Where
    /// both have a key, the group's value stays, because it may tell two series apart.
    pub fn variables<'a>(&'a self, id: &'a SeriesId) -> Vec<(&'a str, &'a str)> {
        let Rules {
            hidden, additional, ..
        } = &*self.0;
        let mut variables: Vec<_> = id
            .variables()
            .filter(|(key, _)| !hidden.iter().any(|name| name == key))
            .chain(
                additional
                    .iter()
                    .map(|(key, value)| (key.as_str(), value.as_str())),
            )
            .collect();
        variables.sort_by_key(|(key, _)| *key);
        variables.dedup_by_key(|(key, _)| *key);
        variables
    }

    /// Joins segments as `identifier_with` does.
    pub(crate) fn join(&self, segments: &[&str], filter: impl Fn(&str) -> String) -> String {
        let delimiter = self.delimiter();
        let stand_in = if delimiter == '_' { "-" } else { "_" };
        let mut name = String::new();
        for (at, segment) in segments.iter().enumerate() {
            if at > 0 {
                name.push(delimiter);
            }
            name += &filter(&segment.replace(delimiter, stand_in));
        }
        name
    }
}
