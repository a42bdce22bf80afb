//! Keeps users' text from breaking out of a log line.

use std::borrow::Cow;

/// Whether a terminal or a log parser would act on the character instead of showing it.
pub(crate) fn is_unprintable(character: char) -> bool {
    // Beyond the control characters: line and paragraph separators, and the marks that
    // reorder the text after them.
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with unprintable characters written as `\n`, `\t` or `\u{1b}`.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_unprintable(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

#[cfg(test)]
mod tests {
    use super::one_line;

    #[test]
    fn only_unprintable_characters_change() {
        assert_eq!(one_line("计数 \"µs\" a\\b"), "计数 \"µs\" a\\b");
        assert_eq!(
            one_line("a\tb\r\n\u{1b}[2J\u{85}\u{2028}\u{202e}"),
            r"a\tb\r\n\u{1b}[2J\u{85}\u{2028}\u{202e}"
        );
    }
}
