//! One program with every kind of metric, whose reports are stored in `tests/samples`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use metertree::{Assignable, Counter, Family, Mean, Meter, Reduced, Registry, Spec, Stats};
use metertree::{counted, metered};
use metertree_tests::process::{in_own_process, run};
use serde_json::Value;

use crate::{Program, parse_lines, read};

#[counted(name = "shop.validate")]
fn validate(order: u32) -> Result<(), ()> {
    assert!(order != 13, "an unlucky order");
    if order.is_multiple_of(5) {
        Err(())
    } else {
        Ok(())
    }
}

#[metered(name = "shop.checkout")]
fn checkout(work: impl FnOnce()) {
    work();
}

/// Attributes record into the global registry, so this needs a process of its own.
fn global_program() -> Program {
    let program = Program::new();
    Registry::set_global_clock(program.clock.clock()).unwrap();
    Program {
        registry: Registry::global().clone(),
        root: metertree::root(),
        ..program
    }
}

/// The reports of a busy minute and an idle one.
fn reports(format: &str) -> String {
    let program = global_program();
    let root = metertree::root();

    root.counter("cache.hits").add(90);
    root.gauge("cache.entries").set(12);
    root.gauge("cache.fill").set(0.375);
    root.gauge(Spec::new("cache.size").unit("bytes"))
        .set(3 << 20);
    let entry_size = root.histogram(Spec::new("cache.entry_size").unit("bytes"));
    [100, 100, 4096]
        .into_iter()
        .for_each(|size| entry_size.record(size));
    let refill = root.timer("cache.refill");
    [1, 1, 4]
        .into_iter()
        .for_each(|millis| refill.record(Duration::from_millis(millis)));
    let puts: Family<Counter> = root.metric(Spec::new("cache.puts").labels(["topic"]));
    puts.with("orders").add(3);
    puts.with("new users").inc();

    root.signed_counter("server.connections").add(-2);
    root.metric::<Meter>("server.requests").add(120);
    root.metric::<Stats>(Spec::new("server.batches").windows())
        .add(240, 60);
    root.metric::<Assignable>("server.replicas")
        .set(BTreeMap::from([("lag", vec![0, 3])]));
    root.metric::<Reduced<Mean>>("server.mean_load").record(1.5);
    let peer = root.group("server").keyed("peer", "node7");
    peer.counter(Spec::new("sent").unit("bytes")).add(2048);

    (1..=20).for_each(|order| _ = std::panic::catch_unwind(|| validate(order)));

    let path = program.path();
    let mut pipeline = metertree::builder()
        .set("metrics.task.host", "node1")
        .set("metrics.task.component", "shop")
        .reporter(
            metertree::ReporterConfig::new("r", "log")
                .set("format", format)
                .set("path", path.display())
                .interval(Duration::from_secs(60))
                .hide_system_series(),
        )
        .manual()
        .unwrap();
    peer.close();
    // In flight throughout, because a call's duration is real and could not be stored.
    checkout(|| (0..2).for_each(|_| program.pass_a_minute(&mut pipeline)));
    read(&path)
}

fn stored(file: &str) -> String {
    read(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("samples")
            .join(file),
    )
}

fn check(body: impl FnOnce()) {
    if let Some(mut test) = in_own_process(body) {
        run(&mut test);
    }
}

/// Whether `now` has all that `then` has. Floats may differ in their last digits between systems.
fn includes(now: &Value, then: &Value) -> bool {
    match (then, now.as_f64(), then.as_f64()) {
        (Value::Object(fields), ..) => fields
            .iter()
            .all(|(key, value)| now.get(key).is_some_and(|now| includes(now, value))),
        (_, Some(a), Some(b)) if now.is_f64() && then.is_f64() => (a - b).abs() <= b.abs() * 1e-12,
        _ => now == then,
    }
}

/// Users keep these lines, so the sample must never be changed. New fields pass, because old
/// readers ignore them; a version 1 field that changes, goes or newly appears on a line does not.
#[test]
fn json_is_still_version_1() {
    check(|| {
        let report = reports("json");
        let (now, then) = (
            parse_lines(&report),
            parse_lines(&stored("report-v1.jsonl")),
        );
        assert_eq!(now.len(), then.len(), "{report}");
        let known = |field: &&String| then.iter().any(|line| line.get(field).is_some());
        for (now, then) in now.iter().zip(&then) {
            assert!(includes(now, then), "{now}\nwas\n{then}");
            let mut fields = now.as_object().unwrap().keys().filter(known);
            assert!(
                fields.all(|field| then.get(field).is_some()),
                "{now}\nwas\n{then}"
            );
        }
    });
}

#[test]
fn text() {
    check(|| {
        let now = reports("text");
        let then = stored("report.txt");
        // A line may gain fields, but only at its end.
        let extends = |(now, then): (&str, &str)| {
            (now.strip_prefix(then)).is_some_and(|more| more.is_empty() || more.starts_with(' '))
        };
        assert_eq!(now.lines().count(), then.lines().count(), "{now}");
        assert!(now.lines().zip(then.lines()).all(extends), "{now}");
    });
}

#[test]
fn storm() {
    check(|| {
        let now = reports("storm");
        assert!(now == stored("report-storm.txt"), "{now}");
    });
}

#[test]
fn a_finished_call_has_a_duration_in_nanoseconds() {
    check(|| {
        let program = global_program();
        checkout(|| std::thread::sleep(Duration::from_millis(2)));
        let line = &parse_lines(&program.report(&[("format", "json")]))[0];
        assert_eq!((&line["count"], &line["in_flight"]), (&1.into(), &0.into()));
        assert_eq!(line["unit"], "ns");
        let nanos = line["sum"].as_f64().unwrap();
        assert!(nanos > 1e6, "{line}");
        for field in ["min", "max", "mean", "p50", "p90", "p99", "p999"] {
            assert_eq!(line[field].as_f64(), Some(nanos), "{field}");
        }
    });
}
