//! What a rule says when it fires or recovers.

use std::fmt;
use std::time::SystemTime;

use crate::id::text::one_line;

/// One notification: a rule fired for an entity or, if it has a
/// [`recovery_time`](Self::recovery_time), no longer holds for it.
///
/// The rule's name, [`id0`](Self::id0) and [`id1`](Self::id1) together identify an alarm from its
/// first notification to its recovery.
#[derive(Clone, Debug, PartialEq)]
pub struct Alarm {
    pub(super) rule: String,
    pub(super) scope_id: u32,
    pub(super) scope: &'static str,
    pub(super) name: String,
    pub(super) id0: String,
    pub(super) id1: String,
    pub(super) message: String,
    pub(super) tags: Vec<(String, String)>,
    pub(super) since: SystemTime,
    pub(super) start_time: SystemTime,
    pub(super) recovery_time: Option<SystemTime>,
    pub(super) uuid: String,
    pub(super) expression: String,
    pub(super) hooks: Vec<String>,
    pub(super) values: Vec<Reading>,
}

impl Alarm {
    /// The name of the rule.
    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// SkyWalking's number for the entity's scope, 1 to 6, or 0 for an ordinary series.
    pub fn scope_id(&self) -> u32 {
        self.scope_id
    }

    /// The entity's scope, such as `SERVICE`, or `SERIES` for an ordinary series.
    pub fn scope(&self) -> &str {
        self.scope
    }

    /// What the alarm is about: an entity (`/buy in shop`) or a series (`db.load{table=user}`).
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The id of the entity, or of a relation's source. For an ordinary series it is the name.
    pub fn id0(&self) -> &str {
        &self.id0
    }

    /// The id of a relation's destination, and otherwise empty.
    pub fn id1(&self) -> &str {
        &self.id1
    }

    /// The rule's message with its placeholders filled in.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The rule's tags as keys and values, in the order they were written.
    pub fn tags(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tags
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// When the alarm first fired. Repeats and the recovery keep this time.
    pub fn since(&self) -> SystemTime {
        self.since
    }

    /// When this notification was raised. A recovery keeps the time of the last one.
    pub fn start_time(&self) -> SystemTime {
        self.start_time
    }

    /// When the alarm ended, if this is its recovery.
    pub fn recovery_time(&self) -> Option<SystemTime> {
        self.recovery_time
    }

    /// A random id, new for each repeat. A recovery keeps the id of the last notification.
    pub fn uuid(&self) -> &str {
        &self.uuid
    }

    /// The rule's condition. A threshold rule gives the expression that it stands for.
    pub fn expression(&self) -> &str {
        &self.expression
    }

    /// The hooks that the alarm goes to, each as `type.name`.
    pub fn hooks(&self) -> impl Iterator<Item = &str> {
        self.hooks.iter().map(String::as_str)
    }

    /// What the rule saw when it fired.
    pub fn values(&self) -> &[Reading] {
        &self.values
    }
}

/// Shows `firing rule for name: message` or `recovered ...` on one line, with unprintable characters
/// escaped.
impl fmt::Display for Alarm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.recovery_time.is_some() {
            "recovered"
        } else {
            "firing"
        };
        let line = format!(
            "{state} {} for {}: {}",
            self.rule,
            self.name,
            self.message.trim_end()
        );
        f.write_str(&one_line(&line))
    }
}

/// The values of one metric, or of one label of it, in the buckets of a rule's window.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub(super) metric: String,
    pub(super) label: Option<(String, String)>,
    pub(super) points: Vec<Option<f64>>,
}

impl Reading {
    /// The metric as the rule names it.
    pub fn metric(&self) -> &str {
        &self.metric
    }

    /// The key and value that pick this part of a labelled value, such as `("p", "99")`.
    pub fn label(&self) -> Option<(&str, &str)> {
        self.label
            .as_ref()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// One value a bucket, oldest first, in the series' own unit: nanoseconds for timers and
    /// functions. A bucket without data is `None`.
    pub fn points(&self) -> &[Option<f64>] {
        &self.points
    }
}
