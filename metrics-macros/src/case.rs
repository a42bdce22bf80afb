//! The spellings of `rename_all`, under the names that serde gives them.

use syn::{Expr, Lit};

use crate::entries;

/// Each name is an example of itself.
const NAMES: [&str; 8] = [
    "lowercase",
    "UPPERCASE",
    "PascalCase",
    "camelCase",
    "snake_case",
    "SCREAMING_SNAKE_CASE",
    "kebab-case",
    "SCREAMING-KEBAB-CASE",
];

pub(crate) struct Case(&'static str);

impl Case {
    pub(crate) fn named(value: &Expr) -> Option<Self> {
        let Lit::Str(name) = entries::literal(value)? else {
            return None;
        };
        NAMES
            .into_iter()
            .find(|each| *each == name.value())
            .map(Self)
    }

    pub(crate) fn expected() -> String {
        format!("one of \"{}\"", NAMES.join("\", \""))
    }

    pub(crate) fn apply(&self, name: &str) -> String {
        let separator = self.0.matches(['_', '-']).next().unwrap_or_default();
        let spell = |(at, word): (usize, &str)| match self.0 {
            "camelCase" if at == 0 => word.to_lowercase(),
            "camelCase" | "PascalCase" => {
                let (first, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
                first.to_uppercase() + &rest.to_lowercase()
            }
            case if case.starts_with(char::is_uppercase) => word.to_uppercase(),
            _ => word.to_lowercase(),
        };
        let name = with_underscores(name);
        let words = name.split('_').filter(|word| !word.is_empty());
        Vec::from_iter(words.enumerate().map(spell)).join(separator)
    }
}

/// Puts `_` between words that have none. An acronym is one word, as in `HTTPError`.
pub(crate) fn with_underscores(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let ends_acronym = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        let may_start_word = letter.is_uppercase() && at > 0 && letters[at - 1] != '_';
        if may_start_word && (!letters[at - 1].is_uppercase() || ends_acronym) {
            spaced.push('_');
        }
        spaced.push(*letter);
    }
    spaced
}
