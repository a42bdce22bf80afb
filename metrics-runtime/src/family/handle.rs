//! The public face of a family.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::FamilyKey;
use super::entry::Pinned;
use super::members::Members;
use crate::id::{Spec, text};
use crate::metric::{FamilyMetric, Metric};
use crate::registry::{Group, Problem};

/// Series of one name that differ in `N` label values, each created on first use. `M` is any of
/// the handles, such as [`Counter`](crate::Counter) or [`Timer`](crate::Timer).
///
/// It holds at most 2,000 series unless [`Spec::max_series`] says otherwise. Further keys are
/// counted together under the label value `__overflow__`, so that totals stay right. Label values
/// are cut at 256 bytes.
///
/// ```
/// use metertree::{Counter, Family, Spec};
///
/// let spec = Spec::new("queue.gets").labels(["topic", "group"]);
/// let gets: Family<Counter, 2> = metertree::root().metric(spec);
/// gets.with(["orders", "billing"]).add(3);
///
/// let kept: Counter = gets.owned(["orders", "billing"]);
/// kept.inc();
/// assert_eq!(kept.total(), 4);
/// ```
pub struct Family<M, const N: usize = 1> {
    /// None in a stand-in.
    members: Option<Arc<Members<M>>>,
}

/// One series of a [`Family`], for immediate use. It dereferences to the handle.
///
/// Its series stays while it exists, so what it records is never lost or put under another key.
pub struct Member<'a, M>(Held<'a, M>);

enum Held<'a, M> {
    Pinned(Pinned<'a, M>),
    StandIn(&'a M),
}

impl<M: FamilyMetric, const N: usize> Family<M, N> {
    /// The series with this [key](FamilyKey). Once it exists, this takes no lock and allocates
    /// nothing.
    #[inline]
    pub fn with<Form>(&self, key: impl FamilyKey<N, Form>) -> Member<'_, M> {
        match &self.members {
            Some(members) if cfg!(metertree_off) => Member::new(members.overflow()),
            Some(members) => Member::new(key.__with_values(|key| Self::find(members, key))),
            None => Member(Held::StandIn(M::STAND_IN)),
        }
    }

    #[inline]
    fn find<'a>(members: &'a Members<M>, key: [&str; N]) -> Pinned<'a, M> {
        match members.table.find_quickly(&key) {
            Some(found) => found,
            None => Self::find_slowly(members, key),
        }
    }

    /// Takes the key by value, so that `find` need not keep it in memory.
    #[cold]
    #[inline(never)]
    fn find_slowly<'a>(members: &'a Members<M>, key: [&str; N]) -> Pinned<'a, M> {
        let found = members.table.find_thoroughly(&key);
        found.unwrap_or_else(|| members.find_or_insert(&key))
    }

    /// The same as a handle to keep, which saves the lookup. Its series neither expires nor is
    /// removed until the handle is dropped.
    pub fn owned<Form>(&self, key: impl FamilyKey<N, Form>) -> M {
        M::clone(&self.with(key))
    }

    /// The series with this key, if it exists.
    pub fn get<Form>(&self, key: impl FamilyKey<N, Form>) -> Option<Member<'_, M>> {
        key.__with_values(|key| self.members.as_ref()?.table.get(&key).map(Member::new))
    }

    /// Removes a series, and returns whether there was one. Readers get its last values, and later
    /// use starts from nothing. While a handle to it is held, it goes on reporting.
    pub fn remove<Form>(&self, key: impl FamilyKey<N, Form>) -> bool {
        key.__with_values(|key| self.members.as_ref().is_some_and(|it| it.remove(&key)))
    }

    /// The series that differs from `member` in the values of its `last` labels. If the family is
    /// full, only those overflow.
    pub(crate) fn relabelled(&self, member: &Member<'_, M>, last: &[&str]) -> Member<'_, M> {
        let (Some(members), Held::Pinned(member)) = (&self.members, &member.0) else {
            return Member(Held::StandIn(M::STAND_IN));
        };
        let kept = N - last.len();
        member.with_key(|key: [&str; N]| {
            let mut key = key;
            key[kept..].copy_from_slice(last);
            let found = members.table.find(&key);
            Member::new(found.unwrap_or_else(|| members.find_or_overflow_after(kept, &mut key)))
        })
    }

    /// Removes every series in which `label` has this value, and returns how many there were.
    pub fn remove_where(&self, label: &str, value: &str) -> usize {
        let Some(members) = &self.members else {
            return 0;
        };
        let matches = |member: &M| {
            member
                .series()
                .id()
                .is_some_and(|id| id.label(label) == Some(text::cut(value)))
        };
        let found = members.table.mark_removed_where(matches);
        members.sweep();
        found
    }
}

impl<M: FamilyMetric, const N: usize> Metric for Family<M, N> {
    /// Label keys that the spec lacks are called `key`, or `key1`, `key2` and so on.
    fn create(group: &Group, mut spec: Spec) -> Self {
        const { assert!(N > 0, "a family needs at least one label") };
        let given = std::mem::take(&mut spec.options.label_keys);
        let mut keys: Vec<Box<str>> = Vec::new();
        for at in 0..N {
            let taken = |key: &str| {
                keys.iter()
                    .chain(spec.options.constant_labels.iter().map(|label| &label.0))
                    .any(|k| **k == *key)
            };
            let mut key = match given.get(at) {
                Some(key) => key.to_string(),
                None if N == 1 => "key".to_owned(),
                None => format!("key{}", at + 1),
            };
            while taken(&key) {
                key.push('_');
            }
            keys.push(key.into());
        }
        if !given.is_empty() && given != keys {
            group.registry().problem(Problem::NAME_CLASH, spec.location, || {
                format!("the family at {} needs {N} distinct label keys, not {given:?}; it uses {keys:?}", spec.location)
            });
        }
        spec.options.label_keys = keys;
        let members = Some(group.register(spec, M::KIND, true, Members::new));
        Self { members }
    }

    fn __stand_in() -> Option<Self> {
        Some(Self { members: None })
    }
}

impl<M, const N: usize> Clone for Family<M, N> {
    fn clone(&self) -> Self {
        Self {
            members: self.members.clone(),
        }
    }
}

impl<M, const N: usize> fmt::Debug for Family<M, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.members.as_ref().map(|it| it.descriptor.name());
        f.debug_tuple("Family")
            .field(&name.unwrap_or("unregistered"))
            .finish()
    }
}

impl<'a, M> Member<'a, M> {
    #[inline(always)]
    fn new(pinned: Pinned<'a, M>) -> Self {
        Self(Held::Pinned(pinned))
    }

    /// Not `Clone`, so that `member.clone()` gives an owned handle.
    pub(crate) fn duplicate(&self) -> Member<'a, M> {
        Member(match &self.0 {
            Held::Pinned(pinned) => Held::Pinned(pinned.clone()),
            Held::StandIn(metric) => Held::StandIn(metric),
        })
    }
}

impl<M> Deref for Member<'_, M> {
    type Target = M;

    #[inline(always)]
    fn deref(&self) -> &M {
        match &self.0 {
            Held::Pinned(pinned) => pinned,
            Held::StandIn(metric) => metric,
        }
    }
}

impl<M: fmt::Debug> fmt::Debug for Member<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        M::fmt(self, f)
    }
}
