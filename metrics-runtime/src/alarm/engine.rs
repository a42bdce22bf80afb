//! The reporter that closes buckets, reloads the rules and passes alarms on.

use std::time::{Duration, SystemTime};

use log::Level;

use super::firing::Registration;
use super::hooks::Dispatcher;
use super::manager::RuleManager;
use super::sample::Interval;
use super::{Alarm, Alarms};
use crate::registry::Problem;
use crate::report::{Batch, Context, Reporter, Schedule};
use crate::route::Route;
use crate::{Error, Moment, Reader, Registry};

const DOUBTFUL_RULE: Problem = Problem::new("alarm_rule");
const BAD_FILE: Problem = Problem::new("alarm_file");

/// The engine wakes about this often a bucket, so that a bucket after a late one is still whole.
const WAKINGS: u128 = 20;
const SHORTEST_SLEEP: Duration = Duration::from_millis(10);
const LONGEST_SLEEP: Duration = Duration::from_secs(5);
const FILE_POLL: Duration = Duration::from_secs(1);
const MAX_LOG_LINES: usize = 100;

pub(super) struct Engine {
    setup: Alarms,
    running: Option<Running>,
}

struct Running {
    registry: Registry,
    /// Not the pipeline's reader, whose interval a flush would cut short in mid-bucket.
    reader: Reader,
    manager: RuleManager,
    dispatcher: Dispatcher,
    default_hooks: Vec<String>,
    registration: Registration,
    /// Monotonic times: when the open bucket closes, and when to look at the file again.
    closes: Duration,
    polls: Duration,
    contents: Option<String>,
}

impl Engine {
    pub(super) fn new(setup: Alarms) -> Self {
        Self {
            setup,
            running: None,
        }
    }
}

impl Reporter for Engine {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        let (setup, registry) = (&self.setup, context.registry());
        // Read first, so that an edit in between is noticed later.
        let contents = setup.sources.contents();
        let rules = setup.sources.load(Some(registry))?;
        if rules.plans.is_empty() {
            registry.problem(DOUBTFUL_RULE, "none", || {
                "alarms are on, but there are no rules".into()
            });
        }
        let now = registry.now();
        let mut manager = RuleManager::new(registry.clone(), setup.bucket);
        manager.replace(rules.plans, now.wall());
        self.running = Some(Running {
            registry: registry.clone(),
            reader: first_reader(registry, setup.bucket, now),
            manager,
            default_hooks: rules.hooks.defaults(),
            dispatcher: Dispatcher::start(rules.hooks, setup.callbacks.clone(), registry),
            registration: Registration::new(registry),
            closes: now.monotonic() + setup.bucket,
            polls: now.monotonic() + FILE_POLL,
            contents,
        });
        Ok(())
    }

    fn schedule(&self) -> Schedule {
        Schedule::Every(sleep(self.setup.bucket))
    }

    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let Some(running) = &mut self.running else {
            return Ok(());
        };
        let now = batch.snapshot().end();
        // Wake-ups jitter, so this one may come slightly less than a bucket after the last close.
        let bucket = self.setup.bucket;
        let jitter = match batch.is_scheduled() {
            true => bucket.mul_f64(Interval::EXACT).min(sleep(bucket) / 2),
            false => Duration::ZERO,
        };
        let is_closed = now.monotonic() + jitter >= running.closes;
        if is_closed || now.monotonic() >= running.polls {
            running.polls = now.monotonic() + FILE_POLL;
            running.reload(&self.setup, now.wall());
        }
        if is_closed {
            running.close_bucket(&self.setup, now);
        }
        Ok(())
    }

    fn close(&mut self) -> Result<(), Error> {
        self.running
            .take()
            .map_or(Ok(()), |running| running.dispatcher.close())
    }
}

impl Running {
    fn close_bucket(&mut self, setup: &Alarms, now: Moment) {
        // Counted from now, or the bucket after a late one would be short. The wakings keep step.
        self.closes = now.monotonic() + setup.bucket;

        let snapshot = self.reader.read_at(now);
        let notices = self.manager.close_bucket(&snapshot, &self.default_hooks);
        for warning in self.manager.take_warnings() {
            self.warn(DOUBTFUL_RULE, warning);
        }
        self.publish(setup, notices);
    }

    fn reload(&mut self, setup: &Alarms, time: SystemTime) {
        let contents = setup.sources.contents();
        let Some(path) = setup
            .sources
            .file
            .as_ref()
            .filter(|_| contents != self.contents)
        else {
            return;
        };
        self.contents = contents;
        let rules = setup.sources.load(Some(&self.registry)).and_then(|rules| {
            // Many editors empty a file before they write it.
            let why = "the file is empty; to remove every rule, write `rules: {}`";
            if rules.is_blank {
                Err(Error::new(why).in_file(path.display()))
            } else {
                Ok(rules)
            }
        });
        match rules {
            Ok(rules) => {
                let line = format!("reloaded the alarm rules in {path:?}");
                Route::current().write(Level::Info, &line);
                // Recoveries go to the hooks that heard the alarm, which may be leaving too.
                let recoveries = self.manager.replace(rules.plans, time);
                self.publish(setup, recoveries);
                self.default_hooks = rules.hooks.defaults();
                self.dispatcher.replace(rules.hooks);
            }
            Err(error) => self.warn(
                BAD_FILE,
                format!("the old alarm rules stay in force: {error}"),
            ),
        }
    }

    /// Logs even a repeated text: the registry would drop it, but callers already filter repeats.
    fn warn(&self, problem: Problem, text: String) {
        self.registry.problem(problem, &text, || text.clone());
        self.registry.resolved(problem, &text);
        self.registry.log_problems();
    }

    fn publish(&mut self, setup: &Alarms, notices: Vec<Alarm>) {
        let firing = self.manager.firing();
        let (alarms, recoveries): (Vec<_>, Vec<_>) = notices
            .into_iter()
            .partition(|notice| notice.recovery_time.is_none());
        let lines = if setup.log {
            log_lines(&alarms, &recoveries)
        } else {
            Vec::new()
        };
        self.registration.set(firing.clone());
        self.dispatcher.send(alarms, recoveries);
        self.dispatcher.tick(&firing);
        // Last, so that a slow log does not delay the hooks.
        let route = Route::current();
        lines
            .iter()
            .for_each(|(level, line)| route.write(*level, line));
    }
}

/// The time between wakings. It divides the bucket, so that one of them falls on each end.
fn sleep(bucket: Duration) -> Duration {
    let nanos = bucket.as_nanos();
    let most = (nanos / SHORTEST_SLEEP.as_nanos()).clamp(1, WAKINGS);
    Duration::from_nanos((nanos / most.max(nanos.div_ceil(LONGEST_SLEEP.as_nanos()))) as u64)
}

/// A new reader's first interval reaches back to the registry's start. If that is long ago, it is
/// skipped, so that old events do not count in the first bucket.
fn first_reader(registry: &Registry, bucket: Duration, now: Moment) -> Reader {
    let mut reader = registry.reader_where(|_| true);
    if now.since(registry.started()) > bucket {
        reader.read_at(now);
    }
    reader
}

fn log_lines(alarms: &[Alarm], recoveries: &[Alarm]) -> Vec<(Level, String)> {
    let mut lines = Vec::new();
    for (level, notices, what) in [
        (Level::Warn, alarms, "alarms"),
        (Level::Info, recoveries, "recoveries"),
    ] {
        let shown = notices.iter().take(MAX_LOG_LINES);
        lines.extend(shown.map(|notice| (level, format!("alarm {notice}"))));
        if notices.len() > MAX_LOG_LINES {
            lines.push((
                level,
                format!("and {} more {what}", notices.len() - MAX_LOG_LINES),
            ));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wakings_divide_any_bucket() {
        for millis in [10, 25, 199, 1_000, 60_000, 102_000, 86_400_000] {
            let bucket = Duration::from_millis(millis);
            let wakings = bucket.div_duration_f64(sleep(bucket));
            assert!((wakings - wakings.round()).abs() < 1e-4, "{bucket:?}");
            assert!((SHORTEST_SLEEP..=LONGEST_SLEEP).contains(&sleep(bucket)));
        }
    }
}
