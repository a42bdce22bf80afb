//! Servers and data that both the plain tests and those with real peers use.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use metertree::admin::{ManagedObject, Operation, Registration};
use metertree::{Counter, Error, Family, ManualClock, Pipeline, Registry, ReporterConfig, Spec};

pub const TOKEN: &str = "open-sesame";
pub const AWKWARD: &str = "a \"b\" \\ c\nd,e=f:*}日本<img src=x onerror=alert(1)>";

/// A reporter on a free loopback port, over a registry whose time stands still.
pub struct Served {
    pub registry: Registry,
    pub port: u16,
    clock: ManualClock,
    pipeline: Pipeline,
}

impl Served {
    pub fn new(kind: &str, keys: &[(&str, &str)]) -> Self {
        Self::try_new(kind, keys).unwrap()
    }

    pub fn try_new(kind: &str, keys: &[(&str, &str)]) -> Result<Self, Error> {
        let clock = ManualClock::new();
        let registry = Registry::with_clock(clock.clock());
        Self::over(registry, clock, kind, keys)
    }

    pub fn over(
        registry: Registry,
        clock: ManualClock,
        kind: &str,
        keys: &[(&str, &str)],
    ) -> Result<Self, Error> {
        let config = ReporterConfig::new("it", kind).set("port", 0);
        let config = (keys.iter()).fold(config, |config, (key, value)| config.set(key, value));
        let builder = metertree::builder().registry(registry.clone());
        let pipeline = builder.reporter(config).manual()?;
        let address = registry.local_addr("it").unwrap();
        assert!(address.ip().is_loopback());
        Ok(Self {
            registry,
            port: address.port(),
            clock,
            pipeline,
        })
    }

    pub fn pass_seconds(&mut self, seconds: u64) {
        self.clock.advance(Duration::from_secs(seconds));
        self.pipeline.tick(self.clock.now());
    }

    pub fn flush(&mut self) {
        self.pipeline.flush().unwrap();
    }

    /// Makes `deep_rule` fire for the gauge `depth`, for as long as the result is kept.
    #[cfg(feature = "alarms")]
    pub fn fire_alarm(&mut self, message: &str) -> Pipeline {
        use metertree::alarm::{Alarms, Rule};

        self.registry.root().gauge("depth").set(9);
        let rule = Rule::threshold("deep_rule", "depth", ">", 5)
            .period(1)
            .count(1);
        let alarms = Alarms::new()
            .bucket(Duration::from_secs(5))
            .rule(rule.message(message));
        let builder = metertree::builder()
            .registry(self.registry.clone())
            .set("metrics.reporters", "none");
        let mut engine = builder.alarms(alarms).manual().unwrap();
        for _ in 0..2 {
            self.pass_seconds(5);
            engine.tick(self.clock.now());
        }
        engine
    }
}

/// One series of most kinds, with known values.
pub fn record_known_values(registry: &Registry) {
    let root = registry.root();
    let puts = Spec::new("queue.puts").help("Puts \"so far\".\nA \\ second line.");
    root.counter(puts).add(42);
    root.signed_counter("queue.balance").add(-7);
    root.gauge("queue.fill").set(0.25);
    root.meter("queue.takes").add(9);
    root.counter("9 lives: café/π").inc();
    let topics: Family<Counter> = root.metric(Spec::new("sent").labels(["topic"]));
    topics.with(AWKWARD).add(5);
    topics.with("plain").add(6);
    let sizes = root.histogram(Spec::new("queue.size").unit("bytes"));
    let waits = root.timer("queue.wait");
    for value in 1..=100 {
        sizes.record(value);
        waits.record(Duration::from_millis(value));
    }
}

/// `app:name=a,type=Counter`, whose limit starts at 10.
pub fn register_counter_object(registry: &Registry) -> (Registration, Arc<AtomicI64>) {
    let limit = Arc::new(AtomicI64::new(10));
    let [read, written, added] = [(); 3].map(|()| Arc::clone(&limit));
    let set = move |limit: i64| match limit {
        ..0 => Err(Error::new("a limit cannot be negative")),
        _ => {
            written.store(limit, Relaxed);
            Ok(())
        }
    };
    let add = Operation::new("add", "Raises the limit.", move |arguments| {
        let amount = arguments.get("amount")?;
        Ok(added.fetch_add(amount, Relaxed) + amount)
    });
    let echo = Operation::new("echo", "", |arguments| arguments.get::<String>("text"));
    let registration = ManagedObject::new("app:type=Counter,name=a")
        .help("A counter.")
        .attribute("Count", "So far.", || 42)
        .writable("Limit", "The most.", move || read.load(Relaxed), set)
        .operation(add.parameter::<i64>("amount"))
        .operation(echo.parameter::<String>("text"))
        .register(registry);
    (registration.unwrap(), limit)
}
