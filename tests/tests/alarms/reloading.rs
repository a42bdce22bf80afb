//! Edits to the rule file while it is in use.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use metertree::alarm::{Alarms, Rule};
use tempfile::TempDir;

use crate::{NOTHING, Rig, logged};

fn deep(threshold: u32) -> String {
    format!(
        "rules:\n  deep: {{metrics-name: depth, op: '>', threshold: {threshold}, period: 3, count: 3}}\n"
    )
}

/// Has run for three minutes, so `deep` has just fired.
fn firing_rig() -> (Rig, PathBuf, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rules.yml");
    fs::write(&path, deep(1)).unwrap();
    let mut rig = Rig::with(Alarms::new().file(&path).log(false));
    rig.root.gauge("depth").set(5);
    assert_eq!(
        [rig.check().len(), rig.check().len(), rig.check().len()],
        [0, 0, 1]
    );
    (rig, path, folder)
}

#[test]
fn an_unchanged_rule_keeps_its_window_and_silence() {
    let (mut rig, path, _folder) = firing_rig();
    fs::write(
        path,
        format!(
            "# A comment.\n{}  new: {{expression: max(depth) > 0, silence-period: 9}}",
            deep(1)
        ),
    )
    .unwrap();
    (0..4).for_each(|_| _ = rig.check());
    assert_eq!(rig.history(), ["3 deep", "4 new", "7 deep"]);
}

#[test]
fn an_edited_rule_recovers_only_once_its_window_is_full() {
    for (threshold, expected) in [(9, "6 -deep"), (2, "6 deep")] {
        let (mut rig, path, _folder) = firing_rig();
        fs::write(path, deep(threshold)).unwrap();
        (0..4).for_each(|_| _ = rig.check());
        assert_eq!(rig.history(), ["3 deep", expected]);
    }
}

#[test]
fn a_removed_rule_recovers_before_the_next_check() {
    let (mut rig, path, _folder) = firing_rig();
    fs::write(path, "rules: {}").unwrap();
    rig.pass(Duration::from_secs(5));
    assert_eq!(rig.firing(), NOTHING);
    assert_eq!(rig.history(), ["3 deep", "3 -deep"]);
}

#[test]
fn a_bad_file_is_reported_once_and_leaves_the_rules_running() {
    let (mut rig, path, _folder) = firing_rig();
    let misspelt = deep(1).replace("period", "perod");
    for (text, error) in [
        (Some(&*misspelt), "rules.yml:2:"),
        (Some(""), "is empty"),
        (None, "cannot read"),
    ] {
        text.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text))
            .unwrap();
        rig.check();
        rig.check();
        let lines = logged();
        assert!(
            matches!(&lines[..], [line] if line.contains(error)),
            "{lines:?}"
        );
    }
    fs::write(&path, deep(1)).unwrap();
    rig.check();
    assert!(logged()[0].contains("reloaded"));
    rig.check();
    assert_eq!(rig.history(), ["3 deep", "7 deep", "11 deep"]);
}

#[test]
fn the_configuration_adds_its_file_to_the_rules_from_code() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("metrics.yml");
    fs::write(
        &config,
        "metrics.alarms: {file: rules.yml, bucket: 20 s, log: false}",
    )
    .unwrap();
    fs::write(folder.path().join("rules.yml"), deep(1)).unwrap();
    let alarms = Alarms::new().rule(Rule::composite("echo", "deep"));
    let mut rig = Rig::configured(alarms, |builder, _, _| builder.file(&config));
    rig.root.gauge("depth").set(5);
    (0..3).for_each(|_| rig.pass(Duration::from_secs(20)));
    assert_eq!(logged(), NOTHING);
    assert_eq!(rig.history(), ["1 deep", "1 echo"]);
}
