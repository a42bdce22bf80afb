//! The chain of groups above a series, and the names that it gives.

use std::sync::Arc;

/// A kind of group whose place in names is a template, as Flink's `task` and `operator` are.
///
/// The template is split on dots. A piece that is exactly `<variable>` is replaced by that
/// variable of the group or its ancestors. A first piece of `*` stands for the parent's pieces;
/// without it nothing is inherited. The key `metrics.scope.<name>` overrides the template.
///
/// ```
/// use metertree::{Level, Registry};
///
/// const WORKER: Level = Level::new("worker", "<host>.worker.<index>");
///
/// let registry = Registry::new();
/// let worker = registry.root().level(&WORKER, [("host", "node1"), ("index", "3")]);
/// worker.counter("jobs").inc();
/// assert!(registry.snapshot().get("node1.worker.3.jobs").is_some());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Level {
    pub(crate) name: &'static str,
    pub(crate) format: &'static str,
    pub(crate) logical_name: &'static str,
}

impl Level {
    /// A level with this name and default template.
    pub const fn new(name: &'static str, format: &'static str) -> Self {
        Self {
            name,
            format,
            logical_name: name,
        }
    }

    /// What stands for this level in the logical scope, which names kinds of groups rather than
    /// instances. The default is the level's name.
    #[must_use]
    pub const fn logical_name(mut self, logical_name: &'static str) -> Self {
        self.logical_name = logical_name;
        self
    }
}

/// How a group is reached from its parent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Step {
    Name(Box<str>),
    /// Adds two segments and the variable `key`.
    Pair {
        key: Box<str>,
        value: Box<str>,
    },
    Level {
        level: Level,
        variables: Box<[(Box<str>, Box<str>)]>,
    },
}

#[cfg(feature = "report")]
impl Step {
    /// The kind of group, without its values.
    pub(crate) fn logical_name(&self) -> &str {
        match self {
            Self::Name(name) | Self::Pair { key: name, .. } => name,
            Self::Level { level, .. } => level.logical_name,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Scope(Option<Arc<Node>>);

#[derive(Debug)]
struct Node {
    parent: Scope,
    step: Step,
    /// The dotted path under the default templates.
    path: Box<str>,
}

enum Piece<'a> {
    Text(&'a str),
    Template(&'a str),
}

impl Scope {
    pub(crate) const ROOT: Self = Self(None);

    pub(crate) fn child(&self, step: Step) -> Self {
        let node = |path, step| {
            Self(Some(Arc::new(Node {
                parent: self.clone(),
                step,
                path,
            })))
        };
        let dot = if self.path().is_empty() { "" } else { "." };
        let path = match &step {
            Step::Name(name) => format!("{}{dot}{name}", self.path()),
            Step::Pair { key, value } => format!("{}{dot}{key}.{value}", self.path()),
            Step::Level { .. } => node(Box::default(), step.clone())
                .segments(&|level| level.format)
                .join("."),
        };
        node(path.into(), step)
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn path(&self) -> &str {
        self.0.as_ref().map_or("", |node| &node.path)
    }

    /// From this group up to the root.
    pub(crate) fn steps_upward(&self) -> impl Iterator<Item = &Step> {
        std::iter::successors(self.0.as_deref(), |node| node.parent.0.as_deref())
            .map(|node| &node.step)
    }

    /// Sorted by key. Of two definitions the inner one wins.
    pub(crate) fn variables(&self) -> Vec<(&str, &str)> {
        let mut all: Vec<(&str, &str)> = Vec::new();
        for step in self.steps_upward() {
            match step {
                Step::Name(_) => {}
                Step::Pair { key, value } => all.push((key, value)),
                Step::Level { variables, .. } => {
                    all.extend(variables.iter().map(|(k, v)| (&**k, &**v)))
                }
            }
        }
        all.sort_by_key(|(key, _)| *key);
        all.dedup_by_key(|(key, _)| *key);
        all
    }

    /// The kinds of the groups from the root down, without their values.
    #[cfg(feature = "report")]
    pub(crate) fn logical_segments(&self) -> Vec<&str> {
        let mut segments: Vec<&str> = self.steps_upward().map(Step::logical_name).collect();
        segments.reverse();
        segments
    }

    /// The path's segments, with `format_of` giving each level's template.
    pub(crate) fn segments<'a>(&'a self, format_of: &dyn Fn(&Level) -> &'a str) -> Vec<&'a str> {
        let variables = self.variables();
        let value_of = |piece: &str| {
            let name = piece.strip_prefix('<')?.strip_suffix('>')?;
            variables
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| *value)
        };
        let fill = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Template(text) => value_of(text).unwrap_or(text),
        };
        self.pieces(format_of).into_iter().map(fill).collect()
    }

    /// Templates stay unfilled, so that a child's `*` can fill them with its own variables.
    fn pieces<'a>(&'a self, format_of: &dyn Fn(&Level) -> &'a str) -> Vec<Piece<'a>> {
        let Some(node) = &self.0 else {
            return Vec::new();
        };
        let below_parent = |own: &[&'a str]| {
            let inherited = node.parent.segments(format_of);
            inherited
                .iter()
                .chain(own)
                .map(|text| Piece::Text(text))
                .collect()
        };
        match &node.step {
            Step::Name(name) => below_parent(&[name]),
            Step::Pair { key, value } => below_parent(&[key, value]),
            Step::Level { level, .. } => {
                let mut own = format_of(level)
                    .split('.')
                    .filter(|piece| !piece.is_empty())
                    .peekable();
                let mut pieces = match own.next_if_eq(&"*") {
                    Some(_) => node.parent.pieces(format_of),
                    None => Vec::new(),
                };
                pieces.extend(own.map(Piece::Template));
                pieces
            }
        }
    }
}
