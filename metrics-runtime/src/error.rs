//! The one error type.

use std::fmt;

/// What went wrong, and where in a configuration or rule file.
///
/// `Debug` prints the same text as `Display`, so that an error returned from `main` is readable.
///
/// ```
/// let error = metertree::Error::new("the queue is gone");
/// assert_eq!(format!("{error:?}"), "the queue is gone");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    file: Option<String>,
    line: Option<usize>,
    key: Option<String>,
    message: String,
}

impl Error {
    /// An error with this message, as a user's own reporter would return.
    pub fn new(message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details {
            file: None,
            line: None,
            key: None,
            message,
        }))
    }

    /// The line of the file that caused the error, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }

    /// The configuration key that caused the error.
    pub fn key(&self) -> Option<&str> {
        self.0.key.as_deref()
    }
}

/// Context is added on the way up, so what is already there is the more precise and stays.
#[cfg(feature = "report")]
impl Error {
    pub(crate) fn at(self, file: impl fmt::Display, line: usize) -> Self {
        self.in_file(file).on_line(line)
    }

    /// Names the file, or whatever else the text came from.
    pub(crate) fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    pub(crate) fn on_line(mut self, line: usize) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    pub(crate) fn for_key(mut self, key: impl fmt::Display) -> Self {
        self.0.key.get_or_insert_with(|| key.to_string());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0.file, self.0.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        if let Some(key) = &self.0.key {
            write!(f, "{key}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}
