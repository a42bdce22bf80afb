//! `OTEL_*` and `DD_*` variables. Each test has a process of its own, with only those that it sets.

use std::ffi::OsStr;
use std::time::Duration;

use metertree::{ManualClock, Registry, ReporterConfig};
use metertree_tests::exporting::Program;
use metertree_tests::exporting::mock::{Http, Udp};
use metertree_tests::process::{in_own_process, run};
use metertree_tests::protobuf::Wire;

/// Gives what the process logged.
#[allow(
    unsafe_code,
    reason = "the variables name ports that the test itself opens"
)]
fn alone(test: impl FnOnce(&dyn Fn(&str, &str))) -> Option<String> {
    // Safety: no other thread of the process reads the environment meanwhile.
    let set = |name: &str, value: &str| unsafe { std::env::set_var(name, value) };
    let mut command = in_own_process(|| test(&set))?;
    let is_vendors = |name: &OsStr| {
        let name = name.to_string_lossy();
        name.starts_with("OTEL_") || name.starts_with("DD_")
    };
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_vendors(name)) {
        command.env_remove(name);
    }
    let (out, err) = run(&mut command);
    assert!(out.contains("ok. 1 passed"), "{out}\n{err}");
    Some(err)
}

fn address(server: &Http) -> String {
    format!("http://127.0.0.1:{}", server.port)
}

fn report(config: ReporterConfig) {
    let mut program = Program::new(config);
    program.root.timer("load").record(Duration::from_millis(3));
    program.report().unwrap();
}

fn error(config: ReporterConfig) -> String {
    let checked = metertree::builder().reporter(config).check();
    checked.unwrap_err().to_string()
}

#[test]
fn otlp_takes_what_its_keys_leave_unset() {
    let log = alone(|set| {
        let server = Http::start();
        set(
            "OTEL_EXPORTER_OTLP_ENDPOINT",
            &format!("{}/otlp/", address(&server)),
        );
        set("OTEL_EXPORTER_OTLP_HEADERS", "general=1");
        set(
            "OTEL_EXPORTER_OTLP_METRICS_HEADERS",
            "Authorization=Basic%20a=, own = var",
        );
        set("OTEL_EXPORTER_OTLP_COMPRESSION", "none");
        set("OTEL_EXPORTER_OTLP_METRICS_COMPRESSION", "");
        set("OTEL_EXPORTER_OTLP_TIMEOUT", "0");
        set("OTEL_METRIC_EXPORT_INTERVAL", "soon");
        set(
            "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE",
            "LowMemory",
        );
        set(
            "OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION",
            "explicit_bucket_histogram",
        );
        set(
            "OTEL_RESOURCE_ATTRIBUTES",
            "service.name=no,team=a%2Cb,zone=var",
        );
        set("OTEL_SERVICE_NAME", "shop");
        let config = || ReporterConfig::new("it", "otlp");
        report(
            config()
                .set("headers.own", "key")
                .set("resource.zone", "key"),
        );

        let request = server.requests().remove(0);
        for line in [
            "post /otlp/v1/metrics ",
            "authorization: basic a=\r",
            "own: key",
        ] {
            assert!(request.head.contains(line), "{}", request.head);
        }
        assert!(!request.head.contains("general") && !request.head.contains("gzip"));
        let all = Wire(request.body).at(&[1]);
        let resource = all.at(&[1]).attributes(1);
        let values = ["service.name", "team", "zone"].map(|key| &resource[key]);
        assert_eq!(values, ["shop", "a,b", "key"]);
        assert_eq!(
            all.at(&[2, 2, 9]).int(2),
            1,
            "an explicit histogram of deltas"
        );

        for (path, expected) in [("", "post / "), ("/own", "post /own ")] {
            set(
                "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
                &(address(&server) + path),
            );
            report(config());
            assert!(server.requests()[0].head.starts_with(expected));
        }

        set("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
        assert!(error(config()).starts_with("OTEL_EXPORTER_OTLP_PROTOCOL: only `http/protobuf`"));
        report(config().set("url", address(&server)));
        assert!(server.requests()[0].head.starts_with("post /v1/metrics "));
        for name in ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"] {
            let name = format!("OTEL_EXPORTER_OTLP_{name}");
            set(&name, "missing.pem");
            assert!(error(config().set("url", address(&server))).starts_with(&name));
            set(&name, "");
        }

        set("OTEL_SDK_DISABLED", "TRUE");
        report(config().set("url", address(&server)));
        assert!(server.requests().is_empty());
    });
    assert!(log.is_none_or(|log| log.contains("OTEL_METRIC_EXPORT_INTERVAL is ignored")));
}

#[test]
fn only_the_exporter_variable_adds_a_reporter() {
    let log = alone(|set| {
        let server = Http::start();
        let requests = |builder: metertree::Builder| {
            let clock = ManualClock::new();
            let registry = Registry::with_clock(clock.clock());
            let mut pipeline = builder.registry(registry.clone()).manual().unwrap();
            registry
                .root()
                .timer("load")
                .record(Duration::from_millis(3));
            pipeline.tick(clock.advance(Duration::from_secs(5)));
            let sent = server.requests();
            drop(pipeline);
            server.requests();
            sent
        };
        set("OTEL_EXPORTER_OTLP_ENDPOINT", &address(&server));
        set("OTEL_METRIC_EXPORT_INTERVAL", "5000");
        assert!(requests(metertree::builder().env()).is_empty());

        set("OTEL_METRICS_EXPORTER", "console, otlp");
        assert!(requests(metertree::builder()).is_empty());
        let metrics = Wire(requests(metertree::builder().env()).remove(0).body).at(&[1, 2]);
        let load = (metrics.all(2).into_iter()).find(|one| one.text(&[1]) == "load");
        assert_eq!(load.unwrap().at(&[9]).int(2), 2, "explicit and cumulative");
        let own = ReporterConfig::new("own", "otlp");
        assert_eq!(requests(metertree::builder().reporter(own).env()).len(), 1);

        set("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
        assert!(requests(metertree::builder().env()).is_empty());
    });
    let expected = "OTEL_METRICS_EXPORTER is ignored: OTEL_EXPORTER_OTLP_PROTOCOL: only";
    assert!(log.is_none_or(|log| log.contains(expected)));
}

#[test]
fn datadogs_variables_complete_a_reporter_and_leave_a_complete_one_alone() {
    alone(|set| {
        let server = Http::start();
        set("DD_API_KEY", "from-variable");
        set("DD_ENV", "prod");
        set("DD_SERVICE", "shop");
        set("DD_TAGS", "env:other team:a,canary");
        let config = || ReporterConfig::new("it", "datadog").set("url", address(&server));
        let sent = |config, key: &str, tags: &str| {
            report(config);
            let request = server.requests().remove(0);
            assert!(request.head.contains(&format!("dd-api-key: {key}")));
            let body: serde_json::Value = serde_json::from_slice(&request.body).unwrap();
            assert_eq!(body["series"][0]["tags"].to_string().replace('"', ""), tags);
        };
        let all = "[env:prod,service:shop,team:a,canary]";
        sent(config(), "from-variable", all);
        sent(config().set("apikey", "own"), "own", "[]");
        let asking = config().set("apikey", "own").set("dd-variables", true);
        sent(
            asking.set("tags", "service:own"),
            "own",
            "[service:own,env:prod,team:a,canary]",
        );
        set("DD_SITE", "nowhere.test");
        assert!(error(config()).starts_with("DD_SITE: "));
    });
}

#[test]
fn dogstatsd_finds_the_agent_by_its_variables() {
    alone(|set| {
        let servers = [Udp::start(), Udp::start()];
        let config = || ReporterConfig::new("it", "statsd").set("format", "dogstatsd");
        assert!(error(config()).contains("host: this key is required"));
        set("DD_VERSION", "1.4");
        set("DD_ENTITY_ID", "pod-1");
        set("DD_AGENT_HOST", "127.0.0.1");
        set("DD_DOGSTATSD_PORT", &servers[0].port().to_string());
        let line = "load.count:1|c|#version:1.4,dd.internal.entity_id:pod-1";
        report(config());
        assert_eq!(servers[0].lines()[0], line);
        set(
            "DD_DOGSTATSD_URL",
            &format!("udp://127.0.0.1:{}", servers[1].port()),
        );
        report(config());
        assert_eq!(servers[1].lines()[0], line);

        #[cfg(unix)]
        {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("agent.socket");
            set("DD_DOGSTATSD_URL", &format!("unix://{}", path.display()));
            let mut program = Program::new(config());
            program.root.counter("hits").add(2);
            assert!(
                program
                    .report()
                    .unwrap_err()
                    .to_string()
                    .contains("agent.socket")
            );
            let agent = std::os::unix::net::UnixDatagram::bind(&path).unwrap();
            program.root.counter("hits").add(3);
            program.report().unwrap();
            let mut datagram = [0; 100];
            agent.recv(&mut datagram).unwrap();
            assert!(datagram.starts_with(b"hits:5|c|#version:1.4,"));
        }
        set("DD_DOGSTATSD_URL", "pipe://agent");
        assert!(error(config()).starts_with("DD_DOGSTATSD_URL: expected udp://"));
    });
}
