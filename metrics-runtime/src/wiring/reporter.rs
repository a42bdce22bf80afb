//! One reporter, configured in code.

use std::fmt::{self, Display};
use std::time::Duration;

use crate::report::Reporter;
use crate::settings::{Entry, Raw};

/// One reporter for [`Builder::reporter`](crate::Builder::reporter): what the keys under
/// `metrics.reporter.<name>` say in a file.
///
/// ```
/// use metertree::ReporterConfig;
/// use std::time::Duration;
///
/// let json = ReporterConfig::new("json", "log")
///     .set("format", "json")
///     .interval(Duration::from_secs(10))
///     .hide_system_series();
/// metertree::builder().reporter(json).check()?;
/// # Ok::<(), metertree::Error>(())
/// ```
#[must_use]
pub struct ReporterConfig {
    pub(super) name: String,
    pub(super) instance: Option<Box<dyn Reporter>>,
    keys: Vec<(String, Raw)>,
}

impl ReporterConfig {
    /// A reporter of a built-in type, or of one given to
    /// [`Builder::reporter_type`](crate::Builder::reporter_type).
    pub fn new(name: impl Into<String>, type_name: &str) -> Self {
        Self::named(name.into(), None).set("type", type_name)
    }

    /// A reporter that already exists. Its interval, naming and filters are configured like
    /// any other's, here or in a file.
    pub fn instance(name: impl Into<String>, reporter: impl Reporter + 'static) -> Self {
        Self::named(name.into(), Some(Box::new(reporter)))
    }

    fn named(name: String, instance: Option<Box<dyn Reporter>>) -> Self {
        let keys = Vec::new();
        Self {
            name,
            instance,
            keys,
        }
    }

    /// Sets any of the reporter's keys, to a value written as in a file.
    pub fn set(mut self, key: &str, value: impl Display) -> Self {
        self.keys.retain(|(known, _)| known != key);
        self.keys
            .push((key.to_owned(), Raw::Text(value.to_string())));
        self
    }

    /// How often it reports; at least 10 ms.
    pub fn interval(self, interval: Duration) -> Self {
        self.set("interval", duration_text(interval))
    }

    /// What joins the parts of a name.
    pub fn delimiter(self, delimiter: char) -> Self {
        self.set("scope.delimiter", delimiter)
    }

    /// Adds a rule to `filter.includes`. Once there is one, only what they match is reported.
    pub fn include(self, rule: &str) -> Self {
        self.append("filter.includes", rule)
    }

    /// Adds a rule to `filter.excludes`.
    pub fn exclude(self, rule: &str) -> Self {
        self.append("filter.excludes", rule)
    }

    /// Leaves out the system series, whose names start with `__` or `metertree.`.
    pub fn hide_system_series(self) -> Self {
        self.set("filter.system", false)
    }

    /// Adds a variable to every series that this reporter sees.
    pub fn variable(self, name: &str, value: impl Display) -> Self {
        self.set(&format!("scope.variables.additional.{name}"), value)
    }

    /// Hides a variable from this reporter.
    pub fn hide_variable(self, name: &str) -> Self {
        self.append("scope.variables.excludes", name)
    }

    fn append(mut self, key: &str, item: &str) -> Self {
        match self.keys.iter_mut().find(|(known, _)| known == key) {
            Some((_, Raw::List(items))) => items.push(item.to_owned()),
            Some((_, Raw::Text(text))) => *text = format!("{text};{item}"),
            _ => self
                .keys
                .push((key.to_owned(), Raw::List(vec![item.to_owned()]))),
        }
        self
    }

    /// Its keys, led by the name alone, which declares a reporter that has none.
    pub(super) fn entries(&self) -> Vec<Entry> {
        let prefix = format!("metrics.reporter.{}", self.name);
        let keys = (self.keys.iter())
            .map(|(key, value)| Entry::in_code(format!("{prefix}.{key}"), value.clone()));
        let declaration = Entry::in_code(&prefix, Raw::Text(String::new()));
        std::iter::once(declaration).chain(keys).collect()
    }
}

/// Shows no values, because any of them may be a secret.
impl fmt::Debug for ReporterConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("ReporterConfig").field("name", &self.name)).finish_non_exhaustive()
    }
}

/// A duration as a file would spell it.
pub(crate) fn duration_text(duration: Duration) -> String {
    match duration.subsec_nanos() % 1_000_000 {
        0 => format!("{} ms", duration.as_millis()),
        _ => format!("{} ns", duration.as_nanos()),
    }
}
