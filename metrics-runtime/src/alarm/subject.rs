//! What an alarm is about, and which series belong to the same one.

use super::input::{Input, LabelMatcher, with_labels};
use crate::data::SeriesId;
use crate::oal::Entity;

/// An entity, a series, or series that an expression pairs by their labels.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subject {
    pub(super) name: String,
    pub(super) identity: Identity,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Identity {
    Entity(Entity),
    /// The labels are sorted.
    Series {
        path: String,
        labels: Vec<(String, String)>,
    },
}

impl Subject {
    pub(super) fn of_entity(entity: Entity) -> Self {
        let (name, identity) = (entity.name(), Identity::Entity(entity));
        Self { name, identity }
    }

    pub(super) fn of_path(path: &str, mut labels: Vec<(String, String)>) -> Self {
        labels.sort();
        let name = with_labels(path, labels.iter().map(|(key, value)| (key, value)));
        Self {
            name,
            identity: Identity::Series {
                path: path.to_owned(),
                labels,
            },
        }
    }

    /// The subject that `input`, one of a rule's `inputs`, reads a series for. If several series
    /// are merged into it, also what tells this one from the others.
    pub(super) fn of_series(
        id: &SeriesId,
        input: &Input,
        inputs: &[Input],
    ) -> (Self, Option<String>) {
        // In `errors{code=500} / total`, `code` is left out, or the two would never pair.
        let is_shared =
            |matcher: &LabelMatcher| inputs.iter().all(|other| other.matchers.contains(matcher));
        let is_set_aside = |key: &str| {
            let mut own = input.matchers.iter();
            own.any(|matcher| matcher.key == key && matcher.is_fixed() && !is_shared(matcher))
        };
        let (kept, merged): (Vec<_>, Vec<_>) = id
            .labels()
            .filter(|(key, _)| !is_set_aside(key))
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .partition(|(key, _)| input.merged_by.as_ref().is_none_or(|by| by.contains(key)));

        let one_series = names_one_series(inputs);
        let path = if one_series {
            id.name()
        } else {
            &inputs[0].name
        };
        let mut subject = Self::of_path(path, kept);
        // Spelt as in reports, unless some input sets a label aside.
        let fixes_a_label =
            |matcher: &&LabelMatcher| matcher.is_fixed() && id.label(&matcher.key).is_some();
        let mut fixed = inputs
            .iter()
            .flat_map(|other| &other.matchers)
            .filter(fixes_a_label);
        if one_series && fixed.all(is_shared) {
            subject.name = id.to_string();
        }
        let varying_name = if input.is_pattern() && !one_series {
            id.name()
        } else {
            ""
        };
        let member = Self::of_path(varying_name, merged).name;
        (subject, Some(member).filter(|member| !member.is_empty()))
    }

    /// What a name filter is tried on: a series also goes by its name without labels.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let path = match &self.identity {
            Identity::Series { path, .. } => Some(path.as_str()),
            Identity::Entity(_) => None,
        };
        [self.name.as_str()].into_iter().chain(path)
    }
}

/// Whether the inputs all read series of one name, so that each series is judged by itself.
pub(super) fn names_one_series(inputs: &[Input]) -> bool {
    inputs
        .iter()
        .all(|input| input.name == inputs[0].name && input.merged_by.is_none())
}
