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
    /// Some bytes were not text. That is harmless as long as they are in comments.
    pub(super) damaged: bool,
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
        let (text, damaged) = decode(&bytes);
        Self::new(&text, Some(path.into()), damaged)
    }

    pub(crate) fn from_text(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_BYTES {
            return Err(Error::new("the YAML text is larger than 1 MB"));
        }
        Self::new(text, None, false)
    }

    fn new(text: &str, file: Option<Arc<Path>>, damaged: bool) -> Result<Self, Error> {
        // Joining files leaves byte order marks at line starts, and DOS tools a final Ctrl-Z.
        let text = text
            .trim_start_matches('\u{feff}')
            .trim_end_matches('\u{1a}')
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .replace("\n\u{feff}", "\n");
        let text: String = text.split_inclusive('\n').map(plain_indent).collect();
        // The parser would take a NUL for the end, and silently drop the rest.
        if let Some(index) = text.split('\n').position(|line| line.contains('\0')) {
            let why = "this is not a text file: it contains a NUL byte";
            return Err(Origin::Line(file, index + 1).error(None, why));
        }
        Ok(Self {
            text,
            file,
            damaged,
        })
    }
}

/// UTF-8 or UTF-16, told apart as YAML prescribes: by a byte order mark or by zero bytes.
fn decode(bytes: &[u8]) -> (String, bool) {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] | [_, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, _, ..] => u16::from_be_bytes,
        _ => {
            let damaged = str::from_utf8(bytes).is_err();
            return (String::from_utf8_lossy(bytes).into_owned(), damaged);
        }
    };
    let (pairs, odd) = bytes.as_chunks();
    let mut units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    units.extend(odd.iter().map(|_| 0xd800));
    let damaged = String::from_utf16(&units).is_err();
    (String::from_utf16_lossy(&units), damaged)
}

/// Text copied from a web page is indented with no-break spaces, which YAML takes for letters.
fn plain_indent(line: &str) -> String {
    let (indent, rest) = line.split_at(line.len() - line.trim_start_matches([' ', '\u{a0}']).len());
    indent.replace('\u{a0}', " ") + rest
}
