//! Steps through the JSON of a row without copying its text.
//!
//! Rows are mostly short keys and integers, on which this is faster than a derived parser. All
//! that is rare goes to that crate: escapes, gauges' values, and fields that are passed over.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::data::row::duration_of;
use crate::data::{Number, RowError};

pub(super) type Result<T> = std::result::Result<T, RowError>;

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// How many bytes it has read.
    pub(super) fn position(&self) -> usize {
        self.at
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte that is not white space.
    #[inline]
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                byte if byte > b' ' || !byte.is_ascii_whitespace() => return Some(byte),
                _ => self.at += 1,
            }
        }
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        // A reporter writes no white space.
        let is_next = self.text.as_bytes().get(self.at) == Some(&byte) || self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// Calls `field` at each value, with its key.
    #[inline]
    pub(super) fn object(
        &mut self,
        mut field: impl FnMut(&mut Self, Cow<'a, str>) -> Result<()>,
    ) -> Result<()> {
        self.sequence(*b"{}", "an object", |json| {
            let key = json.string().map_err(|_| RowError::torn())?;
            if json.eat(b':') {
                field(json, key)
            } else {
                Err(RowError::torn())
            }
        })
    }

    pub(super) fn list(&mut self, item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.sequence(*b"[]", "a list", item)
    }

    #[inline]
    fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        what: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.eat(open) {
            return Err(self.expected(what));
        }
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return if self.eat(close) {
                    Ok(())
                } else {
                    Err(RowError::torn())
                };
            }
        }
    }

    #[inline(always)]
    pub(super) fn string(&mut self) -> Result<Cow<'a, str>> {
        if let [b'"', rest @ ..] = self.rest() {
            let (start, length) = (self.at + 1, plain_length(rest));
            if rest.get(length) == Some(&b'"') {
                self.at = start + length + 1;
                return Ok(Cow::Borrowed(&self.text[start..start + length]));
            }
        }
        self.with_serde::<String>().map(Cow::Owned)
    }

    /// An integer stays exact beyond 64 bits.
    #[inline(always)]
    pub(super) fn number(&mut self) -> Result<Number> {
        let (rest, mut digits, mut value) = (self.rest(), 0, 0_u64);
        while let Some(digit @ b'0'..=b'9') = rest.get(digits) {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            digits += 1;
        }
        if (1..20).contains(&digits) && matches!(rest.get(digits), Some(b',' | b'}')) {
            self.at += digits;
            return Ok(value.into());
        }
        self.other_number()
    }

    /// It may be in quotes, as `format: fields` writes an integer beyond 64 bits.
    fn other_number(&mut self) -> Result<Number> {
        self.peek();
        let is_part = |byte: &&u8| is_in_number(**byte) || **byte == b'"';
        let length = self.rest().iter().take_while(is_part).count();
        let text = &self.text[self.at..self.at + length];
        let float = || text.parse().ok().filter(|number: &f64| number.is_finite());
        let integer = text.trim_matches('"').parse().ok().map(Number::Int);
        let number = integer.or_else(|| float().map(Number::Float));
        let number = number.ok_or_else(|| self.expected("a number"))?;
        self.at += length;
        Ok(number)
    }

    /// It may have an exponent, as `jq` gives a large one.
    #[inline(always)]
    pub(super) fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let integer = self
            .number()?
            .whole()
            .and_then(|integer| integer.try_into().ok());
        integer.ok_or_else(|| RowError::invalid("expected an integer in range"))
    }

    pub(super) fn nanos(&mut self) -> Result<Duration> {
        duration_of(self.integer()?).ok_or_else(|| RowError::invalid("expected a duration"))
    }

    pub(super) fn seconds(&mut self) -> Result<Duration> {
        // Ten thousand years, which keeps all arithmetic on times in range.
        const LONGEST: f64 = 3.2e11;
        let seconds = self.number()?.as_f64();
        let duration = Duration::try_from_secs_f64(seconds)
            .ok()
            .filter(|_| seconds <= LONGEST);
        duration.ok_or_else(|| RowError::invalid("expected a number of seconds"))
    }

    /// To the millisecond and from 1970 on, which is what a row can hold.
    pub(super) fn time(&mut self) -> Result<SystemTime> {
        let text = self.string()?;
        let time = as_reporters_write(text.as_bytes()).or_else(|| text.parse().ok());
        let millis = time.and_then(|time| time.as_millisecond().try_into().ok());
        let millis = millis
            .ok_or_else(|| RowError::invalid("expected a time such as 2026-03-01T09:30:00.000Z"))?;
        Ok(SystemTime::UNIX_EPOCH + Duration::from_millis(millis))
    }

    pub(super) fn skip(&mut self) -> Result<()> {
        if self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            self.at += self
                .rest()
                .iter()
                .take_while(|byte| is_in_number(**byte))
                .count();
            return Ok(());
        }
        self.with_serde().map(|IgnoredAny| ())
    }

    #[cold]
    pub(super) fn with_serde<T: Deserialize<'a>>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let value = values
            .next()
            .ok_or_else(RowError::torn)?
            .map_err(unreadable)?;
        self.at += values.byte_offset();
        Ok(value)
    }

    /// A whole value of another type is a mistake. Anything else is taken for a tear.
    #[cold]
    fn expected(&self, what: impl Display) -> RowError {
        let whole = self.clone().skip();
        whole
            .err()
            .unwrap_or_else(|| RowError::invalid(format_args!("expected {what}")))
    }
}

fn is_in_number(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')
}

/// The one form `2026-03-01T09:30:00.000Z`, several times as fast as the parser for all forms.
fn as_reporters_write(text: &[u8]) -> Option<Timestamp> {
    const FORM: &[u8; 24] = b"0000-00-00T00:00:00.000Z";
    let text: &[u8; 24] = text.try_into().ok()?;
    let fits = |(byte, form): (&u8, &u8)| byte.wrapping_sub(*form) <= 9 * u8::from(*form == b'0');
    // Without a branch, all bytes are checked at once.
    (text.iter().zip(FORM).map(fits).fold(true, |a, b| a & b)).then_some(())?;
    let two = |at: usize| ((text[at] - b'0') * 10 + (text[at + 1] - b'0')) as i8;
    let year = i16::from(two(0)) * 100 + i16::from(two(2));
    let millis = i32::from(two(20)) * 10 + i32::from(text[22] - b'0');
    let time = DateTime::new(
        year,
        two(5),
        two(8),
        two(11),
        two(14),
        two(17),
        millis * 1_000_000,
    );
    Offset::UTC.to_timestamp(time.ok()?).ok()
}

/// How many bytes come before the first quote or backslash.
#[inline(always)]
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // The lowest bit that this sets is the top one of the first byte that equals `byte`.
    let equal = |word: u64, byte: u8| {
        let differing = word ^ (ONES * u64::from(byte));
        differing.wrapping_sub(ONES) & !differing & (ONES << 7)
    };
    let (words, rest) = bytes.as_chunks();
    for (at, word) in words
        .iter()
        .map(|word| u64::from_le_bytes(*word))
        .enumerate()
    {
        let found = equal(word, b'"') | equal(word, b'\\');
        if found != 0 {
            return 8 * at + found.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len()
        + rest
            .iter()
            .take_while(|byte| !matches!(byte, b'"' | b'\\'))
            .count()
}

fn unreadable(error: serde_json::Error) -> RowError {
    // Its line and column count from the start of the value, which would mislead.
    let message = error.to_string();
    match message
        .rsplit_once(" at line ")
        .map_or(&*message, |(why, _)| why)
    {
        "recursion limit exceeded" => RowError::invalid("it nests more than 127 levels deep"),
        why if error.is_data() => RowError::invalid(crate::id::text::cut(why)),
        _ => RowError::torn(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_are_read_as_serde_json_reads_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let letter =
                |_| ['a', '!', '#', '[', ']', 'é', 'n', 'a', 'a', '"', '\\'][random.usize(..11)];
            let text = format!("\"{}", (0..24).map(letter).collect::<String>());
            let (mut own, mut peer) = (Cursor::new(&text), Cursor::new(&text));
            assert_eq!(own.string().map(String::from), peer.with_serde(), "{text}");
            assert_eq!(own.position(), peer.position());
        }
    }

    #[test]
    fn times_are_read_as_jiff_reads_them() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5_000 {
            let time = Timestamp::from_millisecond(random.i64(0..200_000_000_000_000)).unwrap();
            assert_eq!(
                as_reporters_write(format!("{time:.3}").as_bytes()),
                Some(time)
            );
        }
    }

    #[test]
    fn integers_are_exact_at_every_length() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let integer = random.i128(..) >> random.u32(..128);
            for text in [format!("{integer},"), format!(" \"{integer}\" }}")] {
                assert_eq!(Cursor::new(&text).integer(), Ok(integer));
            }
        }
    }
}
