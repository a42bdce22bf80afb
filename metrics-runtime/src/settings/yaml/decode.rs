//! Turns a file, however an editor saved it, into text with `\n` line ends.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::Error;
use crate::settings::Origin;

const MAX_BYTES: usize = 1 << 20;

/// YAML text that has not been parsed yet.
pub(crate) struct Source {
    pub(crate) text: String,
    pub(super) file: Option<Arc<Path>>,
    /// Whether U+FFFD stands in for bytes that were not UTF-8, which only comments may hold.
    pub(super) lossy: bool,
}

impl Source {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |why| Error::new(format!("cannot read {}: {why}", path.display()));
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|why| refuse(why.to_string()))?;
        if bytes.len() > MAX_BYTES {
            return Err(refuse("it is larger than 1 MB".to_owned()));
        }
        let (text, lossy) =
            decode(&bytes).ok_or_else(|| refuse("it is damaged UTF-16".to_owned()))?;
        Self::new(&text, Some(path.into()), lossy)
    }

    pub(crate) fn from_text(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_BYTES {
            return Err(Error::new("the YAML text is larger than 1 MB"));
        }
        Self::new(text, None, false)
    }

    fn new(text: &str, file: Option<Arc<Path>>, lossy: bool) -> Result<Self, Error> {
        let text = with_plain_spaces(&text.replace("\r\n", "\n").replace('\r', "\n"));
        // The parser would stop at a NUL, and take a Ctrl-Z for part of a value.
        for (character, name) in [('\0', "NUL"), ('\u{1a}', "Ctrl-Z")] {
            if let Some(index) = text.lines().position(|line| line.contains(character)) {
                let why = format!("this is not a text file: it contains a {name} byte");
                return Err(Origin::Line(file, index + 1).error(None, why));
            }
        }
        Ok(Self { text, file, lossy })
    }
}

/// Gives the text, and whether bytes were replaced. The first two bytes say which encoding it is,
/// as section 5.2 of the YAML specification prescribes.
fn decode(bytes: &[u8]) -> Option<(String, bool)> {
    let unit = match bytes {
        [0xff, 0xfe, ..] | [_, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, _, ..] => u16::from_be_bytes,
        _ => {
            return Some((
                String::from_utf8_lossy(bytes).into(),
                str::from_utf8(bytes).is_err(),
            ));
        }
    };
    let (pairs, odd) = bytes.as_chunks();
    let text = String::from_utf16(&Vec::from_iter(pairs.iter().copied().map(unit)));
    Some((text.ok().filter(|_| odd.is_empty())?, false))
}

/// Puts spaces where the parser takes nothing else: in indents, and after a key's colon. Text
/// from a web page has no-break spaces there, and some people type a tab.
fn with_plain_spaces(text: &str) -> String {
    // Lines indented beyond this column continue a quoted or literal text, which must not change.
    let mut text_column = None;
    let lines = text.split('\n').map(|line| {
        let line = line.trim_start_matches('\u{feff}');
        let rest = line.trim_start_matches([' ', '\u{a0}']);
        let indent = line[..line.len() - rest.len()].replace('\u{a0}', " ");
        text_column = text_column.filter(|&column| indent.len() > column || rest.is_empty());
        if text_column.is_some() || rest.starts_with('#') {
            return indent + rest;
        }
        let (dashes, item) = rest.split_at(rest.len() - rest.trim_start_matches("- ").len());
        let Some((key, value)) = split_key(item) else {
            text_column = starts_text(item).then_some(indent.len());
            return indent + rest;
        };
        text_column = starts_text(value).then_some(indent.len() + dashes.len());
        match value.starts_with('{') {
            true => format!("{indent}{dashes}{key}: {}", value.replace(":\u{a0}", ": ")),
            false => format!("{indent}{dashes}{key}: {value}"),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn split_key(line: &str) -> Option<(&str, &str)> {
    let splits = [": ", ":\t", ":\u{a0}"].map(|gap| line.split_once(gap));
    let (key, value) = splits
        .into_iter()
        .flatten()
        .min_by_key(|(key, _)| key.len())?;
    let is_inside_quotes = starts_text(key) && !key.ends_with(['"', '\'']);
    (!is_inside_quotes).then(|| (key, value.trim_start_matches([' ', '\t', '\u{a0}'])))
}

/// Whether the value, after any anchor or tag, is quoted or literal text.
fn starts_text(value: &str) -> bool {
    let first = value.split(' ').find(|word| !word.starts_with(['&', '!']));
    first.is_some_and(|word| word.starts_with(['|', '>', '"', '\'']))
}
