//! Reads requests by the field numbers of OpenTelemetry's `metrics.proto`.

use std::collections::BTreeMap;
use std::time::Duration;

use metertree::{Counter, Family, Spec};
use metertree_tests::exporting::mock::Http;
use metertree_tests::exporting::{AWKWARD, INTERVAL, Program, to_url};
use metertree_tests::problems;

const SUM: u64 = 7;
const HISTOGRAM: u64 = 10;

/// A protobuf message, or the bytes of a plain field.
#[derive(Clone)]
struct Wire(Vec<u8>);

fn varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| *byte < 0x80).unwrap() + 1;
    let digits = bytes.split_off(..length).unwrap().iter().rev();
    digits.fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
}

impl Wire {
    fn all(&self, number: u64) -> Vec<Self> {
        let (mut bytes, mut found) = (&self.0[..], Vec::new());
        while !bytes.is_empty() {
            let key = varint(&mut bytes);
            let value = match key & 7 {
                0 => varint(&mut bytes).to_le_bytes().to_vec(),
                1 => bytes.split_off(..8).unwrap().to_vec(),
                _ => {
                    let length = varint(&mut bytes) as usize;
                    bytes.split_off(..length).unwrap().to_vec()
                }
            };
            found.extend((key >> 3 == number).then_some(Self(value)));
        }
        found
    }

    fn at(&self, path: &[u64]) -> Self {
        (path.iter()).fold(self.clone(), |wire, number| wire.all(*number).remove(0))
    }

    fn int(&self, number: u64) -> u64 {
        u64::from_le_bytes(self.at(&[number]).0.try_into().unwrap())
    }

    fn text(&self, path: &[u64]) -> String {
        String::from_utf8(self.at(path).0).unwrap()
    }

    fn attributes(&self, number: u64) -> BTreeMap<String, String> {
        let pair = |pair: &Self| (pair.text(&[1]), pair.text(&[2, 1]));
        self.all(number).iter().map(pair).collect()
    }
}

/// The metrics of the latest request, by name.
fn metrics(server: &Http) -> BTreeMap<String, Wire> {
    let all = Wire(server.requests().pop().unwrap().body)
        .at(&[1, 2])
        .all(2);
    all.into_iter().map(|one| (one.text(&[1]), one)).collect()
}

/// The start, end and value of a counter's only point.
fn count(server: &Http) -> (Duration, Duration, u64) {
    let point = metrics(server)["hits"].at(&[SUM, 1]);
    let [start, end] = [2, 3].map(|number| Duration::from_nanos(point.int(number)));
    (start, end, point.int(6))
}

#[test]
fn the_request_names_its_source_and_keeps_labels_as_they_are() {
    let server = Http::start();
    let config = to_url("otlp", server.port, "").set("resource.service.name", "shop");
    let mut program = Program::new(config.set("headers.Authorization", "Bearer t0ken"));
    let spec = Spec::new("queue.puts")
        .labels(["topic"])
        .unit("bytes")
        .help("Stored.");
    let puts: Family<Counter> = program.root.keyed("shard", "7").metric(spec);
    puts.with(AWKWARD).add(3);
    puts.with("b").add(4);
    program.report().unwrap();

    let request = server.requests().remove(0);
    assert!(request.head.starts_with("post /v1/metrics "));
    assert!(
        request
            .head
            .contains("content-type: application/x-protobuf")
    );
    assert!(request.head.contains("authorization: bearer t0ken"));
    let resource = Wire(request.body).at(&[1]);
    let source = resource.at(&[1]).attributes(1);
    assert_eq!(
        [&source["service.name"], &source["host.name"]],
        ["shop", "node1"]
    );

    let metric = resource.at(&[2, 2]);
    assert_eq!(
        [1, 2, 3].map(|n| metric.text(&[n])),
        ["shard.queue.puts", "Stored.", "By"]
    );
    let sum = metric.at(&[SUM]);
    assert_eq!((sum.int(2), sum.int(3), sum.all(1).len()), (2, 1, 2));
    let labels = sum.at(&[1]).attributes(7);
    assert_eq!([&labels["topic"], &labels["shard"]], [AWKWARD, "7"]);
}

#[test]
fn a_cumulative_sum_keeps_its_start_until_the_series_is_made_anew() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    let began = program.now();
    for total in [3, 6] {
        program.root.counter("hits").add(3);
        program.report().unwrap();
        assert_eq!(count(&server), (began, program.now(), total));
    }
    program.root.remove("hits");
    program.report().unwrap();
    program.root.counter("hits").add(8);
    let began = program.now();
    for _ in 0..3 {
        program.report().unwrap();
        assert_eq!(count(&server), (began, program.now(), 8));
    }
}

#[test]
fn a_series_made_anew_within_an_interval_goes_on_counting() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    let began = program.now();
    for round in 1..=3 {
        for count in [2, 8] {
            program.root.remove("hits");
            program.root.remove("load");
            program.root.counter("hits").add(count);
            program.root.timer("load").record(INTERVAL);
        }
        program.report().unwrap();
        let all = metrics(&server);
        let (hits, load) = (all["hits"].at(&[SUM, 1]), all["load"].at(&[HISTOGRAM, 1]));
        assert_eq!((hits.int(6), load.int(4)), (10 * round, 2 * round));
        assert_eq!(Duration::from_nanos(hits.int(2)), began);
    }
}

#[test]
fn an_unsent_last_total_is_not_replaced_by_the_next_life() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    program.root.counter("hits").add(9);
    program.root.remove("hits");
    server.reply("503 Busy", b"");
    program.report().unwrap_err();
    program.root.counter("hits").add(2);
    program.report().unwrap();
    let points = metrics(&server)["hits"].at(&[SUM]).all(1);
    let totals: Vec<u64> = points.iter().map(|point| point.int(6)).collect();
    assert_eq!(totals, [9, 2]);
    assert_eq!(points[0].int(3), points[1].int(2));
}

#[test]
fn a_series_with_its_own_interval_keeps_its_start_too() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    let began = program.now();
    let hits = program
        .root
        .counter(Spec::new("hits").interval(INTERVAL * 2));
    for total in [3, 6] {
        hits.add(3);
        (0..2).for_each(|_| program.tick(INTERVAL));
        assert_eq!(count(&server), (began, program.now(), total));
    }
}

#[test]
fn an_unsent_delta_is_merged_into_the_next() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, "").set("temporality", "delta"));
    let (began, hits, load) = (
        program.now(),
        program.root.counter("hits"),
        program.root.timer("load"),
    );
    server.reply("503 Busy", b"");
    for millis in [250, 500] {
        hits.add(3);
        load.record(Duration::from_millis(millis));
        assert_eq!(program.report().is_ok(), millis == 500);
    }
    let all = metrics(&server);
    let (sum, histogram) = (all["hits"].at(&[SUM]), all["load"].at(&[HISTOGRAM, 1]));
    assert_eq!((sum.int(2), sum.at(&[1]).int(6)), (1, 6));
    assert_eq!(
        (Duration::from_nanos(histogram.int(2)), histogram.int(4)),
        (began, 2)
    );
    assert_eq!(
        [5, 12, 13].map(|n| f64::from_bits(histogram.int(n))),
        [0.75, 0.25, 0.5]
    );

    hits.inc();
    program.report().unwrap();
    assert_eq!(count(&server), (program.now() - INTERVAL, program.now(), 1));
}

#[test]
fn the_last_total_of_a_removed_series_waits_for_the_server() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    program.root.counter("hits").add(9);
    program.root.remove("hits");
    server.reply("503 Busy", b"");
    program.report().unwrap_err();
    server.requests();
    program.report().unwrap();
    assert_eq!(count(&server).2, 9);
}

#[test]
fn points_that_the_server_rejects_are_counted() {
    let server = Http::start();
    let mut program = Program::new(to_url("otlp", server.port, ""));
    program.root.counter("hits").inc();
    server.reply("200 OK", b"\x0a\x00");
    server.reply("200 OK", b"\x0a\x06\x08\x01\x12\x02no");
    for expected in [0, 1] {
        program.report().unwrap();
        assert_eq!(problems::of(&program.registry, "export_dropped"), expected);
    }
}

#[test]
fn functions_share_three_metrics() {
    #[metertree::metered(name = "otlp.check", labels(outcome = outcome))]
    fn check(outcome: &str) -> Result<(), String> {
        Err(outcome.to_owned())
    }

    let server = Http::start();
    let config = to_url("otlp", server.port, "").include("otlp:check");
    let mut pipeline = metertree::builder().reporter(config).manual().unwrap();
    check("mine").unwrap_err();
    pipeline.flush().unwrap();

    let all = metrics(&server);
    let names = [
        "function.calls",
        "function.calls.in_flight",
        "function.duration",
    ];
    assert_eq!(all.keys().collect::<Vec<_>>(), names);
    let errors = &all["function.calls"].at(&[SUM]).all(1)[1];
    let labels: Vec<String> = errors.attributes(7).into_values().collect();
    assert_eq!(
        (labels.join(" "), errors.int(6)),
        ("mine otlp.check error".into(), 1)
    );
}
