//! Each thread's table of the storage that it alone writes to.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crossbeam_utils::atomic::AtomicCell;
use once_cell::race::OnceRef;
use portable_atomic::{AtomicU64, AtomicU128};

use super::chain::{Chain, Link, Linked};
use super::hazard::Hazard;
use super::slot::Slot;
use super::sum::Page;
use super::tree::{Edges, Frame, Node, Pool};
use crate::sync::{ReentryGuard, with_local};

/// Finds a thread's pages by number. It grows by being replaced with a longer copy.
pub(super) type Directory<P> = &'static [OnceRef<'static, P>];

pub(super) const SLOTS_PER_PAGE: usize = 16;
pub(super) type SlotPage = [OnceRef<'static, Slot>; SLOTS_PER_PAGE];

#[derive(Clone, Copy)]
pub(crate) struct Directories {
    pub(super) sums: Directory<Page<AtomicU64>>,
    pub(super) pairs: Directory<Page<AtomicU128>>,
    pub(super) slots: Directory<SlotPage>,
    pub(super) edges: Edges,
}

const NO_PAGES: Directories = Directories {
    sums: &[],
    pairs: &[],
    slots: &[],
    edges: Edges::NONE,
};

/// A thread's storage. It outlives the thread, and the next new thread takes it over.
#[repr(C, align(64))]
pub(super) struct Table {
    pub(super) hazards: [Hazard; 8],
    pub(super) nodes: Chain<Node>,
    pub(super) tickets: Pool,
    owned: AtomicBool,
    /// Only the owner touches it.
    directories: AtomicCell<Option<Box<Directories>>>,
    next: Link<Table>,
}

impl Linked for Table {
    fn next(&self) -> &Link<Self> {
        &self.next
    }
}

pub(super) static TABLES: Chain<Table> = Chain::new();

/// Spares a new thread the search for a table while all are owned. It is never too low.
static UNOWNED: AtomicUsize = AtomicUsize::new(0);

impl Table {
    fn acquire() -> &'static Self {
        let claim = |table: &&Table| {
            !table.owned.load(Ordering::Relaxed) && !table.owned.swap(true, Ordering::Acquire)
        };
        let some_left = |_: &&Table| UNOWNED.load(Ordering::Relaxed) > 0;
        let left_behind = TABLES.iter().take_while(some_left).find(claim);
        left_behind
            .inspect(|_| _ = UNOWNED.fetch_sub(1, Ordering::Relaxed))
            .unwrap_or_else(|| {
                TABLES.append(Table {
                    hazards: std::array::from_fn(|_| Hazard::free_word()),
                    nodes: Chain::new(),
                    tickets: Pool::new(),
                    owned: AtomicBool::new(true),
                    directories: AtomicCell::new(None),
                    next: Link::new(),
                })
            })
    }
}

/// Has no destructor, so it is usable until the thread's very end and needs no check on access.
struct Local {
    /// What the fast paths see: the table's directories, or none to force the slow paths.
    visible: Cell<Directories>,
    table: Cell<Option<&'static Table>>,
    growing: Cell<bool>,
    diverted: Cell<bool>,
    /// Its thread-locals are being dropped, so it only borrows a table for each event.
    exiting: Cell<bool>,
    holding: Cell<bool>,
}

struct ReleaseOnExit;

thread_local! {
    static LOCAL: Local = const {
        Local {
            visible: Cell::new(NO_PAGES),
            table: Cell::new(None),
            growing: Cell::new(false),
            diverted: Cell::new(false),
            exiting: Cell::new(false),
            holding: Cell::new(false),
        }
    };
    static RELEASE_ON_EXIT: ReleaseOnExit = const { ReleaseOnExit };
}

impl Local {
    /// A call that is running needs its node until it ends.
    #[cold]
    fn release(&self) {
        self.exiting.set(true);
        self.visible.set(NO_PAGES);
        let is_in_use = self.holding.get() || Frame::current().node.is_some();
        if !is_in_use && let Some(table) = self.table.take() {
            UNOWNED.fetch_add(1, Ordering::Relaxed);
            table.owned.store(false, Ordering::Release);
        }
    }
}

impl Drop for ReleaseOnExit {
    fn drop(&mut self) {
        LOCAL.with(Local::release);
    }
}

/// This thread's page `number` in the directory that `pick` chooses, if it has one.
#[inline(always)]
pub(super) fn page<P: Sync>(
    pick: impl FnOnce(&mut Directories) -> &mut Directory<P>,
    number: usize,
) -> Option<&'static P> {
    with_local(&LOCAL, |local| {
        pick(&mut local.visible.get()).get(number)?.get()
    })
}

#[inline(always)]
pub(super) fn edges() -> Edges {
    with_local(&LOCAL, |local| local.visible.get().edges)
}

/// Runs `work`, after which even an exiting thread still has the table that it borrowed in there.
pub(super) fn holding_table(work: impl FnOnce()) {
    let before = LOCAL.with(|local| local.holding.replace(true));
    work();
    LOCAL.with(|local| local.holding.set(before));
}

/// Gives such a table back.
#[inline]
pub(crate) fn release_if_exiting() {
    with_local(&LOCAL, |local| {
        if local.exiting.get() && !local.growing.get() {
            local.release();
        }
    });
}

#[inline(always)]
pub(super) fn table() -> Option<&'static Table> {
    with_local(&LOCAL, |local| local.table.get())
}

/// Runs `write` as the owner of a table, which it may add pages to.
///
/// Returns false without running it if this thread is already in here, which happens when the
/// global allocator records.
pub(super) fn with_own_table(write: impl FnOnce(&mut Directories)) -> bool {
    crate::sync::fork::before_recording();
    LOCAL.with(|local| {
        if local.growing.replace(true) {
            return false;
        }
        let _reentry = ReentryGuard::enter();
        let table = local.table.get().unwrap_or_else(Table::acquire);
        local.table.set(Some(table));
        let mut directories = table
            .directories
            .take()
            .unwrap_or_else(|| Box::new(NO_PAGES));
        write(&mut directories);
        if !local.diverted.get() {
            local.visible.set(*directories);
        }
        table.directories.store(Some(directories));
        // Another thread-local's destructor can record after ours has run: it only borrows.
        if RELEASE_ON_EXIT.try_with(|_| {}).is_err() {
            local.release();
        }
        local.growing.set(false);
        true
    })
}

/// The entry for page `number`, after growing the directory if need be.
pub(super) fn entry<P: Sync>(
    directory: &mut Directory<P>,
    number: usize,
) -> &'static OnceRef<'static, P> {
    if number >= directory.len() {
        let copy = |at: usize| {
            let entry = OnceRef::new();
            if let Some(page) = directory.get(at).and_then(OnceRef::get) {
                entry.get_or_init(|| page);
            }
            entry
        };
        // The old one stays behind; doubling keeps all of those smaller than the newest.
        *directory = Box::leak(
            (0..(number + 1).next_power_of_two().max(4))
                .map(copy)
                .collect(),
        );
    }
    &directory[number]
}

/// Sends this thread's next event through [`with_own_table`].
pub(crate) fn force_slow_path() {
    LOCAL.with(|local| local.visible.set(NO_PAGES));
}

/// Sends all of this thread's recording down the slow paths, where a test can listen in, or stops
/// doing so. Returns the previous setting.
#[cfg(feature = "testing")]
pub(crate) fn divert(on: bool) -> bool {
    LOCAL.with(|local| {
        local.visible.set(NO_PAGES);
        local.diverted.replace(on)
    })
}
