//! Threshold and composite rules.

use serde_json::Value;

use crate::alarm_replay::{accepts, check_cases, due, exceeds, items, point};

/// The right timetable of each rule where upstream has a defect.
fn corrected(case: &Value, quirk: &str) -> Vec<(&'static str, Value)> {
    let first = |minute| point(case, 0, minute);
    match quirk {
        "missing ranks are compared with 0" => {
            vec![(
                "a_rule",
                due(case, 0, 0, |m| {
                    items(first(m)).any(|rank| exceeds(rank, 9000.0))
                }),
            )]
        }
        "the threshold becomes 0" => {
            vec![("a_rule", due(case, 0, 0, |m| exceeds(first(m), 1000.5)))]
        }
        "&& never fires because the silences are out of phase" => {
            let slow = |m| exceeds(first(m), 1000.0);
            let bad = |m| !exceeds(point(case, 1, m), 7999.0);
            vec![
                ("both_rule", due(case, 1, 0, |m| slow(m) && bad(m))),
                ("either_rule", due(case, 1, 0, |m| slow(m) || bad(m))),
            ]
        }
        "the edit is ignored" => {
            let label = |m| if m < 2 { "404" } else { "500" };
            vec![(
                "a_rule",
                due(case, 0, 0, |m| exceeds(&first(m)[label(m)], 5.0)),
            )]
        }
        _ => panic!("no correction for: {quirk}"),
    }
}

#[test]
fn rules_notify_in_the_same_minutes() {
    // Upstream has no recovery in this form.
    check_cases("skywalking-alarm-window.json", corrected, |alarm| {
        alarm.recovery_time().is_none()
    });
}

#[test]
fn the_same_files_load() {
    for check in items(&crate::load("skywalking-alarm-window.json")["load_checks"]) {
        // A rule is never skipped, so its mistakes show. An unknown metric is a warning.
        let expected = check["accepted"] == true && check["quirk"] != "rule silently skipped";
        assert_eq!(accepts(check), expected, "{check}");
    }
}
