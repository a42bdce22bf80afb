//! Names and descriptions of metrics.

use syn::{Attribute, Lit, LitStr, Meta};

use crate::entries;
use crate::errors::Errors;

/// The runtime cuts a longer segment, which could merge two names.
const MAX_SEGMENT_BYTES: usize = 256;

pub(crate) fn check(name: &LitStr, errors: &mut Errors) {
    let text = name.value();
    if text.contains(char::is_control) {
        errors.at(name, "this name has a control character; remove it");
    } else if text.split('.').any(str::is_empty) {
        errors.at(
            name,
            "this name has an empty segment; write text between its dots, as in \"db.load\"",
        );
    } else if text
        .split('.')
        .any(|segment| segment.len() > MAX_SEGMENT_BYTES)
    {
        errors.at(
            name,
            format!("this name has a segment of over {MAX_SEGMENT_BYTES} bytes; shorten it"),
        );
    }
}

/// The first paragraph of a doc comment, on one line.
pub(crate) fn description(attrs: &[Attribute]) -> Option<String> {
    let comments: Vec<String> = attrs
        .iter()
        .filter_map(|attr| match &attr.meta {
            Meta::NameValue(doc) if doc.path.is_ident("doc") => match entries::literal(&doc.value)?
            {
                Lit::Str(text) => Some(text.value()),
                _ => None,
            },
            _ => None,
        })
        .collect();
    let lines = comments.iter().flat_map(|comment| {
        // The lines of a `/** */` comment often start with a star.
        let margin: &[char] = if comment.contains('\n') {
            &[' ', '\t', '*']
        } else {
            &[]
        };
        comment
            .split('\n')
            .map(move |line| line.trim_start_matches(margin).trim())
    });
    let paragraph: Vec<&str> = lines
        .skip_while(|line| line.is_empty())
        .take_while(|line| !line.is_empty())
        .collect();
    (!paragraph.is_empty()).then(|| paragraph.join(" "))
}
