//! RocketMQ's statistics and their log. These differences are deliberate:
//!
//! - A case with a `quirk` is of a version without the zero seed. Its answers are wrong until the
//!   window has filled, and the right ones are then all that was added so far.
//! - Whether items are response times is declared for a family, not decided by a key's first
//!   call, and all its keys have the same number of parts. A case is therefore spread over
//!   several families of one name, each in a registry of its own.
//! - Keys are deleted by a label, so each part of a key is one.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::time::{Duration, UNIX_EPOCH};

use metertree::data::{Span, Window};
use metertree::{Family, Gauge, ManualClock, Pipeline, Registry, ReporterConfig, Spec, Stats};
use serde_json::Value;

/// A family in a registry of its own, with its log.
struct Set {
    registry: Registry,
    spec: Spec,
    pipeline: Pipeline,
    log: BufReader<std::fs::File>,
}

/// Runs `$action` on the family of `$metric` for keys of `$parts` parts.
macro_rules! with_family {
    ($set:expr, $metric:ty, $parts:expr, |$family:ident| $action:expr) => {
        match $parts {
            1 => with_family!(@ $set, $metric, 1, ["first"], $family, $action),
            2 => with_family!(@ $set, $metric, 2, ["first", "last"], $family, $action),
            _ => with_family!(@ $set, $metric, 3, ["first", "middle", "last"], $family, $action),
        }
    };
    (@ $set:expr, $metric:ty, $n:literal, $labels:expr, $family:ident, $action:expr) => {{
        let spec = $set.spec.clone().labels($labels);
        let $family: Family<$metric, $n> = $set.registry.root().metric(spec);
        $action
    }};
}

fn labels<const N: usize>(key: &str) -> [&str; N] {
    key.split('@').collect::<Vec<_>>().try_into().unwrap()
}

struct Run<'a> {
    case: &'a Value,
    clock: ManualClock,
    /// By the number of parts in a key, and whether the items are response times.
    sets: BTreeMap<(usize, bool), Set>,
    is_response_time: BTreeMap<&'a str, bool>,
    /// Every (time, value, times) added.
    added: Vec<(u64, i64, i64)>,
    lines: Vec<(u64, String)>,
    _folder: tempfile::TempDir,
}

impl<'a> Run<'a> {
    fn new(case: &'a Value) -> Self {
        let start = Duration::from_millis(case["start_epoch_ms"].as_u64().unwrap());
        let clock = ManualClock::starting_at(UNIX_EPOCH + start);
        let folder = tempfile::tempdir().unwrap();
        let set = |(parts, is_response_time)| {
            let registry = Registry::with_clock(clock.clock());
            let path = folder
                .path()
                .join(format!("{parts}-{is_response_time}.log"));
            let reporter = ReporterConfig::new("stats", "log")
                .set("format", "rocketmq")
                .set("time-zone", case["utc_offset"].as_str().unwrap())
                .set("path", path.display())
                .hide_system_series();
            let builder = metertree::builder()
                .registry(registry.clone())
                .reporter(reporter);
            let pipeline = builder.manual().unwrap();
            let spec = Spec::new(case["stats_name"].as_str().unwrap());
            let spec = if is_response_time {
                spec.response_time()
            } else {
                spec
            };
            let log = BufReader::new(std::fs::File::open(path).unwrap());
            (
                (parts, is_response_time),
                Set {
                    registry,
                    spec,
                    pipeline,
                    log,
                },
            )
        };
        let sets = (1..=3)
            .flat_map(|parts| [(parts, false), (parts, true)])
            .map(set)
            .collect();
        let (is_response_time, added, lines) = Default::default();
        Self {
            case,
            clock,
            sets,
            is_response_time,
            added,
            lines,
            _folder: folder,
        }
    }

    /// Stops at each whole minute on the way.
    fn advance_to(&mut self, target: u64) {
        let start = self.case["start_epoch_ms"].as_u64().unwrap();
        let mut now = self.clock.now().monotonic().as_millis() as u64;
        while now < target {
            let wait = (60_000 - (start + now) % 60_000).min(target - now);
            let moment = self.clock.advance(Duration::from_millis(wait));
            now += wait;
            for set in self.sets.values_mut() {
                set.pipeline.tick(moment);
                self.lines
                    .extend((&mut set.log).lines().map(|line| (now, line.unwrap())));
            }
        }
    }

    fn apply(&mut self, at: u64, op: &'a Value) {
        let (name, key) = (op["op"].as_str().unwrap(), op["key"].as_str().unwrap());
        let (value, parts) = (op["value"].as_i64().unwrap_or(0), key.split('@').count());
        match name {
            "add" | "add_rt" => {
                let times = op["times"].as_i64().unwrap();
                let kind = *self.is_response_time.entry(key).or_insert(name == "add_rt");
                let set = &self.sets[&(parts, kind)];
                with_family!(set, Stats, parts, |family| family
                    .with(labels(key))
                    .add(value, times));
                self.added.push((at, value, times));
            }
            "set" => {
                let set = &self.sets[&(parts, false)];
                with_family!(set, Gauge, parts, |family| family
                    .with(labels(key))
                    .set(value));
            }
            "minute" => self.query(at, op, Span::Minute),
            "hour" => self.query(at, op, Span::Hour),
            "day" => self.query(at, op, Span::Day),
            _ => self.delete(name, key),
        }
    }

    fn delete(&mut self, how: &str, key: &str) {
        for (&(parts, _), set) in &self.sets {
            let label = match how {
                "del" if parts == key.split('@').count() => None,
                "del_prefix" if parts > 1 => Some("first"),
                "del_suffix" if parts > 1 => Some("last"),
                "del_infix" if parts > 2 => Some("middle"),
                _ => continue,
            };
            macro_rules! remove {
                ($metric:ty) => {
                    with_family!(set, $metric, parts, |family| match label {
                        Some(label) => family.remove_where(label, key) > 0,
                        None => family.remove(labels(key)),
                    })
                };
            }
            if self.case["kind"] == "moment" {
                remove!(Gauge)
            } else {
                remove!(Stats)
            };
        }
    }

    /// For a case with a quirk: the sum, times and seconds of a minute that has not filled.
    fn corrected(&self, at: u64) -> Option<(i64, i64, f64)> {
        let end = at / 10_000 * 10_000;
        let added = || self.added.iter().filter(|added| added.0 < end);
        let (sum, times) = (
            added().map(|added| added.1).sum(),
            added().map(|added| added.2).sum(),
        );
        (self.case["quirk"].is_string() && (1..=60_000).contains(&end)).then_some((
            sum,
            times,
            end as f64 / 1e3,
        ))
    }

    fn query(&self, at: u64, op: &Value, span: Span) {
        let key = op["key"].as_str().unwrap();
        let parts = key.split('@').count();
        let set = &self.sets[&(parts, self.is_response_time.get(key) == Some(&true))];
        let found = with_family!(set, Stats, parts, |family| {
            family.get(labels(key)).map(|stats| stats.window(span))
        });
        let (window, expected) = (found.unwrap_or(Window::default()), &op["expected"]);
        let number = |field: &str| expected[field].as_f64().unwrap();
        let right = match self.corrected(at).filter(|_| found.is_some()) {
            Some((sum, times, seconds)) => (sum, sum as f64 / seconds, sum as f64 / times as f64),
            None => (
                expected["sum"].as_i64().unwrap(),
                number("tps"),
                number("avgpt"),
            ),
        };
        let ours = (
            window.sum() as i64,
            window.tps(),
            window.average().unwrap_or(0.0),
        );
        assert_eq!(ours, right, "{}: {op}", self.case["name"]);
        if let Some(times) = expected["times"].as_i64() {
            assert_eq!(window.times(), times, "{}: {op}", self.case["name"]);
        }
    }

    fn expected_line(&self, at: u64, line: &str) -> String {
        match (self.corrected(at), line.split_once("SUM: ")) {
            (Some((sum, times, seconds)), Some((start, _))) => {
                let (tps, average) = (sum as f64 / seconds, sum as f64 / times as f64);
                let [tps, average] = [tps, average].map(|value| (value * 100.0).round() / 100.0);
                format!("{start}SUM: {sum} TPS: {tps:.2} AVGPT: {average:.2}")
            }
            _ => line.to_owned(),
        }
    }
}

/// Each op at each of its times, in order.
fn schedule(case: &Value) -> Vec<(u64, &Value)> {
    let mut ops = Vec::new();
    for op in case["ops"].as_array().unwrap() {
        let (first, every) = (
            op["at"].as_u64().unwrap(),
            op["every"].as_u64().unwrap_or(0),
        );
        ops.extend((0..op["count"].as_u64().unwrap_or(1)).map(|round| (first + round * every, op)));
    }
    ops.sort_by_key(|(at, _)| *at);
    ops
}

#[test]
fn queries_and_log_lines() {
    let vectors = crate::load("rocketmq-stats.json");
    let cases = vectors["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let mut run = Run::new(case);
        let until = case["until"].as_u64().unwrap();
        for (at, op) in schedule(case) {
            run.advance_to(at);
            run.apply(at, op);
        }
        run.advance_to(until);

        let keeps: Option<Vec<String>> = serde_json::from_value(case["log_keeps"].clone()).unwrap();
        let is_kept = |line: &str| {
            keeps
                .as_ref()
                .is_none_or(|keeps| keeps.iter().any(|keep| line.contains(keep)))
        };
        run.lines.retain(|(at, line)| *at <= until && is_kept(line));
        run.lines.sort();
        let mut expected: Vec<(u64, String)> =
            serde_json::from_value(case["expected_log"].clone()).unwrap();
        expected
            .iter_mut()
            .for_each(|(at, line)| *line = run.expected_line(*at, line));
        assert_eq!(run.lines, expected, "{}", case["name"]);
    }
}
