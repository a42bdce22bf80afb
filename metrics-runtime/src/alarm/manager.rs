//! Routes the series of each closed bucket to the rules, and collects their notifications.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Alarm;
use super::active_alarm::Check;
use super::budget::Budget;
use super::input::Input;
use super::plan::Plan;
use super::running_rule::RunningRule;
use super::sample::{Interval, Sample, Sampler};
use super::subject::{Identity, Subject};
use super::unit::Scale;
use super::warning::Warning;
use crate::data::{Kind, Series, SeriesId, Snapshot};
use crate::settings::suggestion;
use crate::{Registry, oal};

pub(super) struct RuleManager {
    registry: Registry,
    bucket: Duration,
    running_rules: Vec<RunningRule>,
    /// By the series' serial number, so that patterns and filters run once for each.
    routes: HashMap<u64, Vec<Route>>,
    /// The rules are new, and have not been compared with the series that exist.
    needs_lint: bool,
}

/// Connects one series to one of the metrics that a rule names.
struct Route {
    running: usize,
    input: usize,
    subject: Arc<Subject>,
    /// Tells the series from others that are merged into the same subject.
    member: Option<String>,
    sampler: Sampler,
    /// Whether the rule's label filters accept the series when its value is not a map.
    passes: bool,
    /// The one map entry that the rule picks counts as a plain value, so that `x{p='99'} / x{p='50'}` pairs up.
    drops_label: bool,
}

impl RuleManager {
    pub(super) fn new(registry: Registry, bucket: Duration) -> Self {
        Self {
            registry,
            bucket,
            running_rules: Vec::new(),
            routes: HashMap::new(),
            needs_lint: false,
        }
    }

    /// Puts new rules in force, and gives the recoveries of those that are gone.
    pub(super) fn replace(&mut self, plans: Vec<Plan>, time: SystemTime) -> Vec<Alarm> {
        let mut old = std::mem::replace(
            &mut self.running_rules,
            plans.into_iter().map(RunningRule::new).collect(),
        );
        for running in &mut self.running_rules {
            if let Some(old) = old
                .iter_mut()
                .find(|old| old.plan.rule.name == running.plan.rule.name)
            {
                running.take_over(old);
            }
        }
        self.routes.clear();
        self.needs_lint = true;
        old.into_iter()
            .flat_map(|running| running.end(time))
            .collect()
    }

    /// Gives the alarms and recoveries that the snapshot's interval brings.
    pub(super) fn close_bucket(
        &mut self,
        snapshot: &Snapshot,
        default_hooks: &[String],
    ) -> Vec<Alarm> {
        let interval = Interval::new(snapshot.elapsed(), self.bucket);
        let (time, buckets) = (snapshot.end().wall(), interval.buckets());
        self.running_rules
            .iter_mut()
            .for_each(|running| running.advance(buckets));

        let mut budget = Budget::left_by(self.running_rules.iter().map(RunningRule::usage));
        let mut known = std::mem::take(&mut self.routes);
        self.routes.reserve(known.len());
        for series in snapshot {
            let serial = series.id().serial();
            let routes = known
                .remove(&serial)
                .unwrap_or_else(|| self.route(series.id()));
            for route in &routes {
                route.deliver(
                    series,
                    interval,
                    &mut self.running_rules[route.running],
                    &mut budget,
                );
            }
            self.routes.insert(serial, routes);
        }
        if std::mem::take(&mut self.needs_lint) {
            self.lint(snapshot);
        }

        let check = Check {
            time,
            bucket: self.bucket,
            buckets,
            default_hooks,
        };
        let (mut notices, mut holding) = (Vec::new(), Vec::new());
        for index in 0..self.running_rules.len() {
            let (earlier, rest) = self.running_rules.split_at_mut(index);
            feed_composite(&mut rest[0], earlier, &holding, &mut budget);
            holding.push(rest[0].check(check, &mut notices));
        }
        notices
    }

    pub(super) fn firing(&self) -> Vec<Alarm> {
        self.running_rules
            .iter()
            .flat_map(RunningRule::firing)
            .cloned()
            .collect()
    }

    /// The warnings that have come up since the last call.
    pub(super) fn take_warnings(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for RunningRule { plan, warnings, .. } in &mut self.running_rules {
            let name = crate::settings::quoted(&plan.rule.name);
            let unlogged = warnings.unlogged.drain(..);
            lines.extend(unlogged.map(|why| format!("alarm rule {name} {why}")));
        }
        lines
    }

    fn route(&self, id: &SeriesId) -> Vec<Route> {
        let mut routes = Vec::new();
        for (running, RunningRule { plan, .. }) in self.running_rules.iter().enumerate() {
            for (index, input) in plan.inputs.iter().enumerate() {
                let Some(parts) = input.select(id) else {
                    continue;
                };
                // A pattern can match several metrics of one entity, so it is about series.
                let entity = oal::entity_of(&self.registry, id).filter(|_| !input.is_pattern());
                let (subject, member) = match entity {
                    Some(entity) => (Subject::of_entity(entity), None),
                    None => Subject::of_series(id, input, &plan.inputs),
                };
                let is_entity = matches!(subject.identity, Identity::Entity(_));
                let passes = is_entity || plan.labels.passes(own_labels(id, &subject).into_iter());
                let may_have_parts = matches!(id.kind(), Kind::Custom | Kind::Gauge);
                if plan.names.passes(subject.names()) && (passes || may_have_parts) {
                    let matchers = plan.inputs.iter().flat_map(|other| &other.matchers);
                    let drops_label = (parts.iter())
                        .any(|part| matchers.clone().any(|other| part.conflicts_with(other)));
                    let sampler = Sampler::new(&self.registry, id, input.stat, parts);
                    let subject = Arc::new(subject);
                    routes.push(Route {
                        running,
                        input: index,
                        subject,
                        member,
                        sampler,
                        passes,
                        drops_label,
                    });
                }
            }
        }
        routes
    }

    /// Looks for rules that the series which exist now can never make fire.
    fn lint(&mut self, snapshot: &Snapshot) {
        let mut reached: HashMap<(usize, usize), BTreeSet<&Subject>> = HashMap::new();
        for route in self.routes.values().flatten() {
            reached
                .entry((route.running, route.input))
                .or_default()
                .insert(&route.subject);
        }
        for (index, RunningRule { plan, warnings, .. }) in self.running_rules.iter_mut().enumerate()
        {
            let reach: Vec<_> = (0..plan.inputs.len())
                .map(|input| reached.get(&(index, input)))
                .collect();
            for (input, _) in plan
                .inputs
                .iter()
                .zip(&reach)
                .filter(|(_, reach)| reach.is_none())
            {
                if let Some(warning) = unmatched(input, &self.registry, snapshot) {
                    warnings.raise(warning, &input.name);
                }
            }
            if let Some(reach) = reach.into_iter().collect::<Option<Vec<_>>>()
                && let [first, others @ ..] = &reach[..]
                && !first
                    .iter()
                    .any(|subject| others.iter().all(|other| other.contains(subject)))
            {
                warnings.raise(Warning::Unpaired, "");
            }
        }
    }
}

impl Route {
    fn deliver(
        &self,
        series: &Series,
        interval: Interval,
        running: &mut RunningRule,
        budget: &mut Budget,
    ) {
        let mut sample = self.sampler.sample(series, interval);
        let input = &running.plan.inputs[self.input];
        let is_labelled = sample.points.iter().any(|(label, _)| label.is_some());
        if !self.passes && !is_labelled {
            return;
        }
        // A pattern may well cover series of other kinds, and a no-data rule needs no value.
        if sample.lacks_statistic && !input.is_pattern() && !running.plan.only_watches_absence() {
            let warning = Warning::LacksStatistic(input.to_string());
            running.warnings.raise(warning, &series.id().to_string());
        }
        if is_labelled {
            let own = own_labels(series.id(), &self.subject);
            sample.points.retain(|(label, _)| {
                let part = label.iter().map(|(_, value)| value.as_str());
                running.plan.labels.passes(own.iter().copied().chain(part))
            });
        }
        if self.drops_label {
            sample
                .points
                .iter_mut()
                .for_each(|(label, _)| *label = None);
        }
        if let Some(member) = &self.member {
            for (label, _) in &mut sample.points {
                let part = label.take().map(|(key, value)| format!(" {key}={value}"));
                *label = Some((
                    "series".to_owned(),
                    format!("{member}{}", part.unwrap_or_default()),
                ));
            }
        }
        running.record(
            &self.subject,
            self.input,
            sample,
            !series.is_removed(),
            budget,
        );
    }
}

/// The label values that label filters see. An entity's labels are its name, so they do not count.
fn own_labels<'a>(id: &'a SeriesId, subject: &Subject) -> Vec<&'a str> {
    match subject.identity {
        Identity::Series { .. } => id.labels().map(|(_, value)| value).collect(),
        Identity::Entity(_) => Vec::new(),
    }
}

fn unmatched(input: &Input, registry: &Registry, snapshot: &Snapshot) -> Option<Warning> {
    if snapshot
        .iter()
        .any(|series| input.matches_name(series.id()))
    {
        return Some(Warning::FilteredOut);
    }
    if oal::scope_of(registry, &input.name).is_some() {
        // It has no series until there is traffic of its kind, which is odd only if there is none.
        let is_fed = |series: &Series| oal::entity_of(registry, series.id()).is_some();
        return (!snapshot.iter().any(is_fed)).then_some(Warning::NoEvents);
    }
    let names: BTreeSet<_> = snapshot.iter().map(|series| series.id().name()).collect();
    Some(Warning::Unmatched(suggestion(&input.name, names)))
}

/// Gives a composite rule a value for each subject that one of its rules holds for.
fn feed_composite(
    composite: &mut RunningRule,
    rules: &[RunningRule],
    holding: &[Vec<Arc<Subject>>],
    budget: &mut Budget,
) {
    let operands = Vec::from_iter(composite.plan.operands.iter().map(|operand| operand.index));
    let mut paths = Vec::new();
    for &index in &operands {
        let path = rules[index].plan.inputs[0].name.as_str();
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    for (input, &index) in operands.iter().enumerate() {
        for subject in &holding[index] {
            // Rules on different ordinary metrics meet where the labels are equal.
            let subject = match &subject.identity {
                Identity::Series { labels, .. } if paths.len() > 1 => {
                    Arc::new(Subject::of_path(&paths.join(", "), labels.clone()))
                }
                _ => subject.clone(),
            };
            if composite.plan.names.passes(subject.names()) {
                let points = vec![(None, 1.0)];
                let sample = Sample {
                    points,
                    unit: Scale::NONE,
                    active: true,
                    lacks_statistic: false,
                };
                composite.record(&subject, input, sample, true, budget);
            }
        }
    }
}
