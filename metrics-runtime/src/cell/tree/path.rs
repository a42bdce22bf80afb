//! The names of measured calls, and the paths that they form. Both last as long as the process.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use once_cell::race::OnceBox;

use super::trie::Trie;
use crate::data::CallPath;
use crate::id::text::OVERFLOW;

pub(crate) const MAX_PATHS: u32 = 10_000;
pub(crate) const MAX_DEPTH: usize = 512;

/// What a function or a request is called in a path. There is one for each text.
pub(crate) struct Name {
    /// Never zero.
    pub(super) id: u32,
    text: Arc<str>,
}

impl Name {
    /// For names in the program's source, of which there are only so many.
    pub(crate) fn of_function(text: &str) -> &'static Self {
        Self::find_or_insert(text, || true).expect("it is inserted if it is missing")
    }

    /// For names that come with requests. Those beyond the limits share one.
    #[cfg(feature = "tower")]
    pub(crate) fn of_request(text: &str) -> &'static Self {
        const MAX_NAMES: u32 = 2_000;
        const MAX_BYTES: usize = 1_024;
        static NAMES: AtomicU32 = AtomicU32::new(0);
        Self::find_or_insert(text, || {
            text.len() <= MAX_BYTES && take_one(&NAMES, MAX_NAMES)
        })
        .unwrap_or_else(|| Self::of_function(&format!("http.{OVERFLOW}")))
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    fn find_or_insert(text: &str, has_room: impl Fn() -> bool) -> Option<&'static Self> {
        static ALL: Trie<Name> = Trie::new();
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(text);
        let make = || Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            text: text.into(),
        };
        ALL.find_or_insert(hash, |name| *name.text == *text, || has_room().then(make))
    }
}

/// A chain of names from a root, in which none occurs twice.
pub(crate) struct Path {
    /// Small, and never zero.
    pub(super) id: u32,
    name: &'static Name,
    caller: Option<&'static Path>,
    /// Whether this is `__overflow__ > name`.
    overflowed: bool,
    has_futures: AtomicBool,
    spelt: OnceBox<CallPath>,
}

static OVERFLOWED: AtomicBool = AtomicBool::new(false);

/// Whether a call has found no room for its path since this was last asked.
pub(crate) fn paths_overflowed() -> bool {
    OVERFLOWED.swap(false, Relaxed)
}

impl Path {
    /// Where a call of `name` belongs when it is made from `caller`.
    pub(super) fn of(name: &'static Name, caller: Option<&'static Self>) -> &'static Self {
        static PATHS: AtomicU32 = AtomicU32::new(0);
        let callers = || std::iter::successors(caller, |path| path.caller);
        if let Some(recursion) = callers().find(|path| path.name.id == name.id) {
            return recursion;
        }
        let has_room = || {
            let is_ordinary = !caller.is_some_and(|caller| caller.overflowed);
            is_ordinary && callers().count() < MAX_DEPTH && take_one(&PATHS, MAX_PATHS)
        };
        Self::find_or_insert(name, caller, false, has_room).unwrap_or_else(|| {
            let note = || {
                OVERFLOWED.store(true, Relaxed);
                true
            };
            Self::find_or_insert(name, None, true, note).expect("it is inserted if it is missing")
        })
    }

    fn find_or_insert(
        name: &'static Name,
        caller: Option<&'static Self>,
        overflowed: bool,
        has_room: impl Fn() -> bool,
    ) -> Option<&'static Self> {
        static ALL: Trie<Path> = Trie::new();
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let wanted = key(caller.map_or(0, |caller| caller.id), name.id);
        let is_it = |path: &Self| {
            let own = key(path.caller.map_or(0, |caller| caller.id), path.name.id);
            (own, path.overflowed) == (wanted, overflowed)
        };
        let make = || Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            name,
            caller,
            overflowed,
            has_futures: AtomicBool::new(false),
            spelt: OnceBox::new(),
        };
        ALL.find_or_insert(hash(wanted), is_it, || has_room().then(make))
    }

    /// So that their busy time is shown even when it is zero.
    pub(crate) fn note_future(&self) {
        if !self.has_futures() {
            self.has_futures.store(true, Relaxed);
        }
    }

    pub(super) fn has_futures(&self) -> bool {
        self.has_futures.load(Relaxed)
    }

    pub(crate) fn spelt(&self) -> CallPath {
        let spell = || {
            let upward = std::iter::successors(Some(self), |path| path.caller);
            let mut names: Vec<_> = upward.map(|path| path.name.text.clone()).collect();
            names.extend(self.overflowed.then(|| OVERFLOW.into()));
            names.reverse();
            Box::new(CallPath::new(names))
        };
        self.spelt.get_or_init(spell).clone()
    }
}

/// A path's id and a name's as one number. Zero stands for "no caller" and "no name".
#[inline(always)]
pub(super) fn key(path: u32, name: u32) -> u64 {
    u64::from(path) << 32 | u64::from(name)
}

/// Fibonacci hashing. Its high bits are the good ones.
#[inline(always)]
pub(super) fn hash(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Counts one more, unless there are `limit` already.
pub(super) fn take_one(taken: &AtomicU32, limit: u32) -> bool {
    let more = |count| (count < limit).then_some(count + 1);
    taken.fetch_update(Relaxed, Relaxed, more).is_ok()
}
