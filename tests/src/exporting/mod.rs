//! A program with one exporter, for tests against mocks and against real servers alike.

pub mod mock;

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use metertree::data::Datum;
use metertree::{
    Counter, Error, Family, Group, ManualClock, Pipeline, Registry, ReporterConfig, Spec,
};

/// The time between two reports.
pub const INTERVAL: Duration = Duration::from_secs(10);

/// A label value with every protocol's separators in it.
pub const AWKWARD: &str = "a b,c|d:e\n\"é\";<x>=&/.";

/// An exporter of this type with a loopback port as its server.
pub fn to_port(kind: &str, port: u16) -> ReporterConfig {
    let config = ReporterConfig::new("test", kind);
    config.set("host", "127.0.0.1").set("port", port)
}

/// An exporter of this type that posts to a loopback port.
pub fn to_url(kind: &str, port: u16, path: impl Display) -> ReporterConfig {
    let config = ReporterConfig::new("test", kind).set("timeout", "60 s");
    config.set("url", format!("http://127.0.0.1:{port}{path}"))
}

/// A registry on a manual clock, and its exporter.
pub struct Program {
    pub clock: ManualClock,
    pub registry: Registry,
    pub root: Group,
    pipeline: Pipeline,
}

impl Program {
    pub fn new(reporter: ReporterConfig) -> Self {
        // Real servers refuse points from the future and from long ago.
        let clock = ManualClock::starting_at(SystemTime::now() - Duration::from_secs(1_200));
        let registry = Registry::with_clock(clock.clock());
        let pipeline = metertree::builder()
            .registry(registry.clone())
            .set("metrics.task.host", "node1")
            .reporter(reporter.interval(INTERVAL).hide_system_series())
            .manual()
            .unwrap();
        Self {
            root: registry.root(),
            clock,
            registry,
            pipeline,
        }
    }

    /// Lets an interval pass and reports it.
    pub fn report(&mut self) -> Result<(), Error> {
        self.clock.advance(INTERVAL);
        self.flush()
    }

    /// Reports at once.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.pipeline.flush()
    }

    /// Lets `time` pass, and runs the reports that the schedule calls for.
    pub fn tick(&mut self, time: Duration) {
        self.pipeline.tick(self.clock.advance(time));
    }

    /// The clock's time since 1970.
    pub fn now(&self) -> Duration {
        let now = self.clock.now().wall();
        now.duration_since(SystemTime::UNIX_EPOCH).unwrap()
    }

    /// Records known values under names and labels that are hard to send.
    pub fn record_awkward(&self) {
        let root = &self.root;
        let puts: Family<Counter> = root.metric(Spec::new("queue.puts").labels(["topic"]));
        for (topic, count) in [("orders", 3), (AWKWARD, 5), ("", 2)] {
            puts.owned(topic).add(count);
        }
        for (name, count) in [("9 MQ/spout: <cost>|;", 7), ("日本", 11), ("中国", 13)] {
            root.counter(name).add(count);
        }
        root.counter("x".repeat(256)).add(17);
        let load = root.timer("db.load");
        [1, 2, 6]
            .map(Duration::from_millis)
            .into_iter()
            .for_each(|time| load.record(time));
        for (name, value) in [
            ("below_zero", Datum::from(-3)),
            ("tiny", 1e-7.into()),
            ("not_a_number", f64::NAN.into()),
            ("endless", f64::INFINITY.into()),
            ("leader", "<a & \"b\">\u{1}".into()),
            ("pool", Datum::map([("busy now", 4)])),
        ] {
            root.gauge_fn(name, move || value.clone());
        }
    }
}
