//! Why text is not a row.

use std::fmt;

/// Why a row could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowError {
    pub(crate) message: String,
    pub(crate) is_torn: bool,
}

impl RowError {
    /// Whether it is only a part of a row, as a crash or a copy of a growing file leaves one.
    pub fn is_torn(&self) -> bool {
        self.is_torn
    }
}

impl fmt::Display for RowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for RowError {}
