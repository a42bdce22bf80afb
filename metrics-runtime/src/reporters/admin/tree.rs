//! The group tree, as `/api/tree` gives it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{dump, json};
use crate::data::{Datum, Kind, Series};
use crate::report::Naming;

/// Groups below this depth are folded into their series' names.
const MAX_DEPTH: usize = 24;

#[derive(Default, Serialize)]
pub(super) struct Node<'a> {
    groups: BTreeMap<&'a str, Node<'a>>,
    series: Vec<Leaf<'a>>,
}

#[derive(Serialize)]
struct Leaf<'a> {
    id: u64,
    /// The name inside its group.
    name: String,
    labels: BTreeMap<&'a str, &'a str>,
    #[serde(with = "json::kind")]
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    #[serde(with = "json::datum", skip_serializing_if = "json::datum::is_null")]
    value: Datum,
}

impl<'a> Node<'a> {
    pub(super) fn of(all: &'a [Series], naming: &'a Naming) -> Self {
        let mut root = Self::default();
        for series in all {
            let id = series.id();
            let segments = naming.segments(id);
            let (groups, name) = segments.split_at(MAX_DEPTH.min(segments.len() - 1));
            let node = (groups.iter()).fold(&mut root, |node, group| {
                node.groups.entry(group).or_default()
            });
            node.series.push(Leaf {
                id: id.serial(),
                name: name.join("."),
                labels: id.labels().collect(),
                kind: id.kind(),
                unit: id.unit(),
                count: dump::count(series),
                value: dump::value(series.total()),
            });
        }
        root
    }
}
