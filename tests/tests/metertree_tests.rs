//! A binary with the name of its package's library, as `src/main.rs` has beside `src/lib.rs`.

use metertree::Registry;
use metertree_tests::problems;

mod namesake {
    #[metertree::counted]
    pub fn run() {
        metertree_tests::namesake::run();
        metertree_tests::namesake::run();
    }

    #[metertree::timed]
    pub fn load() {
        metertree_tests::namesake::load();
        metertree_tests::namesake::load();
    }

    #[metertree::metered]
    pub fn save() {
        metertree_tests::namesake::save();
        metertree_tests::namesake::save();
    }
}

#[test]
fn one_path_in_a_library_and_its_binary_gives_two_series() {
    namesake::run();
    let snapshot = metertree::snapshot();
    let count = |name| snapshot.get(name).unwrap().total().count();
    assert_eq!(count("metertree_tests.namesake.run"), Some(1));
    assert_eq!(count("metertree_tests.namesake.run@namesake.rs:3"), Some(2));
    assert_eq!(problems::of(Registry::global(), "name_clash"), 1);

    namesake::load();
    namesake::save();
    let snapshot = metertree::snapshot();
    for (name, line) in [("load", 6), ("save", 9)] {
        let count = |suffix: &str| {
            let path = format!("metertree_tests.namesake.{name}{suffix}");
            snapshot.get(&path).unwrap().total().count()
        };
        assert_eq!(
            [count(""), count(&format!("@namesake.rs:{line}"))],
            [Some(1), Some(2)]
        );
    }
    assert_eq!(problems::of(Registry::global(), "name_clash"), 3);
}
