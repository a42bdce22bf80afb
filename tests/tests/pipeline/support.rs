//! A reporter that writes down what happens to it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use metertree::data::SeriesId;
use metertree::report::{Batch, Context, Reporter, Schedule, Settings};
use metertree::{Builder, Error, ManualClock, Registry};

pub fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A private registry on a manual clock, and a builder for it.
pub fn setup() -> (ManualClock, Registry, Builder) {
    let clock = ManualClock::new();
    let registry = Registry::with_clock(clock.clock());
    (
        clock,
        registry.clone(),
        metertree::builder().registry(registry),
    )
}

type Hook = dyn Fn(&str) -> Result<(), Error> + Send + Sync;

/// Clones share one diary.
#[derive(Clone, Default)]
pub struct Probe {
    diary: Arc<Mutex<Vec<String>>>,
    schedule: Schedule,
    hook: Option<Arc<Hook>>,
}

impl Probe {
    pub fn scheduled(schedule: Schedule) -> Self {
        Self {
            schedule,
            ..Self::default()
        }
    }

    /// Runs `hook` at the start of each call, with the name of the method.
    pub fn with(hook: impl Fn(&str) -> Result<(), Error> + Send + Sync + 'static) -> Self {
        Self {
            hook: Some(Arc::new(hook)),
            ..Self::default()
        }
    }

    /// Every call so far: `open NAME INTERVAL`, `added ID`, `report ELAPSED NAME=COUNT...`,
    /// `flush ...` for a report out of schedule, `removed ID` and `close`.
    pub fn calls(&self) -> Vec<String> {
        self.diary.lock().unwrap().clone()
    }

    pub fn reports(&self) -> Vec<String> {
        let is_report = |call: &String| call.starts_with("report") || call.starts_with("flush");
        self.calls().into_iter().filter(is_report).collect()
    }

    pub fn await_call(&self, call: &str) {
        let begun = Instant::now();
        while !self.calls().iter().any(|made| made.starts_with(call)) {
            assert!(
                begun.elapsed() < seconds(60),
                "no `{call}` in {:?}",
                self.calls()
            );
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn enter(&self, method: &str) -> Result<(), Error> {
        self.hook.as_ref().map_or(Ok(()), |hook| hook(method))
    }

    fn note(&self, call: String) {
        self.diary.lock().unwrap().push(call);
    }
}

impl Reporter for Probe {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        self.enter("open")?;
        self.note(format!("open {} {:?}", context.name(), context.interval()));
        Ok(())
    }

    fn schedule(&self) -> Schedule {
        self.schedule.clone()
    }

    fn ready(&mut self) -> Result<(), Error> {
        self.enter("ready")
    }

    fn added(&mut self, id: &SeriesId) {
        if !id.is_system() && self.enter("added").is_ok() {
            self.note(format!("added {id}"));
        }
    }

    fn removed(&mut self, id: &SeriesId) {
        self.note(format!("removed {id}"));
    }

    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        self.enter("report")?;
        let rows = batch
            .snapshot()
            .iter()
            .filter(|series| !series.id().is_system());
        let mut counts: Vec<String> = rows
            .map(|series| {
                let name = batch.naming().identifier(series.id());
                format!(" {name}={}", series.interval().count().unwrap_or(0))
            })
            .collect();
        counts.sort();
        let kind = if batch.is_scheduled() {
            "report"
        } else {
            "flush"
        };
        self.note(format!(
            "{kind} {:?}{}",
            batch.snapshot().elapsed(),
            counts.concat()
        ));
        Ok(())
    }

    fn close(&mut self) -> Result<(), Error> {
        self.enter("close")?;
        self.note("close".to_owned());
        Ok(())
    }
}

/// Registers `probe` as a type that notes its keys `port`, `verbose` and `hosts`.
pub fn with_type(builder: Builder, name: &str, probe: &Probe) -> Builder {
    let probe = probe.clone();
    builder.reporter_type(name, move |keys: &Settings| {
        let (port, verbose) = (keys.parse::<u16>("port")?, keys.flag("verbose")?);
        let hosts = keys.list("hosts", ',')?;
        if port.is_some() || verbose.is_some() || hosts.is_some() {
            probe.note(format!(
                "create {} {port:?} {verbose:?} {hosts:?}",
                keys.name()
            ));
        }
        Ok(probe.clone())
    })
}

/// What reporters of the type `probe` go through in a run with two counters and no time.
pub fn run(configure: impl FnOnce(Builder) -> Builder) -> Result<Vec<String>, Error> {
    let (_, registry, builder) = setup();
    registry.root().counter("shop.orders").add(2);
    registry.root().counter("cache.hits").add(5);
    let probe = Probe::default();
    drop(configure(with_type(builder, "probe", &probe)).manual()?);
    let is_telling = |call: &String| !call.starts_with("added") && call != "close";
    Ok(probe.calls().into_iter().filter(is_telling).collect())
}
