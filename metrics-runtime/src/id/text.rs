//! The rules for names, label keys and label values.

use std::fmt::{self, Write};

/// Label values and name segments are cut to this many bytes.
pub(crate) const MAX_TEXT_BYTES: usize = 256;

/// The label value, and the group, under which everything beyond a limit is counted.
pub(crate) const OVERFLOW: &str = "__overflow__";

#[inline]
pub(crate) fn cut(text: &str) -> &str {
    cut_to(text, MAX_TEXT_BYTES)
}

/// The longest start of `text` that has at most `max_bytes` and ends between characters.
#[inline]
pub(crate) fn cut_to(text: &str, max_bytes: usize) -> &str {
    if text.len() <= max_bytes {
        return text;
    }
    let start = (0..=max_bytes).rev().find_map(|end| text.get(..end));
    start.unwrap_or_default()
}

/// Makes any text a valid segment. Names given at run time are repaired rather than refused,
/// because metrics must not fail the program.
pub(crate) fn segment(text: &str) -> Box<str> {
    if text.is_empty() {
        "_".into()
    } else {
        cut(text).replace(char::is_control, "_").into()
    }
}

/// Makes any text an ASCII identifier.
pub(crate) fn label_key(text: &str) -> Box<str> {
    let mut key = cut(text).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if !key.starts_with(|c: char| !c.is_ascii_digit()) {
        key.insert(0, '_');
    }
    key.into()
}

/// Displays a label value bare if that is unambiguous on one line, and quoted otherwise.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let breaks_a_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        let special = |c: char| breaks_a_line(c) || c.is_whitespace() || "\"\\,={}".contains(c);
        if !self.0.is_empty() && !self.0.contains(special) {
            return f.write_str(self.0);
        }
        f.write_char('"')?;
        for c in self.0.chars() {
            if breaks_a_line(c) || matches!(c, '"' | '\\') {
                write!(f, "{}", c.escape_default())?;
            } else {
                f.write_char(c)?;
            }
        }
        f.write_char('"')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(cut(&"€".repeat(100)), "€".repeat(85));
    }

    #[test]
    fn invalid_names_are_repaired() {
        assert_eq!([&*segment(""), &*segment("a\nb c")], ["_", "a_b c"]);
        assert_eq!(
            [&*label_key(""), &*label_key("9.é"), &*label_key("a_1")],
            ["_", "_9__", "a_1"]
        );
    }

    #[test]
    fn awkward_values_are_quoted() {
        let shown = ["plain/é", "", "a b", "x\n\"y\""].map(|value| Quoted(value).to_string());
        assert_eq!(shown, ["plain/é", r#""""#, r#""a b""#, r#""x\n\"y\"""#]);
    }
}
