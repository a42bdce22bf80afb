//! Finds what a mistyped word was meant to be.

/// Longer text is cut in messages, and is never a misspelling.
const MAX_CHARS: usize = 120;

/// A word without letter case and without the marks that join words.
pub(super) fn normalize(word: &str) -> String {
    word.chars()
        .filter(|c| !matches!(c, '.' | '-' | '_'))
        .flat_map(char::to_lowercase)
        .collect()
}

/// A user's text between backticks, for a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", printable(text))
}

/// A user's text on one line, of bounded length, and with invisible characters spelt out.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars().take(MAX_CHARS) {
        match c {
            '"' | '\'' | '\\' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    if text.chars().nth(MAX_CHARS).is_some() {
        shown.push('…');
    }
    shown
}

/// The candidate that `word` most probably misspells, if any is close.
pub(crate) fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = normalize(word);
    let length = word.chars().count();
    if length > MAX_CHARS {
        return None;
    }
    candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::osa_distance(&word, &normalize(candidate)),
                candidate,
            )
        })
        .filter(|&(edits, _)| edits <= (length / 3).clamp(1, 3))
        .min_by_key(|&(edits, _)| edits)
        .map(|(_, candidate)| candidate)
}

/// The end of an error message that offers the nearest spelling; empty if there is none.
pub(crate) fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let offer = |near| format!("; did you mean {}?", quoted(near));
    nearest(word, candidates).map_or_else(String::new, offer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offers_only_close_words() {
        let keys = ["interval", "host", "port", "max_size"];
        assert_eq!(nearest("intervall", keys), Some("interval"));
        assert_eq!(nearest("hots", keys), Some("host"));
        assert_eq!(nearest("maxSize", keys), Some("max_size"));
        assert_eq!(nearest("colour", keys), None);
        assert_eq!(nearest("", keys), None);
    }

    #[test]
    fn quoted_text_stays_on_one_short_line() {
        assert_eq!(quoted("a\nb\u{1b}µ"), "`a\\nb\\u{1b}µ`");
        assert_eq!(quoted(&"x".repeat(9999)).chars().count(), MAX_CHARS + 3);
    }
}
