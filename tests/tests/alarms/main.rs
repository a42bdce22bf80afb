//! Alarm rules, from a file or from code, on a manual clock.

#![cfg(feature = "alarms")]

mod files;
mod reloading;
mod series;
mod stock;
mod timing;

use std::sync::{Mutex, Once, mpsc};
use std::thread::{self, ThreadId};
use std::time::{Duration, UNIX_EPOCH};

use metertree::alarm::{self, Alarm, Alarms, Rule};
use metertree::{Builder, Group, ManualClock, Pipeline, Registry};

const MINUTE: Duration = Duration::from_secs(60);

/// A manual pipeline logs on the thread that ticks it, which tells the tests' lines apart.
struct Log(Mutex<Vec<(ThreadId, String)>>);

static LOG: Log = Log(Mutex::new(Vec::new()));

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let line = format!("{} {}", record.level(), record.args());
        self.0.lock().unwrap().push((thread::current().id(), line));
    }

    fn flush(&self) {}
}

/// Takes this test's log lines that are about alarms.
fn logged() -> Vec<String> {
    let mut lines = LOG.0.lock().unwrap();
    let own = lines.extract_if(.., |(thread, _)| *thread == thread::current().id());
    own.map(|(_, line)| line)
        .filter(|line| line.contains("alarm"))
        .collect()
}

/// The engine with buckets of a minute, started at the epoch.
struct Rig {
    clock: ManualClock,
    registry: Registry,
    root: Group,
    pipeline: Pipeline,
    heard: mpsc::Receiver<Alarm>,
}

impl Rig {
    fn new(rules: impl IntoIterator<Item = Rule>) -> Self {
        Self::with(rules.into_iter().fold(Alarms::new(), Alarms::rule))
    }

    fn with(alarms: Alarms) -> Self {
        Self::configured(alarms, |builder, _, _| builder)
    }

    /// `prepare` runs before the start.
    fn configured(
        alarms: Alarms,
        prepare: impl FnOnce(Builder, &Registry, &ManualClock) -> Builder,
    ) -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            log::set_logger(&LOG).unwrap();
            log::set_max_level(log::LevelFilter::Info);
        });
        let clock = ManualClock::starting_at(UNIX_EPOCH);
        let registry = Registry::with_clock(clock.clock());
        let (sender, heard) = mpsc::channel();
        let alarms = alarms.on_alarm(move |alarm| _ = sender.send(alarm.clone()));
        let builder = metertree::builder()
            .registry(registry.clone())
            .alarms(alarms);
        let builder = prepare(builder.set("metrics.reporters", "none"), &registry, &clock);
        Self {
            root: registry.root(),
            pipeline: builder.manual().unwrap(),
            clock,
            registry,
            heard,
        }
    }

    fn pass(&mut self, time: Duration) {
        self.clock.advance(time);
        self.pipeline.tick(self.clock.now());
    }

    /// Closes a bucket, and gives what is firing as `rule: name`.
    fn check(&mut self) -> Vec<String> {
        self.pass(MINUTE);
        self.firing()
    }

    fn firing(&self) -> Vec<String> {
        let firing = alarm::firing(&self.registry);
        firing
            .iter()
            .map(|alarm| format!("{}: {}", alarm.rule(), alarm.name()))
            .collect()
    }

    /// Shuts down, and gives all that the callback heard.
    fn finish(self) -> Vec<Alarm> {
        drop(self.pipeline);
        self.heard.try_iter().collect()
    }

    /// The same as `minute rule`, with `-` before a rule that recovered.
    fn history(self) -> Vec<String> {
        let line = |alarm: &Alarm| {
            let time = alarm.recovery_time().unwrap_or(alarm.start_time());
            let sign = if alarm.recovery_time().is_some() {
                "-"
            } else {
                ""
            };
            format!(
                "{} {sign}{}",
                time.duration_since(UNIX_EPOCH).unwrap().as_secs() / 60,
                alarm.rule()
            )
        };
        self.finish().iter().map(line).collect()
    }
}

const NOTHING: [&str; 0] = [];
