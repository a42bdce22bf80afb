//! A Prometheus server, promtool and the Python client's parsers.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use metertree::data::Datum;
use metertree::prometheus::{Format, render};
use metertree::{ManualClock, Registry, Spec, metered};
use metertree_tests::peers::{self, Peer};
use serde_json::{Value, json};

use crate::fixtures::{AWKWARD, Served, record_known_values};

const CONTROLS: &str = "tab\t return\r nul\0 separator\u{2028} end\\";

/// All that make a difference to us.
pub const ALL_FEATURES: &str =
    "native-histograms,created-timestamp-zero-ingestion,exemplar-storage";

pub struct Prometheus {
    port: u16,
    _peer: Peer,
}

impl Prometheus {
    pub fn scraping(targets: &[u16]) -> Self {
        let targets: Vec<String> = targets
            .iter()
            .map(|port| format!("127.0.0.1:{port}"))
            .collect();
        let job = json!({ "job_name": "t", "scrape_interval": "1s", "static_configs": [{ "targets": targets }] });
        let config = json!({ "scrape_configs": [job] }).to_string();
        Self::start(peers::program("prometheus"), &config, targets.len())
    }

    /// Prometheus 3 with the files in `examples/monitoring`, but every second.
    pub fn three(target: u16, features: &str) -> Self {
        let config = include_str!("../../../examples/monitoring/prometheus.yml");
        let config = config
            .replace("9249", &target.to_string())
            .replace("15s", "1s");
        let mut command = peers::program("prometheus-3");
        command.arg(format!("--enable-feature={features}"));
        Self::start(
            command,
            &(config + "global: {evaluation_interval: 1s}\n"),
            1,
        )
    }

    fn start(mut command: std::process::Command, config: &str, targets: usize) -> Self {
        let port = peers::free_port();
        command.args(["--config.file=p.yml", "--storage.tsdb.path=data"]);
        command.arg(format!("--web.listen-address=127.0.0.1:{port}"));
        let is_ready = move || peers::get(port, "/-/ready", &[]).is_some();
        let rules = include_str!("../../../examples/monitoring/rules.yml");
        let _peer = Peer::start(
            command,
            &[("p.yml", config), ("rules.yml", rules)],
            is_ready,
        );
        let prometheus = Self { port, _peer };
        prometheus.wait_until(&format!("sum(up) == {targets}"));
        prometheus
    }

    /// The `data` of a successful answer.
    pub fn api(&self, path: &str, query: &[(&str, &str)]) -> Value {
        let body = peers::get(self.port, &format!("/api/v1/{path}"), query);
        let body = body.unwrap_or_else(|| panic!("{path} {query:?} failed"));
        serde_json::from_str::<Value>(&body).unwrap()["data"].take()
    }

    pub fn results(&self, query: &str) -> Vec<Value> {
        let data = self.api("query", &[("query", query)]);
        data["result"].as_array().unwrap().clone()
    }

    /// The one number that `query` gives, if any.
    pub fn number(&self, query: &str) -> Option<f64> {
        let results = self.results(query);
        assert!(results.len() < 2, "{query}: {results:?}");
        let text = results.first()?["value"][1].as_str();
        Some(text.unwrap().parse().unwrap())
    }

    pub fn wait_until(&self, query: &str) {
        peers::wait_for(query, || self.number(query));
    }
}

/// All that is known to make a scrape fail or a value vanish.
fn record_awkward_values(registry: &Registry) {
    record_known_values(registry);
    let root = registry.root();
    root.counter("queue_puts").add(43);
    root.gauge("queue.size.bytes.count").set(44);
    root.gauge("queue_takes").set(45);
    root.counter("empty").add(46);
    root.counter(Spec::new("empty").constant_label("l", ""))
        .add(47);
    root.counter(Spec::new("odd").constant_label("text", CONTROLS))
        .add(48);
    root.keyed("a.b", "1")
        .counter(Spec::new("twice").constant_label("a_b", "2"))
        .add(49);
    root.histogram(Spec::new("bounded").constant_label("le", "x"))
        .record(u64::MAX);
    root.gauge(Spec::new("seconds").unit("s").help(" "))
        .set(f64::NEG_INFINITY);
    root.gauge("unknown").set(f64::NAN);
    root.gauge_fn("map", || {
        Datum::map([("", 1), ("p=50", 2), (AWKWARD, 3), ("p=50", 4)])
    });
    root.gauge_fn("text", || "leader");
    root.stats("negative").add(-50, 1);
    root.timer("idle");
}

#[test]
#[ignore = "needs .ci/peers"]
fn prometheus_reads_back_known_values() {
    read_back(|port| Prometheus::scraping(&[port]), "25");
}

#[test]
#[ignore = "needs .ci/peers"]
fn prometheus_3_reads_back_known_values_from_protobuf() {
    read_back(|port| Prometheus::three(port, ALL_FEATURES), "25.0");
}

/// `le_25` is how this version spells the bound 25.
fn read_back(scraping: fn(u16) -> Prometheus, le_25: &str) {
    // The series are old, since a created timestamp of that age can crash Prometheus 3.5.
    let age = Duration::from_secs(7_200);
    let clock = ManualClock::starting_at(SystemTime::now() - age);
    let registry = Registry::with_clock(clock.clock());
    record_awkward_values(&registry);
    clock.advance(age);
    let served = Served::over(registry, clock, "prometheus", &[("protobuf", "true")]).unwrap();
    let prometheus = scraping(served.port);
    for (query, expected) in [
        ("queue_puts_total", 42.0),
        ("queue_puts_2_total", 43.0),
        ("queue_balance", -7.0),
        ("queue_fill", 0.25),
        ("_9_lives__caf_u00e9__u03c0_total", 1.0),
        (&format!("sent_total{{topic={}}}", json!(AWKWARD)), 5.0),
        ("queue_wait_seconds_sum", 5.05),
        ("queue_size_bytes_count", 100.0),
        (&format!("queue_size_bytes_bucket{{le='{le_25}'}}"), 25.0),
        ("queue_size_bytes_count_2", 44.0),
        ("queue_takes_total", 9.0),
        ("queue_takes_2", 45.0),
        ("sum(empty_total)", 46.0 + 47.0),
        (&format!("odd_total{{text={}}}", json!(CONTROLS)), 48.0),
        ("a_b_twice_total{a_b='2',exported_a_b='1'}", 49.0),
        ("bounded_bucket{exported_le='x',le='+Inf'}", 1.0),
        ("seconds", f64::NEG_INFINITY),
        ("map{p='50',duplicate=''}", 2.0),
        ("map{p='50',duplicate='2'}", 4.0),
        ("negative_value", -50.0),
        ("idle_seconds_count", 0.0),
    ] {
        assert_eq!(prometheus.number(query), Some(expected), "{query}");
    }
    assert!(prometheus.number("unknown").unwrap().is_nan());

    // The series come back when the process does.
    let port = served.port.to_string();
    drop(served);
    prometheus.wait_until("up == 0");
    let restarted = Served::new("prometheus", &[("port", &port)]);
    restarted.registry.root().counter("queue.puts").add(3);
    prometheus.wait_until("queue_puts_total == 3");
}

#[metered(name = "lint.pay")]
fn pay() {}

fn promtool(registry: &Registry) -> (Option<i32>, String) {
    let mut command = peers::program("promtool");
    let text = render(registry, Format::Text);
    let output = peers::run(command.args(["check", "metrics"]), text.as_bytes());
    (
        output.status.code(),
        String::from_utf8_lossy(&output.stderr).into_owned(),
    )
}

#[test]
#[ignore = "needs .ci/peers"]
fn promtool_parses_awkward_values_and_has_no_advice_on_ordinary_ones() {
    pay();
    assert_eq!(promtool(Registry::global()), (Some(0), String::new()));
    let registry = Registry::new();
    record_known_values(&registry);
    assert_eq!(promtool(&registry), (Some(0), String::new()));

    let registry = Registry::new();
    record_awkward_values(&registry);
    let (status, advice) = promtool(&registry);
    assert!(matches!(status, Some(0 | 3)), "{advice}");
}

/// The samples that Python's parser finds, each as its name and its labels in JSON.
fn parsed_by_python(registry: &Registry, format: Format) -> BTreeMap<String, String> {
    let script = "import importlib, json, sys
parser = importlib.import_module(sys.argv[1])
families = parser.text_string_to_metric_families(sys.stdin.buffer.read().decode())
show = lambda labels: json.dumps(labels, sort_keys=True, ensure_ascii=False, separators=',:')
print(json.dumps([[s.name + show(s.labels), str(float(s.value))] for f in families for s in f.samples]))";
    let module = match format {
        Format::OpenMetrics => "prometheus_client.openmetrics.parser",
        _ => "prometheus_client.parser",
    };
    let (mut python, text) = (peers::program("python"), render(registry, format));
    let output = peers::stdout_of(python.args(["-c", script, module]), text.as_bytes());
    let samples: Vec<(String, String)> = serde_json::from_str(&output).unwrap();
    let unique = BTreeMap::from_iter(samples);
    let lines = text
        .split_terminator('\n')
        .filter(|line| !line.starts_with('#'));
    assert_eq!(
        unique.len(),
        lines.count(),
        "a sample is lost or repeated in\n{text}"
    );
    unique
}

#[test]
#[ignore = "needs .ci/peers"]
fn pythons_strict_parser_accepts_both_formats() {
    pay();
    for format in [Format::Text, Format::OpenMetrics] {
        let registry = Registry::new();
        record_awkward_values(&registry);
        let samples = parsed_by_python(&registry, format);
        assert_eq!(
            samples[&format!("sent_total{}", json!({ "topic": AWKWARD }))],
            "5.0"
        );
        assert_eq!(
            samples[&format!("odd_total{}", json!({ "text": CONTROLS }))],
            "48.0"
        );
        assert_eq!(samples["queue_wait_seconds_sum{}"], "5.05");
        let functions = parsed_by_python(Registry::global(), format);
        assert!(functions.contains_key(r#"function_calls_in_flight{"function":"lint.pay"}"#));
    }
}
