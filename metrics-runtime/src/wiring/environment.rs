//! Maps `METERTREE_*` variables to keys.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use super::sources::Findings;
use crate::clock::cycles::{self, Preference};
use crate::settings::{Entry, Origin, Raw, nearest, printable};

pub(super) const CONFIG: &str = "METERTREE_CONFIG";
const PREFIX: &str = "METERTREE_";

/// The first words that lead to keys. Other variables are not ours: Kubernetes, for one,
/// defines `METERTREE_PORT` for a service of that name.
const SECTIONS: [&str; 7] = [
    "REPORTER",
    "REPORTERS",
    "INTERVAL",
    "SHUTDOWN",
    "SCOPE",
    "TASK",
    "ALARMS",
];

pub(super) fn config_file() -> Option<PathBuf> {
    let path = std::env::var_os(CONFIG).filter(|path| !path.is_empty());
    path.map(PathBuf::from)
}

/// The entries that `variables` stand for. `earlier` tells which reporters exist.
pub(super) fn overrides(
    variables: impl Iterator<Item = (OsString, OsString)>,
    earlier: &[Entry],
    findings: &mut Findings,
) -> Vec<Entry> {
    let variables: BTreeMap<String, OsString> = variables
        .filter(|(_, value)| !value.is_empty())
        .filter_map(|(name, value)| Some((name.to_str()?.strip_prefix(PREFIX)?.to_owned(), value)))
        .collect();
    let reporters = reporter_names(variables.keys(), earlier);
    let mut entries = Vec::new();
    for (name, value) in variables {
        let section = name.split('_').next().unwrap_or_default();
        if cycles::SWITCH.strip_prefix(PREFIX) == Some(&name) {
            // No key: the first timed call reads it, and may come before the start.
            if Preference::parse(&value).is_none() {
                let notice = "is ignored; expected `auto`, `system` or `cycles`";
                (findings.notices).push(format!("{} {notice}", cycles::SWITCH));
            }
            continue;
        }
        if !SECTIONS.contains(&section) && name != "REPORT_ON_SIGNALS" {
            let near = nearest(section, SECTIONS.into_iter().chain(["CONFIG"]));
            if let Some(near) = near.filter(|_| name != "CONFIG") {
                let name = printable(&name);
                let notice = format!("{PREFIX}{name} is ignored; did you mean {PREFIX}{near}?");
                findings.notices.push(notice);
            }
            continue;
        }
        let origin = Origin::Environment(format!("{PREFIX}{name}"));
        match value.into_string() {
            Ok(text) => entries.push(Entry {
                section_len: 0,
                key: key_of(&name, &reporters),
                value: Raw::Text(text),
                origin,
            }),
            Err(_) => findings
                .errors
                .push(origin.error(None, "the value is not Unicode")),
        }
    }
    entries
}

/// The reporters configured so far, and those to which a variable gives a type.
fn reporter_names<'a>(
    variables: impl Iterator<Item = &'a String>,
    earlier: &[Entry],
) -> BTreeSet<String> {
    let configured = earlier.iter().filter_map(|entry| {
        let rest = entry.key.strip_prefix("metrics.reporter.")?;
        rest.split('.').next().map(str::to_owned)
    });
    let mut names: BTreeSet<String> = configured.collect();
    for variable in variables.filter_map(|name| name.strip_prefix("REPORTER_")) {
        let suffixes = ["_TYPE", "_FACTORY_CLASS", "_CLASS"];
        let typed = suffixes
            .iter()
            .find_map(|suffix| variable.strip_suffix(suffix));
        if let Some(typed) = typed.filter(|typed| names.iter().all(|name| spelt(name) != *typed)) {
            names.insert(typed.to_lowercase());
        }
    }
    names
}

fn key_of(variable: &str, reporters: &BTreeSet<String>) -> String {
    let dotted = |words: &str| words.to_lowercase().replace('_', ".");
    let in_reporter = variable.strip_prefix("REPORTER_").and_then(|rest| {
        let matches = reporters
            .iter()
            .filter_map(|name| Some((name, rest.strip_prefix(&spelt(name))?.strip_prefix('_')?)));
        matches.min_by_key(|(_, key)| key.len())
    });
    match in_reporter {
        Some((name, key)) => format!("metrics.reporter.{name}.{}", dotted(key)),
        None => format!("metrics.{}", dotted(variable)),
    }
}

/// A reporter's name as it appears in a variable's.
fn spelt(name: &str) -> String {
    name.to_uppercase().replace('-', "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_known_name_takes_a_variable() {
        let earlier = ["metrics.reporter.my.type", "metrics.reporter.my-File.type"]
            .map(|key| Entry::in_code(key, Raw::Text("log".into())));
        let variables = [
            "METERTREE_PORT",
            "METERTREE_REPORTER_MY_FILE_ROTATE_SIZE",
            "METERTREE_REPORTER_MY_FORMAT",
            "METERTREE_REPORTER_NEW_ONE_PATH",
            "METERTREE_REPORTER_NEW_ONE_TYPE",
        ];
        let variables = variables.into_iter().map(|name| (name.into(), "x".into()));
        let entries = overrides(variables, &earlier, &mut Findings::default());
        let keys: Vec<&str> = entries.iter().map(|entry| &*entry.key).collect();
        let expected = [
            "metrics.reporter.my-File.rotate.size",
            "metrics.reporter.my.format",
            "metrics.reporter.new_one.path",
            "metrics.reporter.new_one.type",
        ];
        assert_eq!(keys, expected);
    }
}
