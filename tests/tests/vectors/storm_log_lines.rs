//! `storm-log-lines.json`

use std::time::{Duration, SystemTime};

use metertree::data::Datum;
use metertree::{ManualClock, Registry, ReporterConfig, Spec};
use serde_json::Value;

pub(crate) fn datum(value: &Value) -> Datum {
    match value {
        Value::Null => Datum::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().into(), Datum::from),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(datum).collect::<Vec<_>>().into(),
        Value::Object(entries) => {
            Datum::map(entries.iter().map(|(key, value)| (key, datum(value))))
        }
    }
}

/// What a `storm` reporter writes for one point.
fn written(task: &Value, point: &Value) -> String {
    let [end, interval] =
        ["timestamp", "interval_secs"].map(|key| Duration::from_secs(task[key].as_u64().unwrap()));
    let clock = ManualClock::starting_at(SystemTime::UNIX_EPOCH + end - interval);
    let registry = Registry::with_clock(clock.clock());
    let value = datum(&point["value"]);
    registry
        .root()
        .gauge_fn(Spec::new(point["name"].as_str().unwrap()), move || {
            value.clone()
        });

    let file = tempfile::NamedTempFile::new().unwrap();
    let reporter = ReporterConfig::new("r", "log")
        .interval(interval)
        .set("format", "storm")
        .set("path", file.path().display())
        .set("filter.system", false);
    let yaml = format!(
        "metrics.task: {{host: {}, port: {}, component: {}, id: {}}}",
        task["host"], task["port"], task["component"], task["task_id"]
    );
    let mut pipeline = metertree::builder()
        .registry(registry)
        .yaml(yaml)
        .reporter(reporter)
        .manual()
        .unwrap();
    clock.advance(interval);
    pipeline.tick(clock.now());
    std::fs::read_to_string(file.path()).unwrap()
}

/// Storm's line, but for the deliberate differences.
fn expected(line: &str, point: &Value) -> String {
    // Storm's consumer would print a null, but is never given one.
    if point["value"].is_null() {
        return String::new();
    }
    let name = point["name"].as_str().unwrap();
    let origin: String = line.split_inclusive('\t').take(3).collect();
    let (padded, value) = line[origin.len()..].rsplit_once('\t').unwrap();
    let name = match name {
        // A name is never empty, never cut, and has no control characters.
        "" => padded.replacen(' ', "_", 1),
        _ if name.encode_utf16().count() > 23 => name.to_owned(),
        _ => padded.replace(char::is_control, "_"),
    };
    // A value stays on its line.
    format!("{origin}{name}\t{}\n", value.replace('\n', "\\n"))
}

#[test]
fn lines() {
    for case in crate::load("storm-log-lines.json")["cases"]
        .as_array()
        .unwrap()
    {
        let [points, lines] = ["points", "lines"].map(|key| case[key].as_array().unwrap());
        assert_eq!(points.len(), lines.len());
        // One at a time, because the cases repeat names, and reports here are sorted.
        for (point, line) in points.iter().zip(lines) {
            let expected = expected(line.as_str().unwrap(), point);
            assert_eq!(written(&case["task"], point), expected, "{}", case["name"]);
        }
    }
}
