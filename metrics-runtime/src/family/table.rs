//! A bounded table from label values to entries, in which a lookup that hits takes no lock.
//!
//! Entries never move and are freed only with the table. A removed one is used again for another
//! key once nobody has it pinned, so a write can never land under the wrong key.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;
use once_cell::sync::OnceCell;

use super::entry::{Entry, Pinned};
use super::index::Index;
use super::key::{Seed, StoredKey};
use super::version::Version;
use crate::cell::{Hazard, Hazards};
use crate::id::text::MAX_TEXT_BYTES;
use crate::sync::{Lock, Segments, is_reentrant};

pub(crate) struct Table<T> {
    seed: Seed,
    index: Index,
    version: Version,
    entries: Segments<OnceBox<Entry<T>>>,
    ledger: Lock<Ledger>,
    limit: usize,
    pinning: Pinning,
}

/// How a lookup keeps its entry from being reused.
enum Pinning {
    /// No key is ever removed, which spares each lookup a fence.
    Needless,
    Announced,
    /// By entry number.
    Counted(Box<Segments<OnceCell<Hazard>>>),
}

#[derive(Default)]
struct Ledger {
    made: u32,
    /// Entries in the index, which are live or marked.
    keys: usize,
    marked: BTreeSet<u32>,
    /// With their key capacity first.
    free: BTreeSet<(usize, u32)>,
}

pub(crate) enum Lookup<'a, T> {
    Found(Pinned<'a, T>),
    /// The key is new, and the table holds its limit.
    Full,
    /// The key is new, and this thread is inside the library, where it must not wait for a lock.
    Busy,
}

impl<T> Table<T> {
    /// All keys must have the same number of values. Each value is cut as label values are.
    pub(crate) fn new(limit: usize) -> Self {
        Self::with_pinning(limit, Pinning::Announced)
    }

    /// A table from which no key can be removed.
    pub(crate) fn permanent(limit: usize) -> Self {
        Self::with_pinning(limit, Pinning::Needless)
    }

    /// A table of which one thread may keep many entries pinned, at 16 bytes a thread for each.
    pub(crate) fn for_many_pins(limit: usize) -> Self {
        Self::with_pinning(limit, Pinning::Counted(Box::new(Segments::new())))
    }

    fn with_pinning(limit: usize, pinning: Pinning) -> Self {
        Self {
            seed: Seed::new(),
            index: Index::default(),
            version: Version::new(limit == 0),
            entries: Segments::new(),
            ledger: Lock::default(),
            limit: limit.min(Index::MAX_ENTRIES),
            pinning,
        }
    }

    /// Takes no lock. It can miss while another thread changes the table.
    #[inline(always)]
    pub(crate) fn find(&self, key: &[&str]) -> Option<Pinned<'_, T>> {
        self.find_quickly(key).or_else(|| self.find_thoroughly(key))
    }

    /// Finds most keys, and calls nothing, so that its caller has few registers to save.
    #[inline(always)]
    pub(super) fn find_quickly(&self, key: &[&str]) -> Option<Pinned<'_, T>> {
        if key.iter().any(|value| value.len() > MAX_TEXT_BYTES) {
            return None;
        }
        let hash = self.seed.hash(key);
        let entry = self.entry_with(hash, self.index.first(hash)?)?;
        let pin = match self.pinning {
            Pinning::Announced => Some(entry.lease.try_pin(|| entry.key.equals(key))?),
            Pinning::Needless if entry.key.equals(key) => None,
            Pinning::Needless | Pinning::Counted(_) => return None,
        };
        Some(Pinned { entry, pin })
    }

    #[inline(never)]
    pub(super) fn find_thoroughly(&self, key: &[&str]) -> Option<Pinned<'_, T>> {
        let hash = self.seed.hash(key);
        self.index.search(hash, |number| {
            let entry = self.entry_with(hash, number)?;
            self.pin(number, entry).filter(|_| entry.key.equals(key))
        })
    }

    /// Finds a live key for certain.
    pub(crate) fn get(&self, key: &[&str]) -> Option<Pinned<'_, T>> {
        self.find(key).or_else(|| {
            let _ledger = (!is_reentrant()).then(|| self.ledger.lock());
            self.find(key)
        })
    }

    /// The slow path. A marked key is revived as it was. For a new key, `create` makes a value
    /// unless a released one is at hand, and `bind` is shown the value under the table's lock.
    pub(crate) fn find_or_insert(
        &self,
        key: &[&str],
        create: impl FnOnce() -> T,
        bind: impl FnOnce(&T),
    ) -> Lookup<'_, T> {
        let hash = self.seed.hash(key);
        if self.is_full_without(hash) {
            return Lookup::Full;
        }
        self.insert(hash, key, self.limit, create, bind)
    }

    /// The same, with room for as many keys again as the limit.
    pub(super) fn find_or_insert_beyond_limit(
        &self,
        key: &[&str],
        create: impl FnOnce() -> T,
        bind: impl FnOnce(&T),
    ) -> Lookup<'_, T> {
        let limit = Index::MAX_ENTRIES.min(2 * self.limit);
        self.insert(self.seed.hash(key), key, limit, create, bind)
    }

    fn insert(
        &self,
        hash: u32,
        key: &[&str],
        limit: usize,
        create: impl FnOnce() -> T,
        bind: impl FnOnce(&T),
    ) -> Lookup<'_, T> {
        if is_reentrant() {
            return self.find(key).map_or(Lookup::Busy, Lookup::Found);
        }
        let mut ledger = self.ledger.lock();
        let (number, entry) = if let Some((number, entry)) = self.locate(hash, key) {
            ledger.marked.remove(&number);
            (number, entry)
        } else if ledger.keys < limit {
            let (number, entry) = self.vacant(&mut ledger, StoredKey::capacity_for(key), create);
            entry.hash.store(hash, Relaxed);
            entry.key.set(key);
            bind(&entry.value);
            ledger.keys += 1;
            self.change_index(ledger.keys, |index| {
                index.insert(number, ledger.keys, |number| self.hash_of(number))
            });
            (number, entry)
        } else {
            return Lookup::Full;
        };
        entry.lease.open();
        self.pin(number, entry).map_or(Lookup::Busy, Lookup::Found)
    }

    /// Marks a live key for sweeping, and returns whether there was one.
    pub(crate) fn mark_removed(&self, key: &[&str]) -> bool {
        let mut ledger = self.ledger.lock();
        self.locate(self.seed.hash(key), key)
            .is_some_and(|(number, entry)| {
                entry.lease.revoke();
                ledger.marked.insert(number)
            })
    }

    /// The same for every live value that is `unwanted`. Returns how many were.
    pub(crate) fn mark_removed_where(&self, mut unwanted: impl FnMut(&T) -> bool) -> usize {
        let mut ledger = self.ledger.lock();
        let before = ledger.marked.len();
        for (number, entry) in self.entries(0..ledger.made) {
            if entry.lease.is_live() && unwanted(&entry.value) {
                entry.lease.revoke();
                ledger.marked.insert(number);
            }
        }
        ledger.marked.len() - before
    }

    /// Offers each marked value that nobody has pinned to `release`, and removes its key if that
    /// returns true. The value must then be as good as new. Returns whether any key is left over.
    #[cfg(feature = "oal")]
    pub(crate) fn sweep(&self, release: impl FnMut(&T) -> bool) -> bool {
        self.sweep_some(None, release)
    }

    /// With a key, looks at that one alone.
    pub(super) fn sweep_some(
        &self,
        only: Option<&[&str]>,
        mut release: impl FnMut(&T) -> bool,
    ) -> bool {
        let mut ledger = self.ledger.lock();
        let candidates: Vec<u32> = match only {
            Some(key) => self
                .locate(self.seed.hash(key), key)
                .map(|found| found.0)
                .into_iter()
                .filter(|number| ledger.marked.contains(number))
                .collect(),
            None => ledger.marked.iter().copied().collect(),
        };
        if !candidates.is_empty() && !matches!(self.pinning, Pinning::Needless) {
            let hazards = Hazards::scan();
            for (number, entry) in self.entries(candidates) {
                if !hazards.pin(&entry.lease, self.pin_count(number)) && release(&entry.value) {
                    ledger.keys -= 1;
                    self.change_index(ledger.keys, |index| {
                        index.remove(number, |number| self.hash_of(number))
                    });
                    ledger.marked.remove(&number);
                    ledger.free.insert((entry.key.capacity(), number));
                }
            }
        }
        !ledger.marked.is_empty()
    }

    /// Visits every value that has a key, marked or not, under the table's lock.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(&T)) {
        let ledger = self.ledger.lock();
        for (number, entry) in self.entries(0..ledger.made) {
            if entry.lease.is_live() || ledger.marked.contains(&number) {
                visit(&entry.value);
            }
        }
    }

    /// If pins are counted: visits the values that were looked up since the last call, under the lock.
    pub(super) fn for_each_looked_up(&self, mut visit: impl FnMut(&T)) {
        let ledger = self.ledger.lock();
        let counts = (0..ledger.made).map_while(|number| self.pin_count(number));
        for (count, (_, entry)) in counts.zip(self.entries(0..ledger.made)) {
            if count.has_risen() {
                visit(&entry.value);
            }
        }
    }

    fn pin<'a>(&'a self, number: u32, entry: &'a Entry<T>) -> Option<Pinned<'a, T>> {
        let pin = match self.pinning {
            Pinning::Needless => None,
            _ => Some(entry.lease.pin(self.pin_count(number))?),
        };
        Some(Pinned { entry, pin })
    }

    fn pin_count(&self, number: u32) -> Option<&Hazard> {
        match &self.pinning {
            Pinning::Counted(counts) => counts.get(number as usize)?.get(),
            Pinning::Needless | Pinning::Announced => None,
        }
    }

    /// Lets a flood of new keys pass a full table without its lock.
    fn is_full_without(&self, hash: u32) -> bool {
        let same_hash = |number| (self.hash_of(number) == hash).then_some(());
        self.version
            .is_full_and(|| self.index.search(hash, same_hash).is_none())
    }

    /// `keys` is how many there are afterwards.
    fn change_index(&self, keys: usize, change: impl FnOnce(&Index)) {
        self.version
            .change(keys >= self.limit, || change(&self.index));
    }

    /// Under the lock, where keys stand still.
    fn locate(&self, hash: u32, key: &[&str]) -> Option<(u32, &Entry<T>)> {
        self.index.search(hash, |number| {
            Some((
                number,
                self.entry(number).filter(|entry| entry.key.equals(key))?,
            ))
        })
    }

    fn vacant(
        &self,
        ledger: &mut Ledger,
        key_capacity: usize,
        create: impl FnOnce() -> T,
    ) -> (u32, &Entry<T>) {
        let reusable = ledger.free.range((key_capacity, 0)..).next().copied();
        let number = match reusable {
            Some(free) => {
                ledger.free.remove(&free);
                free.1
            }
            None => {
                ledger.made += 1;
                ledger.made - 1
            }
        };
        if let Pinning::Counted(counts) = &self.pinning {
            counts
                .get_or_default(number as usize)
                .get_or_init(Hazard::count);
        }
        let place = self.entries.get_or_default(number as usize);
        (
            number,
            place.get_or_init(|| Box::new(Entry::new(create(), key_capacity))),
        )
    }

    #[inline(always)]
    fn entry(&self, number: u32) -> Option<&Entry<T>> {
        self.entries.get(number as usize)?.get()
    }

    /// To be asked before pinning: a pin on another key's entry could put off its removal.
    #[inline(always)]
    fn entry_with(&self, hash: u32, number: u32) -> Option<&Entry<T>> {
        self.entry(number)
            .filter(|entry| entry.hash.load(Relaxed) == hash)
    }

    fn entries(
        &self,
        numbers: impl IntoIterator<Item = u32>,
    ) -> impl Iterator<Item = (u32, &Entry<T>)> {
        numbers
            .into_iter()
            .filter_map(|number| Some((number, self.entry(number)?)))
    }

    fn hash_of(&self, number: u32) -> u32 {
        self.entry(number)
            .map_or(0, |entry| entry.hash.load(Relaxed))
    }
}
