//! Why text is not a row.

use std::fmt;

/// Why a row could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowError(Box<Cause>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Cause {
    Torn,
    Invalid(String),
}

impl RowError {
    #[cold]
    pub(crate) fn torn() -> Self {
        Self(Box::new(Cause::Torn))
    }

    #[cold]
    pub(crate) fn invalid(why: impl fmt::Display) -> Self {
        Self(Box::new(Cause::Invalid(why.to_string())))
    }

    #[cold]
    pub(crate) fn in_field(self, key: &str) -> Self {
        match &*self.0 {
            Cause::Torn => self,
            Cause::Invalid(why) => Self::invalid(format_args!("`{key}`: {why}")),
        }
    }

    /// Whether it is only a part of a row, as a crash or a copy of a growing file leaves one.
    pub fn is_torn(&self) -> bool {
        *self.0 == Cause::Torn
    }
}

impl fmt::Display for RowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Cause::Torn => f.write_str("the row is torn"),
            Cause::Invalid(why) => write!(f, "bad row: {why}"),
        }
    }
}

impl std::error::Error for RowError {}
