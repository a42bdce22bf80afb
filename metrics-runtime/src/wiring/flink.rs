//! What the class names and keys of a Flink configuration mean here.

use std::time::Duration;

use crate::settings::{nearest, quoted};

/// Applies to a reporter that is selected by class, unless `metrics.interval` is set.
pub(super) const DEFAULT_INTERVAL: Duration = Duration::from_secs(10);

/// Keys under `metrics` that steer parts of Flink which have no counterpart.
pub(super) const IGNORED: &[&str] = &[
    "fetcher",
    "internal",
    "job",
    "latency",
    "system-resource",
    "system-resource-probing-interval",
];

const PACKAGE: &str = "org.apache.flink.metrics.";
const PUSH_GATEWAY: &str = "prometheus.PrometheusPushGatewayReporter";

const CLASSES: [(&str, &str); 7] = [
    ("slf4j.Slf4jReporter", "log"),
    ("statsd.StatsDReporter", "statsd"),
    ("graphite.GraphiteReporter", "graphite"),
    ("ganglia.GangliaReporter", "ganglia"),
    ("datadog.DatadogHttpReporter", "datadog"),
    ("prometheus.PrometheusReporter", "prometheus"),
    ("jmx.JMXReporter", "admin"),
];

/// The built-in type that stands in for a reporter or factory class, or why there is none.
pub(super) fn type_of(class: &str) -> Result<&'static str, String> {
    let factory = if class.ends_with("Factory") {
        "Factory"
    } else {
        ""
    };
    let lower = class.to_ascii_lowercase();
    let short = lower.strip_suffix("factory").unwrap_or(&lower);
    let short = short.strip_prefix(PACKAGE).unwrap_or(short);
    if let Some((_, name)) = CLASSES
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(short))
    {
        return Ok(name);
    }
    if short.eq_ignore_ascii_case(PUSH_GATEWAY) {
        return Err("the Prometheus PushGateway is not supported; \
            use `type: prometheus` to be scraped, or `type: otlp` to push to Prometheus"
            .to_owned());
    }
    Err(match nearest(short, CLASSES.map(|(known, _)| known)) {
        Some(near) => {
            format!(
                "unknown class {}; did you mean `{PACKAGE}{near}{factory}`?",
                quoted(class)
            )
        }
        None => format!(
            "the class {} has no counterpart; set `type` instead, \
             or register a reporter under that name with `Builder::reporter_type`",
            quoted(class)
        ),
    })
}
