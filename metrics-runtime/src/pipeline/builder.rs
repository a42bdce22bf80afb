//! The entry points: `start()` and the builder.

use std::fmt::{self, Display};
#[cfg(feature = "config")]
use std::path::PathBuf;
use std::time::Duration;

use super::run::Run;
use super::runner::Unopened;
use super::succession::Succession;
use super::{Pipeline, Reporting, dropped_guard};
use crate::wiring::{Plan, ReporterConfig, Request, Source, duration_text};

use crate::clock::HAS_CLOCK;
use crate::id::text::one_line;
use crate::registry::Problem;
use crate::report::Reporter;
use crate::route::Route;
use crate::settings::{Entry, Raw, Settings};
use crate::{Error, Moment, Registry};

const SKIPPED: Problem = Problem::new("bad_configuration");

/// Starts reporting on the global registry, as the environment says.
///
/// Reads the YAML file named by `METERTREE_CONFIG`, if that is set, and then the other
/// `METERTREE_*` variables. With no reporter configured there is a text report in the log every
/// 60 s, or every `METERTREE_INTERVAL`. Whatever was recorded earlier, and
/// not reported by an earlier start, is in the first report.
///
/// ```
/// fn main() -> Result<(), metertree::Error> {
///     metertree::start()?.until_exit();
///     metertree::root().counter("orders").inc();
///     Ok(())
/// }
/// ```
///
/// # Errors
/// The configuration has a mistake, or a reporter cannot open. See [`Builder::lenient`].
pub fn start() -> Result<Reporting, Error> {
    builder().env().start()
}

/// Configures reporting in code. The environment is read only after [`Builder::env`].
pub fn builder() -> Builder {
    Builder::default()
}

/// Gathers settings from code, files and the environment. Where two set the same key, the
/// later call wins. Nothing is read or checked before the last call.
///
/// ```
/// use metertree::ReporterConfig;
/// use std::time::Duration;
///
/// let _reporting = metertree::builder()
///     .interval(Duration::from_secs(10))
///     .reporter(ReporterConfig::new("json", "log").set("format", "json"))
///     .env() // operators can override all of the above
///     .start()?;
/// # Ok::<(), metertree::Error>(())
/// ```
#[derive(Default)]
#[must_use = "a builder does nothing until it is started"]
pub struct Builder {
    request: Request,
    registry: Option<Registry>,
    is_lenient: bool,
}

impl Builder {
    /// Reports on this registry instead of the global one.
    pub fn registry(mut self, registry: Registry) -> Self {
        self.registry = Some(registry);
        self
    }

    /// Takes the file named by `METERTREE_CONFIG`, then the other `METERTREE_*` variables.
    pub fn env(self) -> Self {
        self.source(Source::Environment)
    }

    /// Takes the keys under `metrics` in a YAML file.
    #[cfg(feature = "config")]
    pub fn file(self, path: impl Into<PathBuf>) -> Self {
        self.source(Source::File(path.into()))
    }

    /// Takes the keys under `metrics` in YAML text.
    #[cfg(feature = "config")]
    pub fn yaml(self, text: impl Into<String>) -> Self {
        self.source(Source::Yaml(text.into()))
    }

    /// Takes settings that were embedded in the application's own configuration.
    #[cfg(feature = "serde")]
    pub fn config(self, config: super::Config) -> Self {
        self.source(Source::Keys(config.entries))
    }

    /// Sets any key, such as `metrics.task.component`, to a value written as in a file.
    pub fn set(self, key: &str, value: impl Display) -> Self {
        let entry = Entry::in_code(key, Raw::Text(value.to_string()));
        self.source(Source::Keys(vec![entry]))
    }

    /// The interval of reporters that set none; 60 s by default, and at least 10 ms.
    pub fn interval(self, interval: Duration) -> Self {
        self.set("metrics.interval", duration_text(interval))
    }

    /// The longest that a flush or the shutdown takes; 5 s by default.
    pub fn shutdown_timeout(self, timeout: Duration) -> Self {
        self.set("metrics.shutdown-timeout", duration_text(timeout))
    }

    /// Makes the last report on SIGTERM and SIGINT, and on a panic under `panic = "abort"`. The
    /// process then ends as it would have.
    ///
    /// Leave it off in a program that handles those signals itself.
    #[cfg(feature = "signals")]
    pub fn report_on_signals(self) -> Self {
        self.set("metrics.report-on-signals", true)
    }

    /// What joins the parts of a name, for reporters that do not say; `.` by default.
    pub fn delimiter(self, delimiter: char) -> Self {
        self.set("metrics.scope.delimiter", delimiter)
    }

    /// Replaces the scope format of the [`Level`](crate::Level) with this name.
    pub fn scope_format(self, level: &str, format: &str) -> Self {
        self.set(&format!("metrics.scope.{level}"), format)
    }

    /// Adds a reporter. Once there is one, the default report in the log is left out.
    pub fn reporter(mut self, reporter: ReporterConfig) -> Self {
        self.request.add(reporter);
        self
    }

    /// Lets `type: <name>` create a reporter of your own from its keys. It hides a built-in
    /// type of the same name.
    ///
    /// `create` should only check the keys, and leave files and sockets to
    /// [`Reporter::open`].
    ///
    /// ```
    /// use metertree::report::{Batch, Reporter, Settings};
    /// use metertree::{Error, ReporterConfig};
    ///
    /// struct Tally(String);
    ///
    /// impl Reporter for Tally {
    ///     fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
    ///         println!("{}: {} series", self.0, batch.snapshot().iter().count());
    ///         Ok(())
    ///     }
    /// }
    ///
    /// let _reporting = metertree::builder()
    ///     .reporter_type("tally", |keys| Ok(Tally(keys.required("title", Settings::text)?)))
    ///     .reporter(ReporterConfig::new("mine", "tally").set("title", "shop"))
    ///     .start()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reporter_type<R: Reporter + 'static>(
        mut self,
        name: impl Into<String>,
        create: impl Fn(&Settings) -> Result<R, Error> + Send + Sync + 'static,
    ) -> Self {
        self.request.types.register(
            name.into(),
            Box::new(move |keys| Ok(Box::new(create(keys)?))),
        );
        self
    }

    /// Checks these alarm rules. The keys under `metrics.alarms` apply to the same engine, so
    /// its callbacks also hear the rules of `metrics.alarms.file`. Replaces an earlier call.
    #[cfg(feature = "alarms")]
    pub fn alarms(mut self, alarms: crate::alarm::Alarms) -> Self {
        self.request.alarms = Some(alarms);
        self
    }

    /// Makes the start log each mistake and run the rest, instead of failing.
    ///
    /// A reporter that has a bad key or cannot open is skipped, a bad common key keeps its
    /// default, and a file that cannot be read is left out.
    pub fn lenient(mut self) -> Self {
        self.is_lenient = true;
        self
    }

    /// Checks the configuration, and neither creates a file nor listens or connects.
    ///
    /// # Errors
    /// The first mistake, even after [`lenient`](Self::lenient).
    pub fn check(mut self) -> Result<(), Error> {
        self.is_lenient = false;
        self.plan().map(drop)
    }

    /// Opens the reporters and runs each on a thread of its own.
    ///
    /// # Errors
    /// The configuration has a mistake, or a reporter cannot open. Those that did open have
    /// been closed again, without a report.
    pub fn start(self) -> Result<Reporting, Error> {
        let (plan, launch) = self.plan()?;
        if cfg!(metertree_off) || !HAS_CLOCK {
            return Ok(Reporting::idle());
        }
        #[cfg(feature = "signals")]
        if plan.report_on_signals {
            super::signals::install().or_else(|error| launch.tolerate(error))?;
        }
        let run = Run::new(launch.registry(), plan.shutdown_timeout);
        let (start, reporters) = launch.prepare(plan);
        let run = run.start(start, reporters, |error| launch.tolerate(error));
        run.map(Reporting::of)
    }

    /// Opens the reporters, to be run by [`Pipeline::tick`] without any thread.
    ///
    /// # Errors
    /// As for [`start`](Self::start).
    pub fn manual(self) -> Result<Pipeline, Error> {
        let (plan, launch) = self.plan()?;
        let (start, reporters) = launch.prepare(plan);
        let mut runners = Vec::new();
        for reporter in reporters {
            let opened = reporter.open().map(|runner| runners.push(runner));
            if let Err(error) = opened.or_else(|error| launch.tolerate(error)) {
                runners.into_iter().for_each(|runner| drop(runner.close()));
                return Err(error);
            }
        }
        Ok(Pipeline::new(launch.registry(), start, runners))
    }

    fn source(mut self, source: Source) -> Self {
        self.request.sources.push(source);
        self
    }

    fn plan(self) -> Result<(Plan, Launch), Error> {
        let launch = Launch {
            registry: self.registry,
            is_lenient: self.is_lenient,
        };
        let mut plan = self.request.plan();
        plan.findings
            .errors
            .drain(..)
            .try_for_each(|error| launch.tolerate(error))?;
        for notice in &plan.findings.notices {
            let line = format!("metertree: {}", one_line(notice));
            Route::current().write(log::Level::Warn, &line);
        }
        if cfg!(metertree_off) {
            // Reports would be empty, and alarms on missing data would fire.
            plan.reporters.clear();
        }
        Ok((plan, launch))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Builder")
            .field("is_lenient", &self.is_lenient))
        .finish_non_exhaustive()
    }
}

/// What the two ways of starting share.
struct Launch {
    /// The global one is not touched by a mere check, because that would fix its clock.
    registry: Option<Registry>,
    is_lenient: bool,
}

impl Launch {
    fn registry(&self) -> Registry {
        self.registry
            .clone()
            .unwrap_or_else(|| Registry::global().clone())
    }

    fn prepare(&self, plan: Plan) -> (Moment, Vec<Unopened>) {
        let registry = self.registry();
        // Attributes record in the global registry, whose settings another's should not undo.
        if registry.is_global() || !plan.disabled.is_empty() {
            crate::instrument::disable(plan.disabled);
        }
        dropped_guard::stop_watching(&registry);
        let (start, succession) = (registry.now(), Succession::on(&registry));
        let prepare = |planned| Unopened::new(planned, &registry, start, &succession);
        (start, plan.reporters.into_iter().map(prepare).collect())
    }

    /// Passes an error on, or if lenient, counts and logs it.
    fn tolerate(&self, error: Error) -> Result<(), Error> {
        if !self.is_lenient {
            return Err(error);
        }
        let (registry, message) = (self.registry(), format!("skipped: {error}"));
        registry.problem(SKIPPED, &message, || message.clone());
        registry.log_problems();
        Ok(())
    }
}
