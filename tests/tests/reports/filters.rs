//! Filters on metertree's own names and kinds. Flink's cases are among the vectors.

use std::time::Duration;

use metertree_tests::allocator::allocations;
use metertree_tests::process::{in_own_process, run};

use crate::{Program, parse_lines};

fn passed(keys: &[(&str, &str)]) -> Vec<String> {
    let program = Program::new();
    for name in [
        "top",
        "shop.checkout",
        "shop.db.load",
        "shopping.list",
        "__system.heap",
    ] {
        program.root.counter(name).inc();
    }
    program.root.timer("shop.db.save").record(Duration::ZERO);
    program.root.counter("metertree.own").inc();
    let report = program.report(&[&[("format", "json")], keys].concat());
    parse_lines(&report)
        .iter()
        .map(|line| line["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn one_key_hides_system_series() {
    let (all, own) = (
        passed(&[("filter.system", "true")]),
        passed(&[("filter.system", "false")]),
    );
    assert_eq!(
        own,
        [
            "shop.checkout",
            "shop.db.load",
            "shop.db.save",
            "shopping.list",
            "top"
        ]
    );
    assert!(all.contains(&"__system.heap".into()) && all.contains(&"metertree.own".into()));
}

#[test]
fn the_scope_is_all_but_the_last_segment() {
    let including = |rules| passed(&[("filter.includes", rules)]);
    assert_eq!(including("shop"), ["shop.checkout"]);
    assert_eq!(
        including("shop,shop.*"),
        ["shop.checkout", "shop.db.load", "shop.db.save"]
    );
    assert_eq!(
        including("shop.db:load,save"),
        ["shop.db.load", "shop.db.save"]
    );
    assert_eq!(including("*:*:timer,function"), ["shop.db.save"]);
    assert_eq!(including(":*"), ["top"]);
}

#[test]
fn a_bad_rule_is_named() {
    let keys = [("filter.excludes", "shop; *:*:countr")];
    let error = Program::new().try_start(&keys).unwrap_err().to_string();
    assert!(
        error.starts_with(r#"metrics.reporter.r.filter.excludes: in the rule "*:*:countr""#),
        "{error}"
    );
    assert!(error.contains("use counter, function"), "{error}");
}

#[test]
fn a_misspelt_delimiter_does_not_pass_for_a_level() {
    let check = |key| metertree::builder().set(key, "x").check();
    let error = check("metrics.scope.delimeter").unwrap_err().to_string();
    assert!(error.contains("did you mean `delimiter`"), "{error}");
    check("metrics.scope.limiter").unwrap();
}

#[test]
fn any_rule_is_refused_or_excludes_just_what_it_would_include() {
    const PIECES: [&str; 12] = [
        "*", "*", "shop", "db", "load", "timer", ".", ":", ",", ";", " ", "é",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    let all = passed(&[]);
    let mut divisions = 0;
    for _ in 0..200 {
        let rule: String = (0..random.usize(1..6))
            .map(|_| random.choice(PIECES).unwrap())
            .collect();
        let [including, excluding] =
            ["filter.includes", "filter.excludes"].map(|key| [(key, &*rule)]);
        if let Err(error) = Program::new().try_start(&including) {
            assert_eq!(error.key(), Some("metrics.reporter.r.filter.includes"));
            continue;
        }
        let (included, excluded) = (passed(&including), passed(&excluding));
        divisions += usize::from(!included.is_empty() && !excluded.is_empty());
        let mut both = [included, excluded].concat();
        both.sort();
        assert_eq!(both, all, "{rule:?}");
    }
    assert!(divisions > 0);
}

#[test]
fn judging_a_series_allocates_nothing() {
    let allocations_with = |series| {
        let program = Program::new();
        for at in 0..series {
            let group = program.root.group("shop").keyed("shard", format!("{at}"));
            group.counter("orders").inc();
        }
        let mut pipeline = program.start(&[("filter.excludes", "cache;shop.shard")]);
        pipeline.flush().unwrap();
        allocations(|| pipeline.flush().unwrap())
    };
    assert_eq!(allocations_with(1_000), allocations_with(1));
}

fn warnings_after(minutes: u32, keys: &[(&str, &str)]) -> Option<Vec<String>> {
    let mut test = in_own_process(|| {
        let program = Program::new();
        let mut pipeline = program.start(keys);
        program.root.counter("queue.lag").inc();
        program.root.counter("brief.hits").inc();
        program.root.remove("brief.hits");
        (0..minutes).for_each(|_| program.pass_a_minute(&mut pipeline));
    })?;
    Some(run(&mut test).1.lines().map(str::to_owned).collect())
}

#[test]
fn a_rule_that_matches_nothing_is_quoted_once() {
    let keys = [
        ("filter.includes", "queue;*:lag;brief;*:[Ll]ag"),
        ("filter.excludes", "“queue”"),
    ];
    if let Some(warnings) = warnings_after(10, &keys) {
        let [pattern, quotes] = &warnings[..] else {
            panic!("{warnings:?}");
        };
        assert!(pattern.contains("*:[Ll]ag") && pattern.contains("no regular expression"));
        assert!(quotes.contains("“queue”") && quotes.contains("quotation marks"));
    }
}

#[test]
fn a_short_run_is_told_if_its_rules_left_the_report_empty() {
    if let Some(warnings) = warnings_after(0, &[("filter.includes", "*:[Ll]ag")]) {
        assert!(warnings.len() == 1 && warnings[0].contains("*:[Ll]ag"));
    }
}

#[test]
fn a_short_run_need_not_meet_every_series() {
    let keys = [("filter.includes", "queue;rare"), ("filter.excludes", "x")];
    if let Some(warnings) = warnings_after(2, &keys) {
        assert_eq!(warnings, [""; 0]);
    }
}
