//! A lock-free set that only grows. An item's hash leads to it, one bit for each level.

use once_cell::race::OnceRef;

pub(super) struct Trie<T: 'static>(OnceRef<'static, Branch<T>>);

struct Branch<T: 'static> {
    item: T,
    below: [Trie<T>; 2],
}

impl<T> Trie<T> {
    pub(super) const fn new() -> Self {
        Self(OnceRef::new())
    }

    /// The item that `is_it` accepts, or else the one that `make` gives, if it gives one. Of two
    /// threads that make the same item at once, both get the first one's.
    pub(super) fn find_or_insert(
        &self,
        mut hash: u64,
        is_it: impl Fn(&T) -> bool,
        make: impl Fn() -> Option<T>,
    ) -> Option<&'static T> {
        let (mut place, mut made) = (self, None);
        loop {
            let branch = match place.0.get() {
                Some(branch) => branch,
                None => {
                    let new: &'static Branch<T> = match made {
                        Some(made) => made,
                        None => Box::leak(Box::new(Branch {
                            item: make()?,
                            below: [Self::new(), Self::new()],
                        })),
                    };
                    made = Some(new);
                    place.0.get_or_init(|| new)
                }
            };
            if is_it(&branch.item) {
                return Some(&branch.item);
            }
            hash = hash.rotate_left(1);
            place = &branch.below[hash as usize & 1];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_race_agree_on_every_item() {
        let trie = Trie::new();
        // Few distinct hashes, so that items also collide.
        let insert = |key: u64| {
            let item = trie.find_or_insert((key % 16) << 60, |item| *item == key, || Some(key));
            std::ptr::from_ref(item.unwrap()).addr()
        };
        let all = || (0..500).map(insert).collect::<Vec<_>>();
        std::thread::scope(|scope| {
            let other = scope.spawn(all);
            assert_eq!(all(), other.join().unwrap());
        });
        assert_eq!(trie.find_or_insert(0, |item| *item == 500, || None), None);
    }
}
