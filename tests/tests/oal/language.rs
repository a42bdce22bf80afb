//! Every construct of a statement, through the macros.

use std::collections::HashMap;
use std::time::Duration;

use metertree::oal::{Aggregator, Scope, Source, oal};
use metertree_tests::problems;

use crate::Bench;

#[derive(Clone, Copy, Default, PartialEq)]
enum Channel {
    #[default]
    Web,
    MobileApp,
    Phone,
}

#[derive(Default)]
struct Payment {
    retry_count: u8,
}

#[derive(Default, Source)]
struct Order {
    #[source(service)]
    shop: String,
    total_cents: i64,
    weight: f32,
    packing_time: Duration,
    paid: bool,
    r#type: Channel,
    coupon: Option<String>,
    notes: Vec<&'static str>,
    attribute: HashMap<String, String>,
    payment: Payment,
}

fn order() -> Order {
    Order {
        shop: "a".into(),
        ..Order::default()
    }
}

#[test]
fn filters() {
    oal! {
        struct Rules;
        equal = from(Order.*).filter(totalCents == 5).count();
        differs = from(Order.*).filter(totalCents != 5L).count();
        less = from(Order.*).filter(totalCents < 5).count();
        at_most = from(Order.*).filter(totalCents <= -1).count();
        greater = from(Order.*).filter(weight > 1.5).count();
        at_least = from(Order.*).filter(packingTime >= 20).count();
        flag = from(Order.*).filter(paid == false).count();
        text = from(Order.*).filter(coupon == "SPRING").count();
        other_text = from(Order.*).filter(coupon != "SPRING").count();
        null = from(Order.*).filter(coupon == null).count();
        numbers = from(Order.*).filter(totalCents in [5, 900]).count();
        texts = from(Order.*).filter(coupon in ["SPRING", "FALL"]).count();
        variants = from(Order.*).filter(type in [Channel.MOBILE_APP, Channel::Phone]).count();
        like = from(Order.*).filter(coupon like "%RING").count();
        contain = from(Order.*).filter(notes contain "gift:yes").count();
        not_contain = from(Order.*).filter(notes not contain "gift:yes").count();
        lookup = from(Order.*).filter(attribute["tier"] == "gold").count();
        nested = from(Order.*).filter(payment.retryCount > 0).count();
        /* All of a chain must hold. */
        chain = from(Order.*).filter(paid == true).filter(totalCents > 5).count().decorator("Any");
        never = from(Order.*).filter(totalCents > 9000).count()
    }
    let mut bench = Bench::new();
    let rules = Rules::register(&bench.registry);
    // Sent once, twice and four times, so that each count tells which of them passed.
    let orders = [
        Order {
            total_cents: -1,
            weight: 1.5,
            notes: vec!["gift:yes"],
            r#type: Channel::Phone,
            ..order()
        },
        Order {
            total_cents: 5,
            paid: true,
            coupon: Some("SPRING".into()),
            packing_time: Duration::from_millis(20),
            attribute: [("tier".into(), "gold".into())].into(),
            ..order()
        },
        Order {
            total_cents: 900,
            weight: 1.6,
            paid: true,
            coupon: Some("FALL".into()),
            r#type: Channel::MobileApp,
            payment: Payment { retry_count: 1 },
            ..order()
        },
    ];
    for (order, times) in orders.iter().zip([1, 2, 4]) {
        (0..times).for_each(|_| rules.dispatch(order));
    }

    let expected = "at_least 2, at_most 1, chain 4, contain 1, differs 5, equal 2, flag 1, greater 4, \
        less 1, like 2, lookup 2, nested 4, not_contain 6, null 1, numbers 6, other_text 5, text 2, \
        texts 6, variants 5";
    let mut found: Vec<_> = bench
        .minute()
        .iter()
        .map(|line| line.replace("{service=a}", ""))
        .collect();
    found.sort();
    assert_eq!(found.join(", "), expected);
}

#[test]
fn functions_with_parameters() {
    oal! {
        struct Rules;
        a = from(Order.totalCents).percentile(100);
        b = from(Order.totalCents).percentile2(1);
        c = from(Order.totalCents).histogram(100, 3);
        d = from(Order.*).labelCount(payment.retryCount, 2);
        e = from(Order.*).labelAvg(paid, totalCents);
        f = from(Order.packingTime).doubleAvg();
    }
    let mut bench = Bench::new();
    let rules = Rules::register(&bench.registry);
    for (total_cents, retry_count) in [(-250, 0), (150, 1), (170, 1), (5001, 2)] {
        let (paid, packing_time) = (total_cents > 0, Duration::from_micros(1500));
        rules.dispatch(&Order {
            total_cents,
            paid,
            packing_time,
            payment: Payment { retry_count },
            ..order()
        });
    }
    assert_eq!(
        bench.minute(),
        [
            "a{service=a} {p=50=100, p=75=100, p=90=5000, p=95=5000, p=99=5000}",
            "b{service=a} {p=50=150, p=75=170, p=90=5001, p=95=5001, p=99=5001}",
            "c{service=a} {0=1, 100=2, 200=0, 300=1}",
            "d{service=a} {n=0=1, n=1=2}",
            "e{service=a} {n=false=-250, n=true=1773}",
            "f{service=a} 1.5",
        ]
    );
}

#[test]
fn text_that_is_no_number_costs_only_its_own_statement_a_sample() {
    oal! {
        struct Rules;
        all = from(Order.*).count();
        long = from((str->long)Order.attribute["size"]).sum();
        int = from((int)Order.attribute["size"]).sum();
        condition = from(Order.*).filter((long)attribute["size"] != 7).count();
        argument = from(Order.*).labelAvg(shop, (str->int)attribute["size"]);
    }
    let mut bench = Bench::new();
    let rules = Rules::register(&bench.registry);
    for size in ["7", "-3", "5000000000", "large"] {
        rules.dispatch(&Order {
            attribute: [("size".into(), size.into())].into(),
            ..order()
        });
    }
    assert_eq!(
        bench.minute(),
        [
            "all{service=a} 4",
            "argument{service=a} {n=a=2}",
            "condition{service=a} 2",
            "int{service=a} 4",
            "long{service=a} 5000000004",
        ]
    );
    assert!(problems::of(&bench.registry, "oal_cast") > 0);
}

#[test]
fn a_missing_value_or_nan_is_no_sample() {
    oal! {
        struct Rules;
        size = from((long)Order.attribute["size"]).longAvg();
        coupons = from(Order.*).labelCount(coupon);
        mean = from(Order.weight).doubleAvg();
        most = from(Order.weight).maxDouble();
    }
    let mut bench = Bench::new();
    let rules = Rules::register(&bench.registry);
    rules.dispatch(&Order {
        weight: f32::NAN,
        ..order()
    });
    rules.dispatch(&Order {
        weight: -2.5,
        ..order()
    });
    assert_eq!(
        bench.minute(),
        ["mean{service=a} -2.5", "most{service=a} -2.5"]
    );
    assert_eq!(problems::of(&bench.registry, "oal_cast"), 0);
}

#[test]
fn one_dispatcher_serves_several_sources_and_scopes() {
    #[derive(Source)]
    struct Transfer<'a, 'b> {
        #[source(service)]
        from: &'a str,
        #[source(endpoint)]
        account: Option<&'b str>,
        #[source(dest_service)]
        to: &'a str,
        #[source(dest_endpoint)]
        target: &'b str,
        #[source(dest_inferred)]
        foreign: bool,
    }
    oal! {
        struct Rules;
        orders = from(Order.*).count();
        transfers = from(Transfer.*).count();
        unwanted = from(Order.*).count();
        disable(unwanted);
        disable(segment);
    }
    let mut bench = Bench::new();
    let rules = Rules::register(&bench.registry);
    rules.dispatch(&order());
    rules.dispatch(&Transfer {
        from: "a",
        account: None,
        to: "b",
        target: "x",
        foreign: true,
    });
    assert_eq!(
        bench.minute(),
        [
            "orders{service=a} 1",
            "transfers{service=a,endpoint=_blank,dest_service=b,dest_endpoint=x,dest_inferred=true} 1",
        ]
    );
    let [entity] = &Aggregator::of(&bench.registry).entities("transfers")[..] else {
        panic!()
    };
    assert_eq!(
        (entity.scope(), entity.name()),
        (Scope::EndpointRelation, "_blank in a to x in b".into())
    );
    assert_eq!(entity.id(), "YQ==.1-X2JsYW5r-Yg==.0-eA==");
}

#[test]
fn doc_comments_are_help_and_durations_give_a_unit() {
    oal! {
        struct Rules;
        /// How long packing
        /// takes.
        packing = from(Order.packingTime).longAvg();
        quick = from(Order.packingTime).histogram(10, 2);
    }
    let bench = Bench::new();
    Rules::register(&bench.registry).dispatch(&order());
    let snapshot = bench.registry.snapshot();
    let described = |name| {
        (
            snapshot
                .find(name, &[("service", "a")])
                .unwrap()
                .id()
                .help(),
            snapshot
                .find(name, &[("service", "a")])
                .unwrap()
                .id()
                .unit(),
        )
    };
    assert_eq!(
        described("packing"),
        (Some("How long packing takes."), Some("ms"))
    );
    assert_eq!(described("quick"), (None, None));
}

#[test]
fn a_block_without_a_struct_dispatches_to_the_global_registry() {
    oal! { global_order_total = from(Order.totalCents).sum(); }
    dispatch(&Order {
        total_cents: 4,
        ..order()
    });
    dispatch(&Order {
        total_cents: 5,
        ..order()
    });
    let snapshot = metertree::snapshot();
    assert_eq!(
        snapshot
            .find("global_order_total", &[("service", "a")])
            .unwrap()
            .total()
            .datum(),
        Some(&9.into())
    );
}

/// Compiles only if the expansion leans on no name in scope and passes strict lints.
#[no_implicit_prelude]
#[deny(warnings, rust_2018_idioms, unreachable_pub, clippy::pedantic)]
mod hygiene {
    use ::metertree as renamed;

    #[derive(renamed::oal::Source)]
    #[source(crate = renamed)]
    struct Event<'a> {
        #[source(service)]
        name: &'a str,
    }

    renamed::oal::oal! {
        #[oal(crate = renamed)]
        struct Rules;
        events = from((long)Event.name).filter(name like "1%").sum();
        disable(service_apdex);
    }
}

#[test]
fn a_literal_meets_an_f32_at_its_precision() {
    oal! {
        struct Rules;
        above = from(Order.*).percent(weight > 0.1);
        at_most = from(Order.*).percent(weight <= 0.1);
        equal = from(Order.*).percent(weight == 0.1);
    }
    let mut bench = Bench::new();
    Rules::register(&bench.registry).dispatch(&Order {
        weight: 0.1,
        ..order()
    });
    assert_eq!(
        bench.minute(),
        [
            "above{service=a} 0",
            "at_most{service=a} 10000",
            "equal{service=a} 10000"
        ]
    );
}

#[test]
fn a_statement_with_the_name_of_an_upstream_stream_can_be_disabled() {
    oal! {
        struct Rules;
        orders = from(Order.*).count();
        segment = from(Order.*).count();
        disable(segment);
    }
    let mut bench = Bench::new();
    Rules::register(&bench.registry).dispatch(&order());
    assert_eq!(bench.minute(), ["orders{service=a} 1"]);
}

#[test]
fn help_is_the_first_paragraph_without_its_margin() {
    oal! {
        struct Rules;
        /**
         * Orders
         * so far.
         *
         * A note for maintainers.
         */
        orders = from(Order.*).count();
    }
    let bench = Bench::new();
    Rules::register(&bench.registry).dispatch(&order());
    let snapshot = bench.registry.snapshot();
    let orders = snapshot.find("orders", &[("service", "a")]).unwrap();
    assert_eq!(orders.id().help(), Some("Orders so far."));
}

#[test]
fn a_u128_is_an_integer_and_an_enum_may_be_borrowed_or_looked_up() {
    #[derive(Source)]
    struct Visit<'a> {
        #[source(service)]
        shop: &'a str,
        millis: u128,
        channel: &'a Channel,
        by: [(&'a str, Channel); 1],
    }
    oal! {
        struct Rules;
        longest = from(Visit.millis).max();
        lengths = from(Visit.*).labelCount(millis);
        slow = from(Visit.*).filter(millis > 10).filter(channel == Channel.WEB).count();
        phoned = from(Visit.*).filter(by["order"] == Channel.PHONE).count();
    }
    let mut bench = Bench::new();
    let rules = Rules::register(&bench.registry);
    for (millis, key) in [(7, "order"), (u128::MAX, "refund")] {
        rules.dispatch(&Visit {
            shop: "a",
            millis,
            channel: &Channel::Web,
            by: [(key, Channel::Phone)],
        });
    }
    assert_eq!(
        bench.minute(),
        [
            &format!("lengths{{service=a}} {{n={}=1, n=7=1}}", u128::MAX),
            &format!("longest{{service=a}} {}", i64::MAX),
            "phoned{service=a} 1",
            "slow{service=a} 1",
        ]
    );
}
