//! Paths, arranged for reading.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{CallPath, PathCalls};
use crate::id::text::OVERFLOW;

/// Paths in the order of an indented list: each caller before its callees, and the heaviest first.
///
/// ```
/// use metertree::data::CallTree;
///
/// for branch in CallTree::new(metertree::snapshot().paths()).branches() {
///     let (indent, name) = (2 * branch.depth(), branch.calls().path().name());
///     println!("{:indent$}{name} {:.0}%", "", 100.0 * branch.share());
/// }
/// ```
#[derive(Clone, Debug)]
pub struct CallTree(Vec<Branch>);

/// One line of a [`CallTree`].
#[derive(Clone, Debug)]
pub struct Branch {
    calls: PathCalls,
    share: f64,
}

impl CallTree {
    /// Merges the entries for one path in the order given, and fills in callers that have none.
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a PathCalls>) -> Self {
        let mut all = BTreeMap::<CallPath, PathCalls>::new();
        for calls in paths {
            let mut missing = Some(calls.path.clone());
            while let Some(path) = missing.filter(|path| !all.contains_key(path)) {
                missing = path.parent();
                all.insert(path.clone(), PathCalls::idle(path));
            }
            all.entry(calls.path.clone())
                .and_modify(|known| known.merge(calls));
        }

        // In this order callees follow their caller. Going backwards, they are weighed before it.
        let mut weighed: Vec<Subtree> = Vec::new();
        for calls in all.into_values().rev() {
            let others = weighed.iter().rposition(|tree| !tree.is_below(&calls.path));
            let callees = weighed.split_off(others.map_or(0, |last| last + 1));
            weighed.push(Subtree::new(calls, callees));
        }

        // Most of the time that overflowed is also part of some caller's.
        let (overflow, roots): (Vec<_>, Vec<_>) =
            weighed.iter().partition(|root| root.overflowed());
        let whole = weight_of(roots).max(weight_of(overflow)).as_secs_f64();
        let share = |weight: Duration| weight.as_secs_f64() / whole.max(f64::MIN_POSITIVE);
        let branches = heaviest_first(weighed).map(|(calls, weight)| Branch {
            calls,
            share: share(weight),
        });
        Self(branches.collect())
    }

    /// Every line.
    pub fn branches(&self) -> &[Branch] {
        &self.0
    }
}

impl Branch {
    /// The path and its figures.
    pub fn calls(&self) -> &PathCalls {
        &self.calls
    }

    /// How many callers it has above it.
    pub fn depth(&self) -> usize {
        self.calls.path.names().len() - 1
    }

    /// Its part of all the time in the tree, from 0 to 1. It is never less than a callee's, even
    /// if that ran many times at once or its caller has not ended.
    pub fn share(&self) -> f64 {
        self.share
    }
}

/// A path and all below it, already in their final order, each with its weight.
struct Subtree(Vec<(PathCalls, Duration)>);

impl Subtree {
    fn new(calls: PathCalls, callees: Vec<Self>) -> Self {
        let below = callees.iter().flat_map(|callee| &callee.0);
        let weight = if calls.path.name() == OVERFLOW {
            // These were each other's callers, so only their own times add up.
            total(below.map(|(calls, _)| calls.self_time))
        } else if calls.count == 0 || calls.sum < calls.self_time {
            // The outermost call has not ended, so its sum is yet to come.
            weight_of(&callees).saturating_add(calls.self_time)
        } else {
            callees.iter().map(Self::weight).fold(calls.sum, Ord::max)
        };
        let callees = heaviest_first(callees).map(|(calls, own)| (calls, own.min(weight)));
        Self([(calls, weight)].into_iter().chain(callees).collect())
    }

    fn path(&self) -> &CallPath {
        &self.0[0].0.path
    }

    fn weight(&self) -> Duration {
        self.0[0].1
    }

    fn is_below(&self, caller: &CallPath) -> bool {
        self.path().starts_with(caller)
    }

    fn overflowed(&self) -> bool {
        self.path().name() == OVERFLOW
    }
}

fn heaviest_first(mut trees: Vec<Subtree>) -> impl Iterator<Item = (PathCalls, Duration)> {
    trees.sort_by(|a, b| (b.weight(), a.path()).cmp(&(a.weight(), b.path())));
    trees.into_iter().flat_map(|tree| tree.0)
}

fn weight_of<'a>(trees: impl IntoIterator<Item = &'a Subtree>) -> Duration {
    total(trees.into_iter().map(Subtree::weight))
}

fn total(times: impl Iterator<Item = Duration>) -> Duration {
    times.fold(Duration::ZERO, Duration::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(paths: &[(&str, u64, u64)]) -> Vec<String> {
        let calls = |&(path, sum, own): &(&str, u64, u64)| PathCalls {
            count: 1,
            sum: Duration::from_secs(sum),
            self_time: Duration::from_secs(own),
            ..PathCalls::idle(CallPath::parse(path))
        };
        let tree = CallTree::new(&paths.iter().map(calls).collect::<Vec<_>>());
        let line = |branch: &Branch| format!("{} {}", branch.calls.path, 100.0 * branch.share);
        tree.branches().iter().map(line).collect()
    }

    #[test]
    fn callees_follow_their_caller_heaviest_first() {
        let paths = [
            ("a", 25, 25),
            ("b > c", 5, 5),
            ("b", 75, 20),
            ("b > d", 50, 50),
        ];
        assert_eq!(shares(&paths), ["b 75", "b > d 50", "b > c 5", "a 25"]);
    }

    #[test]
    fn a_caller_that_has_not_ended_weighs_as_much_as_its_callees() {
        let paths = [("main > a", 30, 30), ("main > b", 10, 10)];
        assert_eq!(shares(&paths), ["main 100", "main > a 75", "main > b 25"]);
    }

    #[test]
    fn a_recursion_that_has_not_ended_weighs_what_its_inner_calls_took() {
        let paths = [
            ("solve", 0, 50),
            ("solve > a", 30, 30),
            ("solve > b", 20, 20),
        ];
        assert_eq!(
            shares(&paths),
            ["solve 100", "solve > a 30", "solve > b 20"]
        );
    }

    #[test]
    fn callees_that_ran_at_once_stay_within_the_whole() {
        assert_eq!(
            shares(&[("a", 50, 0), ("a > b", 100, 100)]),
            ["a 100", "a > b 100"]
        );
    }

    #[test]
    fn overflow_is_not_added_to_the_callers_that_include_it() {
        let paths = [
            ("a", 80, 40),
            ("__overflow__ > b", 40, 20),
            ("__overflow__ > c", 20, 20),
        ];
        assert_eq!(shares(&paths)[..2], ["a 100", "__overflow__ 50"]);
    }
}
