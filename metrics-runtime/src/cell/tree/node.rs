//! One thread's words for one path, and the table in which the thread finds them.

use std::cell::Cell;

use once_cell::race::OnceRef;

use super::listing::Listing;
use super::path::{Name, Path, hash, key};
use crate::cell::chain::{Link, Linked};
use crate::cell::distribution::{count_dropped_event, record_postponed};
use crate::cell::thread::{self, Directories};
use crate::sync::modelled::Ordering::{Acquire, Relaxed, Release};
use crate::sync::modelled::{AtomicU64, essential_fence};

/// Calls, and their nanoseconds. All wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Totals {
    pub(crate) count: u64,
    pub(crate) sum: u64,
    pub(crate) self_time: u64,
    pub(crate) busy: u64,
}

impl Totals {
    #[inline(always)]
    pub(crate) fn combine(self, other: Self, with: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            count: with(self.count, other.count),
            sum: with(self.sum, other.sum),
            self_time: with(self.self_time, other.self_time),
            busy: with(self.busy, other.busy),
        }
    }
}

/// Totals that one thread writes and others read as a whole.
///
/// There are two copies. The writer fills the one that is not current and then makes it so. A
/// reader tries again if that happened meanwhile, so neither ever waits for the other.
struct SharedTotals {
    /// Its lowest bit picks the current copy.
    count: AtomicU64,
    /// The sums, the own times and the busy times.
    times: [[AtomicU64; 2]; 3],
}

impl SharedTotals {
    fn new() -> Self {
        Self {
            count: AtomicU64::new(0),
            times: [(); 3].map(|()| [(); 2].map(|()| AtomicU64::new(0))),
        }
    }

    /// One call, whatever the count in `call`.
    #[inline(always)]
    fn add(&self, call: Totals) {
        let before = self.at(self.count.load(Relaxed));
        let after = before.combine(Totals { count: 1, ..call }, u64::wrapping_add);
        // A reader that sees one of these stores also sees that its copy is no longer current.
        essential_fence("overwrite", Release);
        let [sum, self_time, busy] = self.copy(after.count);
        sum.store(after.sum, Relaxed);
        self_time.store(after.self_time, Relaxed);
        busy.store(after.busy, Relaxed);
        self.count.store(after.count, Release);
    }

    fn read(&self) -> Totals {
        loop {
            let totals = self.at(self.count.load(Acquire));
            essential_fence("validate", Acquire);
            if self.count.load(Relaxed) == totals.count {
                return totals;
            }
        }
    }

    #[inline(always)]
    fn copy(&self, count: u64) -> [&AtomicU64; 3] {
        let ([sums, self_times, busy], at) = (&self.times, count as usize % 2);
        [&sums[at], &self_times[at], &busy[at]]
    }

    #[inline(always)]
    fn at(&self, count: u64) -> Totals {
        let [sum, self_time, busy] = self.copy(count);
        Totals {
            count,
            sum: sum.load(Relaxed),
            self_time: self_time.load(Relaxed),
            busy: busy.load(Relaxed),
        }
    }
}

#[repr(C, align(64))]
pub(crate) struct Node {
    /// Open while this thread runs a call on the path. A call that finds it open is recursive.
    pub(crate) listing: Listing,
    /// Beside `path`, to save the fast path a load.
    path_id: u32,
    pub(crate) path: &'static Path,
    next: Link<Node>,
    totals: SharedTotals,
}

impl Linked for Node {
    fn next(&self) -> &Link<Self> {
        &self.next
    }
}

impl Node {
    /// This thread's node for a call of `name` from `caller`, if it has made such a call before.
    #[inline(always)]
    pub(crate) fn known(name: &Name, caller: Option<&Self>) -> Option<&'static Self> {
        let caller = caller.map_or(0, |caller| caller.path_id);
        thread::edges().find(key(caller, name.id))
    }

    /// The same, made if need be. None while the thread is allocating its storage.
    #[cold]
    pub(crate) fn of_call(name: &'static Name, caller: Option<&Self>) -> Option<&'static Self> {
        let caller = caller.map(|caller| caller.path);
        with_own_table(|directories| of_call(directories, name, caller))
    }

    /// This thread's node for a call that began on any thread.
    #[inline]
    pub(crate) fn of_path(path: &'static Path) -> Option<&'static Self> {
        (thread::edges().find(key(path.id, 0)))
            .or_else(|| with_own_table(|directories| of_path(directories, path)))
    }

    /// Counts one call. Only the thread that the node belongs to may.
    #[inline(always)]
    pub(crate) fn add(&self, call: Totals) {
        self.totals.add(call);
    }

    /// Counts a call that found no node, as one in a global allocator may, once it can have one.
    #[cold]
    pub(crate) fn add_later(name: &'static Name, caller: Option<&Self>, call: Totals) {
        let caller = caller.map(|caller| caller.path);
        let wanted = call_key(name, caller);
        POSTPONED.with(|all| {
            let is_alike = |entry: &&Cell<Option<Postponed>>| {
                (entry.get()).is_some_and(|(name, caller, _)| call_key(name, caller) == wanted)
            };
            let empty = || all.iter().find(|entry| entry.get().is_none());
            let Some(entry) = all.iter().find(is_alike).or_else(empty) else {
                return count_dropped_event();
            };
            let before = entry
                .get()
                .map_or(Totals::default(), |(_, _, totals)| totals);
            entry.set(Some((
                name,
                caller,
                before.combine(call, u64::wrapping_add),
            )));
        });
    }

    pub(super) fn totals(&self) -> Totals {
        self.totals.read()
    }
}

type Postponed = (&'static Name, Option<&'static Path>, Totals);

thread_local! {
    static POSTPONED: [Cell<Option<Postponed>>; 16] = const { [const { Cell::new(None) }; 16] };
}

/// Counts the calls on one path that [`Node::add_later`] holds. Returns whether there were any.
pub(in crate::cell) fn add_postponed() -> bool {
    let next = POSTPONED.with(|all| all.iter().find_map(Cell::take));
    next.is_some_and(|(name, caller, calls)| {
        thread::with_own_table(|directories| {
            let node = of_call(directories, name, caller);
            node.add(calls);
            (1..calls.count).for_each(|_| node.add(Totals::default()));
        })
    })
}

/// The node stays this thread's until its outermost call ends, even if the thread is exiting.
#[cold]
fn with_own_table(find: impl FnOnce(&mut Directories) -> &'static Node) -> Option<&'static Node> {
    let mut node = None;
    thread::holding_table(|| {
        if thread::with_own_table(|directories| node = Some(find(directories))) {
            record_postponed();
        }
    });
    node
}

fn call_key(name: &Name, caller: Option<&Path>) -> u64 {
    key(caller.map_or(0, |caller| caller.id), name.id)
}

fn of_call(
    directories: &mut Directories,
    name: &'static Name,
    caller: Option<&'static Path>,
) -> &'static Node {
    let key = call_key(name, caller);
    directories.edges.find(key).unwrap_or_else(|| {
        let node = of_path(directories, Path::of(name, caller));
        // Recursion and overflow lead many calls to one node, so nodes do not bound the table.
        if directories.edges.used < MAX_EDGES {
            directories.edges.insert(key, node);
        }
        node
    })
}

fn of_path(directories: &mut Directories, path: &'static Path) -> &'static Node {
    directories.edges.find(key(path.id, 0)).unwrap_or_else(|| {
        let table = thread::table().expect("the caller owns one");
        let node = table.nodes.append(Node {
            listing: Listing::new(),
            path_id: path.id,
            path,
            next: Link::new(),
            totals: SharedTotals::new(),
        });
        directories.edges.insert(key(path.id, 0), node);
        node
    })
}

/// Further calls look their path up each time.
const MAX_EDGES: usize = 60_000;

/// One thread's hash table from a caller's path and a name to a node. It is never more than half
/// full, and grows by being replaced.
#[derive(Clone, Copy)]
pub(in crate::cell) struct Edges {
    slots: &'static [Edge],
    used: usize,
}

#[derive(Default)]
struct Edge {
    key: portable_atomic::AtomicU64,
    node: OnceRef<'static, Node>,
}

impl Edges {
    pub(in crate::cell) const NONE: Self = Self {
        slots: &[],
        used: 0,
    };

    #[inline(always)]
    fn find(self, key: u64) -> Option<&'static Node> {
        self.slot(key)?.node.get()
    }

    /// The slot that has `key`, or the empty one where it belongs.
    #[inline(always)]
    fn slot(self, key: u64) -> Option<&'static Edge> {
        let mut at = (hash(key) >> 44) as usize;
        loop {
            let slot = self.slots.get(at & self.slots.len().wrapping_sub(1))?;
            let found = slot.key.load(Relaxed);
            if found == key || found == 0 {
                return Some(slot);
            }
            at += 1;
        }
    }

    fn insert(&mut self, key: u64, node: &'static Node) {
        if 2 * self.used >= self.slots.len() {
            let old = self.slots;
            let slots = (0..(2 * old.len()).max(16)).map(|_| Edge::default());
            (self.slots, self.used) = (Box::leak(slots.collect()), 0);
            for (key, node) in old
                .iter()
                .filter_map(|edge| Some((&edge.key, edge.node.get()?)))
            {
                self.insert(key.load(Relaxed), node);
            }
        }
        if let Some(slot) = self.slot(key) {
            slot.key.store(key, Relaxed);
            slot.node.get_or_init(|| node);
            self.used += 1;
        }
    }
}

#[cfg(all(test, metertree_loom))]
mod loom_tests {
    use loom::sync::Arc;

    use super::*;
    use crate::sync::modelled::check;

    /// The second call overwrites the copy that a slow reader began with.
    fn two_calls() {
        let calls = |count| Totals {
            count,
            sum: 5 * count,
            self_time: 3 * count,
            busy: count,
        };
        let shared = Arc::new(SharedTotals::new());
        let reader = loom::thread::spawn({
            let shared = shared.clone();
            move || shared.read()
        });
        (0..2).for_each(|_| shared.add(calls(1)));
        let seen = reader.join().unwrap();
        assert!(seen == calls(seen.count), "a call is seen whole");
    }

    #[test]
    fn the_totals_of_a_path_agree_with_each_other() {
        check("", two_calls);
    }

    #[test]
    #[should_panic = "a call is seen whole"]
    fn the_totals_tear_without_the_writers_fence() {
        check("overwrite", two_calls);
    }
}
