//! JMX object names, `domain:key=value,key=value`, and patterns over them.

use std::collections::BTreeMap;
use std::fmt;

/// Values are kept as written, quotes included, and keys in order, as JMX compares them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ObjectName {
    domain: String,
    properties: BTreeMap<String, String>,
    /// The list held a `*`, so names with further keys match too.
    open: bool,
}

impl ObjectName {
    const MAX_BYTES: usize = 4096;

    pub(super) fn new(domain: &str) -> Self {
        Self {
            domain: domain.to_owned(),
            properties: BTreeMap::new(),
            open: false,
        }
    }

    pub(super) fn check_domain(domain: &str) -> Result<(), &'static str> {
        match domain.is_empty() || domain.contains([':', '*', '?', '\n']) {
            true => Err("a domain is text without `:`, `*`, `?` or a line break"),
            false => Ok(()),
        }
    }

    /// Adds any value, quoted if need be. A key that is taken gets `exported_` in front.
    pub(super) fn add(&mut self, key: &str, value: &str) {
        let mut key = key.to_owned();
        while self.properties.contains_key(&key) {
            key.insert_str(0, "exported_");
        }
        self.properties.insert(key, quoted(value));
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        if text.len() > Self::MAX_BYTES {
            return Err(format!(
                "an object name has at most {} bytes",
                Self::MAX_BYTES
            ));
        }
        Self::parse_parts(text).map_err(|why| format!("{text:?} is not an object name: {why}"))
    }

    fn parse_parts(text: &str) -> Result<Self, &'static str> {
        let (domain, mut rest) = text.split_once(':').ok_or("it needs `domain:key=value`")?;
        let mut name = Self::new(domain);
        loop {
            if let Some(after) = rest.strip_prefix('*') {
                (name.open, rest) = (true, after);
            } else {
                let (key, after) = rest.split_once('=').ok_or("properties are `key=value`")?;
                if key.is_empty() || key.contains([',', ':', '*', '?', '\n']) {
                    return Err("a key is text without `,`, `:`, `*` or `?`");
                }
                let value;
                (value, rest) = after.split_at(value_length(after)?);
                if (name.properties.insert(key.to_owned(), value.to_owned())).is_some() {
                    return Err("a key is given twice");
                }
            }
            match rest {
                "" => return Ok(name),
                more => rest = more.strip_prefix(',').ok_or("a comma is missing")?,
            }
        }
    }

    pub(super) fn domain(&self) -> &str {
        &self.domain
    }

    /// The part after the colon.
    pub(super) fn properties(&self) -> String {
        let pairs = self
            .properties
            .iter()
            .map(|(key, value)| format!("{key}={value}"));
        let all: Vec<String> = pairs.chain(self.open.then(|| "*".to_owned())).collect();
        all.join(",")
    }

    pub(super) fn is_pattern(&self) -> bool {
        let is_wild = |text: &String| symbols(text).any(|symbol| matches!(symbol, "*" | "?"));
        self.open || is_wild(&self.domain) || self.properties.values().any(is_wild)
    }

    /// Whether `name` fits this pattern.
    pub(super) fn matches(&self, name: &Self) -> bool {
        let fits = |(key, pattern): (&String, &String)| {
            (name.properties.get(key)).is_some_and(|value| wildcard_matches(pattern, value))
        };
        (self.open || self.properties.len() == name.properties.len())
            && wildcard_matches(&self.domain, &name.domain)
            && self.properties.iter().all(fits)
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.domain, self.properties())
    }
}

fn quoted(value: &str) -> String {
    if !value.is_empty() && !value.contains([',', '=', ':', '"', '\n', '*', '?']) {
        return value.to_owned();
    }
    let mut quoted = String::from('"');
    for c in value.chars() {
        match c {
            '\n' => quoted.push_str(r"\n"),
            '"' | '*' | '?' | '\\' => quoted.extend(['\\', c]),
            c => quoted.push(c),
        }
    }
    quoted + "\""
}

/// The bytes of the value that `text` starts with.
fn value_length(text: &str) -> Result<usize, &'static str> {
    if !text.starts_with('"') {
        let length = text.find(',').unwrap_or(text.len());
        return match text[..length].contains(['=', ':', '"', '\n']) {
            true => Err("a value with `=`, `:`, a quote or a line break must be quoted"),
            false => Ok(length),
        };
    }
    let mut length = 1;
    for symbol in symbols(text).skip(1) {
        length += symbol.len();
        match symbol {
            "\"" => return Ok(length),
            r"\\" | r#"\""# | r"\*" | r"\?" | r"\n" => {}
            _ if symbol.starts_with(['\\', '\n']) => return Err("a quoted value has a bad escape"),
            _ => {}
        }
    }
    Err("a quote is not closed")
}

/// The characters of a value. Inside quotes, an escape counts as one.
fn symbols(text: &str) -> impl Iterator<Item = &str> + Clone {
    let (is_quoted, mut rest) = (text.starts_with('"'), text);
    std::iter::from_fn(move || {
        let width = if is_quoted && rest.starts_with('\\') {
            2
        } else {
            1
        };
        let length = rest.chars().take(width).map(char::len_utf8).sum();
        let symbol;
        (symbol, rest) = rest.split_at(length);
        (length > 0).then_some(symbol)
    })
}

/// `*` is any run of characters and `?` any one. Only the last `*` is ever retried, so the time
/// is at most the product of the lengths.
fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (symbols(pattern), symbols(text));
    let mut retry = None;
    loop {
        let wanted = pattern.next();
        if wanted == Some("*") {
            retry = Some((pattern.clone(), text.clone()));
            continue;
        }
        match (wanted, text.next()) {
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == "?" || wanted == found => {}
            _ => {
                let Some((after_star, skipped)) = &mut retry else {
                    return false;
                };
                if skipped.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_star.clone(), skipped.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> ObjectName {
        ObjectName::parse(text).unwrap()
    }

    #[test]
    fn patterns_match_as_in_jmx() {
        let name = parse(r#"app:type=Counter,name="a,\*""#);
        for (pattern, expected) in [
            ("*:*", true),
            ("a?p:*,type=C*n*r", true),
            ("app:name=*,type=*", true),
            (r#"app:name="?,\*",*"#, true),
            (r#"app:name="\*",*"#, false),
            ("app:name=*", false),
            ("app:type=Count,*", false),
            ("ap:*", false),
        ] {
            assert_eq!(parse(pattern).matches(&name), expected, "{pattern}");
        }
    }

    #[test]
    fn malformed_names_are_refused() {
        for text in [
            "a",
            "a:",
            "a:b",
            "a:b=c,",
            "a:b=c,b=d",
            "a:b=c:d",
            "a:b=\"c",
            "a:b=\"c\"d",
        ] {
            assert!(ObjectName::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn any_value_survives_being_shown_and_parsed() {
        let mut random = fastrand::Rng::with_seed(6);
        let alphabet: Vec<char> = "ab,=:\"\n*?\\ /é日".chars().collect();
        for _ in 0..5_000 {
            let length = random.usize(..8);
            let value: String = (0..length)
                .map(|_| alphabet[random.usize(..alphabet.len())])
                .collect();
            let mut name = ObjectName::new("d");
            name.add("k", &value);
            assert_eq!(parse(&name.to_string()), name, "{value:?}");
            assert!(!name.is_pattern() && name.matches(&name), "{value:?}");
            if let Ok(raw) = ObjectName::parse(&format!("d:k={value}")) {
                assert_eq!(parse(&raw.to_string()), raw, "{value:?}");
            }
        }
    }
}
