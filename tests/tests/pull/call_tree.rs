//! What the query API tells of the call tree. Functions are timed by the real clock.

use std::future::{Future, pending};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use metertree::admin::Dump;
use metertree::data::Outcome;
use metertree::{ManualClock, Registry, timed};
use metertree_tests::process::alone;
use serde_json::{Value, json};

use crate::fixtures::Served;
use crate::http::get;

/// The call tree belongs to the process, so each test has one of its own.
fn serve_alone(test: impl FnOnce(Served)) {
    let registry = || Registry::global().clone();
    alone(|| test(Served::over(registry(), ManualClock::new(), "admin", &[]).unwrap()));
}

fn poll_once<F: Future>(future: std::pin::Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

#[test]
fn a_dump_decodes_to_the_paths_and_slowest_calls_that_were_recorded() {
    #[timed(name = "dumped.outer", keep(order))]
    async fn outer(order: u32) -> Result<(), ()> {
        inner();
        Err(())
    }
    #[timed(name = "dumped.inner")]
    fn inner() {}

    serve_alone(|served| {
        assert_eq!(poll_once(pin!(outer(7))), Poll::Ready(Err(())));
        let dump = Dump::decode(get(served.port, "/api/dump").body).unwrap();
        let snapshot = metertree::snapshot();

        let paths =
            ["dumped.outer", "dumped.outer > dumped.inner"].map(|it| snapshot.path(it).unwrap());
        assert_eq!(Vec::from_iter(dump.paths()), paths);

        let series = dump.find("dumped.outer", &[]).unwrap();
        let (calls, recorded) = (
            series.calls().unwrap(),
            snapshot.get("dumped.outer").unwrap(),
        );
        let recorded = recorded.total().calls().unwrap();
        assert_eq!(calls.self_time().unwrap(), recorded.self_time().unwrap());
        assert_eq!(calls.busy().unwrap(), recorded.busy().unwrap());
        assert_eq!(
            calls.longest_poll().unwrap(),
            recorded.longest_poll().unwrap()
        );
        let [slowest] = series.slowest() else {
            panic!("{series:?}");
        };
        assert_eq!(Vec::from_iter(slowest.values()), [("order", "7")]);
        assert_eq!(slowest.outcome(), Outcome::Error);
        assert_eq!(slowest.duration(), recorded.slowest()[0].duration());

        let selection = get(served.port, "/api/select?pattern=dumped.*").body;
        assert_eq!(Dump::decode(selection).unwrap().paths(), []);
    });
}

#[test]
fn the_decoder_reads_trace_ids_and_sums_beyond_64_bits() {
    let id = "4bf92f3577b34da6a3ce929d0e0e4736";
    let body = format!(
        r#"{{"v":1,"time_ms":0,"matched":1,"series":[{{"id":1,"name":"a","kind":"function","slowest":[
            {{"duration":9,"time_ms":1,"outcome":"from the future","values":{{}}}},
            {{"duration":8,"time_ms":1,"outcome":"ok","values":{{}},"trace_id":"{id}"}}]}}],
            "paths":[{{"path":["a"],"count":1,"sum":20000000000000000000,"self":0,"running":0}}]}}"#
    );
    let dump = Dump::decode(&body).unwrap();
    let ids = dump.series()[0]
        .slowest()
        .iter()
        .map(|call| call.trace_id().unwrap().to_string());
    assert_eq!(Vec::from_iter(ids), [id]);
    assert_eq!(dump.paths()[0].sum(), Duration::from_secs(20_000_000_000));
    let error = Dump::decode(body.replace(r#"["a"]"#, "[]")).unwrap_err();
    assert!(error.to_string().contains("a path has no names"), "{error}");
}

#[test]
fn a_call_is_listed_as_running_until_it_ends() {
    #[timed(name = "stuck.outer")]
    async fn outer() {
        inner().await;
    }
    #[timed(name = "stuck.inner")]
    async fn inner() {
        pending().await
    }

    serve_alone(|mut served| {
        let running = |port| get(port, "/api/running").json()["running"].take();
        let mut call = Box::pin(outer());
        assert!(poll_once(call.as_mut()).is_pending());
        served.flush();

        let rows = running(served.port);
        let paths = Value::from_iter(
            rows.as_array()
                .unwrap()
                .iter()
                .map(|row| row["path"].clone()),
        );
        assert_eq!(
            paths,
            json!([["stuck.outer"], ["stuck.outer", "stuck.inner"]])
        );
        assert!(rows[0]["oldest"].as_u64().unwrap() >= rows[1]["oldest"].as_u64().unwrap());
        let row = &get(served.port, "/api/functions?series=stuck.inner").json()["functions"][0];
        assert_eq!(row["oldest_path"], "stuck.outer > stuck.inner");
        let dump = Dump::decode(get(served.port, "/api/select?series=stuck.inner").body).unwrap();
        assert_eq!(dump.series()[0].oldest_path(), row["oldest_path"].as_str());
        assert!(dump.series()[0].calls().unwrap().oldest().is_some());

        let oldest = |port| get(port, "/jolokia/read/metrics:name=stuck.inner/Oldest").json();
        assert!(oldest(served.port)["value"].as_f64().unwrap() > 0.0);

        drop(call);
        assert_eq!(oldest(served.port).get("value"), Some(&Value::Null));
        assert_eq!(running(served.port), json!([]));
        // The last sample saw it running, which must not linger.
        let history = get(served.port, "/api/history?series=stuck.inner").json();
        assert!(history["recent"].is_object() && !history.to_string().contains("oldest"));
    });
}

#[test]
fn recent_paths_add_up_the_samples_and_agree_with_the_functions() {
    #[timed(name = "recent.outer")]
    fn outer() {
        inner();
        inner();
    }
    #[timed(name = "recent.inner")]
    fn inner() {}

    serve_alone(|mut served| {
        for _ in 0..2 {
            outer();
            served.flush();
        }
        outer();

        let paths = get(served.port, "/api/paths").json();
        let row = &get(served.port, "/api/functions?series=recent.inner").json()["functions"][0];
        for (period, count) in [("recent", 4), ("total", 6)] {
            let inner = &paths[period][1];
            assert_eq!(inner["count"], count);
            for figure in ["count", "sum", "self"] {
                assert_eq!(inner[figure], row[period][figure], "{period} {figure}");
            }
        }
    });
}
