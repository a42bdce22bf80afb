//! Which row of a snapshot goes where in the output.
//!
//! Naming a series is slow, so it is done once, when the series first appears, and undone when it
//! is gone. A series keeps its name meanwhile, whatever else comes and goes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::Arc;
use std::time::SystemTime;

use super::Buckets;
use super::bounds::BoundsCache;
use super::family::{Created, Family, Member, Origin, Part};
use super::labels::{Labels, numbered};
use crate::data::{Kind, Series, SeriesId};
use crate::id::text::OVERFLOW;
use crate::report::Naming;
use crate::report::timestamp::since_epoch;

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
    /// The serial of each row that the members point to, and whether it was its series' last.
    rows: Vec<(u64, bool)>,
    /// The members that went without a last row, in the last update and the one before. If one
    /// comes back its total goes on, and with a new created time it would be counted twice.
    interrupted: [HashMap<Arc<str>, Created>; 2],
    claimed_names: HashSet<String>,
    claimed_heads: HashSet<Arc<str>>,
}

impl Layout {
    pub(super) fn new(style: Style) -> Self {
        let mut layout = Self {
            style,
            bounds_cache: BoundsCache::default(),
            families: BTreeMap::new(),
            rows: Vec::new(),
            interrupted: Default::default(),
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

    pub(super) fn has(&self, name: &str) -> bool {
        self.claimed_names.contains(name)
    }

    /// Points every member at its place in `rows`. New series were at zero at `zero_at`.
    pub(super) fn update(&mut self, rows: &[Series], zero_at: SystemTime) -> Vec<Clash> {
        let serials = || rows.iter().map(|row| row.id().serial());
        let mut unplaced: HashMap<u64, usize, BuildHasherDefault<SerialHasher>> =
            serials().zip(0..).collect();
        let moved = self.rows.iter().map(|(serial, _)| unplaced.remove(serial));
        self.move_members(&moved.collect::<Vec<_>>());
        self.rows = serials().zip(rows.iter().map(Series::is_removed)).collect();
        // Rounded up, to follow the last sample that a series of the same name may have had then.
        let zero_at = u64::try_from(since_epoch(zero_at).as_millis() + 1).unwrap_or(0);

        // In order of name, so that which of two newcomers gives way is the same in every process.
        let mut newcomers: Vec<usize> = unplaced.into_values().collect();
        newcomers.sort_unstable_by_key(|&row| (rows[row].id().name(), row));
        let mut clashes = Vec::new();
        for row in newcomers {
            let id = rows[row].id();
            // An overflow row may begin with the totals of earlier ones.
            let is_overflow = id.label_values().any(|value| value == OVERFLOW);
            let created = zero_at.try_into().ok().filter(|_| !is_overflow);
            for part in Part::all_of(id) {
                clashes.extend(self.place(id, row, part, created));
            }
        }
        clashes
    }

    /// `moved` has the new place of each old row, or none if its series is gone.
    fn move_members(&mut self, moved: &[Option<usize>]) {
        self.interrupted = [HashMap::new(), std::mem::take(&mut self.interrupted[0])];
        self.families.retain(|origin, family| {
            family.members.retain_mut(|member| match moved[member.row] {
                Some(row) => {
                    member.row = row;
                    true
                }
                None => {
                    self.claimed_heads.remove(&member.head);
                    if let (_, false) = self.rows[member.row] {
                        self.interrupted[0].insert(Arc::clone(&member.head), member.created);
                    }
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

    fn place(&mut self, id: &SeriesId, row: usize, part: Part, created: Created) -> Option<Clash> {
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

        let head = Arc::<str>::from(head);
        self.claimed_heads.insert(Arc::clone(&head));
        let le_bounds = || self.bounds_cache.of(&self.style.buckets, id, &unit);
        let earlier = self.interrupted.iter().find_map(|gone| gone.get(&head));
        family.members.push(Member {
            row,
            head,
            scale: unit.scale,
            plain_values: self.style.plain_values,
            le_bounds: part.is_histogram().then(le_bounds),
            created: earlier.copied().unwrap_or(created),
        });
        clash
    }

    fn labels(&self, id: &SeriesId, dotted: &str, part: Part) -> String {
        let is_function = id.kind() == Kind::Function && part != Part::Distribution;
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
