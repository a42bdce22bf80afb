//! Delivers alarms and recoveries to callbacks and outside services.
//!
//! A *notice* is an alarm or a recovery. A [`Destination`] knows one protocol and makes one attempt
//! to send some. All else is shared: the [`Dispatcher`] picks the destinations, and a worker for
//! each address queues the notices, keeps to the rate limit and retries.

#![cfg_attr(
    not(feature = "hooks"),
    allow(dead_code, reason = "callbacks need only part of it")
)]

mod backlog;
mod callback;
mod destination;
mod dispatcher;
mod incidents;
mod rate_limit;
mod route;
#[cfg(feature = "hooks")]
mod services;
mod worker;

use std::sync::Arc;

pub(super) use callback::Callback;
use destination::Destination;
pub(super) use dispatcher::Dispatcher;

use crate::Error;
use crate::settings::yaml::Node;

/// The hook sections of a rule file.
pub(super) struct Hooks(Vec<Hook>);

struct Hook {
    name: String,
    subscription: Subscription,
    destinations: Vec<Arc<dyn Destination>>,
}

/// The rules whose notices a hook gets.
#[derive(Clone, Copy, PartialEq)]
enum Subscription {
    /// The rules that name it.
    Named,
    /// Those, and the rules that name no hook.
    Default,
    /// Callbacks, and the sections of the older layout, which rules cannot name.
    Everything,
}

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

    /// `root` is the whole file, and may be null. Nothing is connected yet.
    #[cfg(feature = "hooks")]
    pub(super) fn parse(root: &Node) -> Result<Self, Error> {
        services::parse(root).map(Self)
    }

    #[cfg(not(feature = "hooks"))]
    pub(super) fn parse(root: &Node) -> Result<Self, Error> {
        let mut sections = Self::SECTIONS.iter().filter_map(|key| root.get(key));
        match sections.find(|section| !section.is_null()) {
            Some(section) => Err(section.error("hooks need the Cargo feature `hooks`")),
            None => Ok(Self(Vec::new())),
        }
    }

    /// Every hook that a rule can name, as `type.name`.
    pub(super) fn names(&self) -> Vec<String> {
        self.names_of(&[Subscription::Named, Subscription::Default])
    }

    /// Those that hear the rules which name none.
    pub(super) fn defaults(&self) -> Vec<String> {
        self.names_of(&[Subscription::Default])
    }

    fn names_of(&self, wanted: &[Subscription]) -> Vec<String> {
        let hooks = self
            .0
            .iter()
            .filter(|hook| wanted.contains(&hook.subscription));
        hooks.map(|hook| hook.name.clone()).collect()
    }
}
