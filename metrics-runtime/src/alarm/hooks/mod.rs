//! Delivers alarms and recoveries to callbacks and outside services.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use super::Alarm;
use crate::registry::Problem;
use crate::settings::yaml::Node;
use crate::{Error, Registry};

const UNDELIVERED: Problem = Problem::new("alarm_undelivered");
const QUEUED_CHECKS: usize = 256;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) type Callback = Arc<dyn Fn(&Alarm) + Send + Sync>;

/// The hook sections of a rule file.
pub(super) struct Hooks;

impl Hooks {
    /// The top-level keys that belong to hooks.
    pub(super) const SECTIONS: &[&str] = &[
        "hooks",
        "webhooks",
        "gRPCHook",
        "slackHooks",
        "wechatHooks",
        "dingtalkHooks",
        "feishuHooks",
        "welinkHooks",
        "pagerDutyHooks",
        "discordHooks",
    ];

    /// `root` is the whole file, and may be null.
    pub(super) fn parse(root: &Node) -> Result<Self, Error> {
        let mut sections = Self::SECTIONS.iter().filter_map(|key| root.get(key));
        match sections.find(|section| !section.is_null()) {
            Some(section) => Err(section.error("hooks need the Cargo feature `hooks`")),
            None => Ok(Self),
        }
    }

    /// Every hook, as `type.name`.
    pub(super) fn names(&self) -> Vec<String> {
        Vec::new()
    }

    /// Those that hear the rules which name none.
    pub(super) fn defaults(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Delivers in order, off the checking thread.
pub(super) struct Dispatcher {
    registry: Registry,
    queue: SyncSender<Vec<Alarm>>,
    ended: Receiver<()>,
}

impl Dispatcher {
    pub(super) fn start(
        _: Hooks,
        callbacks: Vec<Callback>,
        registry: &Registry,
    ) -> Result<Self, Error> {
        let (queue, inbox) = mpsc::sync_channel::<Vec<Alarm>>(QUEUED_CHECKS);
        let (end, ended) = mpsc::channel();
        let problems = registry.clone();
        std::thread::Builder::new()
            .name("metertree-hooks".into())
            .spawn(move || {
                for alarm in inbox.into_iter().flatten() {
                    for callback in &callbacks {
                        if catch_unwind(AssertUnwindSafe(|| callback(&alarm))).is_err() {
                            problems.problem(UNDELIVERED, "panic", || {
                                "an alarm callback panicked".into()
                            });
                        }
                    }
                }
                _ = end.send(());
            })?;
        Ok(Self {
            registry: registry.clone(),
            queue,
            ended,
        })
    }

    /// Takes the hooks of a reloaded file. What was sent before still goes to the old ones.
    pub(super) fn replace(&mut self, _: Hooks) {}

    /// One check's alarms and recoveries; both may be empty. Never waits.
    pub(super) fn send(&mut self, mut alarms: Vec<Alarm>, recoveries: Vec<Alarm>) {
        alarms.extend(recoveries);
        if !alarms.is_empty() && self.queue.try_send(alarms).is_err() {
            let why = || "alarms were dropped, because a callback does not keep up".into();
            self.registry.problem(UNDELIVERED, "full", why);
        }
    }

    /// Follows each `send`, with every alarm that has not recovered.
    pub(super) fn tick(&mut self, _firing: &[Alarm]) {}

    /// Delivers what is queued, within a bounded time.
    pub(super) fn close(self) -> Result<(), Error> {
        drop(self.queue);
        let ended = self.ended.recv_timeout(CLOSE_TIMEOUT);
        ended.map_err(|_| Error::new("an alarm callback did not return in time"))
    }
}
