//! Names and descriptions of metrics.

use syn::{Attribute, Lit, LitStr};

use crate::entries;
use crate::errors::Errors;

/// The runtime cuts a longer segment, which could merge two names.
const MAX_SEGMENT_BYTES: usize = 256;

pub(crate) fn check(name: &LitStr, errors: &mut Errors) {
    let text = name.value();
    let problem = if text.contains(char::is_control) {
        "a control character; remove it".to_owned()
    } else if text.split('.').any(str::is_empty) {
        "an empty segment; write text between its dots, as in \"db.load\"".to_owned()
    } else if text.split('.').any(|each| each.len() > MAX_SEGMENT_BYTES) {
        format!("a segment of over {MAX_SEGMENT_BYTES} bytes; shorten it")
    } else {
        return;
    };
    errors.at(name, format!("this name has {problem}"));
}

/// The first paragraph of a doc comment, on one line.
pub(crate) fn description(attrs: &[Attribute]) -> Option<String> {
    let comment =
        |attr: &Attribute| match entries::literal(&attr.meta.require_name_value().ok()?.value)? {
            Lit::Str(text) if attr.path().is_ident("doc") => Some(text.value()),
            _ => None,
        };
    let comments: Vec<String> = attrs.iter().filter_map(comment).collect();
    let lines = comments.iter().flat_map(|comment| {
        // The lines of a `/** */` comment often start with a star.
        let is_margin = |c| comment.contains('\n') && matches!(c, ' ' | '\t' | '*');
        (comment.split('\n')).map(move |line| line.trim_start_matches(is_margin).trim())
    });
    let paragraph: Vec<&str> = lines
        .skip_while(|line| line.is_empty())
        .take_while(|line| !line.is_empty())
        .collect();
    (!paragraph.is_empty()).then(|| paragraph.join(" "))
}
