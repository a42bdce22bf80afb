//! Names, labels, clashes and values in Prometheus' formats.

use std::collections::BTreeSet;

use metertree::data::Datum;
use metertree::prometheus::{Format, Renderer, render};
use metertree::{Counter, Family, Registry, Spec, counted, metered};

use crate::fixtures::{Served, record_known_values};
use crate::http::{get, request};

#[track_caller]
pub fn assert_has_lines(text: &str, expected: &[&str]) {
    for line in expected {
        assert!(
            text.lines().any(|own| own == *line),
            "no {line:?} in\n{text}"
        );
    }
}

fn samples(text: &str) -> Vec<&str> {
    let is_own = |line: &str| line.contains("metertree_") || line.contains("process_start_time");
    let is_sample = |line: &&str| !line.starts_with('#') && !is_own(line);
    text.lines().filter(is_sample).collect()
}

fn next(renderer: &mut Renderer) -> String {
    let mut text = String::new();
    renderer.render(Format::Text, &mut text);
    text
}

#[test]
fn each_kind_has_its_usual_name() {
    let registry = Registry::new();
    record_known_values(&registry);
    registry.root().stats("broker.put").add(-5, 2);
    assert_has_lines(
        &render(&registry, Format::Text),
        &[
            r#"# HELP queue_puts_total Puts "so far".\nA \\ second line."#,
            "# TYPE queue_puts_total counter",
            "queue_puts_total 42",
            "# TYPE queue_balance gauge",
            "queue_balance -7",
            "queue_fill 0.25",
            "queue_takes_total 9",
            "_9_lives__caf_u00e9__u03c0_total 1",
            r#"sent_total{topic="a \"b\" \\ c\nd,e=f:*}日本<img src=x onerror=alert(1)>"} 5"#,
            "# TYPE queue_size_bytes histogram",
            "queue_size_bytes_sum 5050",
            "queue_wait_seconds_sum 5.05",
            "queue_wait_seconds_count 100",
            "broker_put_value -5",
            "broker_put_times 2",
        ],
    );
    let text = render(&registry, Format::OpenMetrics);
    assert!(text.ends_with("\n# EOF\n"));
    assert_has_lines(
        &text,
        &[
            r#"# HELP queue_puts Puts \"so far\".\nA \\ second line."#,
            "# TYPE queue_puts counter",
            "# UNIT queue_wait_seconds seconds",
        ],
    );
}

#[test]
fn units_become_base_units_and_are_named_once() {
    let registry = Registry::new();
    let root = registry.root();
    root.gauge(Spec::new("lag_ms").unit("ms")).set(1500);
    root.gauge(Spec::new("load").unit("%")).set(35);
    root.counter(Spec::new("read_bytes_total").unit("KiB"))
        .add(2);
    root.counter(Spec::new("bytes").unit("bytes")).add(u64::MAX);
    root.gauge(Spec::new("flow").unit("rows/s")).set(3);
    // The Greek letter, which looks like the micro sign.
    root.gauge(Spec::new("skew").unit("\u{3bc}s")).set(250);
    assert_eq!(
        samples(&render(&registry, Format::Text)),
        [
            "bytes_total 18446744073709551615",
            "flow_rows_per_s 3",
            "lag_seconds 1.5",
            "load_ratio 0.35",
            "read_bytes_total 2048",
            "skew_seconds 0.00025",
        ]
    );
}

#[test]
fn gauges_show_their_numbers_and_nothing_else() {
    let registry = Registry::new();
    let nested = Datum::map([("lag", 3)]);
    let map = Datum::map([
        ("p=99", 7.into()),
        ("a", nested),
        ("name", Datum::from("x")),
    ]);
    for (name, datum) in [
        ("a", f64::INFINITY.into()),
        ("b", f64::NEG_INFINITY.into()),
        ("c", f64::NAN.into()),
        ("d", 1e300.into()),
        ("e", true.into()),
        ("map", map),
        ("null", Datum::Null),
        ("text", "leader".into()),
    ] {
        registry.root().gauge_fn(name, move || datum.clone());
    }
    let text = render(&registry, Format::Text);
    let expected = ["a +Inf", "b -Inf", "c NaN", "d 1e300", "e 1"];
    assert_eq!(samples(&text)[..5], expected);
    assert_eq!(
        samples(&text)[5..],
        [r#"map{key="a.lag"} 3"#, r#"map{p="99"} 7"#]
    );
    assert!(!text.contains("text"), "{text}");
}

#[test]
fn functions_share_their_families() {
    #[metered(name = "expo.pay", labels(outcome = card))]
    fn pay(card: &str) -> Result<(), ()> {
        if card == "stolen" { Err(()) } else { Ok(()) }
    }
    #[counted(name = "expo.check")]
    fn check() {}

    metertree::root().counter("function.calls").add(8);
    assert!(pay("stolen").is_err() && pay("stolen").is_err());
    check();
    let text = render(Registry::global(), Format::Text);
    assert_has_lines(
        &text,
        &[
            r#"function_calls_total{exported_outcome="stolen",function="expo.pay",outcome="error"} 2"#,
            r#"function_calls_total{exported_outcome="stolen",function="expo.pay",outcome="ok"} 0"#,
            r#"function_duration_seconds_count{exported_outcome="stolen",function="expo.pay"} 2"#,
            r#"function_calls_in_flight{exported_outcome="stolen",function="expo.pay"} 0"#,
            r#"function_calls_total{function="expo.check",outcome="ok"} 1"#,
            "function_calls_2_total 8",
        ],
    );
    assert_eq!(text.matches("expo.check").count(), 4, "{text}");
    assert_eq!(text.matches("# TYPE function_calls_total").count(), 1);
}

#[test]
fn a_clash_renames_the_newcomer_and_loses_nothing() {
    let registry = Registry::new();
    let root = registry.root();
    let mut renderer = Renderer::new(&registry);
    root.counter("a_b").add(1);
    root.histogram("s").record(2);
    next(&mut renderer);

    root.counter("a.b").add(3);
    root.gauge("s.count").set(4);
    root.counter("e").add(5);
    root.counter(Spec::new("e").constant_label("l", "")).add(6);
    let expected = [
        "a_b_total 1",
        "a_b_2_total 3",
        "s_count 1",
        "s_count_2 4",
        "e_total 5",
    ];
    assert_has_lines(&next(&mut renderer), &expected);
    assert_has_lines(
        &next(&mut renderer),
        &[
            r#"e_total{duplicate="2"} 6"#,
            r#"metertree_problems_total{cause="name_clash"} 3"#,
        ],
    );

    root.remove("a_b");
    assert_has_lines(&next(&mut renderer), &["a_b_total 1"]);
    let later = next(&mut renderer);
    assert!(
        later.contains("a_b_2_total 3") && !later.contains("a_b_total"),
        "{later}"
    );
}

#[test]
fn a_kept_renderer_agrees_with_a_fresh_one_while_series_come_and_go() {
    let registry = Registry::new();
    let families = ["x", "y"]
        .map(|name| (registry.root()).metric::<Family<Counter>>(Spec::new(name).labels(["key"])));
    let (mut renderer, mut random) = (Renderer::new(&registry), fastrand::Rng::with_seed(6));
    for _ in 0..200 {
        for _ in 0..random.usize(..6) {
            let (family, key) = (&families[random.usize(..2)], random.u8(..9).to_string());
            if random.bool() {
                family.with(key.as_str()).add(random.u64(..100));
            } else {
                family.remove(key.as_str());
            }
        }
        let with_the_removed = next(&mut renderer);
        assert!(
            !with_the_removed.contains("duplicate"),
            "{with_the_removed}"
        );
        let (kept, fresh) = (next(&mut renderer), render(&registry, Format::Text));
        assert_eq!(
            BTreeSet::from_iter(kept.lines()),
            BTreeSet::from_iter(fresh.lines())
        );
    }
}

#[test]
fn a_hundred_thousand_series_each_keep_their_own_value() {
    let registry = Registry::new();
    let spec = Spec::new("n").labels(["key"]).max_series(100_000);
    let family: Family<Counter> = registry.root().metric(spec);
    (0..100_000).for_each(|n| family.with(n.to_string().as_str()).add(n));
    let mut renderer = Renderer::new(&registry);
    let first = next(&mut renderer);
    assert_eq!(samples(&first).len(), 100_000);
    for sample in samples(&first) {
        let (head, value) = sample.split_once(' ').unwrap();
        assert_eq!(head, format!("n_total{{key=\"{value}\"}}"));
    }
    assert!(next(&mut renderer) == first);
}

#[test]
fn variables_are_labels_and_flinks_keys_apply() {
    let keys = [
        ("prefix", "flink"),
        ("filterLabelValueCharacters", "true"),
        ("scope.variables.additional", "dc:eu"),
        ("filter.excludes", "*:secret"),
    ];
    let served = Served::new("prometheus", &keys);
    let topic = served
        .registry
        .root()
        .group("kafka")
        .keyed("topic", "eu.orders");
    topic
        .counter(Spec::new("lag").constant_label("__name__", "x"))
        .add(3);
    topic.counter("secret").inc();
    assert_eq!(
        samples(get(served.port, "/metrics").text()),
        [r#"flink_kafka_topic_lag_total{dc="eu",exported___name__="x",topic="eu_orders"} 3"#]
    );
}

#[test]
fn the_accept_header_picks_the_format() {
    let served = Served::new("prometheus", &[]);
    for (accept, format) in [
        (
            "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5,*/*;q=0.1",
            Format::OpenMetrics,
        ),
        (
            "text/plain;q=0.9, application/openmetrics-text; version=1.0.0; q=0.2",
            Format::Text,
        ),
        ("application/openmetrics-text;q=0", Format::Text),
        ("*/*", Format::Text),
    ] {
        let reply = request(
            served.port,
            "GET /metrics",
            &[&format!("Accept: {accept}")],
            "",
        );
        assert!(reply.head.contains(format.content_type()), "{accept}");
        assert_eq!(
            reply.text().ends_with("# EOF\n"),
            format == Format::OpenMetrics
        );
    }
}

#[test]
fn a_gauge_callback_records_as_usual_during_a_scrape() {
    let served = Served::new("prometheus", &[]);
    let root = served.registry.root();
    let probes: Family<Counter> = root.metric(Spec::new("probes").labels(["disk"]));
    root.gauge_fn("free", move || {
        probes.with("sda").inc();
        1
    });
    get(served.port, "/metrics");
    let reply = get(served.port, "/metrics");
    assert!(
        reply.text().contains(r#"probes_total{disk="sda"}"#) && !reply.text().contains("overflow"),
        "{}",
        reply.text()
    );
}

#[test]
fn entries_of_a_map_that_would_look_the_same_are_all_kept() {
    let registry = Registry::new();
    let map = Datum::map([
        ("a.b", 1.into()),
        ("a", Datum::map([("b", 2)])),
        ("key=a.b", Datum::from(3)),
    ]);
    registry.root().gauge_fn("map", move || map.clone());
    assert_eq!(
        samples(&render(&registry, Format::Text)),
        [
            r#"map{key="a.b"} 1"#,
            r#"map{key="a.b",duplicate="2"} 2"#,
            r#"map{key="a.b",duplicate="3"} 3"#,
        ]
    );
}

#[test]
fn flinks_filter_applies_to_the_keys_of_a_map() {
    let served = Served::new("prometheus", &[("filterLabelValueCharacters", "true")]);
    let map = Datum::map([("n=/a b", 1), ("n=/a/b", 2)]);
    served.registry.root().gauge_fn("map", move || map.clone());
    assert_eq!(
        samples(get(served.port, "/metrics").text()),
        [r#"map{n="_a_b"} 1"#, r#"map{n="_a_b",duplicate="2"} 2"#]
    );
}
