use metertree::setup::{Pipeline, ReporterConfig};
use metertree::{time, timed};
use tempfile::TempDir;

use super::*;

struct Log(Pipeline, TempDir);

impl Log {
    fn with(keys: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let reporter = ReporterConfig::new("r", "log")
            .set("path", folder.path().join("log").to_str().unwrap());
        let reporter = keys
            .iter()
            .fold(reporter, |reporter, (key, value)| reporter.set(key, value));
        Self(
            metertree::builder().reporter(reporter).manual().unwrap(),
            folder,
        )
    }

    /// The lines of the report that is made a minute from now, without its heading.
    fn next_report(&mut self) -> Vec<String> {
        self.0.tick(CLOCK.advance(Duration::from_secs(60)));
        let text = std::fs::read_to_string(self.1.path().join("log")).unwrap_or_default();
        let last = text.rsplit("# metertree").next().unwrap();
        last.lines().skip(1).map(str::to_owned).collect()
    }

    fn end(self) -> String {
        drop(self.0);
        std::fs::read_to_string(self.1.path().join("log")).unwrap()
    }
}

#[timed(name = "db.load", keep(customer))]
async fn load(customer: &str, millis: u64) {
    sleep(millis).await;
}

#[timed(name = "checkout")]
async fn checkout(customer: &str, millis: u64) {
    work(30);
    load(customer, millis).await;
}

fn names(lines: &[String]) -> Vec<&str> {
    lines
        .iter()
        .filter_map(|line| line.split(' ').next())
        .collect()
}

#[test]
fn a_text_report_says_where_the_time_went() {
    on_manual_clock(|| {
        let mut log = Log::with(&[]);
        block_on(checkout("ann b", 100));
        time!("tidy", work(70));
        let expected = [
            "checkout  count=1 rate=0.017/s min=130ms mean=130ms p50=130ms p99=130ms max=130ms sum=130ms self=30ms busy=30ms longest_poll=30ms",
            "db.load   count=1 rate=0.017/s min=100ms mean=100ms p50=100ms p99=100ms max=100ms sum=100ms self=100ms busy=0ns longest_poll=0ns slowest={customer=\"ann b\"}",
            "tidy      count=1 rate=0.017/s min=70ms mean=70ms p50=70ms p99=70ms max=70ms sum=70ms self=70ms",
            "where the time went          calls   total  share    self    busy",
            "checkout                         1   130ms    65%    30ms    30ms",
            "  db.load                        1   100ms    50%   100ms     0ns",
            "tidy                             1    70ms    35%    70ms",
        ];
        assert_eq!(log.next_report(), expected);
        time!("tidy", work(70));
        assert_eq!(
            names(&log.next_report()),
            ["tidy"],
            "no nesting, so no tree"
        );
    });
}

#[test]
fn a_stuck_call_is_named_by_its_deepest_path_with_or_without_the_tree() {
    on_manual_clock(|| {
        let mut logs = [Log::with(&[]), Log::with(&[("tree", "false")])];
        let _for_ever = started(async { time!("accept", std::future::pending::<()>().await) });
        work(3_600_000);
        let _stuck = started(checkout("ann", u32::MAX.into()));
        work(250_000);
        let _young = started(load("bo", u32::MAX.into()));
        block_on(checkout("cy", 2_000));
        let [with, without] = logs.each_mut().map(|log| {
            log.0.flush().unwrap();
            std::fs::read_to_string(log.1.path().join("log")).unwrap()
        });
        for text in [&with, &without] {
            let running: Vec<_> = text
                .lines()
                .filter(|line| line.starts_with("running"))
                .collect();
            assert_eq!(
                running,
                ["running 4m12s  checkout > db.load", "running 1h4m  accept"]
            );
            assert!(
                text.contains("accept    count=0 rate=0/s oldest=1h4m\n"),
                "{text}"
            );
        }
        assert!(with.contains("where the time went") && !without.contains("where the time went"));
    });
}

#[test]
fn lines_are_sorted_and_cut() {
    on_manual_clock(|| {
        let mut logs = ["name", "sum", "self", "count", "p99"]
            .map(|order| Log::with(&[("sort", order), ("top", "2"), ("tree", "false")]));
        block_on(checkout("ann", 100));
        (0..3).for_each(|_| time!("tidy", work(35)));
        (0..2).for_each(|_| metertree::root().histogram("bytes").record(1 << 40));
        let reports = logs.each_mut().map(Log::next_report);
        let expected = [
            ["bytes", "checkout"],
            ["checkout", "tidy"],
            ["tidy", "db.load"],
            ["tidy", "bytes"],
            ["checkout", "db.load"],
        ];
        assert_eq!(reports.each_ref().map(|lines| names(&lines[..2])), expected);
        assert!(
            reports
                .iter()
                .all(|lines| lines[2..] == ["… 2 more series"])
        );
    });
}

#[test]
fn the_summary_covers_the_whole_run() {
    on_manual_clock(|| {
        let (mut long, short) = (
            Log::with(&[("summary", "true")]),
            Log::with(&[("summary", "true")]),
        );
        block_on(checkout("ann", 100));
        long.next_report();
        block_on(checkout("bo", 200));
        let (long, short) = (long.end(), short.end());
        let (intervals, summary) = long.split_once(", whole run of 60.4s\n").unwrap();
        assert_eq!(intervals.matches("checkout  count=1 ").count(), 2);
        assert!(
            summary.starts_with("checkout  count=2 ") && summary.contains("slowest={customer=bo}")
        );
        assert!(
            summary
                .ends_with("  db.load                        2   300ms    83%   300ms     0ns\n"),
            "{summary}"
        );
        assert_eq!(
            short.split_once('\n').unwrap().1,
            summary,
            "its only report is not written twice"
        );
    });
}

#[test]
fn a_large_tree_is_cut_and_calls_that_are_too_short_are_marked() {
    macro_rules! leaves {
        ($($name:literal)*) => {$(time!($name, work(1));)*};
    }

    #[timed(name = "tiny")]
    fn tiny() {}

    on_manual_clock(|| {
        let mut log = Log::with(&[("top", "1")]);
        time!("hot", {
            (0..100_000).for_each(|_| tiny());
            work(10);
        });
        let report = log.next_report();
        assert!(
            report[4].starts_with("  tiny") && report[4].ends_with("use #[counted]"),
            "{report:#?}"
        );

        let eight = || {
            leaves!("a" "b" "c" "d" "e" "f" "g" "h");
        };
        time!("w", eight());
        time!("x", eight());
        time!("y", eight());
        time!("z", eight());
        let report = log.next_report();
        assert_eq!(report[3..].len(), 30);
        assert_eq!(
            report[32],
            "… 7 more paths                   7                    7ms"
        );
    });
}

#[test]
fn a_second_start_goes_on_from_the_first_ones_paths() {
    on_manual_clock(|| {
        let first = Log::with(&[]);
        (0..5).for_each(|_| block_on(checkout("ann", 1)));
        assert!(first.end().contains("  db.load                        5 "));
        let second = Log::with(&[]);
        (0..3).for_each(|_| block_on(checkout("ann", 1)));
        assert!(second.end().contains("  db.load                        3 "));
    });
}

#[test]
fn json_has_a_series_for_each_path() {
    on_manual_clock(|| {
        let logs = [&[][..], &[("tree", "false")], &[("filter.system", "false")]]
            .map(|keys| Log::with(&[keys, &[("format", "json")]].concat()));
        block_on(checkout("ann", 100));
        let _stuck = started(load("bo", 100));
        work(7);
        let [with, without, filtered] = logs.map(Log::end);
        let rows: Vec<serde_json::Value> = with
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        let path = rows
            .iter()
            .find(|row| row["labels"]["path"] == "checkout > db.load")
            .unwrap();
        assert_eq!(
            (&path["name"], &path["kind"]),
            (&"metertree.path".into(), &"gauge".into())
        );
        assert_eq!(
            path["value"],
            serde_json::json!({"count": 1, "sum": 100_000_000, "self": 100_000_000, "busy": 0})
        );
        let load = rows.iter().find(|row| row["name"] == "db.load").unwrap();
        assert_eq!(
            (&load["self"], &load["oldest"], &load["oldest_path"]),
            (&100_000_000.into(), &7_000_000.into(), &"db.load".into())
        );
        assert_eq!(load["slowest"][0]["values"]["customer"], "ann");
        assert!(!without.contains("metertree.path") && !filtered.contains("metertree.path"));
    });
}
