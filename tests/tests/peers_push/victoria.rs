//! VictoriaMetrics takes both OTLP and Datadog's API.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use metertree_tests::exporting::{AWKWARD, Program, to_url};
use metertree_tests::peers::{self, Peer, free_port};
use metertree_tests::problems;
use serde_json::Value;

use crate::{check_the_rest, read_back};

fn start(port: u16) -> Peer {
    let mut command = peers::program("victoria-metrics");
    command.arg(format!("-httpListenAddr=127.0.0.1:{port}"));
    command.args(["-storageDataPath=vm", "-search.latencyOffset=0s"]);
    Peer::start(command, &[], move || {
        peers::get(port, "/health", &[]).is_some()
    })
}

/// The latest value of each series, under its name and the labels that these tests use.
fn values(port: u16) -> BTreeMap<String, f64> {
    peers::get(port, "/internal/force_flush", &[]).unwrap();
    let lines = peers::get(port, "/api/v1/export", &[("match[]", r#"{__name__!=""}"#)]).unwrap();
    let mut latest = BTreeMap::new();
    for line in lines.lines() {
        let series: Value = serde_json::from_str(line).unwrap();
        let parts =
            ["__name__", "topic", "key", "vmrange"].map(|key| series["metric"][key].as_str());
        let name = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let [times, values] = ["timestamps", "values"].map(|key| series[key].as_array().unwrap());
        for (time, value) in times.iter().zip(values) {
            let point = (time.as_u64().unwrap(), value.as_f64().unwrap());
            let known = latest.entry(name.clone()).or_insert(point);
            if point.0 > known.0 {
                *known = point;
            }
        }
    }
    (latest.into_iter().map(|(name, (_, value))| (name, value))).collect()
}

/// Counts 30 while the server is down, and one more when it is back.
fn count_across_a_restart(program: &mut Program, server: &mut Peer) {
    let hits = program.root.counter("hits");
    server.stop();
    for _ in 0..3 {
        hits.add(10);
        program.report().unwrap_err();
    }
    server.restart();
    hits.inc();
    program.report().unwrap();
}

#[test]
#[ignore = "needs .ci/peers"]
fn otlp_values_are_read_back_and_totals_survive_a_restart() {
    let port = free_port();
    let mut server = start(port);
    let mut program = Program::new(to_url("otlp", port, "/opentelemetry/v1/metrics"));
    program.record_awkward();
    program.root.timer("slow").record(Duration::from_secs(3));
    program.report().unwrap();
    let expected = [
        ("queue.puts orders", 3.0),
        (&format!("queue.puts {AWKWARD}"), 5.0),
        ("queue.puts", 2.0),
        ("9 MQ/spout: <cost>|;", 7.0),
        ("日本", 11.0),
        ("中国", 13.0),
        ("db.load_count", 3.0),
        ("db.load_sum", 0.009),
        ("slow_count", 1.0),
        ("below_zero", -3.0),
        ("tiny", 1e-7),
        ("pool busy now", 4.0),
    ];
    let found = read_back(|| values(port), &expected);
    for (name, seconds) in [("db.load", 0.001), ("db.load", 0.006), ("slow", 3.0)] {
        let holds_it = |(key, count): (&String, &f64)| {
            let range = key
                .strip_prefix(&format!("{name}_bucket "))?
                .split_once("...")?;
            let [low, high] = [range.0, range.1].map(|bound| bound.parse::<f64>().unwrap());
            (low * 0.99 < seconds && seconds < high * 1.01 && high < low * 1.03).then_some(*count)
        };
        assert_eq!(
            found.iter().find_map(holds_it),
            Some(1.0),
            "{seconds} in {found:#?}"
        );
    }

    count_across_a_restart(&mut program, &mut server);
    let expected = [("hits", 31.0), ("日本", 11.0)];
    check_the_rest(&read_back(|| values(port), &expected), 17.0);
}

#[test]
#[ignore = "needs .ci/peers"]
fn datadog_values_are_read_back_and_counts_survive_a_restart() {
    let port = free_port();
    let mut server = start(port);
    let config = to_url("datadog", port, "/datadog/api/v2/series");
    let mut program = Program::new(config.set("apikey", "unused"));
    program.record_awkward();
    program.report().unwrap();
    let expected = [
        ("queue.puts orders", 3.0),
        ("queue.puts a_b_c_d:e__é___x___/.", 5.0),
        ("queue.puts _", 2.0),
        ("m_9_MQ_spout_cost", 7.0),
        ("u65e5u672c", 11.0),
        ("u4e2du56fd", 13.0),
        ("db.load.count", 3.0),
        ("db.load.avg", 3.0),
        ("below_zero", -3.0),
        ("tiny", 1e-7),
        ("pool.busy_now", 4.0),
    ];
    check_the_rest(&read_back(|| values(port), &expected), 17.0);

    // The first request after the crash may meet the old connection, and is then repeated by
    // itself. It holds no count, so that all 31 arrive in one point.
    server.stop();
    program.report().unwrap_err();
    count_across_a_restart(&mut program, &mut server);
    read_back(|| values(port), &[("hits", 31.0)]);
}

#[test]
#[ignore = "needs .ci/peers"]
fn https_needs_a_certificate_that_is_trusted() {
    let keys = tempfile::tempdir().unwrap();
    let mut openssl = Command::new("openssl");
    openssl.args(
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
            .split_whitespace(),
    );
    peers::stdout_of(openssl.current_dir(&keys), b"");
    let [key, certificate] = ["key.pem", "cert.pem"].map(|name| keys.path().join(name));

    let port = free_port();
    let mut command = peers::program("victoria-metrics");
    command.args([&format!("-httpListenAddr=127.0.0.1:{port}"), "-tls"]);
    command.arg("-tlsKeyFile").arg(key);
    command.arg("-tlsCertFile").arg(&certificate);
    let _server = Peer::start(command, &[], move || peers::connect(port).is_some());

    let url = format!("https://127.0.0.1:{port}/opentelemetry/v1/metrics");
    let config = || to_url("otlp", port, "").set("url", &url);
    let report = |config| {
        let mut program = Program::new(config);
        program.root.counter("hits").inc();
        program
            .report()
            .map(|()| problems::of(&program.registry, "export_dropped"))
    };
    assert_eq!(
        report(config().set("ca-file", certificate.display())),
        Ok(0)
    );
    let error = report(config()).unwrap_err().to_string();
    assert!(error.contains("certificate"), "{error}");
}
