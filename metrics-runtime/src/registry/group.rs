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
const MAX_DEPTH: usize = 64;
/// A help text goes into every scrape.
const MAX_HELP_BYTES: usize = 4_096;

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
    depth: usize,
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

    /// Whether closing runs a user's callback.
    fn calls_out(&self) -> bool {
        false
    }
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

    fn calls_out(&self) -> bool {
        self.source.calls_out()
    }
}

impl Node {
    pub(super) fn root() -> Arc<Self> {
        Arc::new(Self {
            scope: Scope::ROOT,
            depth: 0,
            parent: Weak::new(),
            contents: Lock::default(),
        })
    }

    /// The root only empties, since there would be no way to get another.
    fn close(&self, closing: &mut Closing<'_>) {
        let mut contents = self.contents.lock();
        contents.closed = !self.scope.is_root();
        std::mem::take(&mut contents.metrics)
            .into_values()
            .for_each(|entry| closing.close(entry));
        std::mem::take(&mut contents.children)
            .values()
            .for_each(|child| child.close(closing));
    }

    fn remove(&self, parents: &[Box<str>], leaf: &str, closing: &mut Closing<'_>) {
        let mut contents = self.contents.lock();
        let Some((first, rest)) = parents.split_first() else {
            if let Some(entry) = contents.metrics.remove(leaf) {
                return closing.close(entry);
            }
            let labelled = contents
                .metrics
                .extract_if(|key, _| key.split('\0').next() == Some(leaf));
            return labelled.for_each(|(_, entry)| closing.close(entry));
        };
        let step = Step::Name(first.clone());
        let Some(child) = contents.children.get(&step) else {
            return;
        };
        child.remove(rest, leaf, closing);
        // A group that only a dotted name passed through must not outlive that name.
        if Arc::strong_count(child) == 1 && child.contents.lock().is_empty() {
            contents.children.remove(&step);
        }
    }
}

/// Closes entries while their group is locked, so that a successor of the same name cannot be
/// reported beside them. Users' callbacks, and their destructors, wait until the locks are free.
struct Closing<'a> {
    registry: &'a Registry,
    entries: Vec<Arc<dyn Entry>>,
}

impl<'a> Closing<'a> {
    /// Returns whether `work` closed anything.
    fn run(registry: &'a Registry, work: impl FnOnce(&mut Self)) -> bool {
        let mut closing = Self {
            registry,
            entries: Vec::new(),
        };
        work(&mut closing);
        closing
            .entries
            .iter()
            .filter(|entry| entry.calls_out())
            .for_each(|entry| entry.close(registry));
        !closing.entries.is_empty()
    }

    fn close(&mut self, entry: Arc<dyn Entry>) {
        if !entry.calls_out() {
            entry.close(self.registry);
        }
        self.entries.push(entry);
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
        Closing::run(&self.registry, |closing| {
            self.node.remove(&spec.parents, &key_of(&spec), closing)
        })
    }

    /// Ends this group and all below it. Readers get the last values, and the memory is freed.
    ///
    /// Handles stay safe to use, but what they record from now on is not reported. Asking the
    /// parent again gives a new group that starts clean.
    pub fn close(&self) {
        Closing::run(&self.registry, |closing| {
            let parent = self.node.parent.upgrade();
            let mut siblings = parent.as_ref().map(|parent| parent.contents.lock());
            if let (Some(siblings), Some(step)) =
                (&mut siblings, self.node.scope.steps_upward().next())
                && siblings
                    .children
                    .get(step)
                    .is_some_and(|child| Arc::ptr_eq(child, &self.node))
            {
                siblings.children.remove(step);
            }
            self.node.close(closing);
        });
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
        group.descriptor(spec, kind)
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
        let descriptor = group.descriptor(spec, kind);
        let mut contents = group.node.contents.lock();
        if let Some(existing) = contents.metrics.get(&key).cloned() {
            let first = existing.descriptor().unwrap_or_else(|| descriptor.clone());
            drop(contents);
            return match (existing as Arc<dyn Any + Send + Sync>).downcast() {
                Ok(same) if shareable && first.agrees_with(&descriptor) => {
                    self.check_options(&first, &descriptor);
                    same
                }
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

    fn descriptor(&self, mut spec: Spec, kind: Kind) -> Arc<Descriptor> {
        for (what, text, limit) in [
            ("help text", &mut spec.options.help, MAX_HELP_BYTES),
            ("unit", &mut spec.options.unit, text::MAX_TEXT_BYTES),
        ] {
            if let Some(text) = text.as_mut().filter(|text| text.len() > limit) {
                *text = text::cut_to(text, limit).to_owned().into();
                let (leaf, location) = (&spec.leaf, spec.location);
                self.registry
                    .problem(Problem::OVERFLOW, (what, location), || {
                        format!(
                            "the {what} of {leaf}, declared at {location}, is cut to {limit} bytes"
                        )
                    });
            }
        }
        Descriptor::new(&self.node.scope, spec, kind)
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
        if self.node.depth >= MAX_DEPTH {
            return self.too_deep();
        }
        let mut contents = self.node.contents.lock();
        let node = contents.children.get(&step).cloned().unwrap_or_else(|| {
            let open = self.has_room(&contents, contents.children.len());
            let node = Arc::new(Node {
                scope: self.node.scope.child(step.clone()),
                depth: self.node.depth + 1,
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

    /// A closed group, which is no deeper than this one.
    fn too_deep(&self) -> Group {
        let scope = self.node.scope.clone();
        self.registry.problem(Problem::OVERFLOW, scope.path(), || {
            format!(
                "group {:?} is {MAX_DEPTH} levels deep; what is below it is not reported",
                scope.path()
            )
        });
        let contents = Lock::new(Contents {
            closed: true,
            ..Contents::default()
        });
        Group {
            node: Arc::new(Node {
                scope,
                depth: MAX_DEPTH,
                parent: Weak::new(),
                contents,
            }),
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

    fn check_options(&self, first: &Descriptor, second: &Descriptor) {
        if let Some(option) = second.options().beyond(first.options()) {
            self.registry.problem(Problem::NAME_CLASH, (first.name(), second.location()), || {
                let (name, there, here) = (first.name(), first.location(), second.location());
                format!("{name} was first declared at {there}, so the `{option}` given at {here} has no effect")
            });
        }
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
