//! These only check configurations, so nothing is sent.

use metertree::Error;

fn check(keys: &str) -> Result<(), Error> {
    let lines = keys
        .split("; ")
        .map(|key| format!("metrics.reporter.r.{key}\n"));
    metertree::builder().yaml(lines.collect::<String>()).check()
}

#[test]
fn flinks_classes_and_keys_are_accepted() {
    let flink = "org.apache.flink.metrics";
    let server = "host: localhost; port: 1234; interval: 60 SECONDS";
    let dropwizard = "prefix: a; rateConversion: SECONDS; durationConversion: MICROSECONDS";
    for keys in [
        format!("factory.class: {flink}.statsd.StatsDReporterFactory; {server}"),
        format!("class: {flink}.graphite.GraphiteReporter; {server}; {dropwizard}; protocol: UDP"),
        format!(
            "class: {flink}.ganglia.GangliaReporter; {server}; {dropwizard}; tmax: 60; dmax: 0; \
             ttl: 1; addressingMode: MULTICAST"
        ),
        format!(
            "factory.class: {flink}.datadog.DatadogHttpReporterFactory; apikey: x; tags: a,b:c; \
             url: http://127.0.0.1:1; proxyHost: localhost; proxyPort: 8080; dataCenter: EU; \
             maxMetricsPerRequest: 2000; useLogicalIdentifier: true"
        ),
    ] {
        assert_eq!(check(&keys), Ok(()));
    }
}

#[test]
fn a_bad_value_is_an_error_that_names_its_key_and_no_secret() {
    let [statsd, graphite, ganglia] =
        ["statsd", "graphite", "ganglia"].map(|kind| format!("type: {kind}; host: localhost"));
    let otlp = "type: otlp; url: http://127.0.0.1:1";
    for (keys, key, cause) in [
        ("type: statsd".to_owned(), "host", "required"),
        (
            "type: statsd; host: localhost:8125".into(),
            "host",
            "without scheme or port",
        ),
        (format!("{statsd}; port: 0"), "port", "1 to 65535"),
        (
            format!("{statsd}; format: dogstatd"),
            "format",
            "did you mean `dogstatsd`",
        ),
        (
            format!("{statsd}; max-datagram: 64 KB"),
            "max-datagram",
            "65507",
        ),
        (format!("{statsd}; pause: 1 s"), "pause", "at most"),
        (
            format!("{statsd}; useLogicalIdentifier: true"),
            "useLogicalIdentifier",
            "tags",
        ),
        (
            format!("{graphite}; protocol: pickle"),
            "protocol",
            "tcp, udp",
        ),
        (format!("{graphite}; timeout: 0"), "timeout", "1 ms"),
        (format!("{ganglia}; ttl: 256"), "ttl", "too large"),
        (
            "type: datadog; url: http://127.0.0.1:1".into(),
            "apikey",
            "required",
        ),
        (
            "type: otlp; url: localhost:4318/s3cret".into(),
            "url",
            "URL",
        ),
        (
            format!("{otlp}; headers: \"a b:s3cret\""),
            "headers",
            "header name",
        ),
        (
            format!("{otlp}; ca-file: missing.pem"),
            "ca-file",
            "missing.pem",
        ),
        (
            format!("{otlp}; proxyHost: http://u:s3cret@localhost"),
            "proxyHost",
            "without scheme",
        ),
        (
            format!("{otlp}; maxMetricsPerRequest: 0"),
            "maxMetricsPerRequest",
            "at least 1",
        ),
    ] {
        let error = check(&keys).unwrap_err().to_string();
        assert!(
            error.contains(&format!("r.{key}: ")) && error.contains(cause),
            "{error}"
        );
        assert!(!error.contains("s3cret"), "{error}");
    }
}
