//! Groups: a prefix, variables and a lifetime for the metrics in them.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Weak};

use super::{LiveSeries, Problem, Registry, Source};
use crate::id::{Descriptor, Kind, Level, Scope, SeriesId, Spec, Step, text};
use crate::sync::Lock;

/// The most child groups, and the most metrics, directly in one group.
const MAX_ENTRIES: usize = 250_000;

/// A place in the tree of metrics. Clones refer to the same group, and asking for a child or a
/// metric twice gives the same one.
///
/// Dropping a `Group` changes nothing; [`close`](Self::close) ends it.
///
/// ```
/// let registry = metertree::Registry::new();
/// let mut reader = registry.reader();
///
/// let connection = registry.root().group("server").keyed("peer", "node7");
/// connection.counter("bytes").add(512);
/// connection.close();
///
/// let last = reader.get_value_and_reset();
/// assert!(last.get("server.peer.node7.bytes").unwrap().is_removed());
/// assert_eq!(reader.get_value_and_reset().iter().count(), 0);
/// ```
#[derive(Clone)]
pub struct Group {
    registry: Registry,
    node: Arc<Node>,
    /// Constant labels that a nested struct passes on to its fields.
    labels: Vec<(Box<str>, Box<str>)>,
}

pub(super) struct Node {
    scope: Scope,
    parent: Weak<Node>,
    contents: Lock<Contents>,
}

#[derive(Default)]
struct Contents {
    closed: bool,
    children: HashMap<Step, Arc<Node>>,
    /// By leaf, followed after a control character by the constant labels.
    metrics: HashMap<Box<str>, Arc<dyn Entry>>,
}

/// A metric as its group holds it: one series, or a family.
pub(crate) trait Entry: Any + Send + Sync {
    fn descriptor(&self) -> Option<Arc<Descriptor>>;
    /// An entry that is never opened still records, but nobody reads it.
    fn open(self: Arc<Self>, registry: &Registry, descriptor: Arc<Descriptor>);
    fn close(&self, registry: &Registry);
}

impl<S: Source> Entry for LiveSeries<S> {
    fn descriptor(&self) -> Option<Arc<Descriptor>> {
        Some(self.id()?.descriptor().clone())
    }

    fn open(self: Arc<Self>, registry: &Registry, descriptor: Arc<Descriptor>) {
        registry.attach(self, SeriesId::new(descriptor, &[]));
    }

    fn close(&self, registry: &Registry) {
        registry.retire(self);
    }
}

impl Node {
    pub(super) fn root() -> Arc<Self> {
        Arc::new(Self {
            scope: Scope::ROOT,
            parent: Weak::new(),
            contents: Lock::default(),
        })
    }

    /// The root only empties, since there would be no way to get another.
    fn close(&self, registry: &Registry) {
        let closed = Contents {
            closed: !self.scope.is_root(),
            ..Contents::default()
        };
        let contents = std::mem::replace(&mut *self.contents.lock(), closed);
        contents
            .metrics
            .values()
            .for_each(|entry| entry.close(registry));
        contents
            .children
            .values()
            .for_each(|child| child.close(registry));
    }

    fn remove(&self, parents: &[Box<str>], leaf: &str) -> Vec<Arc<dyn Entry>> {
        let mut contents = self.contents.lock();
        let Some((first, rest)) = parents.split_first() else {
            if let Some(entry) = contents.metrics.remove(leaf) {
                return vec![entry];
            }
            let labelled = contents
                .metrics
                .extract_if(|key, _| key.split('\0').next() == Some(leaf));
            return labelled.map(|(_, entry)| entry).collect();
        };
        let step = Step::Name(first.clone());
        let Some(child) = contents.children.get(&step) else {
            return Vec::new();
        };
        let removed = child.remove(rest, leaf);
        // A group that only a dotted name passed through must not outlive that name.
        if Arc::strong_count(child) == 1 && child.contents.lock().is_empty() {
            contents.children.remove(&step);
        }
        removed
    }
}

impl Contents {
    fn is_empty(&self) -> bool {
        self.children.is_empty() && self.metrics.is_empty()
    }
}

impl Group {
    pub(super) fn new(registry: Registry, node: Arc<Node>) -> Self {
        Self {
            registry,
            node,
            labels: Vec::new(),
        }
    }

    /// The registry that it belongs to.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// The group at this path below it, in which dots separate groups.
    #[must_use]
    pub fn group(&self, path: impl AsRef<str>) -> Group {
        path.as_ref()
            .split('.')
            .fold(self.clone(), |group, name| group.child(name))
    }

    /// The child with this name, whatever dots it holds.
    #[must_use]
    pub fn child(&self, name: impl AsRef<str>) -> Group {
        self.descend(Step::Name(text::segment(name.as_ref())))
    }

    /// The child `key.value`, which sets the variable `key` for everything in it. Back ends with
    /// labels show the value as one, instead of as part of the name.
    #[must_use]
    pub fn keyed(&self, key: impl AsRef<str>, value: impl AsRef<str>) -> Group {
        self.descend(Step::Pair {
            key: text::segment(key.as_ref()),
            value: text::segment(value.as_ref()),
        })
    }

    /// The child of this [`Level`] that has these variables.
    #[must_use]
    pub fn level(
        &self,
        level: &Level,
        variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Group {
        let repaired = |(key, value): (_, _)| {
            (
                text::segment(AsRef::<str>::as_ref(&key)),
                text::segment(AsRef::<str>::as_ref(&value)),
            )
        };
        let mut variables: Box<[_]> = variables.into_iter().map(repaired).collect();
        variables.sort();
        self.descend(Step::Level {
            level: *level,
            variables,
        })
    }

    /// Removes the metric with this name, or else those that add constant labels to it. Readers
    /// get the last values. Returns whether there was any.
    pub fn remove(&self, name: impl Into<Spec>) -> bool {
        let spec = name.into();
        let removed = self.node.remove(&spec.parents, &key_of(&spec));
        removed.iter().for_each(|entry| entry.close(&self.registry));
        !removed.is_empty()
    }

    /// Ends this group and all below it. Readers get the last values, and the memory is freed.
    ///
    /// Handles stay safe to use, but what they record from now on is not reported. Asking the
    /// parent again gives a new group that starts clean.
    pub fn close(&self) {
        if let Some(parent) = self.node.parent.upgrade()
            && let Some(step) = self.node.scope.steps_upward().next()
        {
            let mut siblings = parent.contents.lock();
            if siblings
                .children
                .get(step)
                .is_some_and(|child| Arc::ptr_eq(child, &self.node))
            {
                siblings.children.remove(step);
            }
        }
        self.node.close(&self.registry);
    }

    /// The group that `spec` names, whose metrics get its constant labels.
    pub(crate) fn nested(&self, spec: Spec) -> Group {
        let (parent, spec) = self.resolve(spec);
        Group {
            labels: spec.options.constant_labels,
            ..parent.descend(Step::Name(spec.leaf))
        }
    }

    /// Describes a metric here without registering it, for those who attach series themselves.
    #[cfg(feature = "oal")]
    pub(crate) fn describe(&self, spec: Spec, kind: Kind) -> Arc<Descriptor> {
        let (group, spec) = self.resolve(spec);
        Descriptor::new(&group.node.scope, spec, kind)
    }

    /// The entry that `spec` names, made if it is new. If the name is another metric's, or the
    /// group is closed or full, the result is an entry that nobody reads.
    ///
    /// Unless `shareable`, an existing entry is a clash even if it is of the same type.
    pub(crate) fn register<E: Entry>(
        &self,
        spec: Spec,
        kind: Kind,
        shareable: bool,
        make: impl FnOnce(&Arc<Descriptor>) -> Arc<E>,
    ) -> Arc<E> {
        let (group, spec) = self.resolve(spec);
        let key = key_of(&spec);
        let descriptor = Descriptor::new(&group.node.scope, spec, kind);
        let mut contents = group.node.contents.lock();
        if let Some(existing) = contents.metrics.get(&key).cloned() {
            let first = existing.descriptor().unwrap_or_else(|| descriptor.clone());
            drop(contents);
            return match (existing as Arc<dyn Any + Send + Sync>).downcast() {
                Ok(same) if shareable && first.agrees_with(&descriptor) => same,
                _ => {
                    self.clash(&first, &descriptor);
                    make(&descriptor)
                }
            };
        }
        let entry = make(&descriptor);
        if group.has_room(&contents, contents.metrics.len()) {
            entry.clone().open(&self.registry, descriptor);
            contents.metrics.insert(key, entry.clone());
        }
        entry
    }

    /// The group that holds the leaf, and the spec with this group's labels added.
    fn resolve(&self, mut spec: Spec) -> (Group, Spec) {
        for (key, value) in &self.labels {
            if spec
                .options
                .constant_labels
                .iter()
                .all(|(own, _)| own != key)
            {
                spec = spec.constant_label(key, value);
            }
        }
        let parents = std::mem::take(&mut spec.parents);
        (
            parents
                .into_iter()
                .fold(self.clone(), |group, name| group.descend(Step::Name(name))),
            spec,
        )
    }

    fn descend(&self, step: Step) -> Group {
        let mut contents = self.node.contents.lock();
        let node = contents.children.get(&step).cloned().unwrap_or_else(|| {
            let open = self.has_room(&contents, contents.children.len());
            let node = Arc::new(Node {
                scope: self.node.scope.child(step.clone()),
                parent: Arc::downgrade(&self.node),
                contents: Lock::new(Contents {
                    closed: !open,
                    ..Contents::default()
                }),
            });
            if open {
                contents.children.insert(step, node.clone());
            }
            node
        });
        Group {
            node,
            ..self.clone()
        }
    }

    fn has_room(&self, contents: &Contents, used: usize) -> bool {
        if used >= MAX_ENTRIES {
            let path = self.node.scope.path();
            self.registry.problem(Problem::OVERFLOW, path, || {
                format!(
                    "group {path:?} is full at {MAX_ENTRIES} entries; further ones are not reported"
                )
            });
        }
        used < MAX_ENTRIES && !contents.closed && !cfg!(metertree_off)
    }

    fn clash(&self, first: &Descriptor, second: &Descriptor) {
        self.registry.problem(
            Problem::NAME_CLASH,
            (first.name(), second.location()),
            || {
                format!(
                    "{} is already a {} declared at {}; the {} declared at {} is not reported",
                    first.name(),
                    first.shape(),
                    first.location(),
                    second.shape(),
                    second.location(),
                )
            },
        );
    }
}

fn key_of(spec: &Spec) -> Box<str> {
    match &*spec.options.constant_labels {
        [] => spec.leaf.clone(),
        labels => format!("{}\0{labels:?}", spec.leaf).into(),
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Group")
            .field(&self.node.scope.path())
            .finish()
    }
}
