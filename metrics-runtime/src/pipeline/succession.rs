//! Lets a later start go on where the last one ended, so that no event is sent twice.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::registry::Bookmark;
use crate::report::Context;
use crate::settings::quoted;
use crate::sync::{Lock, fork};
use crate::wiring::Recipe;
use crate::{Reader, Registry};

/// The reporters that run on one registry, and those that ran last.
#[derive(Default)]
struct Positions(Lock<Ledger>);

#[derive(Default)]
struct Ledger {
    positions: Vec<Position>,
    /// Counts arrivals and departures, to tell their order.
    turn: u64,
}

/// A place in the stream of events, under a reporter's name.
struct Position {
    name: String,
    recipe: Option<Recipe>,
    bookmark: Arc<Bookmark>,
    /// The first reports. Any others are copies of it, which stand by.
    holders: Vec<Holder>,
    /// The turn in which a holder that had read last left.
    vacated: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
struct Holder {
    arrived: u64,
    generation: u32,
}

impl Position {
    /// A forked child has none of its parent's reporters.
    fn reporting(&self) -> Option<Holder> {
        let is_ours = |holder: &Holder| holder.generation == fork::generation();
        self.holders.iter().copied().find(is_ours)
    }
}

/// One reporter's hold on its position, until it is released or dropped.
pub(super) struct Tenure {
    positions: Arc<Positions>,
    holder: Holder,
    has_read: AtomicBool,
}

/// Finds the positions of one start's reporters.
pub(super) struct Succession {
    positions: Arc<Positions>,
    /// Where a reporter with a new name begins: at the latest of the last reports.
    latest: Option<Arc<Bookmark>>,
}

impl Succession {
    pub(super) fn on(registry: &Registry) -> Self {
        let positions = registry.extension::<Positions>();
        let latest = (positions.0.lock().positions.iter())
            .filter(|position| position.reporting().is_none())
            .map(|position| position.bookmark.clone())
            .max_by_key(|bookmark| bookmark.since().monotonic());
        Self { positions, latest }
    }

    pub(super) fn appoint(&self, context: &Context, recipe: Option<Recipe>) -> (Reader, Tenure) {
        let (registry, name, filter) = (context.registry(), context.name(), context.filter());
        let mut ledger = self.positions.0.lock();
        ledger.turn += 1;
        let holder = Holder {
            arrived: ledger.turn,
            generation: fork::generation(),
        };
        let positions = &mut ledger.positions;
        let find = |wanted: &dyn Fn(&Position) -> bool| {
            (positions.iter()).position(|position| position.name == name && wanted(position))
        };
        let running = find(&|position| position.reporting().is_some());
        let twin = find(&|it| it.reporting().is_some() && recipe.is_some() && it.recipe == recipe);
        let vacant = (0..positions.len())
            .filter(|at| positions[*at].name == name && positions[*at].reporting().is_none())
            .max_by_key(|at| positions[*at].vacated);
        let reader = match (twin.or(vacant), &self.latest) {
            (Some(at), _) => {
                positions[at].holders.push(holder);
                positions[at].recipe = recipe;
                registry.reader_at(&positions[at].bookmark, filter)
            }
            (None, latest) => {
                let reader = match latest {
                    Some(bookmark) => registry.reader_beside(bookmark, filter),
                    None => registry.reader_where(filter),
                };
                positions.push(Position {
                    name: name.to_owned(),
                    recipe,
                    bookmark: reader.bookmark(),
                    holders: vec![holder],
                    vacated: None,
                });
                reader
            }
        };
        if running.is_some() {
            let outcome = match twin {
                Some(_) => "the second stands by until the first ends",
                None => "each of the two reports every event",
            };
            registry.warn(format!(
                "reporting was started again while the reporter {} was still running; {outcome}. \
                 Call `start()` once",
                quoted(name)
            ));
        }
        let tenure = Tenure {
            positions: self.positions.clone(),
            holder,
            has_read: AtomicBool::new(false),
        };
        (reader, tenure)
    }
}

/// Whether any reporter takes this registry's events.
pub(super) fn is_reported(registry: &Registry) -> bool {
    let positions = registry.extension::<Positions>();
    let ledger = positions.0.lock();
    ledger.positions.iter().any(|it| it.reporting().is_some())
}

impl Tenure {
    /// Whether an identical reporter that started earlier is doing the work.
    pub(super) fn stands_by(&self) -> bool {
        self.positions.0.lock().positions.iter().any(|position| {
            position.holders.contains(&self.holder)
                && position.reporting().is_some_and(|it| it != self.holder)
        })
    }

    pub(super) fn note_read(&self) {
        self.has_read.store(true, Relaxed);
    }

    pub(super) fn release(&self) {
        let has_read = self.has_read.load(Relaxed);
        let mut ledger = self.positions.0.lock();
        ledger.turn += 1;
        let Ledger { positions, turn } = &mut *ledger;
        let is_own = |position: &&mut Position| position.holders.contains(&self.holder);
        let Some(own) = positions.iter_mut().find(is_own) else {
            return;
        };
        own.holders.retain(|holder| *holder != self.holder);
        own.vacated = has_read.then_some(*turn).or(own.vacated);
        // This run has covered what those that ended before it were still owed.
        let is_outdated = |position: &mut Position| {
            let is_covered = |vacated| has_read && vacated < self.holder.arrived;
            position.reporting().is_none() && position.vacated.is_none_or(is_covered)
        };
        let outdated: Vec<Position> = positions.extract_if(.., is_outdated).collect();
        // Freeing a bookmark visits every series.
        drop(ledger);
        drop(outdated);
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        self.release();
    }
}
