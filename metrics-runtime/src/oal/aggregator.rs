//! What the blocks of one registry have in common: their names, their minutes and their settings.

use std::any::TypeId;
use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::aggregate::Aggregate;
use super::apdex::{self, Thresholds};
use super::entity::Entity;
use super::history::{Bucket, Minute};
use super::row::{Feed, Source, Subscribers};
use super::stream::{Metric, Statement, Stream};
use crate::cell::WaitBudget;
use crate::clock::Moment;
use crate::data::Span;
use crate::registry::{Maintenance, Problem, Registry};
use crate::sync::Lock;

/// Ticks that are further apart than this mean that no reporting runs.
const TICKS_MISSING_AFTER: Duration = Duration::from_secs(10);

/// The history and the settings of all statements in one registry.
///
/// ```
/// use std::time::Duration;
/// use metertree::data::Span;
/// use metertree::oal::{Aggregator, Call, Peer, Stock};
///
/// let clock = metertree::ManualClock::new();
/// let registry = metertree::Registry::with_clock(clock.clock());
/// Stock::register(&registry).dispatch(&Call::served(Peer::service("shop"), Duration::from_millis(40)));
/// clock.advance(Duration::from_secs(60));
///
/// let hours = Aggregator::of(&registry).history("service_resp_time", "shop", Span::Hour);
/// assert_eq!((hours[0].id(), hours[0].value().as_f64()), (2024010100, Some(40.0)));
/// ```
#[derive(Clone)]
pub struct Aggregator {
    registry: Registry,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    thresholds: Arc<Thresholds>,
    /// Taken before any lock of a stream.
    schedule: Lock<Schedule>,
}

#[derive(Default)]
struct Schedule {
    /// By block and source.
    streams: Vec<(TypeId, Arc<Stream>)>,
    disabled: HashSet<&'static str>,
    /// When the open minute began; none before the first statement.
    opened: Option<Moment>,
    last_tick: Option<Moment>,
    utc_offset: i16,
}

impl Aggregator {
    /// The one of this registry.
    pub fn of(registry: &Registry) -> Self {
        Self {
            registry: registry.clone(),
            shared: registry.extension(),
        }
    }

    /// Sets the threshold that `apdex` uses for `name`, in whole milliseconds. That of the name
    /// `default` serves all other names, and is 500 ms at first.
    pub fn set_apdex_threshold(&self, name: &str, threshold: Duration) {
        if !self.shared.thresholds.set(name, threshold) {
            self.registry
                .problem(Problem::OVERFLOW, "apdex thresholds", || {
                    format!(
                        "{} names have an apdex threshold; further ones use the default",
                        apdex::MAX_NAMES
                    )
                });
        }
    }

    /// Makes hours, days and bucket ids follow a time that is `minutes` ahead of UTC.
    pub fn set_utc_offset(&self, minutes: i16) {
        self.shared.schedule.lock().utc_offset = minutes;
    }

    /// The entities for which `metric` has had samples, sorted.
    pub fn entities(&self, metric: &str) -> Vec<Entity> {
        let mut entities = Vec::new();
        self.visit(metric, |entity, _| entities.push(entity.clone()));
        entities.sort();
        entities
    }

    /// The buckets of `metric` that have samples, oldest first. `entity` is a name or an id.
    ///
    /// They hold closed minutes only, so the newest hour and day may still grow.
    pub fn history(&self, metric: &str, entity: &str, span: Span) -> Vec<Bucket> {
        self.shared.before_read(self.registry.now());
        let mut buckets = None;
        self.visit(metric, |candidate, aggregate| {
            if buckets.is_none() && (candidate.name() == entity || candidate.id() == entity) {
                buckets = Some(aggregate.history(span));
            }
        });
        buckets.unwrap_or_default()
    }

    fn visit(&self, metric: &str, visit: impl FnMut(&Entity, &Aggregate)) {
        if let Some((stream, index)) = self.find(metric) {
            stream.visit(index, visit);
        }
    }

    /// The enabled statement of this name.
    pub(super) fn find(&self, name: &str) -> Option<(Arc<Stream>, usize)> {
        let is_it = |metric: &Metric| metric.statement.name == name && metric.is_enabled();
        let schedule = self.shared.schedule.lock();
        let mut streams = schedule.streams.iter().map(|(_, stream)| stream);
        streams.find_map(|stream| Some((stream.clone(), stream.metrics.iter().position(is_it)?)))
    }

    #[cfg(feature = "alarms")]
    pub(super) fn is_disabled(&self, name: &str) -> bool {
        self.shared.schedule.lock().disabled.contains(name)
    }
}

impl fmt::Debug for Aggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let streams = self.shared.schedule.lock().streams.clone();
        let streams: Vec<_> = streams.iter().map(|(_, stream)| stream).collect();
        f.debug_tuple("Aggregator").field(&streams).finish()
    }
}

/// The statements of the block `B` on the source `S`, declared in `registry` if they are new.
#[track_caller]
pub fn declare<B: 'static, S: Source>(
    registry: &Registry,
    statements: &[Statement],
    rules: S::Rules,
) -> Feed<S::Rules> {
    let (shared, subscribers) = (
        registry.extension::<Shared>(),
        registry.extension::<Subscribers<S::Rules>>(),
    );
    let identity = TypeId::of::<(B, S::Rules)>();
    let mut schedule = shared.schedule.lock();
    if let Some((_, stream)) = schedule
        .streams
        .iter()
        .find(|(known, _)| *known == identity)
    {
        return Feed {
            stream: stream.clone(),
            rules,
        };
    }
    if schedule.opened.is_none() {
        schedule.opened = Some(registry.now());
        registry.add_maintenance(Arc::downgrade(&shared) as Weak<dyn Maintenance>);
    }

    let stream = Arc::new(Stream::new(
        registry,
        S::SCOPE,
        S::MAX_ENTITIES,
        statements,
        shared.thresholds.clone(),
    ));
    for (index, statement) in statements.iter().enumerate() {
        if statement.enabled && !schedule.disabled.contains(statement.name) {
            stream.register(registry, index);
        }
    }
    schedule.streams.push((identity, stream.clone()));
    let feed = Feed { stream, rules };
    subscribers.add(feed.clone());
    feed
}

/// Switches off the statements of these names, whether they are declared already or later.
pub fn disable(registry: &Registry, names: &[&'static str]) {
    let aggregator = Aggregator::of(registry);
    aggregator.shared.schedule.lock().disabled.extend(names);
    for (stream, index) in names.iter().filter_map(|name| aggregator.find(name)) {
        stream.disable(registry, index);
    }
}

impl Schedule {
    /// Closes the open minute if `now` lies in another, earlier or later.
    fn close_minute_if_due(&mut self, now: Moment) {
        // Another thread may have closed the minute already, with a later reading of the clock.
        let Some(opened) = self
            .opened
            .filter(|opened| opened.monotonic() <= now.monotonic())
        else {
            return;
        };
        let minute = Minute::containing(opened.wall(), self.utc_offset);
        if minute != Minute::containing(now.wall(), self.utc_offset) {
            let length = Duration::from_secs(
                (now.since(opened).as_secs().saturating_add(30) / 60).max(1) * 60,
            );
            let mut wait = WaitBudget::new();
            self.streams
                .iter()
                .for_each(|(_, stream)| stream.close(minute, length, &mut wait));
            self.opened = Some(now);
        }
    }
}

impl Maintenance for Shared {
    fn sample(&self, now: Moment) {
        let mut schedule = self.schedule.lock();
        schedule.last_tick = Some(now);
        schedule.close_minute_if_due(now);
    }

    /// Regular ticks give minutes of equal length, so a read closes one only in their absence.
    fn before_read(&self, now: Moment) {
        let mut schedule = self.schedule.lock();
        if schedule
            .last_tick
            .is_none_or(|tick| now.since(tick) > TICKS_MISSING_AFTER)
        {
            schedule.close_minute_if_due(now);
        }
    }
}
