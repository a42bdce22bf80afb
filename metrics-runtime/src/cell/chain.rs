//! A lock-free list that only grows.

use once_cell::race::OnceRef;

/// A list's head, and also the field by which each item points to the next.
pub(super) struct Link<T: 'static>(OnceRef<'static, T>);

pub(super) trait Linked: Sized + Sync + 'static {
    fn next(&self) -> &Link<Self>;
}

impl<T: Linked> Link<T> {
    pub(super) const fn new() -> Self {
        Self(OnceRef::new())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        std::iter::successors(self.0.get(), |item| item.next().0.get())
    }

    /// Leaks `item` onto the end of the list.
    pub(super) fn append(&self, item: T) -> &'static T {
        let item: &'static T = Box::leak(Box::new(item));
        let mut link = self;
        loop {
            let here = link.0.get_or_init(|| item);
            if std::ptr::eq(here, item) {
                return item;
            }
            link = here.next();
        }
    }
}
