//! The two `OTEL_*` variables that decide which reporters run. `otlp` reads the others.

use super::types::Types;
use crate::settings::{Entry, Raw, Settings, Variable};

/// The name of the reporter that `OTEL_METRICS_EXPORTER` adds.
pub(super) const ADDED: &str = "OTEL_METRICS_EXPORTER";

/// Adds an `otlp` reporter with the specification's defaults, if it is asked for and there is none.
pub(super) fn add_reporter(entries: &mut Vec<Entry>) {
    let is_otlp = |name: &str| name.trim().eq_ignore_ascii_case("otlp");
    let exporters = Variable::read("OTEL_METRICS_EXPORTER");
    let is_otlp_type = |entry: &Entry| {
        let is_type = entry.key.starts_with("metrics.reporter.") && entry.key.ends_with(".type");
        is_type && matches!(&entry.value, Raw::Text(name) if is_otlp(name))
    };
    if exporters.is_some_and(|all| all.value.split(',').any(is_otlp))
        && !entries.iter().any(is_otlp_type)
    {
        let key = format!("metrics.reporter.{ADDED}.type");
        entries.push(Entry::in_code(key, Raw::Text("otlp".into())));
    }
}

/// A reporter's settings with what the variables add; none if they turn it off.
pub(super) fn complete(
    settings: Settings,
    types: &Types,
    notices: &mut Vec<String>,
) -> Option<Settings> {
    let name = settings.text("type").ok().flatten().unwrap_or_default();
    if !name.trim().eq_ignore_ascii_case("otlp") || types.is_own("otlp") {
        return Some(settings);
    }
    match Variable::read("OTEL_SDK_DISABLED").map(|it| it.value.to_ascii_lowercase()) {
        Some(value) if value == "true" => {
            let name = settings.name();
            notices.push(format!("OTEL_SDK_DISABLED turns off the reporter `{name}`"));
            return None;
        }
        Some(value) if value != "false" => {
            notices.push("OTEL_SDK_DISABLED is ignored; expected true or false".to_owned());
        }
        _ => {}
    }
    #[cfg(feature = "otlp")]
    let settings = crate::reporters::otlp::complete(&settings, settings.name() == ADDED, notices);
    Some(settings)
}
