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
        let spell = |(at, word): (usize, &String)| match self.0 {
            "camelCase" if at == 0 => word.to_lowercase(),
            "camelCase" | "PascalCase" => {
                let (first, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
                first.to_uppercase() + &rest.to_lowercase()
            }
            case if case.starts_with(char::is_uppercase) => word.to_uppercase(),
            _ => word.to_lowercase(),
        };
        let words: Vec<_> = words(name).iter().enumerate().map(spell).collect();
        words.join(separator)
    }
}

/// An acronym is one word, as in `HTTPError`.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let ends_acronym = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        if at > 0 && letter.is_uppercase() && (!letters[at - 1].is_uppercase() || ends_acronym) {
            spaced.push('_');
        }
        spaced.push(*letter);
    }
    let words = spaced.split('_').filter(|word| !word.is_empty());
    words.map(str::to_owned).collect()
}
