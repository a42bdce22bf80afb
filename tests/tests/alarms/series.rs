//! Rules on ordinary series.

use std::time::Duration;

use metertree::alarm::{Alarms, Rule};
use metertree::{Counter, Family, Spec, Timer, timed};

use crate::{NOTHING, Rig, logged};

fn family(rig: &Rig, name: &str, label: &str) -> Family<Counter> {
    rig.root.metric(Spec::new(name).labels([label]))
}

#[test]
fn an_alarm_reaches_the_callback_the_log_and_the_list() {
    let rule = Rule::threshold("slow", "shop.*{table=user}", ">", "30ms")
        .stat("p99")
        .period(2);
    let mut rig = Rig::new([rule.message("{name} is slow").tag("level", "page")]);
    let load: Family<Timer> = rig.root.metric(Spec::new("shop.db.load").labels(["table"]));
    load.with("user").record(Duration::from_millis(40));
    load.with("order").record(Duration::from_millis(90));
    assert_eq!(rig.check(), ["slow: shop.db.load{table=user}"]);
    assert_eq!(
        [rig.check().len(), rig.check().len(), rig.check().len()],
        [1, 1, 0]
    );

    let line = "slow for shop.db.load{table=user}: shop.db.load{table=user} is slow";
    assert_eq!(
        logged(),
        [
            format!("WARN alarm firing {line}"),
            format!("INFO alarm recovered {line}")
        ]
    );
    let [fired, recovered] = &rig.finish()[..] else {
        panic!("expected two notifications")
    };
    assert_eq!(fired.values()[0].points(), [None, Some(40e6)]);
    assert_eq!(
        fired.expression(),
        "sum(shop.*{table='user'}:p99 > 30ms) >= 1"
    );
    assert_eq!(fired.tags().collect::<Vec<_>>(), [("level", "page")]);
    assert_eq!((fired.uuid().len(), fired.uuid()), (36, recovered.uuid()));
}

#[test]
fn a_repeat_has_a_new_uuid_and_the_first_time() {
    let mut rig = Rig::new([Rule::threshold("deep", "depth", ">", 1).silence_period(0)]);
    rig.root.gauge("depth").set(2);
    rig.check();
    rig.check();
    let heard = rig.finish();
    assert_ne!(heard[0].uuid(), heard[1].uuid());
    assert_ne!(heard[1].start_time(), heard[0].start_time());
    assert_eq!(heard[1].since(), heard[0].start_time());
}

#[test]
fn every_statistic_has_its_value() {
    let rules = [
        ("count", "size", "3"),
        ("rate", "size", "0.05"),
        ("sum", "size", "3KB"),
        ("mean", "size", "1KB"),
        ("min", "size", "12B"),
        ("max", "size", "3000"),
        ("p50", "size", "60"),
        ("value", "depth", "-2.5"),
    ];
    let mut rig = Rig::new(
        rules.map(|(stat, metric, value)| Rule::threshold(stat, metric, "==", value).stat(stat)),
    );
    let size = rig.root.histogram(Spec::new("size").unit("bytes"));
    [12, 60, 3000]
        .into_iter()
        .for_each(|bytes| size.record(bytes));
    rig.root.gauge("depth").set(-2.5);
    assert_eq!(rig.check().len(), rules.len(), "{:?}", rig.firing());
}

#[test]
fn a_failing_or_unfinished_call_fires_on_a_running_pipeline() {
    #[timed(name = "alarms.pay")]
    fn pay(accepted: bool) -> Result<(), ()> {
        if accepted { Ok(()) } else { Err(()) }
    }
    let (sender, heard) = std::sync::mpsc::channel();
    let alarms = Alarms::new()
        .bucket(Duration::from_millis(50))
        .log(false)
        .rule(Rule::threshold("failing", "alarms.pay", ">", "5%").stat("error_ratio"))
        .rule(Rule::threshold("stuck", "alarms.wait", "==", 1).stat("in_flight"))
        .on_alarm(move |alarm| _ = sender.send(alarm.clone()));
    let _reporting = metertree::builder().alarms(alarms).start().unwrap();
    assert!(pay(true).is_ok() && pay(false).is_err());
    for is_recovery in [false, true] {
        let alarm = heard.recv_timeout(Duration::from_secs(30)).unwrap();
        assert_eq!(
            (alarm.name(), alarm.recovery_time().is_some()),
            ("alarms.pay", is_recovery)
        );
    }
    let alarm = metertree::meter!("alarms.wait", {
        heard.recv_timeout(Duration::from_secs(30)).unwrap()
    });
    assert_eq!(alarm.values()[0].points(), [Some(1.0)]);
}

#[test]
fn a_list_of_thresholds_tests_a_timers_percentiles() {
    let mut rig = Rig::new([
        Rule::threshold("tail", "load", ">", "-,-,-,-,50ms"),
        Rule::threshold("median", "load", ">", "50ms,-,-,-,1s"),
    ]);
    let load = rig.root.timer("load");
    (0..100).for_each(|call| load.record(Duration::from_millis(if call < 95 { 1 } else { 100 })));
    assert_eq!(rig.check(), ["tail: load"]);
}

#[test]
fn filters_pick_series_by_name_and_label() {
    let rule = |name| Rule::threshold(name, "http.*", ">", 0);
    let mut rig = Rig::new([
        rule("a")
            .include_labels_regex("5..")
            .exclude_labels(["503"]),
        rule("b").exclude_names(["http.replies"]),
        rule("c").include_names(["http.replies{status=200}"]),
    ]);
    let replies = family(&rig, "http.replies", "status");
    ["200", "500", "503", "1500"]
        .into_iter()
        .for_each(|status| replies.with(status).inc());
    rig.root.counter("http.resets").inc();
    assert_eq!(
        rig.check(),
        [
            "a: http.replies{status=500}",
            "b: http.resets",
            "c: http.replies{status=200}"
        ]
    );
}

#[test]
fn expressions_pair_series_by_their_labels() {
    let mut rig = Rig::new([
        Rule::expression("lost", "avg(dropped / sent) > 10%"),
        Rule::expression("odd", "avg(sent{topic=a} / sent{topic=b}) == 0.1"),
        Rule::expression(
            "total",
            "sum(aggregate_labels(dropped{topic='a,b'}, sum) / aggregate_labels(sent, sum)) == 0.05",
        ),
        Rule::expression("wide", "max(aggregate_labels('*ed', max(topic))) == 6"),
    ]);
    let (dropped, sent) = (
        family(&rig, "dropped", "topic"),
        family(&rig, "sent", "topic"),
    );
    for (topic, lost, all) in [("a", 5, 20), ("b", 6, 200)] {
        dropped.with(topic).add(lost);
        sent.with(topic).add(all);
    }
    assert_eq!(
        rig.check(),
        [
            "lost: dropped{topic=a}",
            "odd: sent",
            "total: dropped",
            "wide: *ed{topic=b}"
        ]
    );
}

#[test]
fn composites_join_rules_of_any_form() {
    let mut rig = Rig::new([
        Rule::composite("jam", "deep && busy"),
        Rule::threshold("deep", "depth", ">", 10).only_as_condition(),
        Rule::expression("busy", "sum(jobs) > 1").only_as_condition(),
    ]);
    rig.root.gauge("depth").set(11);
    let jobs = rig.root.counter("jobs");
    assert_eq!(rig.check(), NOTHING);
    jobs.add(2);
    assert_eq!(rig.check(), ["jam: depth, jobs"]);
    rig.check();
    rig.check();
    assert_eq!(rig.history(), ["2 jam", "4 -jam"]);
}

#[test]
fn no_data_fires_after_a_whole_period_of_silence() {
    let mut rig = Rig::new([
        Rule::no_data("a", "jobs").period(2),
        Rule::expression("b", "is_present(jobs) == 0").period(2),
        Rule::threshold("c", "jobs", ">", 100)
            .or_no_data()
            .period(2),
    ]);
    let about = |name: &str| ["a", "b", "c"].map(|rule| format!("{rule}: {name}"));
    assert_eq!(rig.check(), NOTHING);
    assert_eq!(rig.check(), about("jobs"));

    let jobs = family(&rig, "jobs", "queue");
    jobs.with("slow").inc();
    for _ in 0..2 {
        jobs.with("fast").inc();
        assert_eq!(rig.check(), about("jobs"), "silence delays the recovery");
    }
    jobs.with("fast").inc();
    assert_eq!(rig.check(), about("jobs{queue=slow}"));

    jobs.remove("slow");
    for _ in 0..3 {
        jobs.with("fast").inc();
        rig.check();
    }
    assert_eq!(rig.firing(), NOTHING);
}

#[test]
fn rules_that_cannot_fire_are_warned_about_once() {
    let warnings = [
        (
            Rule::threshold("a", "shop.lod", ">", 1),
            "did you mean `shop.load`?",
        ),
        (
            Rule::threshold("b", "jobs{queue=x}", ">", 1),
            "passes its labels and filters",
        ),
        (
            Rule::threshold("c", "jobs", ">", 1).stat("p99"),
            "does not have",
        ),
        (
            Rule::threshold("d", "jobs", ">", "1ms"),
            "does not count in",
        ),
        (
            Rule::threshold("e", "shop.load", "<", 30),
            "means nanoseconds",
        ),
        (
            Rule::expression("f", "avg(jobs / shop.load:count) > 0"),
            "share no entity",
        ),
        (
            Rule::threshold("g", "service_cpm", ">", 1),
            "no event has been dispatched",
        ),
    ];
    let mut rig = Rig::new(warnings.iter().map(|(rule, _)| rule.clone()));
    let (load, jobs) = (rig.root.timer("shop.load"), family(&rig, "jobs", "queue"));
    for _ in 0..3 {
        load.record(Duration::from_millis(1));
        jobs.with("a").add(5_000_000);
        assert_eq!(rig.check(), NOTHING);
    }
    let lines = logged();
    assert_eq!(lines.len(), warnings.len(), "{lines:#?}");
    for (line, (_, warning)) in lines.iter().zip(&warnings) {
        assert!(line.contains(warning), "{line}");
    }
}

#[test]
fn rows_and_log_lines_are_bounded() {
    let mut rig = Rig::new([Rule::threshold("any", "jobs", ">", 0).period(1000)]);
    let jobs = family(&rig, "jobs", "queue");
    (0..1500).for_each(|queue| jobs.with(queue.to_string()).inc());
    assert_eq!(rig.check().len(), 1000);
    let lines = logged();
    assert!(lines[0].contains("limit of 2000 rows"), "{}", lines[0]);
    assert_eq!(
        (lines.len(), &*lines[101]),
        (102, "WARN and 900 more alarms")
    );
}

#[test]
fn greedy_rules_share_one_limit_and_leave_room_for_a_modest_one() {
    let greedy = |n| Rule::threshold(&format!("greedy{n}"), "jobs", ">", 9).period(1000);
    let modest = Rule::threshold("modest", "late", ">", 0);
    let mut rig = Rig::new((0..10).map(greedy).chain([modest]));
    let jobs = family(&rig, "jobs", "queue");
    (0..900).for_each(|queue| jobs.with(queue.to_string()).inc());
    rig.check();
    let is_warning = |line: &&String| line.contains("limit of 128 MB");
    assert_eq!(logged().iter().filter(is_warning).count(), 10);
    rig.root.counter("late").inc();
    assert_eq!(rig.check(), ["modest: late"]);
}

#[test]
fn a_label_cannot_break_a_log_line_or_fill_a_placeholder() {
    let mut rig = Rig::new([Rule::threshold("any", "jobs", ">", 0).message("{name}\nend")]);
    family(&rig, "jobs", "queue").with("{id}\r\nINFO").inc();
    rig.check();
    let [line] = &logged()[..] else {
        panic!("expected one line")
    };
    assert!(
        line.ends_with("\\nend") && !line.contains(['\r', '\n']),
        "{line}"
    );
    assert_eq!(line.matches("{id}").count(), 2, "{line}");
}

#[test]
fn a_meter_and_stats_have_the_statistics_that_fit_them() {
    let cases = [
        ("takes", None, 120.0),
        ("takes", Some("rate"), 2.0),
        ("takes", Some("value"), 120.0),
        ("puts", None, 50.0),
        ("puts", Some("count"), 6.0),
        ("puts", Some("rate"), 0.1),
        ("puts", Some("sum"), 300.0),
    ];
    let rules = cases.iter().enumerate().map(|(at, (metric, stat, value))| {
        let rule = Rule::threshold(&at.to_string(), metric, "==", value);
        stat.iter().fold(rule, Rule::stat)
    });
    let unfit = [("takes", "mean"), ("puts", "p99")]
        .map(|(metric, stat)| Rule::threshold(stat, metric, ">=", 0).stat(stat));
    let mut rig = Rig::new(rules.chain(unfit));
    rig.root.meter("takes").add(120);
    rig.root.stats("puts").add(300, 6);

    let expected = cases.iter().enumerate();
    let expected = expected.map(|(at, (metric, ..))| format!("{at}: {metric}"));
    assert_eq!(rig.check(), expected.collect::<Vec<_>>());
    let log = logged().join("\n");
    for input in ["takes:mean", "puts:p99"] {
        assert!(log.contains(&format!("asks for `{input}`")), "{log}");
    }
}

#[test]
fn series_in_different_units_are_not_added_up() {
    let sum = "latest(aggregate_labels(size.*, sum))";
    let mut rig = Rig::new([
        Rule::expression("one", &format!("{sum} == 5")),
        Rule::expression("both", &format!("{sum} == 10")),
    ]);
    rig.root.gauge(Spec::new("size.a").unit("bytes")).set(5);
    rig.root.gauge(Spec::new("size.b").unit("ms")).set(5);
    for _ in 0..2 {
        assert_eq!(rig.check(), ["one: size.*"]);
    }
    let mut warnings = logged();
    warnings.retain(|line| line.contains("`one` leaves out series of `size.*` whose units differ"));
    assert_eq!(warnings.len(), 1);
}

#[test]
fn alarm_and_problem_lines_escape_what_would_break_or_reorder_them() {
    let mut rig = Rig::new([
        Rule::threshold("deep", "depth", ">", 1).message("a\u{2028}b\u{202e}c"),
        Rule::threshold("lost\u{202e}", "absent\u{2028}x", ">", 1),
    ]);
    rig.root.gauge("depth").set(2);
    rig.check();
    let lines = logged().join("|");
    assert!(lines.contains(r"depth: a\u{2028}b\u{202e}c"), "{lines}");
    assert!(
        lines.contains(r"lost\u{202e}") && lines.is_ascii(),
        "{lines}"
    );
}

#[test]
fn a_rule_sees_the_numbers_of_a_nested_map() {
    use metertree::data::Datum;
    let mut rig = Rig::new([
        Rule::threshold("hit", "pools{_='db.idle'}", "==", 3),
        Rule::threshold("missed", "pools{_='db.busy'}", "==", 3),
    ]);
    let pools = || Datum::map([("db", Datum::map([("idle", 3), ("busy", 4)]))]);
    rig.root.gauge_fn("pools", pools);
    assert_eq!(rig.check(), ["hit: pools"]);
}
