//! Deals each closed bucket out to the rules, and collects what they have to say.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Alarm;
use super::concern::Concern;
use super::input::Input;
use super::plan::Plan;
use super::sample::{Sample, Sampler, Stretch};
use super::subject::{Identity, Subject};
use super::unit::Scale;
use super::watch::{Check, Watch};
use crate::data::{Kind, Series, SeriesId, Snapshot};
use crate::settings::suggestion;
use crate::{Registry, oal};

pub(super) struct Judge {
    registry: Registry,
    bucket: Duration,
    watches: Vec<Watch>,
    /// By the series' serial number, so that patterns and filters run once for each.
    routes: HashMap<u64, Vec<Route>>,
    /// The rules are new, and have not been compared with the series that exist.
    unreviewed: bool,
}

/// Leads one series to one input of one rule.
struct Route {
    watch: usize,
    input: usize,
    subject: Arc<Subject>,
    /// Tells the series from others that are merged into the same subject.
    member: Option<String>,
    sampler: Sampler,
    /// A value without parts passes the label filters.
    passes: bool,
    /// Its one part counts as a plain value, so that `x{p='99'} / x{p='50'}` pairs up.
    drops_label: bool,
}

impl Judge {
    pub(super) fn new(registry: Registry, bucket: Duration) -> Self {
        Self {
            registry,
            bucket,
            watches: Vec::new(),
            routes: HashMap::new(),
            unreviewed: false,
        }
    }

    /// Puts new rules in force, and gives the recoveries of those that are gone.
    pub(super) fn replace(&mut self, plans: Vec<Plan>, time: SystemTime) -> Vec<Alarm> {
        let mut old = std::mem::replace(
            &mut self.watches,
            plans.into_iter().map(Watch::new).collect(),
        );
        for watch in &mut self.watches {
            if let Some(old) = old
                .iter_mut()
                .find(|old| old.plan.rule.name == watch.plan.rule.name)
            {
                watch.succeed(old);
            }
        }
        self.routes.clear();
        self.unreviewed = true;
        old.into_iter().flat_map(|watch| watch.end(time)).collect()
    }

    /// Gives the alarms and recoveries that the snapshot's interval brings.
    pub(super) fn close_bucket(
        &mut self,
        snapshot: &Snapshot,
        default_hooks: &[String],
    ) -> Vec<Alarm> {
        let stretch = Stretch::new(snapshot.elapsed(), self.bucket);
        let (time, buckets) = (snapshot.end().wall(), stretch.buckets());
        self.watches
            .iter_mut()
            .for_each(|watch| watch.advance(buckets));

        let mut known = std::mem::take(&mut self.routes);
        self.routes.reserve(known.len());
        for series in snapshot {
            let serial = series.id().serial();
            let routes = known
                .remove(&serial)
                .unwrap_or_else(|| self.route(series.id()));
            for route in &routes {
                route.deliver(series, stretch, &mut self.watches[route.watch]);
            }
            self.routes.insert(serial, routes);
        }
        if std::mem::take(&mut self.unreviewed) {
            self.review(snapshot);
        }

        let check = Check {
            time,
            bucket: self.bucket,
            buckets,
            default_hooks,
        };
        let (mut notices, mut holding) = (Vec::new(), Vec::new());
        for index in 0..self.watches.len() {
            let (earlier, rest) = self.watches.split_at_mut(index);
            feed_composite(&mut rest[0], earlier, &holding);
            holding.push(rest[0].check(check, &mut notices));
        }
        notices
    }

    pub(super) fn firing(&self) -> Vec<Alarm> {
        self.watches
            .iter()
            .flat_map(Watch::firing)
            .cloned()
            .collect()
    }

    /// The warnings that have come up since the last call.
    pub(super) fn take_warnings(&mut self) -> Vec<String> {
        let mut warnings = Vec::new();
        for Watch { plan, concerns, .. } in &mut self.watches {
            let name = crate::settings::quoted(&plan.rule.name);
            warnings.extend(
                concerns
                    .untold
                    .drain(..)
                    .map(|why| format!("alarm rule {name} {why}")),
            );
        }
        warnings
    }

    fn route(&self, id: &SeriesId) -> Vec<Route> {
        let mut routes = Vec::new();
        for (watch, Watch { plan, .. }) in self.watches.iter().enumerate() {
            for (index, input) in plan.inputs.iter().enumerate() {
                let Some(parts) = input.select(id) else {
                    continue;
                };
                // A pattern can match several metrics of one entity, so it is about series.
                let entity = oal::entity_of(&self.registry, id).filter(|_| !input.is_pattern());
                let (subject, member) = match entity {
                    Some(entity) => (Subject::of_entity(&entity), None),
                    None => Subject::of_series(id, input, &plan.inputs),
                };
                let is_entity = matches!(subject.identity, Identity::Entity { .. });
                let passes = is_entity || plan.labels.passes(own_labels(id, &subject).into_iter());
                let may_have_parts = matches!(id.kind(), Kind::Custom | Kind::Gauge);
                if plan.names.passes(subject.names()) && (passes || may_have_parts) {
                    let choices = plan.inputs.iter().flat_map(|other| &other.choices);
                    let drops_label = (parts.iter())
                        .any(|part| choices.clone().any(|other| part.conflicts_with(other)));
                    let sampler = Sampler::new(&self.registry, id, input.stat, parts);
                    let subject = Arc::new(subject);
                    routes.push(Route {
                        watch,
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
    fn review(&mut self, snapshot: &Snapshot) {
        let mut reached: HashMap<(usize, usize), BTreeSet<&Subject>> = HashMap::new();
        for route in self.routes.values().flatten() {
            reached
                .entry((route.watch, route.input))
                .or_default()
                .insert(&route.subject);
        }
        for (index, Watch { plan, concerns, .. }) in self.watches.iter_mut().enumerate() {
            let reach: Vec<_> = (0..plan.inputs.len())
                .map(|input| reached.get(&(index, input)))
                .collect();
            for (input, _) in plan
                .inputs
                .iter()
                .zip(&reach)
                .filter(|(_, reach)| reach.is_none())
            {
                if let Some(concern) = unmatched(input, &self.registry, snapshot) {
                    concerns.raise(concern);
                }
            }
            if let Some(reach) = reach.into_iter().collect::<Option<Vec<_>>>()
                && let [first, others @ ..] = &reach[..]
                && !first
                    .iter()
                    .any(|subject| others.iter().all(|other| other.contains(subject)))
            {
                concerns.raise(Concern::Unpaired);
            }
        }
    }
}

impl Route {
    fn deliver(&self, series: &Series, stretch: Stretch, watch: &mut Watch) {
        let mut sample = self.sampler.sample(series, stretch);
        let input = &watch.plan.inputs[self.input];
        let is_labelled = sample.figures.iter().any(|(label, _)| label.is_some());
        if !self.passes && !is_labelled {
            return;
        }
        // A pattern may well cover series of other kinds, and a no-data rule needs no figure.
        if sample.unfit && !input.is_pattern() && !watch.plan.only_watches_absence() {
            watch
                .concerns
                .raise(Concern::Unfit(series.id().to_string(), input.to_string()));
        }
        if is_labelled {
            let own = own_labels(series.id(), &self.subject);
            sample.figures.retain(|(label, _)| {
                let part = label.iter().map(|(_, value)| value.as_str());
                watch.plan.labels.passes(own.iter().copied().chain(part))
            });
        }
        if self.drops_label {
            sample
                .figures
                .iter_mut()
                .for_each(|(label, _)| *label = None);
        }
        if let Some(member) = &self.member {
            for (label, _) in &mut sample.figures {
                let part = label.take().map(|(key, value)| format!(" {key}={value}"));
                *label = Some((
                    "series".to_owned(),
                    format!("{member}{}", part.unwrap_or_default()),
                ));
            }
        }
        watch.record(&self.subject, self.input, sample, !series.is_removed());
    }
}

/// The label values that label filters see. An entity's labels are its name, so they do not count.
fn own_labels<'a>(id: &'a SeriesId, subject: &Subject) -> Vec<&'a str> {
    match subject.identity {
        Identity::Series { .. } => id.labels().map(|(_, value)| value).collect(),
        Identity::Entity { .. } => Vec::new(),
    }
}

fn unmatched(input: &Input, registry: &Registry, snapshot: &Snapshot) -> Option<Concern> {
    if snapshot
        .iter()
        .any(|series| input.matches_name(series.id()))
    {
        return Some(Concern::FilteredOut(input.name.clone()));
    }
    if oal::scope_of(registry, &input.name).is_some() {
        // It has no series until there is traffic of its kind, which is odd only if there is none.
        let is_fed = |series: &Series| oal::entity_of(registry, series.id()).is_some();
        return (!snapshot.iter().any(is_fed)).then(|| Concern::Unfed(input.name.clone()));
    }
    let names: BTreeSet<_> = snapshot.iter().map(|series| series.id().name()).collect();
    Some(Concern::Unmatched(
        input.name.clone(),
        suggestion(&input.name, names),
    ))
}

/// Gives a composite rule a value for each subject that one of its rules holds for.
fn feed_composite(composite: &mut Watch, rules: &[Watch], holding: &[Vec<Arc<Subject>>]) {
    let operands: Vec<_> = composite
        .plan
        .operands
        .iter()
        .map(|operand| operand.index)
        .collect();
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
                let figures = vec![(None, 1.0)];
                let sample = Sample {
                    figures,
                    unit: Scale::NONE,
                    active: true,
                    unfit: false,
                };
                composite.record(&subject, input, sample, true);
            }
        }
    }
}
