//! The metrics section of a Flink configuration.

use crate::support::{Probe, run, setup, with_type};

#[test]
fn each_class_selects_its_type_at_flinks_default_interval() {
    for (class, selected) in [
        ("slf4j.Slf4jReporter", "log"),
        ("statsd.StatsDReporter", "statsd"),
        ("graphite.GraphiteReporter", "graphite"),
        ("ganglia.GangliaReporter", "ganglia"),
        ("datadog.DatadogHttpReporter", "datadog"),
        ("prometheus.PrometheusReporter", "prometheus"),
        ("jmx.JMXReporter", "admin"),
    ] {
        for (key, suffix) in [("class", ""), ("factory.class", "Factory")] {
            let yaml =
                format!("metrics.reporter.r.{key}: org.apache.flink.metrics.{class}{suffix}");
            let probe = Probe::default();
            drop(
                with_type(setup().2, selected, &probe)
                    .yaml(&yaml)
                    .manual()
                    .unwrap(),
            );
            assert_eq!(probe.calls()[0], "open r 10s", "{yaml}");
        }
    }
}

#[test]
fn a_flink_conf_file_works_as_it_is() {
    let conf = "
jobmanager.rpc.address: localhost
taskmanager.numberOfTaskSlots: 4
metrics.latency.interval: 30000
metrics.fetcher.update-interval: 10000
metrics.system-resource: true
metrics.scope.delimiter: _
metrics.scope.tm.job: <host>.<job_name>
metrics.scope.operator: *.<operator_name>
metrics.reporters: mine , slf4j
metrics.reporter.mine.class: com.example.Old
metrics.reporter.mine.factory.class: probe
metrics.reporter.mine.interval: 15 SECONDS
metrics.reporter.mine.filter.includes: *:orders,refunds:counter  # the business ones
metrics.reporter.slf4j.factory.class: org.apache.flink.metrics.slf4j.Slf4jReporterFactory
metrics.reporter.unlisted.class: org.apache.flink.metrics.influxdb.InfluxdbReporter
metrics.reporter.unlisted.db: flink
";
    let calls = run(|builder| builder.yaml(conf)).unwrap();
    assert_eq!(calls, ["open mine 15s", "flush 0ns shop_orders=2"]);
}

#[test]
fn a_class_without_a_counterpart_names_what_to_do() {
    for (class, advice) in [
        (
            "prometheus.PrometheusPushGatewayReporterFactory",
            "`type: prometheus` to be scraped, or `type: otlp`",
        ),
        (
            "influxdb.InfluxdbReporterFactory",
            "`Builder::reporter_type`",
        ),
        (
            "slf4j.Slf4ReporterFactory",
            "did you mean `org.apache.flink.metrics.slf4j.Slf4jReporterFactory`?",
        ),
    ] {
        let yaml = format!("metrics.reporter.r.factory.class: org.apache.flink.metrics.{class}");
        let error = metertree::builder().yaml(yaml).check().unwrap_err();
        assert!(error.to_string().contains(advice), "{error}");
    }
}

#[test]
fn flinks_keys_for_each_reporter_pass_the_check() {
    let peer = "host: 127.0.0.1, port: 9";
    let conversions = "prefix: app, rateConversion: SECONDS, durationConversion: MILLISECONDS";
    let datadog = "apikey: abc123, dataCenter: EU, proxyHost: 127.0.0.1, proxyPort: 9, \
        maxMetricsPerRequest: 500, tags: 'app,env:test', useLogicalIdentifier: true";
    let ganglia = "addressingMode: UNICAST, ttl: 1, tmax: 60, dmax: 0";
    let scrape = "port: 9250-9260, filterLabelValueCharacters: false";
    let reporters = [
        (cfg!(feature = "statsd"), "statsd.StatsD", peer.to_owned()),
        (
            cfg!(feature = "graphite"),
            "graphite.Graphite",
            format!("{peer}, {conversions}, protocol: UDP"),
        ),
        (
            cfg!(feature = "ganglia"),
            "ganglia.Ganglia",
            format!("{peer}, {conversions}, {ganglia}"),
        ),
        (
            cfg!(feature = "datadog"),
            "datadog.DatadogHttp",
            datadog.to_owned(),
        ),
        (
            cfg!(feature = "prometheus"),
            "prometheus.Prometheus",
            scrape.to_owned(),
        ),
        (
            cfg!(feature = "admin"),
            "jmx.JMX",
            "port: 8789-8799".to_owned(),
        ),
        (
            true,
            "slf4j.Slf4j",
            "scope.variables.excludes: job_id;task_id".to_owned(),
        ),
    ];
    for (_, class, keys) in reporters.iter().filter(|(is_built, ..)| *is_built) {
        let class = format!("org.apache.flink.metrics.{class}ReporterFactory");
        let yaml =
            format!("metrics.reporter.r: {{factory.class: {class}, interval: 60 SECONDS, {keys}}}");
        assert_eq!(metertree::builder().yaml(yaml).check(), Ok(()), "{class}");
    }
}
