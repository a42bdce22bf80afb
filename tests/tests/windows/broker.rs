//! A day and an hour of the broker example, against sums over a plain list of events.

#[path = "../../../examples/broker.rs"]
#[expect(dead_code, reason = "the example's `main`")]
mod example;

use std::collections::BTreeMap;

use example::{BrokerStats, Transfer};
use metertree::Metrics;

use crate::{registry_at, secs, take_lines};

/// 23:38:07 on 14 May 2024 in Beijing, so that 25 hours hold two midnights.
const START: u64 = 1_715_701_087;
const OFFSET: u64 = 8 * 3600;
const ROUND: u64 = 15;

/// Events as (second, value, times), by `[NAME] [KEY]`.
#[derive(Default)]
struct Ledger {
    events: BTreeMap<String, Vec<(u64, i64, i64)>>,
    gauges: BTreeMap<String, i64>,
}

impl Ledger {
    fn add(&mut self, now: u64, entries: &[(&str, &str, i64, i64)]) {
        for (name, key, value, times) in entries {
            self.events
                .entry(format!("[{name}] [{key}]"))
                .or_default()
                .push((now, *value, *times));
        }
    }

    fn put(&mut self, now: u64, put: Transfer<'_>) {
        let Transfer {
            topic,
            queue,
            group,
            messages,
            bytes,
            latency_ms,
        } = put;
        let account = format!("acme@{topic}@{group}@SEND_SUCCESS");
        self.add(
            now,
            &[
                ("TOPIC_PUT_NUMS", topic, messages, 1),
                ("TOPIC_PUT_SIZE", topic, bytes, 1),
                (
                    "TOPIC_PUT_LATENCY",
                    &format!("{queue}@{topic}"),
                    latency_ms,
                    1,
                ),
                ("QUEUE_PUT_NUMS", &format!("{topic}@{queue}"), messages, 1),
                ("QUEUE_PUT_SIZE", &format!("{topic}@{queue}"), bytes, 1),
                ("BROKER_PUT_NUMS", "DefaultCluster", messages, 0),
                (
                    "BROKER_PUT_NUMS_WITHOUT_SYSTEM_TOPIC",
                    "DefaultCluster",
                    messages,
                    0,
                ),
                ("COMMERCIAL_SEND_TIMES", &account, messages, 1),
                ("COMMERCIAL_SEND_SIZE", &account, bytes, 1),
            ],
        );
    }

    fn pull(&mut self, now: u64, pull: Transfer<'_>) {
        let Transfer {
            topic,
            queue,
            group,
            messages,
            bytes,
            latency_ms,
        } = pull;
        let (key, queue) = (
            format!("{topic}@{group}"),
            format!("{topic}@{queue}@{group}"),
        );
        let account = format!("acme@{key}@RCV_SUCCESS");
        self.add(
            now,
            &[
                ("GROUP_GET_NUMS", &key, messages, 1),
                ("GROUP_GET_SIZE", &key, bytes, 1),
                ("GROUP_GET_LATENCY", &key, latency_ms, 1),
                ("QUEUE_GET_NUMS", &queue, messages, 1),
                ("QUEUE_GET_SIZE", &queue, bytes, 1),
                ("BROKER_GET_NUMS", "DefaultCluster", messages, 0),
                (
                    "BROKER_GET_NUMS_WITHOUT_SYSTEM_TOPIC",
                    "DefaultCluster",
                    messages,
                    0,
                ),
                ("COMMERCIAL_RCV_TIMES", &account, messages, 1),
                ("COMMERCIAL_RCV_SIZE", &account, bytes, 1),
            ],
        );
    }

    fn delete(&mut self, name: &str) {
        let stays = |subject: &str| subject.starts_with("[COMMERCIAL_") || !subject.contains(name);
        self.events.retain(|subject, _| stays(subject));
        self.gauges.retain(|subject, _| stays(subject));
    }

    fn lines(&self, now: u64) -> Vec<String> {
        let mut lines = Vec::new();
        for (period, length, step) in [
            ("Minute", 60, 10),
            ("Hour", 3600, 600),
            ("Day", 86_400, 3600),
        ] {
            if !(START + OFFSET + now).is_multiple_of(length) {
                continue;
            }
            for (subject, events) in &self.events {
                let end = now / step * step;
                let start = end.saturating_sub(length).max(events[0].0 / step * step);
                let recent = events.iter().rev().take_while(|event| event.0 >= start);
                let (sum, times) = recent
                    .filter(|event| event.0 < end)
                    .fold((0, 0), |(sum, times), event| {
                        (sum + event.1, times + event.2)
                    });
                let (tps, average) = (ratio(sum, (end - start) as i64), ratio(sum, times));
                lines.push(if subject.starts_with("[GROUP_GET_LATENCY]") {
                    format!("{subject} Stats In One {period}, TIMES: {times} AVGRT: {average}")
                } else {
                    format!(
                        "{subject} Stats In One {period}, SUM: {sum} TPS: {tps} AVGPT: {average}"
                    )
                });
            }
        }
        // From the first whole minute on, 53 s after the start.
        if now % 300 == 53 {
            let line =
                |(subject, value)| format!("{subject} Stats Every 5 Minutes, Value: {value}");
            lines.extend(self.gauges.iter().map(line));
        }
        lines.sort();
        lines
    }
}

/// Two decimals, half up, without floating point.
fn ratio(dividend: i64, divisor: i64) -> String {
    let hundredths = (200 * dividend + divisor)
        .checked_div(2 * divisor)
        .unwrap_or(0);
    format!("{}.{:02}", hundredths / 100, hundredths % 100)
}

#[test]
fn every_line_of_25_hours_agrees_with_the_events() {
    let folder = tempfile::tempdir().unwrap();
    let (clock, registry) = registry_at(START);
    let stats = BrokerStats::register(&registry.root());
    let mut pipeline = example::logs(folder.path())
        .registry(registry)
        .manual()
        .unwrap();
    let mut ledger = Ledger::default();
    let mut random = fastrand::Rng::with_seed(25);
    let mut printed = BTreeMap::<&str, usize>::new();

    let mut now = 0;
    while now < 25 * 3600 {
        // Payments is there from the fourth hour to the tenth, and returns in the twentieth.
        let hour = now / 3600;
        let has_payments = (3..10).contains(&hour) || hour >= 19;
        if hour == 10 {
            stats.delete("topic", "Payments");
            ledger.delete("Payments");
        }
        for _ in 0..if hour == 14 { 0 } else { random.u32(..4) } {
            let transfer = Transfer {
                topic: if has_payments && random.bool() {
                    "Payments"
                } else {
                    "Orders"
                },
                queue: "0",
                group: if random.bool() { "shipping" } else { "search" },
                messages: random.i64(1..=32),
                bytes: random.i64(100..4_000_000),
                latency_ms: random.i64(0..300),
            };
            let Transfer {
                topic,
                group,
                bytes,
                latency_ms,
                ..
            } = transfer;
            if random.bool() {
                let put = Transfer {
                    group: "web",
                    ..transfer
                };
                stats.put(put);
                ledger.put(now, put);
            } else {
                stats.pull(transfer);
                ledger.pull(now, transfer);
                stats.fall_behind(["0", topic, group], bytes, latency_ms);
                for (name, value) in [("SIZE", bytes), ("TIME", latency_ms)] {
                    ledger.gauges.insert(
                        format!("[GROUP_GET_FALL_{name}] [0@{topic}@{group}]"),
                        value,
                    );
                }
            }
        }

        let wait = ROUND - (START + now) % ROUND;
        pipeline.tick(clock.advance(secs(wait)));
        now += wait;

        let expected = ledger.lines(now);
        for (log, is_commercial) in [("stats.log", false), ("commercial.log", true)] {
            let mut lines = take_lines(&folder.path().join(log));
            lines.sort();
            let own = expected
                .iter()
                .filter(|line| line.starts_with("[COMMERCIAL_") == is_commercial);
            assert_eq!(
                lines,
                own.cloned().collect::<Vec<_>>(),
                "{log} after {now} s"
            );
            for kind in ["One Minute", "One Hour", "One Day", "5 Minutes"] {
                if !is_commercial && lines.iter().any(|line| line.contains(kind)) {
                    *printed.entry(kind).or_default() += 1;
                }
            }
        }
    }
    let expected = [
        ("5 Minutes", 300),
        ("One Day", 2),
        ("One Hour", 25),
        ("One Minute", 1500),
    ];
    assert_eq!(printed, BTreeMap::from(expected));
}
