//! `%value`: any `Display` as the value of a label, without allocating.

use std::fmt::{self, Display, Write};

use super::LabelText;
use super::api::Label;
use crate::id::text::{MAX_TEXT_BYTES, cut_to};

/// The text, cut where a label would be cut anyway.
pub struct Displayed {
    bytes: [u8; MAX_TEXT_BYTES],
    length: usize,
    is_cut: bool,
}

#[inline]
pub fn displayed(value: impl Display) -> Displayed {
    let mut text = Displayed {
        bytes: [0; MAX_TEXT_BYTES],
        length: 0,
        is_cut: false,
    };
    // A `Display` that fails is labelled with what it wrote until then.
    let _ = write!(text, "{value}");
    text
}

impl Write for Displayed {
    /// Never fails, since a `Display` may unwrap what it gets.
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if !self.is_cut {
            let fitting = cut_to(text, MAX_TEXT_BYTES - self.length);
            self.bytes[self.length..][..fitting.len()].copy_from_slice(fitting.as_bytes());
            self.length += fitting.len();
            self.is_cut = fitting.len() < text.len();
        }
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl Label for Displayed {
    #[inline]
    fn __label(&self) -> LabelText<'_> {
        LabelText::Text(str::from_utf8(&self.bytes[..self.length]).unwrap_or_default())
    }
}
