//! OAL's functions, time buckets, entity ids and filters.
//!
//! Parameters and patterns are literals in a statement, but data here. Those cases therefore call
//! what `oal!` expands to; the `oal` test target covers the way from the literal to there.

use std::time::{Duration, UNIX_EPOCH};

use metertree::__private::oal::{Function, Row, Statement, contain, declare, like, not_contain};
use metertree::data::{Datum, Span};
use metertree::oal::{Aggregator, Call, Peer, Source, Stock, oal};
use metertree::{ManualClock, Registry};
use serde_json::{Value, json};

#[derive(Default, Source)]
struct Sample<'a> {
    #[source(service)]
    name: &'a str,
    whole: i64,
    real: f64,
    first: bool,
    second: bool,
    label: &'a str,
}

oal! {
    struct Plain;
    count = from(Sample.*).count();
    cpm = from(Sample.*).cpm();
    sum = from(Sample.whole).sum();
    longAvg = from(Sample.whole).longAvg();
    max = from(Sample.whole).max();
    min = from(Sample.whole).min();
    doubleAvg = from(Sample.real).doubleAvg();
    maxDouble = from(Sample.real).maxDouble();
    minDouble = from(Sample.real).minDouble();
    percent = from(Sample.*).percent(first == true);
    rate = from(Sample.*).rate(first == true, second == true);
    apdex = from(Sample.whole).apdex(name, first);
}

fn cases(section: &str) -> Vec<Value> {
    let cases = crate::load("skywalking-functions.json")[section]
        .as_array()
        .unwrap()
        .clone();
    assert!(!cases.is_empty());
    cases
}

/// A sample is one value or a pair; each part goes to the field of its type.
fn sample(json: &Value) -> Sample<'_> {
    let parts = json
        .as_array()
        .map_or(std::slice::from_ref(json), Vec::as_slice);
    let mut flags = parts.iter().filter_map(Value::as_bool);
    Sample {
        name: "entity",
        whole: parts.iter().find_map(Value::as_i64).unwrap_or(0),
        real: parts.iter().find_map(Value::as_f64).unwrap_or(0.0),
        first: flags.next().unwrap_or(false),
        second: flags.next().unwrap_or(false),
        label: parts.iter().find_map(Value::as_str).unwrap_or(""),
    }
}

fn samples(case: &Value) -> impl Iterator<Item = &Value> {
    case["samples"]
        .as_array()
        .unwrap()
        .iter()
        .enumerate()
        .flat_map(|(at, sample)| {
            std::iter::repeat_n(sample, case["repeat"][at].as_u64().unwrap_or(1) as usize)
        })
}

fn feed(registry: &Registry, name: &'static str, case: &Value) {
    let parameter = |key: &str| u32::try_from(case["params"][key].as_u64().unwrap()).unwrap();
    let integer: fn(&Sample<'_>, &Row<'_>) = |sample, row| row.integer(0, &sample.whole);
    let labelled: fn(&Sample<'_>, &Row<'_>) =
        |sample, row| row.labelled(0, &sample.label, &sample.whole);
    let (function, rules) = match name {
        "percentile" | "percentile2" => (
            Function::Percentile {
                precision: parameter("precision"),
            },
            integer,
        ),
        "histogram" => (
            Function::Histogram {
                step: parameter("step"),
                steps: parameter("max_steps"),
            },
            integer,
        ),
        "labelCount" => (
            Function::LabelCount {
                max_labels: parameter("max_labels"),
            },
            labelled,
        ),
        "labelAvg" => (
            Function::LabelAvg {
                max_labels: parameter("max_labels"),
            },
            labelled,
        ),
        _ => {
            if let Some(millis) = case["params"]["threshold"].as_u64() {
                Aggregator::of(registry)
                    .set_apdex_threshold("entity", Duration::from_millis(millis));
            }
            let plain = Plain::register(registry);
            return samples(case).for_each(|json| plain.dispatch(&sample(json)));
        }
    };
    let statement = Statement {
        name,
        help: "",
        function,
        enabled: true,
    };
    let feed = declare::<(), Sample<'_>>(registry, &[statement], rules);
    samples(case).for_each(|json| feed.dispatch(&sample(json)));
}

/// In the shape that the vectors give.
fn to_json(function: &str, datum: &Datum) -> Value {
    match (datum, function) {
        (Datum::Int(value), _) => json!(value),
        (Datum::Float(value), _) => json!(value),
        (Datum::Map(entries), "percentile") => entries
            .iter()
            .map(|(_, value)| to_json("", value))
            .collect(),
        (Datum::Map(entries), _) => {
            let key = |key: &String| {
                if function == "histogram" {
                    key.clone()
                } else {
                    format!("{{{key}}}")
                }
            };
            entries
                .iter()
                .map(|(name, value)| (key(name), to_json("", value)))
                .collect()
        }
        _ => panic!("{datum:?} is not a function's value"),
    }
}

/// The right answer to a case that records an upstream defect, worked out from its samples.
fn corrected(function: &str, case: &Value) -> Value {
    let mut sorted: Vec<&Value> = samples(case).collect();
    sorted.sort_by(|a, b| a.as_f64().unwrap().total_cmp(&b.as_f64().unwrap()));
    if function.starts_with("max") {
        return sorted[sorted.len() - 1].clone();
    }
    let precision = case["params"]["precision"].as_i64().unwrap();
    let ranks = [50, 75, 90, 95, 99].map(|rank| {
        let value = sorted[(sorted.len() * rank + 50) / 100 - 1]
            .as_i64()
            .unwrap();
        (format!("p={rank}"), value / precision * precision)
    });
    to_json(function, &Datum::map(ranks))
}

#[test]
fn functions() {
    for case in cases("functions") {
        let function: &'static str = case["function"].as_str().unwrap().to_owned().leak();
        let expected = if case["quirk"].is_null() {
            case["expected"].clone()
        } else {
            corrected(function, &case)
        };
        assert_eq!(
            case["quirk"].is_null(),
            expected == case["expected"],
            "{case}"
        );
        let (span, minutes) = match case["bucket"].as_str().unwrap_or("minute") {
            "minute" => (Span::Minute, 1),
            "hour" => (Span::Hour, 60),
            "day" => (Span::Day, 1440),
            other => panic!("unknown bucket {other}"),
        };

        let clock = ManualClock::new();
        let registry = Registry::with_clock(clock.clock());
        let mut reader = registry.reader();
        feed(&registry, function, &case);
        clock.advance(Duration::from_secs(minutes * 60));

        let snapshot = reader.get_value_and_reset();
        let read = snapshot
            .find(function, &[("service", "entity")])
            .unwrap()
            .interval()
            .datum()
            .unwrap();
        assert_eq!(to_json(function, read), expected, "{case}");
        let history = Aggregator::of(&registry).history(function, "entity", span);
        assert_eq!(
            history
                .iter()
                .map(|bucket| to_json(function, bucket.value()))
                .collect::<Vec<_>>(),
            [expected]
        );
    }
}

#[test]
fn time_buckets() {
    for case in cases("time_buckets") {
        let (hours, minutes) = case["utc_offset"]
            .as_str()
            .unwrap()
            .split_once(':')
            .unwrap();
        let offset = hours[1..].parse::<i16>().unwrap() * 60 + minutes.parse::<i16>().unwrap();

        let clock = ManualClock::starting_at(
            UNIX_EPOCH + Duration::from_millis(case["epoch_ms"].as_u64().unwrap()),
        );
        let registry = Registry::with_clock(clock.clock());
        let aggregator = Aggregator::of(&registry);
        aggregator.set_utc_offset(if hours.starts_with('-') {
            -offset
        } else {
            offset
        });
        Plain::register(&registry).dispatch(&sample(&json!(0)));
        clock.advance(Duration::from_secs(60));

        let ids = [Span::Minute, Span::Hour, Span::Day]
            .map(|span| aggregator.history("count", "entity", span)[0].id());
        assert_eq!(json!(ids), case["expected"], "{case}");
    }
}

#[test]
fn entity_ids() {
    for case in cases("entity_ids") {
        let names = case["entity"]
            .as_array()
            .map_or(std::slice::from_ref(&case["entity"]), Vec::as_slice);
        let names: Vec<&str> = names.iter().map(|name| name.as_str().unwrap()).collect();
        let scope = case["scope"].as_str().unwrap();
        let mut peers = names
            .chunks(
                if scope.contains("INSTANCE") || scope.contains("ENDPOINT") {
                    2
                } else {
                    1
                },
            )
            .map(|end| {
                let peer = Peer::service(end[0])
                    .instance(end[end.len() - 1])
                    .endpoint(end[end.len() - 1]);
                if case["normal"] == false {
                    peer.inferred()
                } else {
                    peer
                }
            });
        let mut call = Call::served(peers.next_back().unwrap(), Duration::ZERO);
        if let Some(caller) = peers.next() {
            call = call.caller(caller);
        }

        let registry = Registry::new();
        Stock::register(&registry).dispatch(&call);
        let side = if scope.starts_with("SERVICE") && scope.ends_with("RELATION") {
            "_server"
        } else {
            ""
        };
        let entities =
            Aggregator::of(&registry).entities(&format!("{}{side}_cpm", scope.to_lowercase()));
        let found: Vec<_> = entities
            .iter()
            .map(|entity| (entity.scope().name(), entity.id()))
            .collect();
        assert_eq!(
            found,
            [(scope, case["expected"].as_str().unwrap().to_owned())]
        );
    }
}

#[test]
fn filters() {
    for case in cases("filters") {
        let (field, literal) = (&case["field"], case["literal"].as_str().unwrap());
        let list: Option<Vec<&str>> = field
            .as_array()
            .map(|list| list.iter().filter_map(Value::as_str).collect());
        let holds = match case["op"].as_str().unwrap() {
            "like" => like(&field.as_str(), literal),
            "contain" => contain(&list, literal),
            "not contain" => not_contain(&list, literal),
            other => panic!("unknown operator {other}"),
        };
        // Upstream's one defect here: a pattern without a wildcard does not match its own text.
        let expected = if case["quirk"].is_null() {
            case["expected"] == true
        } else {
            field == literal
        };
        assert_eq!(holds, expected, "{case}");
    }
}
