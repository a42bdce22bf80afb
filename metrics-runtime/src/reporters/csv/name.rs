//! File names. They are part of the stored format: a series must find its file again after an
//! upgrade.

use std::fmt::Write;

use crate::data::SeriesId;
use crate::id::text::cut_to;
use crate::report::Naming;

/// Leaves room for the suffixes in the 255 bytes that file systems allow.
const MAX_STEM_BYTES: usize = 200;

/// What a series' files may be called, less the extension.
pub(super) struct Stems {
    readable: String,
    identity: String,
}

impl Stems {
    pub(super) fn of(id: &SeriesId, naming: &Naming) -> Self {
        let readable = readable(&naming.segments(id), naming.delimiter(), id.labels());
        // Scope formats may leave out what tells two series apart.
        let mut identity = format!("{readable}\0{}", id.kind());
        for (key, value) in id.variables() {
            identity.extend(["\0", key, "=", value]);
        }
        Self { readable, identity }
    }

    /// The series' own name, unless that is too long.
    pub(super) fn plain(&self) -> Option<&str> {
        (self.readable.len() <= MAX_STEM_BYTES).then_some(&self.readable)
    }

    /// For when the plain name is too long or taken. Each `attempt` gives another.
    pub(super) fn hashed(&self, attempt: u8) -> String {
        let start = cut_to(&self.readable, MAX_STEM_BYTES);
        format!(
            "{start}~{:016x}",
            fnv1a(self.identity.bytes().chain([attempt]))
        )
    }
}

/// The standard library's hashers may change between releases.
fn fnv1a(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

/// `a.b{key=value}`, with all that would be ambiguous or unsafe percent-encoded.
fn readable<'a>(
    segments: &[&str],
    delimiter: char,
    labels: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    let delimiter = if is_reserved(delimiter) {
        '.'
    } else {
        delimiter
    };
    let mut stem = String::new();
    for (index, segment) in segments.iter().enumerate() {
        if index > 0 {
            stem.push(delimiter);
        }
        push_text(&mut stem, segment, delimiter);
    }
    if stem.starts_with(['.', '-']) || is_windows_device(&stem) {
        let mut encoded = String::new();
        push_encoded(&mut encoded, stem.remove(0));
        stem.insert_str(0, &encoded);
    }

    let mut separator = '{';
    for (key, value) in labels {
        let _ = write!(stem, "{separator}{key}=");
        push_text(&mut stem, value, ',');
        separator = ',';
    }
    if separator == ',' {
        stem.push('}');
    }
    stem
}

/// Our own punctuation, what some file system forbids, and what would garble a listing. Stored
/// files are found by name, so this set never changes.
fn is_reserved(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || r#"%{}~/\:*?"<>|"#.contains(character)
}

/// Windows opens a device for these, whatever follows the first dot.
fn is_windows_device(stem: &str) -> bool {
    let first = stem
        .split('.')
        .next()
        .unwrap_or_default()
        .trim_end()
        .to_ascii_uppercase();
    let port = first.strip_prefix("COM").or(first.strip_prefix("LPT"));
    ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&first.as_str())
        || port.is_some_and(|port| port.chars().count() == 1 && port.starts_with(char::is_numeric))
}

fn push_text(stem: &mut String, text: &str, separator: char) {
    for character in text.chars() {
        if character == separator || is_reserved(character) {
            push_encoded(stem, character);
        } else {
            stem.push(character);
        }
    }
}

fn push_encoded(stem: &mut String, character: char) {
    for byte in character.encode_utf8(&mut [0; 4]).bytes() {
        let _ = write!(stem, "%{byte:02X}");
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn different_series_get_different_names_without_path_separators() {
        let alphabet: Vec<char> = "a./\\%2E{}=,~-".chars().collect();
        let mut random = fastrand::Rng::with_seed(5);
        let mut texts = |at_least| -> Vec<String> {
            let count = random.usize(at_least..3);
            let mut text = || {
                let length = random.usize(1..4);
                (0..length)
                    .map(|_| alphabet[random.usize(..alphabet.len())])
                    .collect()
            };
            (0..count).map(|_| text()).collect()
        };
        let mut seen = HashMap::new();
        for _ in 0..20_000 {
            let (segments, values) = (texts(1), texts(0));
            let path: Vec<&str> = segments.iter().map(String::as_str).collect();
            let stem = readable(&path, '.', values.iter().map(|value| ("a", value.as_str())));
            assert!(
                !stem.contains(['/', '\\', '~']) && !stem.starts_with('.'),
                "{stem}"
            );
            let series = (segments, values);
            assert_eq!(*seen.entry(stem).or_insert(series.clone()), series);
        }
    }
}
