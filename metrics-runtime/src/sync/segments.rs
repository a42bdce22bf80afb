//! An array that grows without moving, so that it can be read without a lock.

use once_cell::sync::OnceCell;

const FIRST_SEGMENT: usize = 4;

/// Each segment is twice as long as the one before. Together they hold a billion items.
pub(crate) struct Segments<T>([OnceCell<Box<[T]>>; 28]);

impl<T: Default> Segments<T> {
    pub(crate) const fn new() -> Self {
        Self([const { OnceCell::new() }; 28])
    }

    /// `None` until `get_or_default` has allocated the segment that holds `index`.
    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Option<&T> {
        let (segment, offset) = position(index);
        self.0.get(segment)?.get()?.get(offset)
    }

    #[inline]
    pub(crate) fn get_or_default(&self, index: usize) -> &T {
        let (segment, offset) = position(index);
        let make = || {
            (0..FIRST_SEGMENT << segment)
                .map(|_| T::default())
                .collect()
        };
        &self.0[segment].get_or_init(make)[offset]
    }
}

#[inline(always)]
fn position(index: usize) -> (usize, usize) {
    let shifted = index + FIRST_SEGMENT;
    let power = shifted.ilog2();
    (
        (power - FIRST_SEGMENT.ilog2()) as usize,
        shifted ^ (1 << power),
    )
}
