//! Raises alarms on a manual clock, for the tests of hooks.

mod mock;

use std::sync::{Mutex, Once};
use std::time::Duration;

use metertree::alarm::{Alarms, Rule};
use metertree::{Family, Gauge, ManualClock, Pipeline, Registry, Spec};
pub use mock::{Mock, Request, reply};

use crate::peers::wait_for;
use crate::problems;

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);

/// Fires at each check for each `load{id=..}` that is raised.
pub fn rule(message: &str) -> Rule {
    let rule = Rule::threshold("high", "load", ">", 0);
    rule.silence_period(0).message(message)
}

/// A file with one default hook, whose keys are given as the inside of a flow map.
pub fn hook(kind: &str, keys: &str) -> String {
    format!("hooks: {{{kind}: {{main: {{is-default: true, {keys}}}}}}}")
}

/// The alarm engine with buckets of a minute.
pub struct Rig {
    pub clock: ManualClock,
    pub registry: Registry,
    load: Family<Gauge>,
    pipeline: Option<Pipeline>,
}

impl Rig {
    /// An alarm's message is the name of its series.
    pub fn new(clock: &ManualClock, yaml: &str) -> Self {
        Self::saying(clock, yaml, "{name}")
    }

    pub fn saying(clock: &ManualClock, yaml: &str, message: &str) -> Self {
        Self::with(clock, Alarms::new().yaml(yaml).rule(rule(message)))
    }

    pub fn with(clock: &ManualClock, alarms: Alarms) -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            if log::set_logger(&LOG).is_ok() {
                log::set_max_level(log::LevelFilter::Warn);
            }
        });
        let registry = Registry::with_clock(clock.clock());
        let builder = metertree::builder().registry(registry.clone());
        let builder = builder.alarms(alarms.log(false));
        let spec = Spec::new("load").labels(["id"]).max_series(10_000);
        Self {
            clock: clock.clone(),
            load: registry.root().metric(spec),
            pipeline: Some(builder.set("metrics.reporters", "none").manual().unwrap()),
            registry,
        }
    }

    /// Closes a bucket in which these series are high.
    pub fn raise(&mut self, ids: impl IntoIterator<Item: ToString>) {
        self.set(ids, 1);
        self.check();
    }

    /// Closes a bucket in which these series are back to normal.
    pub fn lower(&mut self, ids: impl IntoIterator<Item: ToString>) {
        self.set(ids, 0);
        self.check();
    }

    pub fn set(&self, ids: impl IntoIterator<Item: ToString>, value: i64) {
        for id in ids {
            self.load.with(id.to_string().as_str()).set(value);
        }
    }

    pub fn check(&mut self) {
        let now = self.clock.advance(MINUTE);
        self.pipeline.as_mut().unwrap().tick(now);
    }

    /// Shuts down, which delivers what is queued and writes problems to the log.
    pub fn close(&mut self) {
        self.pipeline = None;
    }

    /// Once a failure is counted, its retry has been scheduled.
    #[track_caller]
    pub fn await_problems(&self, cause: &str, count: u64) {
        let counted = || problems::of(&self.registry, cause);
        wait_for(cause, || (counted() >= count).then_some(()));
        assert_eq!(counted(), count, "{cause}");
    }
}

struct Log(Mutex<Vec<String>>);

static LOG: Log = Log(Mutex::new(Vec::new()));

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

/// The warnings of all tests so far that contain `text`.
pub fn logged(text: &str) -> Vec<String> {
    let lines = LOG.0.lock().unwrap();
    let found = lines.iter().filter(|line| line.contains(text));
    found.cloned().collect()
}
