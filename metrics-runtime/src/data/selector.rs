//! Picks series by name and labels.

use std::fmt;
use std::str::FromStr;

use super::SeriesId;
use crate::error::Error;

/// A pattern over dotted names, with optional labels: `shop.*{table=user}`.
///
/// `*` stands for any run of characters, dots included, in the name and in label values. A label
/// may also be a variable of the series' groups. Quote a value that holds a comma or outer spaces.
///
/// ```
/// use metertree::data::Selector;
///
/// let registry = metertree::Registry::new();
/// registry.root().counter("shop.orders").inc();
/// let shop: Selector = "shop.*".parse()?;
/// assert_eq!(registry.snapshot().iter().filter(|series| shop.matches(series.id())).count(), 1);
/// # Ok::<(), metertree::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selector {
    name: String,
    labels: Vec<(String, String)>,
}

impl Selector {
    const MAX_BYTES: usize = 4096;

    /// Whether the series fits the pattern.
    pub fn matches(&self, id: &SeriesId) -> bool {
        let variable = |key: &str| Some(id.variables().find(|variable| variable.0 == key)?.1);
        self.matches_name(id.name())
            && self.matches_labels(|key| id.label(key).or_else(|| variable(key)))
    }

    pub(super) fn matches_name(&self, name: &str) -> bool {
        glob_matches(&self.name, name)
    }

    pub(super) fn matches_labels<'a>(&self, value_of: impl Fn(&str) -> Option<&'a str>) -> bool {
        (self.labels.iter())
            .all(|(key, pattern)| value_of(key).is_some_and(|value| glob_matches(pattern, value)))
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > Self::MAX_BYTES {
            return Err(Error::new(format!(
                "a selector may have at most {} bytes",
                Self::MAX_BYTES
            )));
        }
        let invalid = |why| Error::new(format!("{text:?} is not a selector: {why}"));
        let (name, labels) = match text.split_once('{') {
            None => (text, ""),
            Some((name, rest)) => (
                name,
                rest.trim_end()
                    .strip_suffix('}')
                    .ok_or_else(|| invalid("it must end with `}`"))?,
            ),
        };
        match name.trim() {
            "" => Err(invalid("it has no name; use `*` for all")),
            name => Ok(Self {
                name: name.to_owned(),
                labels: parse_labels(labels).map_err(invalid)?,
            }),
        }
    }
}

fn parse_labels(mut rest: &str) -> Result<Vec<(String, String)>, &'static str> {
    let mut labels = Vec::new();
    while !rest.trim().is_empty() {
        let (key, after) = rest.split_once('=').ok_or("labels are written key=value")?;
        let after = after.trim_start();
        let value;
        (value, rest) = match after.chars().next() {
            Some(quote @ ('"' | '\'')) => {
                let (value, rest) = after[1..]
                    .split_once(quote)
                    .ok_or("a quote is not closed")?;
                match rest.trim_start() {
                    "" => (value, ""),
                    rest => (
                        value,
                        rest.strip_prefix(',')
                            .ok_or("a comma must follow a quoted value")?,
                    ),
                }
            }
            _ => {
                let (value, rest) = after.split_once(',').unwrap_or((after, ""));
                (value.trim_end(), rest)
            }
        };
        let key = key.trim();
        if key.is_empty() || key.contains([',', '!']) {
            return Err("labels are written key=value");
        }
        labels.push((key.to_owned(), value.to_owned()));
    }
    Ok(labels)
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        for (at, (key, value)) in self.labels.iter().enumerate() {
            let bare =
                !value.contains(',') && !value.starts_with(['"', '\'']) && value.trim() == value;
            let quote = if bare {
                ""
            } else if value.contains('"') {
                "'"
            } else {
                "\""
            };
            write!(
                f,
                "{}{key}={quote}{value}{quote}",
                if at == 0 { '{' } else { ',' }
            )?;
        }
        f.write_str(if self.labels.is_empty() { "" } else { "}" })
    }
}

/// Whether all of `text` fits `pattern`, in which only `*` is special. Never backtracks.
pub(crate) fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text
        .strip_prefix(prefix)
        .and_then(|text| text.strip_suffix(suffix));
    between
        .and_then(|text| {
            middle
                .split('*')
                .try_fold(text, |text, piece| Some(text.split_once(piece)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_text(random: &mut fastrand::Rng, alphabet: &str, longest: usize) -> String {
        let letters: Vec<char> = alphabet.chars().collect();
        (0..random.usize(..=longest))
            .map(|_| letters[random.usize(..letters.len())])
            .collect()
    }

    #[test]
    fn globs_agree_with_backtracking() {
        fn slowly(pattern: &[u8], text: &[u8]) -> bool {
            match pattern.split_first() {
                None => text.is_empty(),
                Some((b'*', rest)) => (0..=text.len()).any(|skip| slowly(rest, &text[skip..])),
                Some((first, rest)) => text.first() == Some(first) && slowly(rest, &text[1..]),
            }
        }
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let (pattern, text) = (
                random_text(&mut random, "ab.*", 6),
                random_text(&mut random, "ab.", 6),
            );
            assert_eq!(
                glob_matches(&pattern, &text),
                slowly(pattern.as_bytes(), text.as_bytes()),
                "{pattern} {text}"
            );
        }
    }

    #[test]
    fn what_parses_displays_as_itself() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let text = format!("a{{k={}}}", random_text(&mut random, "é*=,\"' {}", 8));
            if let Ok(selector) = text.parse::<Selector>() {
                assert_eq!(selector.to_string().parse(), Ok(selector), "{text}");
            }
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, why) in [
            ("", "no name"),
            ("a{k=v", "end with"),
            ("a{k}", "key=value"),
            ("a{k='v}", "not closed"),
        ] {
            assert!(
                text.parse::<Selector>()
                    .unwrap_err()
                    .to_string()
                    .contains(why),
                "{text}"
            );
        }
    }
}
