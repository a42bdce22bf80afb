//! Checks a whole configuration and creates its reporters, without opening any.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::sources::{self, Findings, Source};
use super::types::{TYPE_KEYS, Types};
use super::{ReporterConfig, flink, otel};
use crate::Error;
use crate::report::{Profile, Reporter, Shared};
use crate::settings::{Entry, Raw, Settings, nearest, printable, quoted, suggestion};

pub(crate) const MIN_INTERVAL: Duration = Duration::from_millis(10);
const MAX_DURATION: Duration = Duration::from_nanos(i64::MAX.unsigned_abs());
const DEFAULT_INTERVAL: Duration = Duration::from_secs(60);
const DEFAULT_SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);
/// Each has a thread, and a share of every series.
const MAX_REPORTERS: usize = 64;
const SECTIONS: [&str; 4] = ["reporter", "scope", "task", "alarms"];

/// Everything that a builder was told.
#[derive(Default)]
pub(crate) struct Request {
    pub(crate) sources: Vec<Source>,
    pub(crate) types: Types,
    #[cfg(feature = "alarms")]
    pub(crate) alarms: Option<crate::alarm::Alarms>,
    /// The reporters added in code; those that have no instance are created from their keys.
    in_code: BTreeMap<String, Option<Box<dyn Reporter>>>,
    findings: Findings,
}

/// The reporters that are in order, and what was wrong with the rest.
pub(crate) struct Plan {
    pub(crate) reporters: Vec<Planned>,
    pub(crate) shutdown_timeout: Duration,
    #[cfg(feature = "signals")]
    pub(crate) report_on_signals: bool,
    /// Patterns of the functions that are to record nothing.
    pub(crate) disabled: Vec<String>,
    pub(crate) findings: Findings,
}

pub(crate) struct Planned {
    pub(crate) name: String,
    pub(crate) reporter: Box<dyn Reporter>,
    /// The pipeline reads nothing for it, so it gets no notices and only empty batches.
    pub(crate) reads_for_itself: bool,
    /// None for a reporter of the program's own, of which two may differ unseen.
    pub(crate) recipe: Option<Recipe>,
    pub(crate) interval: Duration,
    pub(crate) profile: Profile,
    /// For placing an error in opening it.
    pub(crate) settings: Settings,
}

/// The keys that bear on a reporter. Two with the same ones would send the same to the same place.
#[derive(PartialEq)]
pub(crate) struct Recipe(BTreeMap<String, Raw>);

impl Recipe {
    fn of(name: &str, entries: &[Entry]) -> Self {
        let own = format!("metrics.reporter.{name}.");
        let prefixes = [&own, "metrics.interval", "metrics.scope", "metrics.task"];
        let bearing = (entries.iter())
            .filter(|entry| prefixes.iter().any(|prefix| entry.key.starts_with(prefix)));
        Self((bearing.map(|entry| (entry.key.clone(), entry.value.clone()))).collect())
    }
}

/// What all reporters have in common.
struct Common {
    interval: Option<Duration>,
    shared: Shared,
}

impl Request {
    pub(crate) fn add(&mut self, config: ReporterConfig) {
        let name = &config.name;
        let checked = check_name(name).and(match self.in_code.contains_key(name) {
            true => Err(format!("two reporters are named {}", quoted(name))),
            false => Ok(()),
        });
        if self.findings.note(checked.map_err(Error::new)).is_some() {
            self.sources.push(Source::Keys(config.entries()));
            self.in_code.insert(config.name, config.instance);
        }
    }

    pub(crate) fn plan(mut self) -> Plan {
        let sources = std::mem::take(&mut self.sources);
        let has_environment = sources.iter().any(|it| matches!(it, Source::Environment));
        let mut entries = with_default_reporter(sources::gather(sources, &mut self.findings));
        if has_environment {
            otel::add_reporter(&mut entries);
        }
        let root = Settings::new(entries.clone());
        let metrics = root.section("metrics");
        metrics.ignore(flink::IGNORED);
        let common = self.common(&metrics);
        let timeout = self.findings.note(duration(&metrics, "shutdown-timeout"));
        let _on_signals = self.findings.note(report_on_signals(&metrics));
        let disabled = self.findings.note(disabled(&metrics));

        let mut reporters = Vec::new();
        for name in self.enabled_names(&metrics) {
            let settings = metrics.section(&format!("reporter.{name}"));
            let notices = &mut self.findings.notices;
            let Some(settings) = otel::complete(settings, &self.types, notices) else {
                continue;
            };
            match self.reporter(&settings, &common, Recipe::of(&name, &entries)) {
                Ok(planned) => reporters.push(planned),
                // The variables may be meant for other programs, so they do not stop this one.
                Err(error) if name == otel::ADDED => {
                    let notice = format!("OTEL_METRICS_EXPORTER is ignored: {error}");
                    self.findings.notices.push(notice);
                }
                Err(error) => self.findings.errors.push(settings.place(error)),
            }
        }
        metrics.section("reporter").dismiss();
        let alarms = metrics.section("alarms");
        let planned = self.alarms(&alarms, &common);
        reporters.extend(self.findings.note(planned).flatten());
        alarms.dismiss();

        self.report_leftovers(&root);
        Plan {
            reporters,
            shutdown_timeout: timeout.flatten().unwrap_or(DEFAULT_SHUTDOWN_TIMEOUT),
            #[cfg(feature = "signals")]
            report_on_signals: _on_signals.unwrap_or(false),
            disabled: disabled.unwrap_or_default(),
            findings: self.findings,
        }
    }

    fn common(&mut self, metrics: &Settings) -> Common {
        let none = Settings::new([]);
        // Each section is tried alone, so that a lenient start keeps the one that is in order.
        let mut checked = |name: &str, parse: &dyn Fn(&Settings) -> Result<Shared, Error>| {
            let section = metrics.section(name);
            let is_usable = self.findings.note(parse(&section)).is_some();
            if is_usable {
                self.findings.note(section.finish());
            }
            section.dismiss();
            if is_usable { section } else { none.clone() }
        };
        let scope = checked("scope", &|scope| Shared::parse(scope, &none));
        let task = checked("task", &|task| Shared::parse(&none, task));
        let shared = Shared::parse(&scope, &task);
        Common {
            shared: self.findings.note(shared).unwrap_or_default(),
            interval: self.findings.note(interval(metrics)).flatten(),
        }
    }

    /// The configured reporters that `metrics.reporters` allows, in order of name.
    fn enabled_names(&mut self, metrics: &Settings) -> BTreeSet<String> {
        let keys = metrics.section("reporter").keys();
        let names = keys.iter().filter_map(|key| key.split('.').next());
        let mut names: BTreeSet<String> = names.map(str::to_owned).collect();
        let allowed = self.findings.note(metrics.list("reporters", ','));
        if let Some(allowed) = allowed.flatten().filter(|allowed| !allowed.is_empty()) {
            let is_unknown =
                |name: &&String| !names.contains(*name) && !name.eq_ignore_ascii_case("none");
            if let Some(unknown) = allowed.iter().find(is_unknown) {
                let hint = suggestion(unknown, names.iter().map(String::as_str));
                let why = format!("no reporter named {} is configured{hint}", quoted(unknown));
                self.findings.errors.push(metrics.invalid("reporters", why));
            }
            names.retain(|name| allowed.contains(name));
        }
        if let Some(extra) = names.iter().nth(MAX_REPORTERS).cloned() {
            let why = format!("at most {MAX_REPORTERS} reporters can run");
            self.findings
                .errors
                .push(metrics.invalid(&format!("reporter.{extra}"), why));
            names.retain(|name| *name < extra);
        }
        // A value right under the name is a type without its key, or a name left out.
        let reporters = metrics.section("reporter");
        names.retain(|name| {
            let value = reporters.text(name);
            let is_bare = !matches!(value.as_ref().map(Option::as_deref), Ok(None | Some("")));
            let lacks_keys =
                !self.in_code.contains_key(name) && reporters.section(name).keys().is_empty();
            if is_bare || lacks_keys {
                let why = "expected a key of the form `metrics.reporter.<name>.type`";
                self.findings.errors.push(reporters.invalid(name, why));
            }
            !is_bare && !lacks_keys
        });
        names
    }

    fn reporter(
        &mut self,
        settings: &Settings,
        common: &Common,
        recipe: Recipe,
    ) -> Result<Planned, Error> {
        let name = settings.name();
        check_name(name).map_err(Error::new)?;
        let interval = interval(settings)?.or(common.interval);
        let profile = Profile::parse(&common.shared, settings)?;
        let type_key = TYPE_KEYS.into_iter().find(|key| settings.contains(key));
        let (reporter, built_in) = match (self.in_code.remove(name).flatten(), type_key) {
            (None, _) => self.types.create(settings)?,
            (Some(instance), None) => (instance, None),
            (Some(_), Some(key)) => {
                return Err(settings.invalid(key, "the program supplies a reporter of this name"));
            }
        };
        settings.finish()?;
        Ok(Planned {
            name: name.to_owned(),
            reporter,
            reads_for_itself: built_in == Some("prometheus"),
            recipe: built_in.map(|_| recipe),
            interval: interval.unwrap_or(match type_key {
                Some("class" | "factory.class") => flink::DEFAULT_INTERVAL,
                _ => DEFAULT_INTERVAL,
            }),
            profile,
            settings: settings.clone(),
        })
    }

    /// One engine serves the rules from code and from files, so that a callback hears both.
    #[cfg(feature = "alarms")]
    fn alarms(&mut self, settings: &Settings, common: &Common) -> Result<Option<Planned>, Error> {
        if self.alarms.is_none() && settings.keys().is_empty() {
            return Ok(None);
        }
        let reporter = self
            .alarms
            .take()
            .unwrap_or_default()
            .into_reporter(settings)?;
        settings.finish()?;
        Ok(Some(Planned {
            name: "alarms".to_owned(),
            reporter,
            reads_for_itself: true,
            recipe: None,
            interval: common.interval.unwrap_or(DEFAULT_INTERVAL),
            profile: Profile::parse(&common.shared, &Settings::new([]))?,
            settings: settings.clone(),
        }))
    }

    #[cfg(not(feature = "alarms"))]
    fn alarms(&mut self, settings: &Settings, _: &Common) -> Result<Option<Planned>, Error> {
        match settings.keys().first() {
            Some(key) => Err(settings.invalid(key, super::types::feature_is_off("alarms"))),
            None => Ok(None),
        }
    }

    fn report_leftovers(&mut self, root: &Settings) {
        let unknown = root.unread().map(|(entry, _)| unknown_key(entry));
        self.findings.errors.extend(unknown);
        let ignored: Vec<String> = root.ignored().into_iter().map(printable).collect();
        if !ignored.is_empty() {
            let notice = format!("these keys have no effect here: {}", ignored.join(", "));
            self.findings.notices.push(notice);
        }
    }
}

/// Drops empty section headings, and adds the log reporter if no other is configured.
fn with_default_reporter(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.retain(|entry| {
        let section = entry.key.strip_prefix("metrics.");
        let is_heading = entry.key == "metrics" || section.is_some_and(|s| SECTIONS.contains(&s));
        !(is_heading && entry.is_blank())
    });
    if !entries
        .iter()
        .any(|entry| entry.key.starts_with("metrics.reporter."))
    {
        entries.push(Entry::in_code(
            "metrics.reporter.log.type",
            Raw::Text("log".into()),
        ));
    }
    entries
}

fn check_name(name: &str) -> Result<(), String> {
    let is_banned = |c: char| c == '.' || c.is_whitespace() || c.is_control();
    match name.is_empty() || name.contains(is_banned) {
        true => Err(format!(
            "{} cannot name a reporter: use one word without dots",
            quoted(name)
        )),
        false => Ok(()),
    }
}

fn duration(settings: &Settings, key: &str) -> Result<Option<Duration>, Error> {
    match settings.duration(key)? {
        Some(long) if long > MAX_DURATION => Err(settings.invalid(key, "longer than 292 years")),
        duration => Ok(duration),
    }
}

fn interval(settings: &Settings) -> Result<Option<Duration>, Error> {
    match duration(settings, "interval")? {
        Some(short) if short < MIN_INTERVAL => Err(settings.invalid(
            "interval",
            format!("{short:?} is too short; the least is 10 ms (a bare number is milliseconds)"),
        )),
        interval => Ok(interval),
    }
}

fn report_on_signals(metrics: &Settings) -> Result<bool, Error> {
    const KEY: &str = "report-on-signals";
    match metrics.flag(KEY)?.unwrap_or(false) {
        true if !cfg!(feature = "signals") => {
            Err(metrics.invalid(KEY, super::types::feature_is_off("signals")))
        }
        is_on => Ok(is_on),
    }
}

/// Commas and semicolons both separate, and a path may be spelt as in Rust.
fn disabled(metrics: &Settings) -> Result<Vec<String>, Error> {
    let items = metrics.list("disable", ',')?.unwrap_or_default();
    let patterns = items.iter().flat_map(|item| item.split(';'));
    Ok(patterns
        .map(|pattern| pattern.trim().replace("::", "."))
        .collect())
}

fn unknown_key(entry: &Entry) -> Error {
    const KEYS: [&str; 5] = [
        "reporters",
        "disable",
        "interval",
        "shutdown-timeout",
        "report-on-signals",
    ];
    let Some(key) = entry.key.strip_prefix("metrics.") else {
        return entry.error("expected a key of the form `metrics.<key>`");
    };
    if SECTIONS.contains(&key) {
        return entry.error("expected further keys below this one, not a value");
    }
    let near = nearest(key, KEYS).map(str::to_owned).or_else(|| {
        let (section, rest) = key.split_once('.')?;
        Some(format!(
            "{}.{}",
            nearest(section, SECTIONS)?,
            printable(rest)
        ))
    });
    entry.error(match near {
        Some(near) => format!("unknown key; did you mean `metrics.{near}`?"),
        None => format!(
            "unknown key; under `metrics` there are {} and the sections {}",
            KEYS.join(", "),
            SECTIONS.join(", ")
        ),
    })
}
