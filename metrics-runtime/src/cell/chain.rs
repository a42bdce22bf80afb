//! A lock-free list that only grows.

use crossbeam_utils::atomic::AtomicCell;
use once_cell::race::OnceRef;

pub(super) struct Chain<T: 'static> {
    first: Link<T>,
    /// An item at or near the end, so that appending need not walk the list.
    recent: AtomicCell<Option<&'static T>>,
}

/// The field by which each item points to the next.
pub(super) struct Link<T: 'static>(OnceRef<'static, T>);

pub(super) trait Linked: Sized + Sync + 'static {
    fn next(&self) -> &Link<Self>;
}

impl<T: Linked> Link<T> {
    pub(super) const fn new() -> Self {
        Self(OnceRef::new())
    }

    pub(super) fn get(&self) -> Option<&'static T> {
        self.0.get()
    }
}

impl<T: Linked> Chain<T> {
    pub(super) const fn new() -> Self {
        Self {
            first: Link::new(),
            recent: AtomicCell::new(None),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        std::iter::successors(self.first.get(), |item| item.next().get())
    }

    /// Leaks `item` onto the end of the list.
    pub(super) fn append(&self, item: T) -> &'static T {
        let item: &'static T = Box::leak(Box::new(item));
        let mut link = self.recent.load().map_or(&self.first, T::next);
        loop {
            let here = link.0.get_or_init(|| item);
            if std::ptr::eq(here, item) {
                self.recent.store(Some(item));
                return item;
            }
            link = here.next();
        }
    }
}
