//! Results go to standard output, and everything else to standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use console::{StyledObject, style};
use metertree::Error;
use metertree::report::one_line;

/// A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(text: &str) -> Result<(), Error> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn error(message: impl Display) {
    say(style("error").red(), message);
}

pub(crate) fn warning(message: impl Display) {
    say(style("warning").yellow(), message);
}

pub(crate) fn note(message: impl Display) {
    say(style("note"), message);
}

/// A message may quote its input, so it is escaped like any other text from there.
fn say(level: StyledObject<&str>, message: impl Display) {
    let (level, message) = (level.for_stderr().bold(), message.to_string());
    _ = writeln!(io::stderr(), "{level}: {}", one_line(&message));
}

/// `1 row`, `2 rows`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The same compact JSON, with an escape for each character that a terminal acts on or that `also`
/// picks.
pub(crate) fn escape_in_json(json: &str, also: fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        let is_unprintable = matches!(one_line(character.encode_utf8(&mut [0; 4])), Cow::Owned(_));
        if is_unprintable || also(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                escaped += &format!("\\u{unit:04x}");
            }
        } else {
            escaped.push(character);
        }
    }
    escaped
}
