//! The labels of one series, made valid and unique.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::names::{identifier, push_escaped};

/// Labels sorted by name, so that two equal sets are also equal as text.
pub(super) struct Labels<'a> {
    by_name: BTreeMap<String, &'a str>,
    /// The names that the family adds to each sample.
    reserved: &'static [&'static str],
}

impl<'a> Labels<'a> {
    pub(super) fn new(reserved: &'static [&'static str]) -> Self {
        let by_name = BTreeMap::new();
        Self { by_name, reserved }
    }

    /// A name that is taken, or is Prometheus' own, gets `exported_` in front, as it would there.
    pub(super) fn add(&mut self, key: &str, value: &'a str) {
        let mut name = identifier(key);
        while name.starts_with("__")
            || self.reserved.contains(&name.as_str())
            || self.by_name.contains_key(&name)
        {
            name.insert_str(0, "exported_");
        }
        self.by_name.insert(name, value);
    }

    /// As `a="b",c="d"`. Empty values are left out, since to Prometheus they are no label at all.
    pub(super) fn text(&self, plain_values: bool) -> String {
        let mut text = String::new();
        for (name, value) in self.by_name.iter().filter(|(_, value)| !value.is_empty()) {
            push_label(&mut text, name, &filtered(value, plain_values));
        }
        text
    }
}

/// `plain_values` is Flink's filter, which leaves only the characters of a name.
pub(super) fn filtered(value: &str, plain_values: bool) -> Cow<'_, str> {
    let other = |c: char| !c.is_ascii_alphanumeric() && c != ':';
    match plain_values {
        true => value.replace(other, "_").into(),
        false => value.into(),
    }
}

/// `list` with the label that tells a sample from an earlier one with the same labels.
pub(super) fn numbered(list: &str, number: usize) -> String {
    let mut all = list.to_owned();
    push_label(
        &mut all,
        &unused_name(list, "duplicate"),
        &number.to_string(),
    );
    all
}

/// Appends a label to a list of them, which may be empty.
pub(super) fn push_label(list: &mut String, name: &str, value: &str) {
    list.extend([if list.is_empty() { "" } else { "," }, name, "=\""]);
    push_escaped(list, value, true);
    list.push('"');
}

/// The names and values in a list that [`push_label`] made.
pub(super) fn pairs(mut list: &str) -> impl Iterator<Item = (String, String)> {
    std::iter::from_fn(move || {
        let (name, rest) = list.trim_start_matches(',').split_once("=\"")?;
        let (mut chars, mut value) = (rest.chars(), String::new());
        loop {
            match chars.next()? {
                '"' => break,
                '\\' => value.push(chars.next().map(|c| if c == 'n' { '\n' } else { c })?),
                c => value.push(c),
            }
        }
        list = chars.as_str();
        Some((name.to_owned(), value))
    })
}

/// `name`, with as many underscores after it as keep it apart from the labels in `list`.
pub(super) fn unused_name(list: &str, name: &str) -> String {
    let mut name = name.to_owned();
    let is_used = |name: &str| {
        list.starts_with(&format!("{name}=\"")) || list.contains(&format!("\",{name}=\""))
    };
    while is_used(&name) {
        name.push('_');
    }
    name
}
