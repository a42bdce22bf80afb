//! Automatic names, and what happens when they collide.

use metertree::{Registry, counted, timed};
use metertree_tests::problems;

use crate::support::*;

#[test]
fn the_same_name_shares_a_series() {
    #[timed(name = "names.shared name")]
    fn first() {}

    #[timed(name = "names.shared name")]
    fn second() {}

    first();
    second();
    assert_eq!(outcomes("names.shared name"), [2, 0, 0, 0]);
}

#[test]
fn the_same_name_loses_nothing_when_the_attributes_differ() {
    #[timed(name = "names.differing")]
    fn first() {}

    let line = line!() + 1;
    #[counted(name = "names.differing")]
    fn second() {}

    #[timed(name = "names.differing", labels(way = "third"))]
    fn third() {}

    first();
    second();
    third();
    let suffixes = [
        String::new(),
        format!("@names.rs:{line}"),
        "{way=third}".to_owned(),
    ];
    assert_eq!(named("names.differing"), suffixes);
    for suffix in suffixes {
        assert_eq!(outcomes(&format!("names.differing{suffix}")), [1, 0, 0, 0]);
    }
}

#[test]
fn collision() {
    macro_rules! twin {
        ($($option:tt)*) => {{
            #[counted($($option)*)]
            fn twin() {}
            twin();
        }};
    }
    macro_rules! twice {
        () => {
            twin!();
            twin!();
        };
    }

    twin!();
    let line = line!() + 1;
    twice!();
    twin!(name = "macros.names.collision.twin");
    twin!(name = "macros.names.collision.twin");

    let suffixes = [
        format!("@names.rs:{line}"),
        format!("@names.rs:{line}#2"),
        format!("@names.rs:{}", line + 1),
    ];
    let counts: Vec<_> = [String::new()]
        .iter()
        .chain(&suffixes)
        .map(|suffix| calls(here!(format!("collision.twin{suffix}"))).count())
        .collect();
    assert_eq!(counts, [1, 1, 1, 2]);
    assert!(problems::of(Registry::global(), "name_clash") >= 3);
}

/// Loads a row
/// from the table.
///
/// This paragraph is left out.
#[timed(windows)]
fn documented() {}

#[timed(help = "Said another way.")]
/// Not this.
fn helped() {}

#[test]
fn descriptions_and_windows() {
    documented();
    helped();
    let snapshot = metertree::snapshot();
    let [documented, helped] =
        ["documented", "helped"].map(|name| snapshot.get(here!(name)).unwrap());
    assert_eq!(documented.id().help(), Some("Loads a row from the table."));
    assert_eq!(helped.id().help(), Some("Said another way."));
    let minute = metertree::data::Span::Minute;
    assert!(documented.window(minute).is_some() && helped.window(minute).is_none());
}
