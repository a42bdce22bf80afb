//! Maps users' text to the characters and lengths that a back end can hold.

use std::fmt::Write;

use crate::id::text::cut_to;

/// Rewrites text in the characters that a back end allows.
pub(crate) type Filter = fn(&str) -> String;

/// How one back end spells names.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    /// For one segment of a name. It never gives empty text.
    pub(crate) segment: Filter,
    /// A mark of 9 bytes and a suffix of up to 40 may follow.
    pub(crate) max_path_bytes: usize,
    pub(crate) needs_initial_letter: bool,
    /// Without tags, labels become further segments.
    pub(crate) tags: Option<TagRules>,
}

#[derive(Clone, Copy)]
pub(crate) struct TagRules {
    pub(crate) key: Filter,
    pub(crate) value: Filter,
    /// For key and value together.
    pub(crate) max_bytes: usize,
    /// What the back end makes of `key:value`, if it takes some different tags for the same.
    pub(crate) as_stored: Option<Filter>,
    /// Whether the tag `host` names the machine that reports.
    pub(crate) reserves_host: bool,
}

/// For the Datadog API and for DogStatsD.
pub(crate) const DATADOG: Dialect = Dialect {
    segment: datadog_segment,
    max_path_bytes: 150,
    needs_initial_letter: true,
    tags: Some(TagRules {
        key: datadog_key,
        value: datadog_tag,
        max_bytes: 199,
        as_stored: Some(datadog_stored_tag),
        reserves_host: true,
    }),
};

/// Datadog merges runs of underscores and trims them. Doing so here shows which names would clash.
fn datadog_segment(text: &str) -> String {
    let text = ascii(text, "");
    let words: Vec<&str> = text.split('_').filter(|word| !word.is_empty()).collect();
    if words.is_empty() {
        "none".to_owned()
    } else {
        words.join("_")
    }
}

/// Datadog drops all before a tag's first letter, which must not be in the value.
fn datadog_key(key: &str) -> String {
    let key = datadog_tag(key).replace(':', "_");
    match key.contains(char::is_alphabetic) {
        true => key,
        false => format!("key_{key}"),
    }
}

/// In lower case, from its first letter, and without underscores in a row or at the end.
fn datadog_stored_tag(tag: &str) -> String {
    let tag = tag.trim_start_matches(|c: char| !c.is_alphabetic());
    let words = Vec::from_iter(tag.split('_').filter(|word| !word.is_empty()));
    words.join("_").to_lowercase()
}

pub(crate) fn datadog_tag(text: &str) -> String {
    let text = text.replace(|c: char| !c.is_alphanumeric() && !"-:/.".contains(c), "_");
    match text.strip_suffix(':') {
        // A tag that ends in a colon is dropped.
        Some(start) => format!("{start}_"),
        None => non_empty(text),
    }
}

/// Keeps ASCII letters, digits and `also`, and turns other ASCII into `_`. The rest is spelt out
/// (`é` as `u00e9`), so that names in other scripts stay apart.
pub(crate) fn ascii(text: &str, also: &str) -> String {
    let mut spelt = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii_alphanumeric() || also.contains(c) {
            spelt.push(c);
        } else if c.is_ascii() {
            spelt.push('_');
        } else {
            let _ = write!(spelt, "u{:04x}", u32::from(c));
        }
    }
    non_empty(spelt)
}

/// Flink's filter for Graphite and Ganglia: no quotes, and a hyphen for a dot or a run of blanks.
pub(crate) fn hyphenate(text: &str) -> String {
    let mut spelt = String::with_capacity(text.len());
    let mut after_blank = false;
    for c in text.chars().filter(|c| *c != '"') {
        match c {
            c if c.is_whitespace() && after_blank => {}
            c if c.is_whitespace() || c == '.' => spelt.push('-'),
            c => spelt.push(c),
        }
        after_blank = c.is_whitespace();
    }
    non_empty(spelt)
}

pub(crate) fn non_empty(text: String) -> String {
    if text.is_empty() { "_".into() } else { text }
}

/// Text that is too long keeps its start, and ends in a mark of the whole.
pub(crate) fn shorten(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let mark = mark(text);
    let start = cut_to(text, max_bytes.saturating_sub(mark.len() + 1));
    format!("{}_{mark}", start.trim_end_matches(['.', '_']))
}

/// Eight hex digits that stand for `text`: the 32-bit FNV-1a hash of its bytes and a final 0xff.
/// Back ends store series under names that contain it, so it must never change.
pub(crate) fn mark(text: impl AsRef<str>) -> String {
    let bytes = text.as_ref().bytes().chain([0xff]);
    let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:08x}", bytes.fold(0x811c_9dc5, step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_those_of_the_first_release() {
        assert_eq!(mark("shop.é"), "bd7ac5da");
    }

    #[test]
    fn long_texts_stay_apart_and_within_the_limit() {
        let [a, b] = ["a", "b"].map(|end| shorten(&("€".repeat(50) + end), 40));
        assert!(a != b && a.len() <= 40 && a.starts_with("€€€"), "{a} {b}");
    }

    #[test]
    fn datadog_spelling_is_what_datadog_would_keep() {
        let segments = ["From<u8>", "__a  b__", "é", "?"].map(datadog_segment);
        assert_eq!(segments, ["From_u8", "a_b", "u00e9", "none"]);
        let tags = ["a b,c|d\n", "é/1:2", "a:", ""].map(datadog_tag);
        assert_eq!(tags, ["a_b_c_d_", "é/1:2", "a_", "_"]);
    }

    #[test]
    fn runs_of_blanks_become_one_hyphen() {
        assert_eq!(hyphenate("a \t\"b\".c\n"), "a-b-c-");
    }
}
