//! Expression rules, with their recoveries.

use serde_json::Value;

use crate::alarm_replay::{accepts, check_cases, due, exceeds, items, point, text};

/// The right timetable of each rule where upstream has a defect.
fn corrected(case: &Value, quirk: &str) -> Vec<(&'static str, Value)> {
    let slow = |minute| exceeds(point(case, 0, minute), 1000.0);
    match quirk {
        "recovery comes after a single healthy check" => vec![("a_rule", due(case, 3, 2, slow))],
        "an empty window is dropped: no recovery, silence forgotten" => {
            vec![(
                "a_rule",
                due(case, 8, 0, |m| (m.saturating_sub(2)..=m).any(slow)),
            )]
        }
        "true || empty is empty; a series reads an empty single value as 0" => {
            let bad = |m| point(case, 1, m).as_f64().is_some_and(|sla| sla < 8000.0);
            vec![
                ("or_rule", due(case, 0, 0, |m| slow(m) || bad(m))),
                ("right_rule", Value::Null),
            ]
        }
        "the plain metric sees period + trend range minutes" => {
            vec![("wide_rule", due(case, 0, 0, slow))]
        }
        _ => panic!("no correction for: {quirk}"),
    }
}

#[test]
fn rules_notify_and_recover_in_the_same_minutes() {
    check_cases("skywalking-alarm-mqe.json", corrected, |_| true);
}

#[test]
fn the_same_files_load() {
    let vectors = crate::load("skywalking-alarm-mqe.json");
    let metrics = vectors["metrics"].as_object().unwrap();
    for check in items(&vectors["load_checks"]) {
        let settings = text(&check["settings"]);
        // An unknown metric is only a warning, and the threshold form still works.
        let names_unknown_metric =
            settings.contains("sum(") && !metrics.keys().any(|metric| settings.contains(metric));
        let is_allowed_here = names_unknown_metric || settings.contains("metrics-name");
        let expected = is_allowed_here || (check["accepted"] == true) == check["quirk"].is_null();
        assert_eq!(accepts(check), expected, "{check}");
    }
}
