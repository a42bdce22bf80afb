//! `flink-filters.json`

use std::collections::BTreeSet;
use std::sync::mpsc;

use metertree::data::SeriesId;
use metertree::report::{Batch, Reporter};
use metertree::{Error, Meter, Registry, ReporterConfig, Spec};
use serde_json::Value;

/// Passes on the index of each metric that it is told about.
struct Listener(mpsc::Sender<usize>);

impl Reporter for Listener {
    fn added(&mut self, id: &SeriesId) {
        if let Some(index) = id.label("index") {
            self.0.send(index.parse().unwrap()).unwrap();
        }
    }

    fn report(&mut self, _: &Batch<'_>) -> Result<(), Error> {
        Ok(())
    }
}

fn accepted(
    metrics: &[Value],
    includes: Option<&str>,
    excludes: Option<&str>,
) -> Result<BTreeSet<usize>, Error> {
    let registry = Registry::new();
    for (index, metric) in metrics.iter().enumerate() {
        let group = registry.root().group(metric["scope"].as_str().unwrap());
        let spec = Spec::segment(metric["name"].as_str().unwrap());
        let spec = spec.constant_label("index", index.to_string());
        match metric["type"].as_str().unwrap() {
            "counter" => group.counter(spec).inc(),
            "gauge" => group.gauge(spec).set(1),
            "histogram" => group.histogram(spec).record(1),
            "meter" => group.metric::<Meter>(spec).inc(),
            other => panic!("unknown type {other}"),
        }
    }
    let (sender, receiver) = mpsc::channel();
    let mut reporter = ReporterConfig::instance("r", Listener(sender));
    for (key, rules) in [("filter.includes", includes), ("filter.excludes", excludes)] {
        if let Some(rules) = rules {
            reporter = reporter.set(key, rules);
        }
    }
    drop(
        metertree::builder()
            .registry(registry)
            .reporter(reporter)
            .manual()?,
    );
    Ok(receiver.try_iter().collect())
}

#[test]
fn filters() {
    let file = crate::load("flink-filters.json");
    let metrics = file["metrics"].as_array().unwrap();
    let cases = file["cases"].as_array().unwrap();
    let upstream = |case: &Value| -> Option<BTreeSet<usize>> {
        serde_json::from_value(case["accepted"].clone()).ok()
    };
    let those_with = |field: &str, values: &[&str]| -> BTreeSet<usize> {
        let has = |at: &usize| values.iter().any(|value| metrics[*at][field] == *value);
        (0..metrics.len()).filter(has).collect()
    };

    for case in cases {
        let (includes, excludes) = (case["includes"].as_str(), case["excludes"].as_str());
        let rule = includes.unwrap_or("*");
        let parts: Vec<_> = rule.split(':').collect();
        let alternatives = |at: usize| parts[at].split(',').map(str::trim).collect::<Vec<_>>();
        let single = !rule.contains([';', '[']);

        let expected = match parts[..] {
            // What could only be a mistake is refused: `|`, an empty name, a fourth part.
            _ if rule.contains('|') => None,
            [_, "", _] | [_, _, _, _] if single => None,
            // Alternatives are trimmed, `timer` is a type, and `*` may be one among others.
            ["*", "*", _] if upstream(case).is_none() && alternatives(2).contains(&"*") => {
                Some((0..metrics.len()).collect())
            }
            ["*", "*", _] if upstream(case).is_none() => Some(those_with("type", &alternatives(2))),
            [scopes] if scopes.contains(", ") => Some(those_with("scope", &alternatives(0))),
            // Nothing but `*` is special.
            ["*", name] if name.contains(['.', '?', '(']) => Some(those_with("name", &[name])),
            [scope] if scope.contains('.') && !scope.contains('*') => {
                Some(those_with("scope", &[scope]))
            }
            _ => upstream(case),
        };
        match (accepted(metrics, includes, excludes), expected) {
            (Ok(actual), Some(expected)) => assert_eq!(actual, expected, "{case}"),
            (Err(error), None) => assert!(error.key().unwrap().contains(".filter."), "{error}"),
            (actual, expected) => panic!("{case}: {actual:?} instead of {expected:?}"),
        }
    }
}
