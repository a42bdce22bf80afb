//! One Jolokia request. A GET path is turned into the JSON of a POST, and then both are read alike.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::cut::Limits;
use super::failure::Failure;
use crate::reporters::admin::object_name::ObjectName;

pub(super) enum Command {
    Version,
    Search(ObjectName),
    List,
    Read(ObjectName, Wanted),
    Write {
        name: ObjectName,
        attribute: String,
        value: String,
    },
    Exec {
        name: ObjectName,
        operation: String,
        arguments: Vec<String>,
    },
}

/// The attributes that a read asks for.
pub(super) enum Wanted {
    All,
    /// Answered with its bare value.
    One(String),
    /// A set, so that a long list costs no more than the attributes that there are.
    Several(BTreeSet<String>),
}

impl Wanted {
    pub(super) fn includes(&self, attribute: &str) -> bool {
        match self {
            Self::All => true,
            Self::One(name) => name == attribute,
            Self::Several(names) => names.contains(attribute),
        }
    }
}

/// The processing parameters that are understood. Others are skipped.
#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    pub(super) limits: Limits,
    pub(super) ignore_errors: bool,
    /// `mimeType=text/plain`, which counts only in the query string.
    pub(super) as_plain_text: bool,
}

impl Options {
    pub(super) fn set(&mut self, name: &str, value: &str) {
        // 0 means no limit.
        let limit = value.parse().ok().filter(|limit| *limit > 0);
        match name {
            "maxDepth" => self.limits.depth = limit,
            "maxCollectionSize" => self.limits.collection_size = limit,
            "maxObjects" => self.limits.objects = limit,
            "mimeType" => self.as_plain_text = value == "text/plain",
            "ignoreErrors" => self.ignore_errors = value.eq_ignore_ascii_case("true"),
            _ => {}
        }
    }
}

/// A request that has been checked, ready to run.
pub(super) struct Task {
    pub(super) command: Command,
    /// Descends into the answer.
    pub(super) path: Vec<String>,
    pub(super) options: Options,
}

impl Task {
    /// Also puts the type and name in `request` in their usual form, for the echo.
    pub(super) fn parse(request: &mut Json, mut options: Options) -> Result<Self, Failure> {
        if !request.is_object() {
            return Err(Failure::illegal("a request is a JSON object"));
        }
        if request
            .get("target")
            .is_some_and(|target| !target.is_null())
        {
            return Err(Failure::illegal(
                "this agent is not a proxy, and takes no `target`",
            ));
        }
        for (name, value) in request["config"].as_object().into_iter().flatten() {
            options.set(name, &as_text(value));
        }
        let kind = required(request, "type")?.to_ascii_lowercase();
        let command = match kind.as_str() {
            "version" => Command::Version,
            "list" => Command::List,
            "search" => Command::Search(object_name(request)?),
            "read" => Command::Read(object_name(request)?, wanted(&request["attribute"])),
            "write" => Command::Write {
                name: object_name(request)?,
                attribute: required(request, "attribute")?,
                value: argument(&request["value"])?,
            },
            "exec" => Command::Exec {
                name: object_name(request)?,
                operation: required(request, "operation")?,
                arguments: match &request["arguments"] {
                    Json::Null => Vec::new(),
                    Json::Array(values) => values.iter().map(argument).collect::<Result<_, _>>()?,
                    _ => return Err(Failure::illegal("`arguments` must be an array")),
                },
            },
            _ => {
                return Err(Failure::illegal(format!(
                    "the type {kind:?} is not one of version, list, search, read, write and exec"
                )));
            }
        };
        request["type"] = kind.into();
        let path = match request.get("path") {
            Some(Json::Array(steps)) => steps.iter().map(as_text).collect(),
            Some(Json::String(path)) => split_path(path),
            None | Some(Json::Null) => Vec::new(),
            _ => return Err(Failure::illegal("`path` must be a string or an array")),
        };
        Ok(Self {
            command,
            path,
            options,
        })
    }

    pub(super) fn changes_something(&self) -> bool {
        matches!(self.command, Command::Write { .. } | Command::Exec { .. })
    }
}

fn required(request: &Json, field: &str) -> Result<String, Failure> {
    let text = request[field].as_str().map(str::to_owned);
    text.ok_or_else(|| Failure::illegal(format!("the request needs `{field}` as a string")))
}

fn object_name(request: &mut Json) -> Result<ObjectName, Failure> {
    let name = ObjectName::parse(&required(request, "mbean")?).map_err(Failure::illegal)?;
    request["mbean"] = name.to_string().into();
    Ok(name)
}

fn wanted(attribute: &Json) -> Wanted {
    match attribute {
        Json::Null => Wanted::All,
        Json::Array(names) if names.is_empty() => Wanted::All,
        Json::Array(names) => Wanted::Several(names.iter().map(as_text).collect()),
        name => Wanted::One(as_text(name)),
    }
}

/// A string as it is, and anything else as JSON.
fn as_text(value: &Json) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// `""` and `[null]` are how clients write the empty string and null, even in a POST.
fn argument(value: &Json) -> Result<String, Failure> {
    match as_text(value) {
        text if value.is_null() || text == "[null]" => {
            Err(Failure::illegal("a value is missing or null"))
        }
        text if text == r#""""# => Ok(String::new()),
        text => Ok(text),
    }
}

/// Splits at slashes. `!` makes the next character ordinary.
fn split_path(path: &str) -> Vec<String> {
    let (mut steps, mut step) = (Vec::new(), String::new());
    let mut characters = path.chars();
    while let Some(c) = characters.next() {
        match c {
            '/' => steps.push(std::mem::take(&mut step)),
            '!' => step.extend(characters.next()),
            c => step.push(c),
        }
    }
    steps.push(step);
    steps.retain(|step| !step.is_empty());
    steps
}

/// The request that the path of a GET stands for.
pub(super) fn from_path(path: &str) -> Json {
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let mut steps = split_path(&path).into_iter();
    let kind = steps.next().unwrap_or("version".to_owned());
    let kind = kind.to_ascii_lowercase();
    let fields: &[&str] = match kind.as_str() {
        "search" => &["mbean"],
        "read" => &["mbean", "attribute"],
        "write" => &["mbean", "attribute", "value"],
        "exec" => &["mbean", "operation"],
        _ => &[],
    };
    let mut request = json!({ "type": kind });
    for (&field, step) in fields.iter().zip(&mut steps) {
        request[field] = match field {
            "attribute" if kind == "read" && step.contains(',') => step.split(',').collect(),
            _ => step.into(),
        };
    }
    if kind == "exec" {
        request["arguments"] = steps.collect();
    } else if steps.len() > 0 {
        let escaped = steps.map(|step| step.replace('!', "!!").replace('/', "!/"));
        request["path"] = escaped.collect::<Vec<_>>().join("/").into();
    }
    request
}
