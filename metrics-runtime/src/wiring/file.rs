//! Takes the keys under `metrics` from YAML, flat, nested or mixed.

use std::path::Path;

use super::sources::Findings;
use crate::Error;
use crate::settings::yaml::{Field, Source};
use crate::settings::{Entry, nearest, quoted};

pub(super) fn load(path: &Path, findings: &mut Findings) -> Result<Vec<Entry>, Error> {
    let entries = entries(Source::read(path)?, findings)?;
    if entries.is_empty() {
        let notice = format!("{} has no keys under `metrics`", path.display());
        findings.notices.push(notice);
    }
    Ok(entries)
}

pub(super) fn parse(text: &str, findings: &mut Findings) -> Result<Vec<Entry>, Error> {
    entries(Source::from_text(text)?, findings)
}

fn entries(mut source: Source, findings: &mut Findings) -> Result<Vec<Entry>, Error> {
    source.text = quote_stars(&source.text);
    let root = source.parse()?;
    if root.as_map().is_none() && !root.is_null() {
        return Err(root.error("expected lines of the form `key: value`, with the space"));
    }
    let fields = root.as_map().unwrap_or_default();
    let mut entries = Vec::new();
    for field in fields.iter().filter(|field| section(field) == "metrics") {
        field.flatten("", &mut entries);
    }
    let misspelt = |field: &&Field| {
        section(field) != "metrics" && nearest(section(field), ["metrics"]).is_some()
    };
    if let Some(field) = fields.iter().find(misspelt) {
        let why = format!("{} is ignored; did you mean `metrics`?", quoted(&field.key));
        findings.notices.push(field.error(why).to_string());
    }
    let before = std::iter::once(None).chain(fields.iter().map(Some));
    for (field, before) in fields.iter().zip(before) {
        if has_lost_indentation(field, before) {
            let key = quoted(&field.key);
            let why = format!("{key} is ignored, because it is not under `metrics`; indent it?");
            findings.notices.push(field.error(why).to_string());
        }
    }
    Ok(entries)
}

/// Other keys may be the program's own, so this takes one that looks like ours, or that follows
/// a heading of ours which it has left empty.
fn has_lost_indentation(field: &Field, before: Option<&Field>) -> bool {
    let flat = |field: &Field| {
        let mut entries = Vec::new();
        field.flatten("", &mut entries);
        entries
    };
    let gives_type = || {
        let is_type = |entry: &Entry| entry.key.ends_with(".type") || entry.key.ends_with(".class");
        flat(field).iter().any(is_type)
    };
    let above = (before.filter(|before| section(before) == "metrics"))
        .and_then(|before| flat(before).pop());
    let is_heading = |entry: &Entry| {
        let rest = entry.key.strip_prefix("metrics").unwrap_or_default();
        entry.is_blank() && matches!(rest, "" | ".reporter" | ".alarms" | ".scope" | ".task")
    };
    match section(field) {
        "metrics" => false,
        "reporter" | "reporters" if gives_type() => true,
        "reporter" | "reporters" | "alarms" | "disable" | "shutdown-timeout"
        | "report-on-signals" => above.is_some(),
        _ => above.as_ref().is_some_and(is_heading),
    }
}

fn section(field: &Field) -> &str {
    field.key.split('.').next().unwrap_or_default()
}

/// Flink's `flink-conf.yaml` is not quite YAML: scope formats and filters there start with a
/// bare `*`, which YAML takes for an alias. Quotes those values on flat `metrics.` lines.
fn quote_stars(text: &str) -> String {
    let has_anchors = text.contains(" &");
    let quote = |line: &str| {
        let (key, value) = line.split_once(": ")?;
        let value = value.split(" #").next()?.trim();
        let name = value.strip_prefix('*')?;
        let may_be_alias = has_anchors
            && name.starts_with(char::is_alphanumeric)
            && !name.contains([':', '*', ',', ';']);
        (key.starts_with("metrics.") && !may_be_alias)
            .then(|| format!("{key}: '{}'", value.replace('\'', "''")))
    };
    let lines = text
        .split('\n')
        .map(|line| quote(line).unwrap_or_else(|| line.to_owned()));
    lines.collect::<Vec<_>>().join("\n")
}
