//! The rules for names and labels, and the one escaper that keeps users' text on its log line.

use std::borrow::Cow;
use std::fmt;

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

/// Whether a terminal or a log parser would act on the character, or hide it, instead of showing
/// it: controls, line separators, marks that reorder text, and spaces without width. The joiners
/// U+200C and U+200D pass, because scripts and emoji need them.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}'
        )
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
}

/// The text with unprintable characters written as `\n`, `\t` or `\u{1b}`, so that a name
/// cannot forge a line of a log or act on a terminal.
///
/// ```
/// assert_eq!(metertree::report::one_line("a\nb"), r"a\nb");
/// ```
pub fn one_line(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_unprintable(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

/// Displays a label value bare if that is unambiguous on one line, and quoted otherwise.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let special = |c: char| is_unprintable(c) || c.is_whitespace() || "\"\\,={}".contains(c);
        if !self.0.is_empty() && !self.0.contains(special) {
            return f.write_str(self.0);
        }
        let text = self.0.replace('\\', r"\\").replace('"', "\\\"");
        write!(f, "\"{}\"", one_line(&text))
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
    fn only_unprintable_characters_are_escaped() {
        assert_eq!(one_line("计数 \"µs\" a\\b"), "计数 \"µs\" a\\b");
        assert_eq!(
            one_line("a\tb\r\n\u{1b}[2J\u{85}\u{2028}\u{202e}\u{200f}\u{2067}"),
            r"a\tb\r\n\u{1b}[2J\u{85}\u{2028}\u{202e}\u{200f}\u{2067}"
        );
    }

    #[test]
    fn awkward_values_are_quoted() {
        let shown = ["plain/é", "", "a b", "x\n\"y\""].map(|value| Quoted(value).to_string());
        assert_eq!(shown, ["plain/é", r#""""#, r#""a b""#, r#""x\n\"y\"""#]);
    }
}
