//! Gives a reporter the keys that OpenTelemetry's environment variables stand for.
//!
//! As its specification says, an empty variable is unset, and a number or name that cannot be read
//! is ignored with a warning.

use percent_encoding::percent_decode_str;

use crate::settings::{Fallbacks, Settings, Variable};

/// What a zero timeout, which stands for none, becomes.
const MAX_TIMEOUT_MILLIS: u64 = 600_000;

/// Where the specification's defaults differ from those of a configured reporter.
const DEFAULTS: [(&str, &str); 6] = [
    ("interval", "60 s"),
    ("timeout", "10 s"),
    ("compression", "none"),
    ("histograms", "explicit"),
    ("exemplars", "traced"),
    ("units", "ucum"),
];

/// `settings`, with what they leave unset taken from the variables, and then if `is_added` from
/// the specification.
pub(crate) fn complete(settings: &Settings, is_added: bool, notices: &mut Vec<String>) -> Settings {
    let mut reader = Reader {
        keys: Fallbacks::default(),
        notices,
    };
    if let Some(cause) = Variable::read("OTEL_METRICS_EXPORTER").filter(|_| is_added) {
        (DEFAULTS.iter()).for_each(|(key, value)| reader.keys.set(key, &cause, value));
    }
    // Beside an address of its own, the variables' protocol is that of another server.
    if !settings.contains("url") && !settings.contains("endpoint") {
        reader.address();
    }
    reader.transport();
    reader.contents();
    settings.or(reader.keys)
}

/// An exporter's option for metrics, or else that for all signals.
fn option(name: &str) -> Option<Variable> {
    let of = |signal| Variable::read(&format!("OTEL_EXPORTER_OTLP_{signal}{name}"));
    of("METRICS_").or_else(|| of(""))
}

struct Reader<'a> {
    keys: Fallbacks,
    notices: &'a mut Vec<String>,
}

impl Reader<'_> {
    fn address(&mut self) {
        if let Some(whole) = Variable::read("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT") {
            self.keys.set("path", &whole, "/");
            self.keys.copy("url", Some(whole));
        } else {
            let base = Variable::read("OTEL_EXPORTER_OTLP_ENDPOINT");
            self.keys.copy("endpoint", base);
        }
        self.keys.copy("protocol", option("PROTOCOL"));
    }

    fn transport(&mut self) {
        self.pairs("headers", option("HEADERS"));
        self.keys.copy("ca-file", option("CERTIFICATE"));
        (self.keys).copy("client-cert-file", option("CLIENT_CERTIFICATE"));
        self.keys.copy("client-key-file", option("CLIENT_KEY"));
        let compressions = [("gzip", "gzip"), ("none", "none")];
        self.choice("compression", option("COMPRESSION"), &compressions);

        let timeout = option("TIMEOUT").or_else(|| Variable::read("OTEL_METRIC_EXPORT_TIMEOUT"));
        self.millis("timeout", timeout, 0, |millis| match millis {
            1..MAX_TIMEOUT_MILLIS => millis,
            _ => MAX_TIMEOUT_MILLIS,
        });
        let interval = Variable::read("OTEL_METRIC_EXPORT_INTERVAL");
        self.millis("interval", interval, 10, |millis| millis);
    }

    fn contents(&mut self) {
        self.choice(
            "temporality",
            Variable::read("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE"),
            // The last differs from `delta` only for a kind of counter that does not exist here.
            &[
                ("cumulative", "cumulative"),
                ("delta", "delta"),
                ("lowmemory", "delta"),
            ],
        );
        self.choice(
            "histograms",
            Variable::read("OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION"),
            &[
                ("explicit_bucket_histogram", "explicit"),
                ("base2_exponential_bucket_histogram", "exponential"),
            ],
        );
        self.choice(
            "exemplars",
            Variable::read("OTEL_METRICS_EXEMPLAR_FILTER"),
            &[
                ("always_on", "all"),
                ("trace_based", "traced"),
                ("always_off", "none"),
            ],
        );
        self.pairs("resource", Variable::read("OTEL_RESOURCE_ATTRIBUTES"));
        let service = Variable::read("OTEL_SERVICE_NAME");
        self.keys.copy("resource.service.name", service);
    }

    fn choice(&mut self, key: &str, variable: Option<Variable>, choices: &[(&str, &str)]) {
        let Some(variable) = variable else { return };
        let is_chosen = |choice: &&(&str, &str)| choice.0.eq_ignore_ascii_case(&variable.value);
        match choices.iter().find(is_chosen) {
            Some((_, value)) => self.keys.set(key, &variable, value),
            None => {
                let names = Vec::from_iter(choices.iter().map(|choice| choice.0));
                self.ignore(&variable, &format!("one of {}", names.join(", ")));
            }
        }
    }

    fn millis(&mut self, key: &str, variable: Option<Variable>, least: u32, limit: fn(u64) -> u64) {
        let Some(variable) = variable else { return };
        match variable.value.parse::<u32>() {
            Ok(millis) if millis >= least => {
                (self.keys).set(key, &variable, &format!("{} ms", limit(millis.into())));
            }
            _ => self.ignore(&variable, &format!("milliseconds, from {least} up")),
        }
    }

    /// A list such as `a=1,b=x%20y`. One bad pair discards them all.
    fn pairs(&mut self, key: &str, variable: Option<Variable>) {
        let Some(variable) = variable else { return };
        let decoded = |text: &str| Some(percent_decode_str(text.trim()).decode_utf8().ok()?.into());
        let pair = |item: &str| -> Option<(String, String)> {
            let (name, value) = item.split_once('=')?;
            (!name.trim().is_empty()).then_some((decoded(name)?, decoded(value)?))
        };
        let items = (variable.value.split(',')).filter(|item| !item.trim().is_empty());
        match items.map(pair).collect::<Option<Vec<_>>>() {
            Some(pairs) => {
                for (name, value) in pairs {
                    self.keys.set(&format!("{key}.{name}"), &variable, &value);
                }
            }
            None => self.ignore(&variable, "`key=value,key2=value2`"),
        }
    }

    /// The value is not quoted, since it may be a secret.
    fn ignore(&mut self, variable: &Variable, expected: &str) {
        (self.notices).push(format!("{} is ignored; expected {expected}", variable.name));
    }
}
