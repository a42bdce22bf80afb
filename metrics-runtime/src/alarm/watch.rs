//! One rule at work: a window for each subject, checked when a bucket closes.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::concern::{Concern, Concerns};
use super::expr::Evaluator;
use super::plan::Plan;
use super::sample::Sample;
use super::state::{Episode, Finding};
use super::subject::{Identity, Subject};
use super::window::Window;
use super::{Alarm, Reading};

/// A subject takes a row, and so does each label of each of its inputs.
const MAX_ROWS: usize = 50_000;
const MAX_POINTS: usize = 2_000_000;

pub(super) struct Watch {
    pub(super) plan: Plan,
    pub(super) concerns: Concerns,
    tracks: BTreeMap<Arc<Subject>, Track>,
    rows: usize,
}

struct Track {
    windows: Vec<Window>,
    /// Buckets since it was made, and since any input had a value.
    age: usize,
    blank: usize,
    /// A series of it exists, so that silence from it is news.
    expected: bool,
    episode: Option<Episode>,
}

/// The closing of one bucket.
#[derive(Clone, Copy)]
pub(super) struct Check<'a> {
    pub(super) time: SystemTime,
    pub(super) bucket: Duration,
    /// More than one if the check is late.
    pub(super) buckets: usize,
    pub(super) default_hooks: &'a [String],
}

impl Track {
    fn new(plan: &Plan) -> Self {
        let windows = vec![Window::new(); plan.inputs.len() + plan.operands.len()];
        Self {
            windows,
            age: 1,
            blank: usize::MAX,
            expected: false,
            episode: None,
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

impl Watch {
    pub(super) fn new(plan: Plan) -> Self {
        Self {
            plan,
            concerns: Concerns::default(),
            tracks: BTreeMap::new(),
            rows: 0,
        }
    }

    /// Takes over from the rule of the same name before a reload.
    pub(super) fn succeed(&mut self, old: &mut Self) {
        if self.plan.is_same_as(&old.plan) {
            self.tracks = std::mem::take(&mut old.tracks);
            self.concerns = std::mem::take(&mut old.concerns);
        } else if !self.plan.rule.only_as_condition {
            for (subject, track) in &mut old.tracks {
                if let Some(episode) = track.episode.take() {
                    let episode = Some(episode.inherited_by(&self.plan));
                    let track = Track {
                        age: 0,
                        episode,
                        ..Track::new(&self.plan)
                    };
                    self.tracks.insert(subject.clone(), track);
                }
            }
        }
    }

    /// The recoveries of a rule that is gone.
    pub(super) fn end(self, time: SystemTime) -> impl Iterator<Item = Alarm> {
        self.tracks
            .into_values()
            .filter_map(move |track| Some(track.episode?.recover(time)))
    }

    pub(super) fn firing(&self) -> impl Iterator<Item = &Alarm> {
        self.tracks
            .values()
            .filter_map(|track| Some(&track.episode.as_ref()?.alarm))
    }

    /// Opens the bucket that [`record`](Self::record) fills.
    pub(super) fn advance(&mut self, buckets: usize) {
        self.rows = self.tracks.len();
        for track in self.tracks.values_mut() {
            track.age = track.age.saturating_add(buckets);
            track.blank = track.blank.saturating_add(buckets);
            track.expected = false;
            for window in &mut track.windows {
                window.advance(buckets);
                self.rows += window.rows.len();
            }
        }
    }

    /// `exists` is false for the last values of a removed series.
    pub(super) fn record(
        &mut self,
        subject: &Arc<Subject>,
        input: usize,
        sample: Sample,
        exists: bool,
    ) {
        let has_data = sample.active || !sample.figures.is_empty();
        let room = MAX_ROWS.min(MAX_POINTS / self.plan.width);
        if !self.tracks.contains_key(subject) && (has_data || (exists && self.plan.watches_absence))
        {
            // Room for its first values too, so that no subject is judged on a part of them.
            if self.rows + sample.figures.len() >= room {
                return self.concerns.raise(Concern::Full(room));
            }
            self.rows += 1;
            self.tracks.insert(subject.clone(), Track::new(&self.plan));
        }
        let Some(track) = self.tracks.get_mut(subject) else {
            return;
        };
        track.expected |= exists;
        let window = &mut track.windows[input];
        if !sample.figures.is_empty() {
            if window.unit != sample.unit && !window.rows.is_empty() {
                return self
                    .concerns
                    .raise(Concern::MixedUnits(subject.name.clone()));
            }
            window.unit = sample.unit;
        }
        if has_data {
            track.blank = 0;
        }
        if sample.active {
            window.idle = 0;
        }
        for (label, figure) in sample.figures {
            if !window.rows.contains_key(&label) {
                if self.rows >= room {
                    self.concerns.raise(Concern::Full(room));
                    continue;
                }
                self.rows += 1;
            }
            window.set(label, figure, self.plan.width);
        }
    }

    /// Judges every subject, adds what is to be sent to `notices`, and gives those it holds for.
    pub(super) fn check(
        &mut self,
        check: Check<'_>,
        notices: &mut Vec<Alarm>,
    ) -> Vec<Arc<Subject>> {
        if self.plan.watches_absence && !self.tracks.values().any(|track| track.expected) {
            // With no series at all, the alarm is about the name that the rule gives.
            let wanted = Arc::new(Subject::of_path(&self.plan.inputs[0].target(), Vec::new()));
            self.tracks
                .entry(wanted)
                .or_insert_with(|| Track::new(&self.plan))
                .expected = true;
        }
        let plan = &self.plan;
        let mut holding = Vec::new();
        self.tracks.retain(|subject, track| {
            let evaluator = Evaluator::new(&track.windows, plan.period, check.bucket);
            let holds = track.holds(plan, &evaluator);
            if let Some(doubt) = evaluator.doubt() {
                self.concerns
                    .raise(Concern::Units(doubt, subject.name.clone()));
            }
            if holds {
                holding.push(subject.clone());
            }
            if !plan.rule.only_as_condition {
                let finding = Finding {
                    holds,
                    buckets: check.buckets,
                    time: check.time,
                };
                let raise = || alarm(plan, subject, &track.windows, check);
                notices.extend(Episode::step(&mut track.episode, plan, finding, raise));
            }
            let is_awaited = plan.watches_absence && track.expected;
            is_awaited || track.episode.is_some() || track.blank < plan.width
        });
        holding
    }
}

fn alarm(plan: &Plan, subject: &Subject, windows: &[Window], check: Check<'_>) -> Alarm {
    let (scope_id, scope, id0, id1) = match &subject.identity {
        Identity::Entity {
            scope_id,
            scope,
            id0,
            id1,
        } => (*scope_id, *scope, id0.clone(), id1.clone()),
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
        message: plan.message.fill(&subject.name, &id0),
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
