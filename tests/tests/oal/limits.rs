//! What happens at the limits on entities and labels, and when names clash.

use metertree::data::Span;
use metertree::oal::{Aggregator, Source, oal};
use metertree_tests::problems;

use crate::{Bench, MINUTE};

#[derive(Source)]
#[source(max_entities = 2)]
struct Visit<'a> {
    #[source(service)]
    site: &'a str,
    page: &'a str,
}

oal! {
    struct Rules;
    visits = from(Visit.*).count();
    pages = from(Visit.*).labelCount(page, 1);
}

#[test]
fn entities_beyond_the_limit_are_counted_together() {
    let mut bench = Bench::new();
    let rules = Rules::register(&bench.registry);
    for site in ["__overflow__", "a", "b", "c", "d", "a"] {
        rules.dispatch(&Visit { site, page: "/" });
    }
    assert_eq!(
        bench.minute()[3..],
        [
            "visits{service=__overflow__} 3",
            "visits{service=a} 2",
            "visits{service=b} 1"
        ]
    );
    assert_eq!(problems::of(&bench.registry, "overflow"), 1);
}

#[test]
fn an_idle_entity_makes_way_only_when_room_is_short_and_leaves_nothing_behind() {
    let mut bench = Bench::new();
    let (rules, aggregator) = (
        Rules::register(&bench.registry),
        Aggregator::of(&bench.registry),
    );
    rules.dispatch(&Visit {
        site: "old",
        page: "/old",
    });
    for _ in 0..30 {
        rules.dispatch(&Visit {
            site: "busy",
            page: "/",
        });
        bench.minute();
    }
    assert_eq!(aggregator.history("visits", "old", Span::Minute).len(), 1);

    rules.dispatch(&Visit {
        site: "new",
        page: "/new",
    });
    assert_eq!(bench.minute()[1], "visits{service=__overflow__} 1");
    rules.dispatch(&Visit {
        site: "new",
        page: "/new",
    });
    assert_eq!(
        bench.minute(),
        ["pages{service=new} {n=/new=1}", "visits{service=new} 1"]
    );
    let names: Vec<_> = aggregator
        .entities("visits")
        .iter()
        .map(ToString::to_string)
        .collect();
    assert_eq!(names, ["__overflow__", "busy", "new"]);
    assert_eq!(aggregator.history("visits", "new", Span::Minute).len(), 1);
}

#[test]
fn a_dropped_label_is_reported() {
    let mut bench = Bench::new();
    let rules = Rules::register(&bench.registry);
    ["/a", "/b", "/a"]
        .into_iter()
        .for_each(|page| rules.dispatch(&Visit { site: "s", page }));
    assert_eq!(bench.minute()[0], "pages{service=s} {n=/a=2}");
    assert_eq!(problems::of(&bench.registry, "overflow"), 1);
}

#[test]
fn names_that_differ_only_past_the_cut_are_one_entity() {
    let bench = Bench::new();
    let (rules, kept) = (Rules::register(&bench.registry), "x".repeat(256));
    ["a", "b"].into_iter().for_each(|end| {
        rules.dispatch(&Visit {
            site: &format!("{kept}{end}"),
            page: "/",
        })
    });
    bench.clock.advance(MINUTE);
    assert_eq!(
        Aggregator::of(&bench.registry).history("visits", &kept, Span::Day)[0].value(),
        &2.into()
    );
}

#[test]
fn a_name_that_is_taken_stays_with_its_first_owner() {
    oal! {
        struct Later;
        visits = from(Visit.*).labelCount(page);
        other = from(Visit.*).count();
    }
    let mut bench = Bench::new();
    bench.registry.root().counter("pages").inc();
    let visit = Visit {
        site: "s",
        page: "/",
    };
    Rules::register(&bench.registry).dispatch(&visit);
    Later::register(&bench.registry).dispatch(&visit);
    assert_eq!(
        bench.minute(),
        ["other{service=s} 1", "visits{service=s} 1"]
    );
    assert_eq!(problems::of(&bench.registry, "name_clash"), 2);
}
