//! How an application sets alarms up.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::engine::Engine;
use super::hooks::Callback;
use super::source::Sources;
use super::{Alarm, Rule};
use crate::Error;
use crate::report::{Reporter, Settings};

const SHORTEST_BUCKET: Duration = Duration::from_millis(10);
const LONGEST_BUCKET: Duration = Duration::from_secs(24 * 60 * 60);

/// Alarm rules and what hears them, for [`Builder::alarms`](crate::Builder::alarms). Keys under
/// `metrics.alarms` in the configuration override the settings of the same name.
///
/// ```
/// use metertree::alarm::{Alarms, Rule};
///
/// let alarms = Alarms::new()
///     .rule(Rule::threshold("failing", "shop.*", ">", "5%").stat("error_ratio"))
///     .on_alarm(|alarm| eprintln!("{alarm}"));
/// let _reporting = metertree::builder().alarms(alarms).start()?;
/// # Ok::<(), metertree::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Alarms {
    pub(super) sources: Sources,
    pub(super) bucket: Duration,
    pub(super) log: bool,
    pub(super) callbacks: Vec<Callback>,
}

impl Alarms {
    /// No rules yet, buckets of a minute, and alarms written to the log.
    pub fn new() -> Self {
        let bucket = Duration::from_secs(60);
        Self {
            sources: Sources::default(),
            bucket,
            log: true,
            callbacks: Vec::new(),
        }
    }

    /// Takes rules and hooks from a file, and again whenever it changes.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.sources.file = Some(path.into());
        self
    }

    /// Takes rules and hooks from the text of a rule file, in place of [`file`](Self::file).
    pub fn yaml(mut self, text: impl Into<String>) -> Self {
        self.sources.text = Some(text.into());
        self
    }

    /// Adds a rule. It may use the file's hooks, and composites may mix it with the file's rules.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.sources.rules.push(rule);
        self
    }

    /// The slot of time that rules count in, from 10 ms to a day.
    pub fn bucket(mut self, length: Duration) -> Self {
        self.bucket = length;
        self
    }

    /// Whether alarms and recoveries are written to the log.
    pub fn log(mut self, enabled: bool) -> Self {
        self.log = enabled;
        self
    }

    /// Adds a callback for every alarm and recovery. It is called in order, on a thread of its own.
    pub fn on_alarm(mut self, callback: impl Fn(&Alarm) + Send + Sync + 'static) -> Self {
        self.callbacks.push(Arc::new(callback));
        self
    }

    /// Reads and checks the rules and hooks without starting anything.
    pub fn check(&self) -> Result<(), Error> {
        check_bucket(self.bucket).map_err(|why| Error::new(why).for_key("bucket"))?;
        self.sources.load(None).map(drop)
    }

    /// `settings` are the keys under `metrics.alarms`.
    pub(crate) fn into_reporter(mut self, settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
        self.sources.file = settings.input_file("file")?.or(self.sources.file);
        self.log = settings.flag("log")?.unwrap_or(self.log);
        if let Some(bucket) = settings.duration("bucket")? {
            check_bucket(bucket).map_err(|why| settings.invalid("bucket", why))?;
            self.bucket = bucket;
        }
        self.check().map_err(|error| match error.line() {
            None if settings.contains("file") => settings.invalid("file", error),
            _ => error,
        })?;
        Ok(Box::new(Engine::new(self)))
    }
}

fn check_bucket(length: Duration) -> Result<(), &'static str> {
    let fits = (SHORTEST_BUCKET..=LONGEST_BUCKET).contains(&length);
    fits.then_some(())
        .ok_or("a bucket lasts from 10 ms to a day")
}

impl Default for Alarms {
    fn default() -> Self {
        Self::new()
    }
}

/// Leaves out YAML text, which may hold tokens.
impl fmt::Debug for Alarms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Alarms")
            .field("file", &self.sources.file)
            .field("rules", &self.sources.rules)
            .field("bucket", &self.bucket)
            .finish_non_exhaustive()
    }
}
