//! Each reader gets the function of exactly the events in its own interval.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use metertree::data::{Datum, Snapshot};
use metertree::oal::{Source, oal};

use crate::{Bench, lines};

#[derive(Source)]
struct Request {
    #[source(service)]
    name: &'static str,
    latency: u32,
    ok: bool,
}

oal! {
    struct Rules;
    calls = from(Request.*).count();
    cpm = from(Request.*).cpm();
    mean = from(Request.latency).longAvg();
}

#[test]
fn readers_do_not_disturb_each_other() {
    let mut bench = Bench::new();
    let rules = Rules::register(&bench.registry);
    let mut slow = bench.registry.reader();
    let send = |latency| {
        rules.dispatch(&Request {
            name: "a",
            latency,
            ok: true,
        })
    };
    let expected = |calls, cpm, mean| {
        [
            format!("calls{{service=a}} {calls}"),
            format!("cpm{{service=a}} {cpm}"),
            format!("mean{{service=a}} {mean}"),
        ]
    };

    [10, 10, 10].into_iter().for_each(send);
    bench.clock.advance(Duration::from_secs(10));
    assert_eq!(lines(&mut bench.reader), expected(3, 18, 10));
    assert_eq!(
        bench
            .registry
            .snapshot()
            .find("mean", &[("service", "a")])
            .unwrap()
            .total()
            .datum(),
        Some(&10.into())
    );
    send(50);
    bench.clock.advance(Duration::from_secs(20));
    assert_eq!(lines(&mut bench.reader), expected(1, 3, 50));
    assert_eq!(lines(&mut slow), expected(4, 8, 20));
    // No samples is no value, not zero.
    assert_eq!(bench.minute(), [""; 0]);
    assert_eq!(
        bench
            .registry
            .snapshot()
            .find("mean", &[("service", "a")])
            .unwrap()
            .total()
            .datum(),
        Some(&20.into())
    );
}

#[test]
fn events_from_before_a_reader_are_in_its_first_interval() {
    let mut bench = Bench::new();
    Rules::register(&bench.registry).dispatch(&Request {
        name: "a",
        latency: 7,
        ok: true,
    });
    let first = bench.minute();
    assert_eq!(lines(&mut bench.registry.reader()), first);
}

#[test]
fn concurrent_reads_lose_nothing_and_split_no_event() {
    oal! {
        struct Constant;
        calls = from(Request.*).count();
        near = from(Request.latency).histogram(1000, 1);
        far = from(Request.latency).histogram(1, 800);
        mean = from(Request.latency).longAvg();
        real = from(Request.latency).doubleAvg();
        sla = from(Request.*).percent(ok == true);
        both = from(Request.*).rate(ok == true, latency > 0);
        apdex = from(Request.latency).apdex(name, ok);
    }
    const EACH: i64 = 30_000;
    let mut bench = Bench::new();
    let rules = Constant::register(&bench.registry);
    let finished = AtomicBool::new(false);

    let mut counted = [0.0; 3];
    let mut check = |snapshot: Snapshot| {
        let value = |name| {
            snapshot
                .find(name, &[("service", "a")])?
                .interval()
                .datum()
                .cloned()
        };
        for (name, constant) in [
            ("mean", 700.0),
            ("real", 700.0),
            ("sla", 1e4),
            ("both", 1e4),
            ("apdex", 5e3),
        ] {
            assert!(
                value(name).is_none_or(|value| value.as_f64() == Some(constant)),
                "{name}"
            );
        }
        for (sum, name) in counted.iter_mut().zip(["calls", "near", "far"]) {
            *sum += match value(name) {
                Some(Datum::Map(steps)) => steps.iter().filter_map(|step| step.1.as_f64()).sum(),
                other => other.and_then(|count| count.as_f64()).unwrap_or(0.0),
            };
        }
    };
    thread::scope(|scope| {
        let writers = [(); 3].map(|()| {
            scope.spawn(|| {
                (0..EACH).for_each(|_| {
                    rules.dispatch(&Request {
                        name: "a",
                        latency: 700,
                        ok: true,
                    })
                })
            })
        });
        scope.spawn(|| {
            while !finished.load(Ordering::Acquire) {
                check(bench.reader.get_value_and_reset());
                bench.clock.advance(Duration::from_secs(20));
            }
            check(bench.reader.get_value_and_reset());
        });
        let joined = writers.map(|writer| writer.join());
        finished.store(true, Ordering::Release);
        assert!(joined.iter().all(Result::is_ok));
    });
    assert_eq!(counted, [3.0 * EACH as f64; 3]);
}

#[cfg(feature = "prometheus")]
#[test]
fn every_scrape_shows_the_last_closed_minute() {
    use metertree::prometheus::{Format, Renderer};

    let bench = Bench::new();
    let (rules, mut renderer) = (
        Rules::register(&bench.registry),
        Renderer::new(&bench.registry),
    );
    let send = |latency| {
        rules.dispatch(&Request {
            name: "a",
            latency,
            ok: true,
        })
    };
    let mut scrape = || {
        let mut text = String::new();
        renderer.render(Format::Text, &mut text);
        text.lines()
            .find_map(|line| line.strip_prefix("mean{service=\"a\"} "))
            .map(str::to_owned)
    };

    send(10);
    assert_eq!(scrape().as_deref(), Some("10"));
    send(30);
    bench.clock.advance(crate::MINUTE);
    send(900);
    assert_eq!([scrape(), scrape()], [Some("20".into()), Some("20".into())]);
    bench.clock.advance(crate::MINUTE);
    assert_eq!(scrape().as_deref(), Some("900"));
    bench.clock.advance(crate::MINUTE);
    assert_eq!(scrape(), None);
}
