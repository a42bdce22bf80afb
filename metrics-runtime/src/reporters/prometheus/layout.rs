//! Which row of a snapshot goes where in the output.
//!
//! Naming a series is slow, so it is done once, when the series first appears, and undone when it
//! is gone. A series keeps its name meanwhile, whatever else comes and goes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::Arc;

use super::buckets::{BoundsCache, Buckets};
use super::family::{Family, Member, Origin, Part};
use super::labels::{Labels, numbered};
use crate::data::{Kind, Series, SeriesId};
use crate::report::Naming;

/// How series are named.
#[derive(Clone, Debug, Default)]
pub(super) struct Style {
    pub(super) naming: Naming,
    pub(super) prefix: String,
    pub(super) plain_values: bool,
    pub(super) buckets: Vec<Buckets>,
}

/// A series that could not have its usual name or labels, and what it got instead.
pub(super) struct Clash {
    pub(super) id: SeriesId,
    pub(super) exposed_as: String,
}

pub(super) struct Layout {
    style: Style,
    bounds_cache: BoundsCache,
    families: BTreeMap<Origin, Family>,
    /// The serial of each row that the members point to.
    serials: Vec<u64>,
    claimed_names: HashSet<String>,
    claimed_heads: HashSet<Arc<str>>,
}

impl Layout {
    pub(super) fn new(style: Style) -> Self {
        let mut bounds_cache = BoundsCache::new();
        style
            .buckets
            .iter()
            .for_each(|rule| bounds_cache.push(rule.clone()));
        let mut layout = Self {
            style,
            bounds_cache,
            families: BTreeMap::new(),
            serials: Vec::new(),
            claimed_names: HashSet::new(),
            claimed_heads: HashSet::new(),
        };
        // Made first and kept, so that no metric takes these names from the functions.
        for part in Part::of_functions() {
            let origin = Origin::new(&layout.style.prefix, "", part, &part.unit(None));
            layout.found(&origin, None);
        }
        layout
    }

    pub(super) fn style(&self) -> &Style {
        &self.style
    }

    pub(super) fn families(&self) -> impl Iterator<Item = &Family> {
        self.families.values()
    }

    /// Points every member at its place in `rows`.
    pub(super) fn update(&mut self, rows: &[Series]) -> Vec<Clash> {
        let serials = || rows.iter().map(|row| row.id().serial());
        let mut unplaced: HashMap<u64, usize, BuildHasherDefault<SerialHasher>> =
            serials().zip(0..).collect();
        let moved = self.serials.iter().map(|serial| unplaced.remove(serial));
        self.move_members(&moved.collect::<Vec<_>>());
        self.serials = serials().collect();

        // In order of name, so that which of two newcomers gives way is the same in every process.
        let mut newcomers: Vec<usize> = unplaced.into_values().collect();
        newcomers.sort_unstable_by_key(|&row| (rows[row].id().name(), row));
        let mut clashes = Vec::new();
        for row in newcomers {
            let id = rows[row].id();
            for part in Part::all_of(id) {
                clashes.extend(self.place(id, row, part));
            }
        }
        clashes
    }

    /// `moved` has the new place of each old row, or none if its series is gone.
    fn move_members(&mut self, moved: &[Option<usize>]) {
        self.families.retain(|origin, family| {
            family.members.retain_mut(|member| match moved[member.row] {
                Some(row) => {
                    member.row = row;
                    true
                }
                None => {
                    self.claimed_heads.remove(&member.head);
                    false
                }
            });
            let stays = origin.is_shared() || !family.members.is_empty();
            if !stays {
                for name in origin.claims(family.name()) {
                    self.claimed_names.remove(&name);
                }
            }
            stays
        });
    }

    /// Makes the family for `origin` unless it exists. True if it had to take another name.
    fn found(&mut self, origin: &Origin, help: Option<&str>) -> bool {
        if self.families.contains_key(origin) {
            return false;
        }
        let mut attempt = 1;
        let is_taken = |name: &str| origin.claims(name).any(|c| self.claimed_names.contains(&c));
        while is_taken(&origin.name(attempt)) {
            attempt += 1;
        }
        let name = origin.name(attempt);
        self.claimed_names.extend(origin.claims(&name));
        (self.families).insert(origin.clone(), Family::new(origin, &name, help));
        attempt > 1
    }

    fn place(&mut self, id: &SeriesId, row: usize, part: Part) -> Option<Clash> {
        let dotted = self.style.naming.logical_segments(id).join(".");
        let unit = part.unit(id.unit());
        let origin = Origin::new(&self.style.prefix, &dotted, part, &unit);
        let renamed = self.found(&origin, id.help());
        let labels = self.labels(id, &dotted, part);
        let family = self.families.get_mut(&origin)?;

        let mut head = family.head(&labels);
        let is_duplicate = self.claimed_heads.contains(head.as_str());
        // Counting from the family's size finds a free number at once, however many there are.
        let mut number = family.members.len();
        while self.claimed_heads.contains(head.as_str()) {
            number += 1;
            head = family.head(&numbered(&labels, number));
        }
        let clash = (renamed || is_duplicate).then(|| Clash {
            id: id.clone(),
            exposed_as: head.trim_end().to_owned(),
        });

        let head = Arc::from(head);
        self.claimed_heads.insert(Arc::clone(&head));
        let le_bounds = part.is_histogram().then(|| self.bounds_cache.of(id, &unit));
        family.members.push(Member {
            row,
            head,
            scale: unit.scale,
            plain_values: self.style.plain_values,
            le_bounds: le_bounds.flatten(),
        });
        clash
    }

    fn labels(&self, id: &SeriesId, dotted: &str, part: Part) -> String {
        let is_function = id.kind() == Kind::Function;
        let mut labels = Labels::new(match part {
            _ if is_function => &["le", "outcome"],
            Part::Distribution => &["le"],
            _ => &[],
        });
        if is_function {
            labels.add("function", dotted);
        }
        for (key, value) in id.labels().chain(self.style.naming.variables(id)) {
            labels.add(key, value);
        }
        labels.text(self.style.plain_values)
    }
}

/// Serials are our own and never chosen by a client, so one multiplication spreads them enough.
#[derive(Default)]
struct SerialHasher(u64);

impl Hasher for SerialHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, serial: u64) {
        self.0 = (self.0 ^ serial).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
