//! Reading JSON rows back, and adding them up.

use std::time::Duration;

use fastrand::Rng;
use metertree::data::{Datum, MergedRows, Row, RowError, SeenRows, Sighting, Statistic};
use metertree::{Assignable, Counter, Family, FloatHistogram, Meter, ReporterConfig, Spec, Stats};

use crate::formats::awkward_text;
use crate::{Program, read};

const RELEASED: &str = include_str!("../../samples/report-v1.jsonl");

fn rows(log: &str) -> Vec<Row<'_>> {
    let parse = |line| Row::parse(line).unwrap_or_else(|error| panic!("{error}: {line}"));
    log.lines().map(parse).collect()
}

/// The merged rows as a log.
fn merge<'a>(rows: impl IntoIterator<Item = &'a Row<'a>>) -> String {
    let mut merged = MergedRows::new();
    rows.into_iter().for_each(|row| merged.add(row));
    merged.iter().map(|row| format!("{row}\n")).collect()
}

fn named<'a>(log: &'a str, name: &str) -> Row<'a> {
    rows(log)
        .into_iter()
        .find(|row| row.name() == name)
        .unwrap()
}

fn found_in(line: &str) -> Vec<Result<String, RowError>> {
    let mut found = Vec::new();
    Row::find_in(line, |row| found.push(row.map(|row| row.to_string())));
    found
}

/// Some minutes of a process with every kind of handle, and the values of its histogram.
fn random_log(random: &mut Rng, keys: &[(&str, &str)]) -> (String, Vec<u64>) {
    let program = Program::new();
    program
        .clock
        .advance(Duration::from_secs(30 * random.u64(..3)));
    let root = &program.root;
    let puts: Family<Counter> = root.metric(Spec::new("puts").labels(["topic"]));
    let (sizes, waits) = (
        root.histogram("sizes"),
        root.timer(Spec::new("waits").windows()),
    );
    let (level, requests) = (
        root.signed_counter("level"),
        root.metric::<Meter>("requests"),
    );
    let batches = root.metric::<Stats>(Spec::new("batches").windows());
    let (load, state) = (root.gauge("load"), root.metric::<Assignable>("state"));
    let shares = root.metric::<FloatHistogram>("shares");
    let mut pipeline = program.start(&[&[("format", "json")], keys].concat());
    let mut values = Vec::new();
    for _ in 0..4 {
        for _ in 0..random.usize(..3) * 40 {
            values.push(random.u64(..) >> random.u32(..64));
            sizes.record(*values.last().unwrap());
            // Eighths, so that rows without buckets add up without rounding.
            shares.record(f64::from(random.u8(..)) / 8.0);
            waits.record(Duration::from_nanos(random.u64(..1 << 30)));
        }
        if random.bool() {
            puts.with(awkward_text(random).as_str()).inc();
            level.add(random.i64(-9..9));
            requests.add(random.u64(..500));
            batches.add(random.i64(-9..99), random.i64(..3).rem_euclid(3));
            load.set(random.f64());
            state.set(Datum::map([(awkward_text(random), vec![random.i64(..)])]));
        }
        program.pass_a_minute(&mut pipeline);
    }
    (read(&program.path()), values)
}

/// Rows of a function and its path, whose times a real one would not repeat.
fn random_calls(random: &mut Rng) -> String {
    let minute = random.u8(1..5);
    let (count, max, age) = (random.u64(1..9), random.u64(100..105), random.u64(1..4));
    let head = format!(r#"{{"v":1,"time":"2023-11-14T22:1{minute}:00.000Z","interval_s":60.0"#);
    let origin = format!(
        r#""host":"a","pid":1,"run":"000000000000000{}""#,
        random.u8(..2)
    );
    let (sum, order) = (count * max, random.u8(..));
    format!(
        r#"{head},"name":"f","labels":{{}},"kind":"function","count":{count},"total":{order},"errors":1,"panics":0,"cancelled":0,"in_flight":{age},"sum":{sum},"min":{max},"max":{max},"mean":{max}.0,"unit":"ns","self":{count},"busy":7,"longest_poll":{age},"oldest":{age},"oldest_path":"r{order} > f","slowest":[{{"duration":{max},"time":"2023-11-14T22:10:00.000Z","outcome":"error","values":{{"order":"{order}"}},"trace_id":"4bf92f3577b34da6a3ce929d0e0e4736"}}],{origin}}}
{head},"name":"metertree.path","labels":{{"path":"r > f"}},"kind":"gauge","value":{{"count":{count},"sum":{sum},"self":{count},"busy":7,"running":1,"oldest":{age}}},{origin}}}
"#
    )
}

#[test]
fn writing_and_reading_a_row_is_the_identity() {
    let mut random = Rng::with_seed(1);
    for buckets in ["true", "false"].repeat(10) {
        let log = random_log(&mut random, &[("buckets", buckets)]).0 + &random_calls(&mut random);
        assert!(buckets == "true" || !log.contains("buckets"));
        for line in log.lines().chain(RELEASED.lines()) {
            assert_eq!(Row::parse(line).unwrap().to_string(), line);
        }
    }
}

#[test]
fn merging_depends_on_neither_order_nor_grouping() {
    let mut random = Rng::with_seed(2);
    for _ in 0..30 {
        let mut log: String = (0..random.usize(1..4))
            .map(|_| random_log(&mut random, &[]).0)
            .collect();
        log.extend((0..random.usize(..6)).map(|_| random_calls(&mut random)));
        if random.bool() {
            log += &(random_log(&mut random, &[("buckets", "false")]).0 + RELEASED);
        }
        let mut all = rows(&log);
        let at_once = merge(&all);
        random.shuffle(&mut all);
        assert_eq!(merge(&all), at_once);
        let in_groups: String = all.chunks(random.usize(1..40)).map(merge).collect();
        assert_eq!(merge(&rows(&in_groups)), at_once);
    }
}

#[test]
fn a_fleets_percentiles_are_within_one_percent_and_the_rest_is_exact() {
    let mut random = Rng::with_seed(3);
    let (logs, values): (String, Vec<_>) = (0..5).map(|_| random_log(&mut random, &[])).unzip();
    let mut values = values.concat();
    values.sort_unstable();
    let merged = merge(&rows(&logs));
    let sizes = named(&merged, "sizes");
    let found = sizes.distribution().unwrap();
    assert_eq!(found.count(), values.len() as u64);
    assert_eq!(
        found.sum(),
        values.iter().map(|value| u128::from(*value)).sum::<u128>()
    );
    assert_eq!(
        [found.min(), found.max()],
        [values[0], values[values.len() - 1]]
    );
    for percent in [10, 50, 90, 99] {
        let exact = values[(values.len() * percent).div_ceil(100) - 1];
        assert!(found.quantile(percent as f64 / 100.0).abs_diff(exact) <= exact / 100);
    }
}

#[test]
fn fractions_keep_their_percentiles_at_any_scale() {
    let mut random = Rng::with_seed(8);
    for largest in [1e-3, 1.0, 1e6, 1e9] {
        let (program, mut values) = (Program::new(), Vec::new());
        let shares = program.root.metric::<FloatHistogram>("shares");
        let mut pipeline = program.start(&[("format", "json")]);
        for most in [largest / 1000.0, largest, largest / 10.0] {
            values.extend((0..100).map(|_| random.f64() * most));
            values
                .iter()
                .rev()
                .take(100)
                .for_each(|value| shares.record(*value));
            program.pass_a_minute(&mut pipeline);
        }
        values.sort_by(f64::total_cmp);
        let merged = merge(&rows(&read(&program.path())));
        let error = |name: &str, exact: f64| {
            let found = named(&merged, "shares").statistic(name.parse().unwrap());
            (found.unwrap() / exact - 1.0).abs()
        };
        assert!(
            error("p10", values[29]).max(error("p99", values[296])) < 0.01,
            "{merged}"
        );
        assert!(
            error("max", values[299]).max(error("sum", values.iter().sum())) < 1e-6,
            "{merged}"
        );
    }
}

#[test]
fn each_kind_merges_in_its_own_way() {
    let row = |minute: u8, run: u8, rest: &str| {
        format!(
            r#"{{"v":1,"time":"2026-03-01T09:0{minute}:00Z","interval_s":60,"name":"x",{rest},"host":"a","pid":1,"run":"{run}"}}"#
        ) + "\n"
    };
    let merged = |parts: &[String]| merge(&rows(&parts.concat()));
    let hits = |minute, run, total: u8| {
        row(
            minute,
            run,
            &format!(r#""kind":"counter","count":3,"total":{total}"#),
        )
    };
    assert!(merged(&[hits(2, 1, 9), hits(1, 1, 6)]).contains(
        r#""interval_s":120.0,"name":"x","labels":{},"kind":"counter","count":6,"total":9,"#
    ));
    assert!(
        merged(&[hits(1, 1, 6), hits(2, 2, 3)]).contains(r#""count":6,"host":"a","pid":1}"#),
        "a restart"
    );

    let gauges = [(2, r#","value":5"#), (1, r#","value":8"#), (3, "")];
    let gauges =
        gauges.map(|(minute, value)| row(minute, minute, &format!(r#""kind":"gauge"{value}"#)));
    assert_eq!(named(&merged(&gauges), "x").value(), Some(&Datum::Int(5)));

    let units = ["ms", "s"].map(|unit| {
        row(
            1,
            1,
            &format!(r#""kind":"counter","count":1,"unit":"{unit}""#),
        )
    });
    assert_eq!(merged(&units).lines().count(), 2);

    let mut random = Rng::with_seed(4);
    let calls: Vec<_> = (0..30).map(|_| random_calls(&mut random)).collect();
    let calls = merged(&calls);
    let (function, path) = (
        named(&calls, "f"),
        named(&calls, "metertree.path").path().unwrap(),
    );
    let figures = ["errors", "busy", "longest_poll", "oldest", "in_flight"];
    let figures = figures.map(|name| function.statistic(name.parse().unwrap()));
    assert_eq!(
        figures,
        [Some(30.0), Some(210.0), Some(3.0), Some(3.0), None]
    );
    let slowest = function
        .slowest()
        .iter()
        .map(|call| call.duration().as_nanos());
    assert_eq!(slowest.collect::<Vec<_>>(), [104; 3]);
    assert_eq!(
        (Some(path.count().into()), path.busy()),
        (function.count(), Some(Duration::from_nanos(210)))
    );
}

#[test]
fn rows_of_the_release_give_all_but_percentiles() {
    let program = Program::new();
    program
        .root
        .timer("cache.refill")
        .record(Duration::from_millis(9));
    let log = program.report(&[("format", "json")]) + RELEASED;
    let merged = merge(&rows(&log));
    let refill = named(&merged, "cache.refill");
    let figures =
        ["count", "sum", "min", "max"].map(|name| refill.statistic(name.parse().unwrap()));
    assert_eq!(figures, [4.0, 15e6, 1e6, 9e6].map(Some));
    assert_eq!(refill.statistic(Statistic::Quantile(0.5)), None);
    assert!(!merged.contains("p50"), "{merged}");
}

#[test]
fn a_row_is_new_once_in_any_order() {
    let mut random = Rng::with_seed(5);
    // The processes have one host, pid and clock, as containers may.
    let log = random_log(&mut random, &[]).0 + &random_log(&mut random, &[]).0 + RELEASED;
    let all = rows(&log);
    for _ in 0..50 {
        let mut copies: Vec<_> = (0..3 * all.len()).map(|at| at % all.len()).collect();
        let mut pieces: Vec<_> = copies.chunks(random.usize(1..30)).collect();
        random.shuffle(&mut pieces);
        copies = pieces.concat();
        let mut seen = SeenRows::new();
        copies.retain(|&at| seen.insert(&all[at]) == Sighting::New);
        copies.sort_unstable();
        assert!(copies.into_iter().eq(0..all.len()));
    }
}

#[test]
fn two_reporters_of_one_process_count_once() {
    let program = Program::new();
    let (jobs, only_late) = (
        program.root.counter("jobs"),
        program.root.counter("only.late"),
    );
    let reporter = |name, seconds| {
        let config = ReporterConfig::new(name, "log").set("format", "json");
        config
            .set("path", program.path().display())
            .interval(Duration::from_secs(seconds))
    };
    let builder = metertree::builder().registry(program.registry.clone());
    let builder = builder.reporter(reporter("early", 60).set("filter.excludes", "only"));
    let mut pipeline = builder.reporter(reporter("late", 120)).manual().unwrap();
    for _ in 0..8 {
        jobs.add(5);
        only_late.inc();
        program.pass_a_minute(&mut pipeline);
    }
    let log = read(&program.path());
    let counted = |all: &[Row<'_>]| {
        let mut seen = SeenRows::new();
        let merged = merge(all.iter().filter(|row| seen.insert(row) == Sighting::New));
        let counts = ["jobs", "only.late"].map(|name| named(&merged, name).count().unwrap());
        (counts, seen.runs_counted_in_part())
    };
    let mut all = rows(&log);
    assert_eq!(counted(&all), ([40, 8], 0));
    all.reverse();
    assert_eq!(counted(&all), ([40, 8], 0));

    all.reverse();
    let first = all[0].time();
    all.retain(|row| row.time() == first || row.to_string().contains(r#""reporter":"late""#));
    assert_eq!(counted(&all), ([5, 8], 1));
}

#[test]
fn rows_are_found_inside_what_loggers_write() {
    let mut random = Rng::with_seed(6);
    let log = random_log(&mut random, &[]).0 + &random_calls(&mut random);
    for line in log.lines() {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let tracing = format!(
            r#"{{"level":"INFO","fields":{{"message":{}}},"target":"metertree"}}"#,
            quoted(line)
        );
        let docker = |text: &str| {
            format!(
                r#"{{"log":{},"stream":"stderr"}}"#,
                quoted(&format!("{text}\n"))
            )
        };
        for wrapped in [
            format!("\u{1b}[32m INFO\u{1b}[0m request{{id=\"7}} metertree: {line}\u{1b}[0m\r\n"),
            format!("level=info msg={} target=metertree", quoted(line)),
            format!(r#"{{"level":"INFO","row":{line}}}"#),
            format!("web-1  | {tracing}"),
            docker(&format!("[INFO metertree] {line}")),
            docker(&tracing),
            line.replacen(r#"{"v":1,"#, r#"{ "v": 1, "later": [{}], "#, 1),
        ] {
            assert_eq!(found_in(&wrapped), [Ok(line.into())], "{wrapped}");
        }
    }
}

#[test]
fn a_log_record_with_fields_is_a_row() {
    let record = r#"{"level":"INFO","fields":{"message":"metertree row","v":1,"time":"2026-03-01T09:01:00.000Z","interval_s":60.0,"name":"x","labels":"{\"a\":\"b\"}","kind":"gauge","value":"\"up\""},"target":"metertree"}"#;
    let row = r#"{"v":1,"time":"2026-03-01T09:01:00.000Z","interval_s":60.0,"name":"x","labels":{"a":"b"},"kind":"gauge","value":"up"}"#;
    assert_eq!(found_in(record), [Ok(row.into())]);
}

#[test]
fn other_lines_are_passed_over() {
    for line in [
        "",
        "shop.load  count=88 rate=1.5/s",
        r#"{"v":1,"time":"2026-03-01T09:01:00Z","name":"app","msg":"a \"word\""}"#,
        r#"{"v":2,"msg":"x"} {"config":{"interval_s":5}} interval_s="{"#,
    ] {
        assert_eq!(found_in(line), [], "{line}");
    }
}

#[test]
fn a_row_cut_anywhere_is_torn_and_hides_no_other() {
    let calls = random_calls(&mut Rng::with_seed(7));
    let line = calls.lines().next().unwrap();
    for end in 15..line.len() {
        let found = found_in(&line[..end]);
        assert!(
            matches!(&found[..], [Err(error)] if error.is_torn()),
            "{end} {found:?}"
        );
        let found = found_in(&format!("{}{line}", &line[..end]));
        assert!(
            matches!(&found[..], [Err(error), Ok(row)] if error.is_torn() && row == line),
            "{end} {found:?}"
        );
    }
}

#[test]
fn a_row_that_runs_into_the_rest_of_another_is_torn() {
    let start = r#"{"v":1,"time":"2026-03-01T09:01:00.000Z","interval_s":60.0,"name":"a","kind":"timer","count":7,"sum":70,"unit":"n"#;
    let rest = r#"2:00.000Z","interval_s":60.0,"name":"b","kind":"counter","count":3}"#;
    let found = found_in(&format!("{start}{rest}"));
    assert!(
        matches!(&found[..], [Err(error)] if error.is_torn()),
        "{found:?}"
    );
}

#[test]
fn a_bad_row_says_what_is_wrong() {
    let program = Program::new();
    [3, 500]
        .into_iter()
        .for_each(|size| program.root.histogram("sizes").record(size));
    let line = program.report(&[("format", "json")]);
    let deep = format!(
        r#""kind":"gauge","value":{}{}"#,
        "[".repeat(128),
        "]".repeat(128)
    );
    for (right, wrong, why) in [
        (r#""v":1"#, r#""v":2"#, "upgrade metertree"),
        (
            r#""count":2"#,
            r#""count":3"#,
            "hold 2 values, but its `count` is 3",
        ),
        (r#""count":2"#, r#""count":2.5"#, "expected an integer"),
        (
            r#""max":500"#,
            r#""max":900"#,
            "disagree with its `min` and `max`",
        ),
        (r#""buckets":""#, r#""buckets":"!"#, "cannot be decoded"),
        (r#""interval_s":60.0"#, r#""interval_s":-1"#, "seconds"),
        ("2023-11-14", "2023-13-14", "expected a time"),
        (r#""kind":"histogram""#, &deep, "127 levels"),
    ] {
        let found = found_in(&line.replace(right, wrong));
        let is_it = |error: &RowError| !error.is_torn() && error.to_string().contains(why);
        assert!(
            matches!(&found[..], [Err(error)] if is_it(error)),
            "{why}: {found:?}"
        );
    }
    let wrapped = (0..10).fold(line, |text, _| serde_json::Value::from(text).to_string());
    assert!(
        found_in(&wrapped)[0]
            .as_ref()
            .unwrap_err()
            .to_string()
            .contains("8 levels")
    );
}
