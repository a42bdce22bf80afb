//! Reads the rules of a rule file.

use super::filter::Listing;
use super::hooks::Hooks;
use super::rule::{Form, Rule};
use crate::Error;
use crate::settings::yaml::{Field, Node};
use crate::settings::{Settings, quoted, suggestion};

const PLAIN: &str = "rules";
const COMPOSITE: &str = "composite-rules";

/// The rules of a file, each with the field it came from, which knows its lines.
pub(super) fn rules(root: &Node) -> Result<Vec<(Rule, &Field)>, Error> {
    let mut rules = Vec::new();
    for section in fields(root, "expected sections such as `rules:`")? {
        let key = section.key.as_str();
        if key == PLAIN || key == COMPOSITE {
            for field in fields(&section.value, "expected rules by name, as in `slow_rule:`")? {
                rules.push((rule(field, key == COMPOSITE)?, field));
            }
        // A key that starts with `x-` only holds anchors for others to merge.
        } else if !Hooks::SECTIONS.contains(&key) && !key.starts_with("x-") {
            let hint = suggestion(
                key,
                [PLAIN, COMPOSITE]
                    .into_iter()
                    .chain(Hooks::SECTIONS.iter().copied()),
            );
            return Err(section.error(format!(
                "{} is not a section of a rule file{hint}",
                quoted(key)
            )));
        }
    }
    Ok(rules)
}

fn fields<'a>(node: &'a Node, expected: &str) -> Result<&'a [Field], Error> {
    node.as_map()
        .or(node.is_null().then_some(&[]))
        .ok_or_else(|| node.error(expected))
}

fn rule(field: &Field, is_composite: bool) -> Result<Rule, Error> {
    if field.value.as_map().is_none_or(<[_]>::is_empty) {
        let name = quoted(&field.key);
        return Err(field.error(format!(
            "expected the keys of the rule {name}, indented below it"
        )));
    }
    let keys = field.value.settings(&field.key);
    let no_data = keys.flag("no-data")?.unwrap_or(false);
    let form = form(&keys, is_composite, no_data);
    let rule = Rule {
        stat: keys.text("stat")?,
        count: whole_number(&keys, "count")?,
        no_data,
        period: whole_number(&keys, "period")?,
        silence: whole_number(&keys, "silence-period")?,
        observation: whole_number(&keys, "recovery-observation-period")?.unwrap_or(0),
        only_as_condition: keys.flag("only-as-condition")?.unwrap_or(false),
        include_names: listing(&keys, "include-names")?,
        exclude_names: listing(&keys, "exclude-names")?,
        include_labels: listing(&keys, "include-labels")?,
        exclude_labels: listing(&keys, "exclude-labels")?,
        message: message(field, &keys)?,
        tags: keys.map("tags")?.unwrap_or_default(),
        hooks: keys.list("hooks", ',')?.unwrap_or_default(),
        ..Rule::new(&field.key, form?)
    };
    keys.finish()?;
    Ok(rule)
}

fn form(keys: &Settings, is_composite: bool, no_data: bool) -> Result<Form, Error> {
    if is_composite {
        return keys
            .required("expression", Settings::text)
            .map(Form::Composite);
    }
    if keys.text("expression")?.is_some() {
        let threshold_keys = ["metrics-name", "op", "threshold"];
        return match threshold_keys.into_iter().find(|key| keys.contains(key)) {
            Some(key) => Err(keys.invalid(key, "a rule has either this key or `expression`")),
            None => keys
                .required("expression", Settings::text)
                .map(Form::Expression),
        };
    }
    if !keys.contains("metrics-name") && !keys.contains("op") && !keys.contains("threshold") {
        return Err(keys.missing("expression"));
    }
    let metric = keys.required("metrics-name", Settings::text)?;
    if no_data && !keys.contains("op") && !keys.contains("threshold") {
        return Ok(Form::NoData { metric });
    }
    let op = keys.text("op")?.ok_or_else(|| keys.missing("op"))?;
    // Text is taken as it is: splitting it would close the gap in `1,,3`.
    let threshold = keys.required("threshold", |keys, key| {
        keys.text(key)
            .or_else(|_| Ok(keys.list(key, ',')?.map(|items| items.join(","))))
    })?;
    Ok(Form::Threshold {
        metric,
        op,
        threshold,
    })
}

fn whole_number(keys: &Settings, key: &str) -> Result<Option<usize>, Error> {
    let parse = |text: String| {
        let why = || format!("{} is not a whole number of buckets", quoted(&text));
        text.trim().parse().map_err(|_| keys.invalid(key, why()))
    };
    keys.text(key)?.map(parse).transpose()
}

fn listing(keys: &Settings, key: &str) -> Result<Listing, Error> {
    let exact = keys.list(key, ',')?.unwrap_or_default();
    let regex = keys.text(&format!("{key}-regex"))?.unwrap_or_default();
    Ok(Listing {
        exact,
        // YAML ends a block of text with a line break, which nothing would match.
        regex: regex.trim_end_matches('\n').to_owned(),
    })
}

fn message(rule: &Field, keys: &Settings) -> Result<Option<String>, Error> {
    match rule.value.get("message") {
        Some(message) if message.as_map().is_some() => {
            Err(message.error("put the message in quotes: YAML takes a leading `{` for a map"))
        }
        _ => Ok(keys.text("message")?.filter(|text| !text.trim().is_empty())),
    }
}
