//! One rule at work: a window for each subject, checked when a bucket closes.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::SystemTime;

use super::active_alarm::{ActiveAlarm, Check};
use super::budget::{Budget, Usage};
use super::expr::Evaluator;
use super::plan::Plan;
use super::sample::Sample;
use super::subject::{Identity, Subject};
use super::warning::{Warning, Warnings};
use super::window::Window;
use super::{Alarm, Reading, message};

/// A subject takes a row, and so does each label of each of its inputs.
const MAX_ROWS: usize = 50_000;
const MAX_POINTS: usize = 2_000_000;

pub(super) struct RunningRule {
    pub(super) plan: Plan,
    pub(super) warnings: Warnings,
    instances: BTreeMap<Arc<Subject>, Instance>,
    rows: usize,
}

/// A rule's state for one subject, such as one service or one series.
struct Instance {
    windows: Vec<Window>,
    /// Buckets since the subject first appeared.
    age: usize,
    /// Buckets since any input had a value.
    blank: usize,
    /// A series of the subject exists, so a no-data rule may fire for it.
    expected: bool,
    active: Option<ActiveAlarm>,
}

impl Instance {
    fn new(plan: &Plan) -> Self {
        let windows = vec![Window::new(); plan.inputs.len() + plan.operands.len()];
        Self {
            windows,
            age: 1,
            blank: usize::MAX,
            expected: false,
            active: None,
        }
    }

    fn holds(&self, plan: &Plan, evaluator: &Evaluator<'_>) -> bool {
        let is_silent = self.windows.iter().all(|window| window.idle >= plan.period);
        let is_judged = if plan.watches_absence && is_silent {
            self.expected && self.age >= plan.period
        } else {
            self.blank < plan.period
        };
        is_judged && evaluator.holds(&plan.condition)
    }
}

impl RunningRule {
    pub(super) fn new(plan: Plan) -> Self {
        Self {
            plan,
            warnings: Warnings::default(),
            instances: BTreeMap::new(),
            rows: 0,
        }
    }

    /// Takes over from the rule of the same name before a reload.
    pub(super) fn take_over(&mut self, old: &mut Self) {
        if self.plan.is_same_as(&old.plan) {
            self.instances = std::mem::take(&mut old.instances);
            self.warnings = std::mem::take(&mut old.warnings);
        } else if !self.plan.rule.only_as_condition {
            for (subject, instance) in &mut old.instances {
                if let Some(active) = instance.active.take() {
                    let active = Some(active.inherited_by(&self.plan));
                    let instance = Instance {
                        age: 0,
                        active,
                        ..Instance::new(&self.plan)
                    };
                    self.instances.insert(subject.clone(), instance);
                }
            }
        }
    }

    /// The recoveries of a rule that is gone.
    pub(super) fn end(self, time: SystemTime) -> impl Iterator<Item = Alarm> {
        self.instances
            .into_values()
            .filter_map(move |instance| Some(instance.active?.recover(time)))
    }

    pub(super) fn firing(&self) -> impl Iterator<Item = &Alarm> {
        self.instances
            .values()
            .filter_map(|instance| Some(&instance.active.as_ref()?.alarm))
    }

    /// Opens the bucket that [`record`](Self::record) fills.
    pub(super) fn advance(&mut self, buckets: usize) {
        self.rows = self.instances.len();
        for instance in self.instances.values_mut() {
            instance.age = instance.age.saturating_add(buckets);
            instance.blank = instance.blank.saturating_add(buckets);
            instance.expected = false;
            for window in &mut instance.windows {
                window.advance(buckets);
                self.rows += window.rows.len();
            }
        }
    }

    pub(super) fn usage(&self) -> Usage {
        Usage {
            rows: self.rows,
            width: self.plan.width,
        }
    }

    /// `exists` is false for the last values of a removed series.
    pub(super) fn record(
        &mut self,
        subject: &Arc<Subject>,
        input: usize,
        sample: Sample,
        exists: bool,
        budget: &mut Budget,
    ) {
        let has_data = sample.active || !sample.points.is_empty();
        let width = self.plan.width;
        let own_limit = MAX_ROWS.min(MAX_POINTS / width);
        let room = own_limit.min(budget.room_for(self.usage()));
        let full = || match room == own_limit {
            true => Warning::Full(room),
            false => Warning::OverBudget,
        };
        if !self.instances.contains_key(subject)
            && (has_data || (exists && self.plan.watches_absence))
        {
            // Room for its first values too, so that no subject is judged on a part of them.
            if self.rows + sample.points.len() >= room {
                return self.warnings.raise(full(), "");
            }
            budget.add_row(self.usage());
            self.rows += 1;
            self.instances
                .insert(subject.clone(), Instance::new(&self.plan));
        }
        let Some(instance) = self.instances.get_mut(subject) else {
            return;
        };
        instance.expected |= exists;
        let window = &mut instance.windows[input];
        if !sample.points.is_empty() {
            if window.unit != sample.unit && !window.rows.is_empty() {
                return self.warnings.raise(Warning::MixedUnits, &subject.name);
            }
            window.unit = sample.unit;
        }
        if has_data {
            instance.blank = 0;
        }
        if sample.active {
            window.idle = 0;
        }
        for (label, point) in sample.points {
            if !window.rows.contains_key(&label) {
                if self.rows >= room {
                    self.warnings.raise(full(), "");
                    continue;
                }
                budget.add_row(Usage {
                    rows: self.rows,
                    width,
                });
                self.rows += 1;
            }
            window.set(label, point, width);
        }
    }

    /// Evaluates every subject, adds what is to be sent to `notices`, and gives those it holds for.
    pub(super) fn check(
        &mut self,
        check: Check<'_>,
        notices: &mut Vec<Alarm>,
    ) -> Vec<Arc<Subject>> {
        if self.plan.watches_absence && !self.instances.values().any(|instance| instance.expected) {
            // With no series at all, the alarm is about the name that the rule gives.
            let wanted = Arc::new(Subject::of_path(&self.plan.inputs[0].target(), Vec::new()));
            self.instances
                .entry(wanted)
                .or_insert_with(|| Instance::new(&self.plan))
                .expected = true;
        }
        let plan = &self.plan;
        let mut holding = Vec::new();
        self.instances.retain(|subject, instance| {
            let evaluator = Evaluator::new(&instance.windows, plan.period, check.bucket);
            let holds = instance.holds(plan, &evaluator);
            if let Some(mismatch) = evaluator.mismatch() {
                self.warnings.raise(Warning::Units(mismatch), &subject.name);
            }
            if holds {
                holding.push(subject.clone());
            }
            if !plan.rule.only_as_condition {
                let raise = || alarm(plan, subject, &instance.windows, check);
                let active = &mut instance.active;
                notices.extend(ActiveAlarm::step(active, plan, check, holds, raise));
            }
            let is_awaited = plan.watches_absence && instance.expected;
            is_awaited || instance.active.is_some() || instance.blank < plan.width
        });
        holding
    }
}

fn alarm(plan: &Plan, subject: &Subject, windows: &[Window], check: Check<'_>) -> Alarm {
    let (scope_id, scope, id0, id1) = match &subject.identity {
        Identity::Entity(it) => (it.scope().id(), it.scope().name(), it.id0(), it.id1()),
        Identity::Series { .. } => (0, "SERIES", subject.name.clone(), String::new()),
    };
    let mut values = Vec::new();
    for (input, window) in plan.inputs.iter().zip(windows) {
        values.extend(window.rows.iter().map(|(label, row)| {
            Reading {
                metric: input.to_string(),
                label: label.clone(),
                points: row
                    .iter()
                    .map(|point| Some(*point).filter(|point| !point.is_nan()))
                    .collect(),
            }
        }));
    }
    let own_hooks = &plan.rule.hooks;
    Alarm {
        rule: plan.rule.name.clone(),
        message: message::of(&plan.rule, &subject.name, &id0),
        name: subject.name.clone(),
        tags: plan.rule.tags.clone(),
        since: check.time,
        start_time: check.time,
        recovery_time: None,
        uuid: random_uuid(),
        expression: plan.text.clone(),
        hooks: if own_hooks.is_empty() {
            check.default_hooks
        } else {
            own_hooks
        }
        .to_vec(),
        scope_id,
        scope,
        id0,
        id1,
        values,
    }
}

/// The randomness is that of a hash map's keys: `Uuid::new_v4` panics where the system has none.
fn random_uuid() -> String {
    let bytes = std::array::from_fn(|index| RandomState::new().hash_one(index) as u8);
    uuid::Builder::from_random_bytes(bytes)
        .as_uuid()
        .to_string()
}
