//! Keeps what a report could not deliver for the next one.
//!
//! Items of one key merge, so memory follows the number of series and not the length of an outage.

use std::collections::HashMap;
use std::hash::Hash;

/// The most items that one exporter keeps between reports.
pub(super) const MAX_CARRIED: usize = 100_000;

/// The unit that is either delivered or not.
pub(crate) trait Item: Send + 'static {
    type Key: Eq + Hash + Send;

    fn key(&self) -> Self::Key;

    /// False if the next report makes up for this item, as it does for a running total.
    fn is_irreplaceable(&self) -> bool;

    /// Takes in an unsent item of the same key.
    fn absorb(&mut self, earlier: Self);
}

pub(super) struct Carry<T> {
    /// Those that have waited longest come first, and are the last to be dropped.
    unsent: Vec<T>,
}

impl<T> Default for Carry<T> {
    fn default() -> Self {
        Self { unsent: Vec::new() }
    }
}

impl<T: Item> Carry<T> {
    /// All that is carried and then `fresh`, with one item for each key. The carried go first, so
    /// that a back end that takes only the start of each report starves no series.
    pub(super) fn add_to(&mut self, fresh: Vec<T>) -> Vec<T> {
        if self.unsent.is_empty() {
            return fresh;
        }
        let mut all = std::mem::take(&mut self.unsent);
        let places: HashMap<T::Key, usize> = all.iter().map(T::key).zip(0..).collect();
        for item in fresh {
            match places.get(&item.key()) {
                Some(&at) => {
                    let earlier = std::mem::replace(&mut all[at], item);
                    all[at].absorb(earlier);
                }
                None => all.push(item),
            }
        }
        all
    }

    /// Returns how many there was no room for.
    pub(super) fn keep(&mut self, mut unsent: Vec<T>) -> usize {
        unsent.retain(T::is_irreplaceable);
        let dropped = unsent.len().saturating_sub(MAX_CARRIED);
        unsent.truncate(MAX_CARRIED);
        unsent.shrink_to_fit();
        self.unsent = unsent;
        dropped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Count {
        key: usize,
        count: u64,
    }

    impl Item for Count {
        type Key = usize;

        fn key(&self) -> usize {
            self.key
        }

        fn is_irreplaceable(&self) -> bool {
            self.count > 0
        }

        fn absorb(&mut self, earlier: Self) {
            self.count += earlier.count;
        }
    }

    #[test]
    fn every_count_is_delivered_once_whatever_fails() {
        let mut random = fastrand::Rng::with_seed(6);
        let mut carry = Carry::default();
        let (mut recorded, mut delivered) = ([0; 20], [0; 20]);
        for reports_left in (0..500).rev() {
            let fresh: Vec<Count> = (random.usize(..10)..random.usize(10..20))
                .map(|key| (key, random.u64(..4)))
                .map(|(key, count)| Count { key, count })
                .inspect(|item| recorded[item.key] += item.count)
                .collect();
            let mut items = carry.add_to(fresh);
            assert!(items.len() <= 20);
            let failing = random.usize(..=items.len()).min(reports_left);
            let unsent = items.split_off(items.len() - failing);
            assert_eq!(carry.keep(unsent), 0);
            for item in items {
                delivered[item.key] += item.count;
            }
        }
        assert_eq!(delivered, recorded);
    }

    #[test]
    fn beyond_the_limit_the_newest_are_dropped() {
        let mut carry = Carry::default();
        let items = (0..MAX_CARRIED + 7).map(|key| Count { key, count: 1 });
        assert_eq!(carry.keep(items.collect()), 7);
        let kept = carry.add_to(Vec::new());
        assert_eq!(kept.last().map(Count::key), Some(MAX_CARRIED - 1));
    }
}
