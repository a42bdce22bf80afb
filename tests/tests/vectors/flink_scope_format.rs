//! `flink-scope-format.json`, through Flink's levels as the example declares them.

#[path = "../../../examples/flink/levels.rs"]
mod levels;

use std::collections::BTreeMap;
use std::sync::mpsc;

use levels::{Attempt, Named};
use metertree::data::SeriesId;
use metertree::report::{Batch, Context, Naming, Reporter};
use metertree::{Error, Group, Registry, ReporterConfig, Spec};
use serde_json::Value;

struct NamingProbe(mpsc::Sender<Naming>);

impl Reporter for NamingProbe {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        self.0.send(context.naming().clone()).map_err(Error::new)
    }

    fn report(&mut self, _: &Batch<'_>) -> Result<(), Error> {
        Ok(())
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn texts(value: &Value) -> Vec<&str> {
    value.as_array().into_iter().flatten().map(text).collect()
}

/// The naming of the reporter `r`. A delimiter of several characters, which Flink cuts or ignores
/// without a word, is refused; then there is none.
fn naming(case: &Value) -> Option<Naming> {
    let config = case["config"].as_object().unwrap();
    let (sender, receiver) = mpsc::channel();
    let mut reporter = ReporterConfig::instance("r", NamingProbe(sender));
    let mut yaml = String::new();
    for (key, value) in config {
        match key.strip_prefix("metrics.reporter.r.") {
            Some(key) => reporter = reporter.set(key, text(value)),
            None => yaml += &format!("{key}: {value}\n"),
        }
    }
    let result = metertree::builder()
        .registry(Registry::new())
        .yaml(yaml)
        .reporter(reporter)
        .manual();

    if config
        .iter()
        .any(|(key, value)| key.ends_with("delimiter") && text(value).len() > 1)
    {
        assert!(
            result
                .unwrap_err()
                .to_string()
                .contains("not a single character"),
            "{case}"
        );
        return None;
    }
    drop(result.unwrap_or_else(|error| panic!("{case}: {error}")));
    Some(receiver.try_recv().unwrap())
}

fn level_group(root: &Group, case: &Value, defaults: &Value) -> Group {
    let variable = |name: &str| text(case["variables"].get(name).unwrap_or(&defaults[name]));
    let [job, task, operator] = ["job", "task", "operator"].map(|what| Named {
        id: variable(&format!("{what}_id")),
        name: variable(&format!("{what}_name")),
    });
    let attempt = Attempt {
        id: variable("task_attempt_id"),
        number: variable("task_attempt_num").parse().unwrap(),
        subtask: variable("subtask_index").parse().unwrap(),
    };
    let jm = levels::job_manager(root, variable("host"));
    let jm_job = levels::job_manager_job(&jm, job);
    let tm = levels::task_manager(root, variable("host"), variable("tm_id"));
    let tm_job = levels::task_manager_job(&tm, job);
    match text(&case["level"]) {
        "jm" => jm,
        "jm-job" => jm_job,
        "jm-operator" => levels::job_manager_operator(&jm_job, task, operator),
        "tm" => tm,
        "tm-job" => tm_job,
        "task" => levels::task(&tm_job, task, &attempt),
        "operator" => levels::operator(&levels::task(&tm_job, task, &attempt), operator),
        other => panic!("unknown level {other}"),
    }
}

fn walk(start: &Group, path: &Value) -> Group {
    let steps = path.as_array().into_iter().flatten();
    steps.fold(start.clone(), |group, step| match texts(step)[..] {
        [name] => group.child(name),
        [key, value] => group.keyed(key, value),
        _ => panic!("unknown step {step}"),
    })
}

fn register(case: &Value, defaults: &Value) -> SeriesId {
    let registry = Registry::new();
    let group = level_group(&registry.root(), case, defaults);
    let earlier = case["created_before"].as_array().into_iter().flatten();
    let _earlier: Vec<_> = earlier.map(|path| walk(&group, path)).collect();
    let name = case["metric"].as_str().unwrap_or("m");
    walk(&group, &case["path"])
        .counter(Spec::segment(name))
        .inc();
    let snapshot = registry.snapshot();
    snapshot
        .iter()
        .map(|series| series.id())
        .find(|id| !id.is_system())
        .unwrap()
        .clone()
}

#[test]
fn formats() {
    let file = crate::load("flink-scope-format.json");
    for case in file["format_cases"].as_array().unwrap() {
        let Some(naming) = naming(case) else { continue };
        let id = register(case, &file["variables"]);

        let mut expected = texts(&case["components"]);
        // A `*` at the top stands for nothing, and does not bring back the defaults.
        if case.get("parse_error").is_some() {
            let format = text(&case["config"][format!("metrics.scope.{}", text(&case["level"]))]);
            expected = format.split('.').filter(|piece| *piece != "*").collect();
        }
        // No segment is empty: a format's empty pieces are dropped, and an empty value is `_`.
        if case["variables"]["host"] == "" {
            expected
                .iter_mut()
                .filter(|piece| piece.is_empty())
                .for_each(|piece| *piece = "_");
        }
        expected.retain(|piece| !piece.is_empty());
        expected.push("m");
        assert_eq!(naming.segments(&id), expected, "{case}");

        if expected.split_last().unwrap().1 == texts(&case["components"])
            && let Some(identifier) = case["identifier"].as_str()
        {
            assert_eq!(
                expected.join(&naming.delimiter().to_string()),
                identifier,
                "{case}"
            );
        }
    }
}

#[test]
fn groups() {
    let file = crate::load("flink-scope-format.json");
    for case in file["group_cases"].as_array().unwrap() {
        let Some(naming) = naming(case) else { continue };
        let id = register(case, &file["variables"]);

        // An empty format gives no segment.
        let [raw, identifier] = ["identifier", "reporter_identifier"]
            .map(|key| text(&case[key]).trim_start_matches('.'));
        let global = case["config"]["metrics.scope.delimiter"]
            .as_str()
            .unwrap_or(".");
        assert_eq!(naming.segments(&id).join(global), raw, "{case}");
        assert_eq!(naming.identifier(&id), identifier, "{case}");

        let variables: BTreeMap<_, _> = naming.variables(&id).into_iter().collect();
        if case.get("created_before").is_some() {
            // What was created earlier never changes what a path means.
            let mut alone = case.clone();
            alone["created_before"].take();
            let alone = register(&alone, &file["variables"]);
            assert_eq!(
                naming.logical_scope(&id),
                naming.logical_scope(&alone),
                "{case}"
            );
            assert_eq!(naming.variables(&id), naming.variables(&alone), "{case}");
        } else {
            assert_eq!(
                naming.logical_scope(&id),
                case["reporter_logical_scope"],
                "{case}"
            );
            assert_eq!(
                variables,
                expected_variables(case, &file["variables"]),
                "{case}"
            );
        }
    }
}

fn expected_variables<'a>(case: &'a Value, defaults: &'a Value) -> BTreeMap<&'a str, &'a str> {
    let setting = |key| text(&case["config"][format!("metrics.reporter.r.scope.variables.{key}")]);
    let upstream = case["reporter_variables"].as_object().unwrap();
    let mut expected: BTreeMap<_, _> = upstream
        .iter()
        .map(|(key, value)| (key.trim_matches(['<', '>']), text(value)))
        .collect();

    // Of two definitions the inner one wins.
    for step in case["path"].as_array().unwrap() {
        if let [key, value] = texts(step)[..] {
            expected.insert(key, value);
        }
    }
    // Hidden names are trimmed.
    for name in setting("excludes")
        .split(';')
        .filter(|name| name.trim() != *name)
    {
        expected.remove(name.trim());
    }
    // Without braces, commas always separate additional variables.
    let additional = setting("additional")
        .split(',')
        .filter_map(|pair| pair.split_once(':'));
    if expected.keys().any(|key| key.contains(',')) {
        expected.retain(|key, _| !key.contains(','));
        expected.extend(additional.map(|(key, value)| (key.trim(), value.trim())));
    } else if expected.remove("error").is_some() {
        // An additional variable gives way to the group's own.
        expected.extend(additional.map(|(key, _)| (key, text(&defaults[key]))));
    }
    expected
}
