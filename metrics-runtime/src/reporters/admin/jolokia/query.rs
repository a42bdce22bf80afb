//! The requests that only look: `search`, `list` and `read`.

use serde_json::{Map, Value as Json, json};

use super::bean::{Bean, Beans};
use super::command::{Options, Wanted};
use super::failure::Failure;
use crate::reporters::admin::object_name::ObjectName;

pub(super) fn find<'a>(beans: &'a Beans, name: &ObjectName) -> Result<&'a Bean, Failure> {
    (beans.get(name)).ok_or_else(|| Failure::no_object(format!("there is no object {name}")))
}

pub(super) fn search(beans: &Beans, pattern: &ObjectName) -> Json {
    let names = beans.keys().filter(|name| pattern.matches(name));
    names.map(ToString::to_string).collect()
}

/// Domains, their objects, and what each offers, from `path` down.
pub(super) fn list(beans: &Beans, path: &[String], max_depth: Option<usize>) -> Json {
    let only = |at: usize| path.get(at).filter(|step| *step != "*");
    // Keys may be asked for in any order.
    let only_properties = only(1).map(|properties| ObjectName::parse(&format!("d:{properties}")));
    let only_properties = only_properties.map(|name| name.map(|name| name.properties()).ok());
    let shows_objects = max_depth.is_none_or(|depth| depth.saturating_add(path.len()) > 2);

    let mut domains = json!({});
    for (name, bean) in beans {
        let properties = name.properties();
        if only(0).is_none_or(|domain| domain == name.domain())
            && (only_properties.as_ref()).is_none_or(|only| only.as_ref() == Some(&properties))
        {
            domains[name.domain()][properties] = match shows_objects {
                true => bean.info(),
                false => Json::Null,
            };
        }
    }
    let mut path = path.to_vec();
    if let Some(Some(properties)) = only_properties {
        path[1] = properties;
    }
    let mut found = descend(domains, &path).unwrap_or_else(|| json!({}));
    if let Some(depth) = max_depth {
        truncate(&mut found, depth);
    }
    found
}

/// Puts `"1"` in place of whatever lies below `depth` levels of keys, as Jolokia does.
fn truncate(value: &mut Json, depth: usize) {
    match value {
        Json::Object(entries) if depth > 0 => {
            entries
                .values_mut()
                .for_each(|inner| truncate(inner, depth - 1));
        }
        Json::Object(_) | Json::Null => *value = "1".into(),
        _ => {}
    }
}

pub(super) fn read(
    beans: &Beans,
    name: &ObjectName,
    wanted: &Wanted,
    options: Options,
) -> Result<Json, Failure> {
    if !name.is_pattern() {
        let bean = find(beans, name)?;
        return match wanted {
            Wanted::One(attribute) => read_one(bean, attribute, options),
            Wanted::Several(names) => read_each(bean, names.iter().map(String::as_str), options),
            Wanted::All => read_each(bean, bean.attribute_names(), options),
        };
    }

    let mut matching = beans.iter().filter(|(own, _)| name.matches(own)).peekable();
    if matching.peek().is_none() {
        return Err(Failure::no_object(format!("no object matches {name}")));
    }
    let mut by_object = Map::new();
    for (own, bean) in matching {
        let mut attributes = bean.attribute_names();
        attributes.retain(|own| wanted.includes(own));
        if !attributes.is_empty() {
            by_object.insert(own.to_string(), read_each(bean, attributes, options)?);
        }
    }
    if by_object.is_empty() {
        let why = format!("no object that matches {name} has such an attribute");
        return Err(Failure::illegal(why));
    }
    Ok(by_object.into())
}

fn read_one(bean: &Bean, attribute: &str, options: Options) -> Result<Json, Failure> {
    bean.read(attribute)
        .or_else(|failure| match options.ignore_errors {
            true => Ok(format!("ERROR: {} ({})", failure.message, failure.exception).into()),
            false => Err(failure),
        })
}

fn read_each<'a>(
    bean: &Bean,
    attributes: impl IntoIterator<Item = &'a str>,
    options: Options,
) -> Result<Json, Failure> {
    let entry = |attribute| Ok((attribute, read_one(bean, attribute, options)?));
    attributes.into_iter().map(entry).collect()
}

/// The part of `value` that `path` leads to. A `*` keeps its level, and goes on in every entry.
pub(super) fn descend(value: Json, path: &[String]) -> Option<Json> {
    let Some((step, rest)) = path.split_first() else {
        return Some(value);
    };
    match value {
        Json::Object(entries) if step == "*" => {
            let inner = |(key, value)| Some((key, descend(value, rest)?));
            let kept: Map<String, Json> = entries.into_iter().filter_map(inner).collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        Json::Array(items) if step == "*" => {
            let kept = Vec::from_iter(items.into_iter().filter_map(|item| descend(item, rest)));
            (!kept.is_empty()).then(|| kept.into())
        }
        Json::Object(mut entries) => descend(entries.remove(step)?, rest),
        Json::Array(items) => descend(items.into_iter().nth(step.parse().ok()?)?, rest),
        _ => None,
    }
}
