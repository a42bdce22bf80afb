//! Reads rule text piece by piece, within the limits that keep parsing and evaluation shallow.

use std::fmt::Display;

use crate::alarm::input::LabelMatcher;
use crate::alarm::rule::check_length;
use crate::alarm::unit::Quantity;
use crate::settings::quoted;

const MAX_DEPTH: usize = 32;
const MAX_TERMS: usize = 128;

pub(super) type Parsed<T> = Result<T, String>;

pub(super) struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
    terms: usize,
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Parsed<Self> {
        check_length(text)?;
        Ok(Self {
            text,
            rest: text,
            depth: 0,
            terms: 0,
        })
    }

    /// What is left, from the next character that is not white space.
    pub(super) fn rest(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        self.rest
    }

    pub(super) fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    pub(super) fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        self.take(rest.find(|c| !accept(c)).unwrap_or(rest.len()))
    }

    pub(super) fn eat(&mut self, sign: &str) -> bool {
        let found = self.rest().starts_with(sign);
        if found {
            self.take(sign.len());
        }
        found
    }

    pub(super) fn expect(&mut self, sign: &str) -> Parsed<()> {
        if self.eat(sign) {
            Ok(())
        } else {
            Err(self.expected(format!("`{sign}`")))
        }
    }

    pub(super) fn finish(&mut self, expected: &str) -> Parsed<()> {
        if self.rest().is_empty() {
            Ok(())
        } else {
            Err(self.expected(expected))
        }
    }

    pub(super) fn expected(&mut self, what: impl Display) -> String {
        match self.rest() {
            "" => format!("expected {what} at the end"),
            rest => {
                let column = self.text[..self.text.len() - rest.len()].chars().count() + 1;
                format!(
                    "expected {what} at character {column}, but found {}",
                    quoted(rest)
                )
            }
        }
    }

    /// Called on starting an operand; [`leave`](Self::leave) ends it.
    pub(super) fn enter(&mut self) -> Parsed<()> {
        self.depth += 1;
        self.terms += 1;
        if self.depth > MAX_DEPTH {
            Err(format!(
                "this is nested deeper than the limit of {MAX_DEPTH} levels"
            ))
        } else if self.terms > MAX_TERMS {
            Err(format!("this has more than the limit of {MAX_TERMS} terms"))
        } else {
            Ok(())
        }
    }

    pub(super) fn leave(&mut self) {
        self.depth -= 1;
    }

    /// The text between quotes, if one opens here.
    pub(super) fn quoted_text(&mut self) -> Parsed<Option<&'a str>> {
        let Some(quote @ ('\'' | '"')) = self.rest().chars().next() else {
            return Ok(None);
        };
        let (inside, rest) = self.rest[1..]
            .split_once(quote)
            .ok_or_else(|| format!("the quote in {} is not closed", quoted(self.rest)))?;
        self.rest = rest;
        Ok(Some(inside))
    }

    /// A number with an optional sign and unit, if one starts here.
    pub(super) fn quantity(&mut self) -> Parsed<Option<Quantity>> {
        let rest = self.rest();
        let digits_from =
            |at: usize| at + rest[at..].bytes().take_while(u8::is_ascii_digit).count();
        let sign_from = |at: usize| at + usize::from(rest[at..].starts_with(['-', '+']));
        let mut end = digits_from(sign_from(0));
        if rest[end..].starts_with('.') {
            end = digits_from(end + 1);
        }
        if !rest[..end].contains(|c: char| c.is_ascii_digit()) {
            return Ok(None);
        }
        if rest[end..].starts_with(['e', 'E'])
            && digits_from(sign_from(end + 1)) > sign_from(end + 1)
        {
            end = digits_from(sign_from(end + 1));
        }
        let number = self.take(end);
        // Before an operand, `%` is the remainder.
        let is_operand = |c| is_word(c) || "(.'\"".contains(c);
        let unit = match self.rest().strip_prefix('%') {
            Some(after) if !after.trim_start().starts_with(is_operand) => self.take(1),
            _ => self.take_while(char::is_alphabetic),
        };
        Quantity::new(number, unit).map(Some)
    }

    pub(super) fn whole_number(&mut self, lowest: usize, highest: usize) -> Parsed<usize> {
        let before = self.rest();
        let number = self.take_while(|c| c.is_ascii_digit()).parse().ok();
        number
            .filter(|number| (lowest..=highest).contains(number))
            .ok_or_else(|| {
                self.rest = before;
                self.expected(format!("a whole number from {lowest} to {highest}"))
            })
    }

    /// `{key=value, key='one,other'}`, if it starts here.
    pub(super) fn matchers(&mut self) -> Parsed<Vec<LabelMatcher>> {
        let mut matchers = Vec::new();
        if !self.eat("{") {
            return Ok(matchers);
        }
        while !self.eat("}") {
            let key = self.take_while(|c| is_word(c) || c == '.' || c == '-');
            if key.is_empty() {
                return Err(self.expected("a label or `}`"));
            }
            self.expect("=")?;
            let values = match self.quoted_text()? {
                Some(values) => values,
                None => self.plain_value()?,
            };
            matchers.push(LabelMatcher::new(key, values));
            if !self.eat(",") && !self.rest().starts_with('}') {
                return Err(self.expected("`,` or `}`"));
            }
        }
        Ok(matchers)
    }

    /// A label's value without quotes. One that has them after a sign is a matcher such as `=~`,
    /// or lacks a comma, and would never match.
    fn plain_value(&mut self) -> Parsed<&'a str> {
        let value = self.take_while(|c| c != ',' && c != '}').trim_end();
        match value.split_once(['\'', '"']) {
            Some((before, _)) if before.trim_end().ends_with(['=', '~']) => Err(format!(
                "{} is not a plain value; write labels as `{{key='one,other*', next=value}}`",
                quoted(value)
            )),
            _ => Ok(value),
        }
    }
}
