//! Finds rows in the lines of a log, whatever a logger has put round them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::cursor::Cursor;
use crate::data::{Row, RowError};

/// How often a row may be wrapped in JSON. Docker round `tracing-subscriber` makes three.
const MAX_WRAPPINGS: usize = 8;
/// How many places of one line are tried in vain, so that no line takes quadratic time.
const MAX_ATTEMPTS: usize = 16;

/// How a reporter begins each row.
const START: &str = r#"{"v":1,"time":""#;
/// Every row has this key, and few lines of other programs do.
const MARK: &str = "interval_s";

type Found<'f> = &'f mut dyn FnMut(Result<Row<'_>, RowError>);

impl Row<'_> {
    /// Calls `found` for each row in one line of a log, and for each that is damaged. A row may
    /// stand behind a prefix, or inside JSON such as Docker's or `tracing-subscriber`'s. The
    /// program's other lines give nothing.
    ///
    /// ```
    /// use metertree::data::Row;
    ///
    /// let line = r#"INFO metertree: {"v":1,"time":"2026-03-01T09:01:00Z","interval_s":60,"name":"hits","kind":"counter","count":3}"#;
    /// let mut counts = Vec::new();
    /// Row::find_in(line, |row| counts.push(row.unwrap().count()));
    /// assert_eq!(counts, [Some(3)]);
    /// ```
    pub fn find_in(line: &str, mut found: impl FnMut(Result<Row<'_>, RowError>)) {
        search(line, 0, &mut found);
    }
}

fn search(text: &str, wrappings: usize, found: Found<'_>) {
    if wrappings > MAX_WRAPPINGS {
        return found(Err(RowError::invalid(format_args!(
            "it nests in more than {MAX_WRAPPINGS} levels of JSON"
        ))));
    }
    let start = if text.starts_with(START) {
        Some(0)
    } else {
        text.find(START)
    };
    match start {
        Some(start) => plain_rows(&text[start..], found),
        None if text.contains(MARK) => wrapped_rows(text, wrappings, found),
        None if is_part_of_row(text) => found(Err(RowError::torn())),
        None => {}
    }
}

/// Reads rows as a reporter wrote them, of which a line has several if a line break was lost.
fn plain_rows(mut text: &str, found: Found<'_>) {
    let mut failures = 0;
    while failures < MAX_ATTEMPTS {
        let mut json = Cursor::new(text);
        let outcome = Row::read(&mut json);
        let read = if outcome.is_ok() {
            json.position()
        } else {
            START.len()
        };
        let rest = &text[read..];
        let next = (rest.len() > START.len())
            .then(|| rest.find(START))
            .flatten();
        failures += usize::from(outcome.is_err());
        match outcome {
            Err(_) if next.is_some() => found(Err(RowError::torn())),
            // Another program's JSON may begin in the same way.
            Err(error) if !error.is_torn() && !text.contains(MARK) => {}
            outcome => found(outcome),
        }
        let Some(next) = next else { return };
        text = &rest[next..];
    }
}

/// Searches each JSON object or string in the text that holds the mark.
fn wrapped_rows(text: &str, wrappings: usize, found: Found<'_>) {
    let mut is_explained = false;
    let mut tell = |row: Result<Row<'_>, RowError>| {
        is_explained = true;
        found(row);
    };
    let (mut rest, mut failures) = (text, 0);
    while let Some(start) = rest.find(['{', '"']).filter(|_| failures < MAX_ATTEMPTS) {
        rest = &rest[start..];
        match <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest)) {
            Ok(json) => {
                unwrap(json.get(), wrappings, &mut tell);
                rest = &rest[json.get().len()..];
            }
            Err(_) => (rest, failures) = (&rest[1..], failures + 1),
        }
    }
    if !is_explained && is_part_of_row(text) {
        found(Err(RowError::torn()));
    }
}

/// Takes one valid JSON value.
fn unwrap(json: &str, wrappings: usize, found: Found<'_>) {
    if !json.contains(MARK) {
        return;
    }
    if json.starts_with('"') {
        if let Ok(text) = serde_json::from_str::<String>(json) {
            search(&text, wrappings + 1, found);
        }
    } else if let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) {
        if !(fields.contains_key("v") && fields.contains_key(MARK)) {
            let inner = fields.values().map(|value| value.get());
            inner
                .filter(|json| json.contains(MARK))
                .for_each(|json| search(json, wrappings + 1, found));
        } else if fields
            .get("labels")
            .is_some_and(|labels| labels.get().starts_with('"'))
        {
            found(Row::parse(&from_log_fields(&fields)));
        } else {
            // A tool has changed its order or its spaces, or it is of a later version.
            found(Row::parse(json));
        }
    }
}

/// The row that `format: fields` wrote as a log record, in which all that nests is JSON text.
fn from_log_fields(fields: &BTreeMap<String, &RawValue>) -> String {
    const NESTING: [&str; 7] = [
        "labels",
        "variables",
        "value",
        "rates",
        "windows",
        "slowest",
        "scaled",
    ];
    let field = |(key, value): (&String, &&RawValue)| {
        let inner = NESTING
            .contains(&&**key)
            .then(|| serde_json::from_str::<String>(value.get()).ok());
        let value = inner.flatten().unwrap_or_else(|| value.get().into());
        format!("{}:{value}", serde_json::Value::from(&**key))
    };
    format!(
        "{{{}}}",
        fields.iter().map(field).collect::<Vec<_>>().join(",")
    )
}

/// Whether text that holds no whole row has the start or the end of one, perhaps escaped.
fn is_part_of_row(text: &str) -> bool {
    let text = text.trim();
    if !text.contains('"') {
        return false;
    }
    let is_escaped = text.contains('\\');
    let plain = if is_escaped {
        Cow::from(text.replace('\\', ""))
    } else {
        text.into()
    };
    let has = |parts: [&str; 2]| parts.iter().all(|part| plain.contains(part));
    let has_start =
        has([r#","interval_s":"#, r#"{"v":"#]) || (plain.len() > 3 && START.starts_with(&*plain));
    let has_end =
        has([r#"","seq":"#, r#","reporter":""#]) || has([r#"},"kind":""#, r#","total":"#]);
    (has_start || has_end) && (is_escaped || serde_json::from_str::<&RawValue>(text).is_err())
}
