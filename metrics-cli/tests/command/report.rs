use std::time::Duration;

use metertree::data::Row;
use metertree_tests::peers;

use crate::{Folder, HOSTILE, RELEASED, assert_has, calls, record, row, with_slowest};

/// Three hosts with unlike loads and speeds, and the milliseconds of all their requests, sorted.
fn fleet() -> (Folder, Vec<u64>) {
    let (mut random, mut all) = (fastrand::Rng::with_seed(15), Vec::new());
    let logs = [("a", 900, 40), ("b", 300, 90), ("c", 20, 400)].map(|(host, load, slowest)| {
        let log = record(host, 4, |root, minute| {
            root.gauge("queue").set(minute);
            root.counter("orders").add(load);
            for _ in 0..load {
                all.push(random.u64(1..slowest));
                root.timer("request")
                    .record(Duration::from_millis(all[all.len() - 1]));
            }
        });
        (host, log)
    });
    all.sort_unstable();
    (Folder::with(&logs), all)
}

#[test]
fn a_fleets_p99_is_that_of_all_its_requests() {
    let (folder, millis) = fleet();
    let merged = folder.output("report a b c --json");
    let request = row(&merged, "request");
    assert_eq!(request["count"], millis.len());
    assert_eq!(request["sum"], millis.iter().sum::<u64>() * 1_000_000);
    assert_eq!(request["max"], millis[millis.len() - 1] * 1_000_000);
    let p99 = millis[(millis.len() * 99).div_ceil(100) - 1] * 1_000_000;
    assert!(request["p99"].as_u64().unwrap().abs_diff(p99) <= p99 / 100);

    let partial = folder.output("report b c --json");
    assert_eq!(folder.pipe(&partial, "report - a --json").out, merged);
}

#[test]
#[ignore = "needs .ci/peers"]
fn the_manuals_script_decodes_buckets() {
    let manual = include_str!("../../../docs/reports.md");
    let script = manual
        .split("```python")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let merged = fleet().0.output("report . --json --name request");
    let script = format!(
        "{script}\nprint(list(buckets({})))",
        row(&merged, "request")["buckets"]
    );
    let decoded = peers::stdout_of(&mut peers::program("python"), script.as_bytes());

    let row = Row::parse(&merged).unwrap();
    let buckets = row
        .distribution()
        .unwrap()
        .buckets()
        .map(|(range, count)| (*range.start(), count));
    assert_eq!(decoded.trim(), format!("{:?}", buckets.collect::<Vec<_>>()));
}

#[test]
fn the_table_has_the_heaviest_first() {
    let log = calls(
        0,
        120,
        &[("shop.checkout", 30_000), ("shop.db.load", 50_000)],
    );
    let handles = record("a", 1, |root, _| {
        root.counter("idle");
        root.counter("cache.hits").add(90);
        root.gauge(metertree::Spec::new("cache.size").unit("bytes"))
            .set(3 << 20);
    });
    let expected = "\
# 2026-03-01T09:00:00Z to 2026-03-01T09:01:00Z, 7 rows from 1 host
series         count   rate   sum  self     min  mean     max  last value  slowest
shop.checkout    120    2/s  9.6s  3.6s  78.4ms  80ms  81.6ms              order=7
shop.db.load     120    2/s    6s    6s    49ms  50ms    51ms              order=7
cache.hits        90  1.5/s     -     -       -     -       -
cache.size         -      -     -     -       -     -       -  3MiB
# no percentiles for 2 series";
    let folder = Folder::with(&[("log", with_slowest(&log, "7") + &handles)]);
    assert_has(&folder.output("report log"), expected);
    let first = |order| {
        folder
            .output(&format!("report log --sort {order}"))
            .lines()
            .nth(2)
            .unwrap()[..12]
            .to_owned()
    };
    assert_eq!(
        ["self", "name"].map(first),
        ["shop.db.load", "cache.hits  "]
    );
}

#[test]
fn hosts_can_be_kept_apart() {
    let table = fleet()
        .0
        .output("report . --by host --sort p99 --name request");
    let lines = table.lines().skip(2);
    let cells: Vec<Vec<_>> = lines
        .map(|line| line.split_whitespace().take(3).collect())
        .collect();
    assert_eq!(
        cells,
        [
            ["request", "c", "80"],
            ["request", "b", "1200"],
            ["request", "a", "3600"]
        ]
    );
}

#[test]
fn times_pick_the_intervals_that_ended_between_them() {
    let (folder, _) = fleet();
    for (times, orders) in [
        (
            "--since 2026-03-01T09:01:00Z --until 2026-03-01T09:03Z",
            1800,
        ),
        ("--since 2026-03-01T10:03+01:00", 900),
        ("--since 2026-03-01 --until 2026-03-01T09:01", 900),
    ] {
        let merged = folder.output(&format!("report a --json {times}"));
        assert_eq!(row(&merged, "orders")["count"], orders, "{times}");
    }
    let outcome = folder.run("report a --until 2026-02-01");
    assert_eq!(outcome.status, 2);
    assert_has(
        &outcome.err,
        "cover 2026-03-01T09:00:00Z to 2026-03-01T09:04:00Z",
    );
}

#[test]
fn an_age_counts_back_from_now() {
    let ago = |minutes: u64| {
        let time = jiff::Timestamp::now() - Duration::from_secs(60 * minutes);
        format!(
            r#"{{"v":1,"time":"{time}","interval_s":60,"name":"x","kind":"counter","count":{minutes}}}"#
        )
    };
    let folder = Folder::with(&[("log", [10, 100, 10_000].map(ago).join("\n"))]);
    let count = |age| {
        row(
            &folder.output(&format!("report log --json --since {age}")),
            "x",
        )["count"]
            .clone()
    };
    assert_eq!(["30m", "1h", "2d"].map(count), [10, 10, 110]);
}

#[test]
fn the_releases_report_gives_all_but_percentiles_and_says_so() {
    let folder = Folder::with(&[("log", RELEASED)]);
    let merged = folder.output("report log --json");
    assert_eq!(merged.lines().count(), 16);
    let refill = row(&merged, "cache.refill");
    assert_eq!(
        ["count", "sum", "min", "max"].map(|key| &refill[key]),
        [3, 6_000_000, 1_000_000, 4_000_000]
            .map(serde_json::Value::from)
            .each_ref()
    );
    assert_eq!(row(&merged, "server.connections")["count"], -2);
    assert_eq!(row(&merged, "server.mean_load")["value"], 1.5);
    assert!(!merged.contains("p99"));
    assert_has(&folder.output("report log"), "no percentiles for 2 series");
}

#[test]
fn names_hosts_and_kept_values_stay_on_their_line() {
    let log = with_slowest(&calls(0, 1, &[(HOSTILE, 1)]), HOSTILE)
        + &record(HOSTILE, 1, |root, _| root.gauge_fn("state", || HOSTILE));
    let table = Folder::with(&[("log", log)]).output("report log --by host");
    assert_eq!(
        table.lines().filter(|line| !line.starts_with('#')).count(),
        3,
        "{table}"
    );
    assert_eq!(table.matches(r"\u{1b}[2J").count(), 4, "{table}");
}
