//! The group tree, as `/api/tree` gives it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::view::Found;
use super::{dump, json};
use crate::data::{Datum, Kind};
use crate::report::Naming;

/// Groups below this depth are folded into their series' names.
const MAX_DEPTH: usize = 24;

#[derive(Serialize)]
pub(super) struct Tree<'a> {
    matched: usize,
    root: Node<'a>,
}

#[derive(Default, Serialize)]
struct Node<'a> {
    groups: BTreeMap<&'a str, Node<'a>>,
    series: Vec<Leaf<'a>>,
}

#[derive(Serialize)]
struct Leaf<'a> {
    id: u64,
    /// The name inside its group.
    name: String,
    labels: BTreeMap<&'a str, &'a str>,
    full_name: String,
    #[serde(with = "json::kind")]
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    #[serde(with = "json::datum", skip_serializing_if = "json::datum::is_null")]
    value: Datum,
}

impl<'a> Tree<'a> {
    pub(super) fn of(Found { series, matched }: Found<'a>, naming: &'a Naming) -> Self {
        let mut root = Node::default();
        for series in series {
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
                full_name: id.to_string(),
                kind: id.kind(),
                unit: id.unit(),
                count: dump::count(series),
                value: dump::value(series.total()),
            });
        }
        Self { matched, root }
    }
}
