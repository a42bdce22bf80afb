//! A [`tracing`](https://docs.rs/tracing) layer that turns spans into timers and calls.

mod fields;

use std::collections::HashMap;
use std::fmt;
use std::sync::{OnceLock, PoisonError};
use std::time::Duration;

use crossbeam_utils::sync::ShardedLock;
use tracing::callsite::Identifier;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use self::fields::CallSpan;
use super::calls::Identity;
use crate::clock::Stopwatch;
use crate::metric::Timer;
use crate::oal::Stock;
use crate::registry::Registry;

type Choice = dyn Fn(&Metadata<'_>) -> bool + Send + Sync;

/// Measures spans from their creation until they close. It hides nothing from other layers.
///
/// ```
/// use metertree::tracing::MetricsLayer;
/// use tracing_subscriber::layer::SubscriberExt;
///
/// let layer = MetricsLayer::new().timers(|span| span.target().starts_with("shop")).calls("shop");
/// tracing::subscriber::with_default(tracing_subscriber::registry().with(layer), || {
///     tracing::info_span!(target: "shop::db", "load").in_scope(|| { /* ... */ });
/// });
/// assert_eq!(metertree::snapshot().get("shop.db.load").unwrap().total().count(), Some(1));
/// ```
#[derive(Default)]
#[must_use]
pub struct MetricsLayer {
    registry: Option<Registry>,
    chosen: Option<Box<Choice>>,
    identity: Option<Identity>,
    instance: Option<String>,
    /// Call sites are statics, which bounds this. `None` marks one that was not chosen.
    timers: ShardedLock<HashMap<Identifier, Option<Timer>>>,
    stock: OnceLock<Stock>,
}

/// What a span carries until it closes: one entry for each layer of ours that measures it.
struct Measurements(Vec<Measurement>);

struct Measurement {
    layer: usize,
    started: u64,
    timer: Option<Timer>,
    call: Option<CallSpan>,
}

impl MetricsLayer {
    /// A layer that measures nothing until told what.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives each span that `chosen` accepts a timer, named after its target and its name:
    /// `shop.db.load` for `load` in `shop::db`. The answer for a call site is kept.
    pub fn timers(
        mut self,
        chosen: impl Fn(&Metadata<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.chosen = Some(Box::new(chosen));
        self
    }

    /// Records each span whose `otel.kind` is `server`, `client`, `consumer` or `producer` as a
    /// [`Call`](crate::oal::Call) that the service of this name served or sent.
    pub fn calls(mut self, service: impl Into<String>) -> Self {
        self.identity = Some(Identity::new(service.into()));
        self
    }

    /// Names this instance of the service. The default is the host's name.
    pub fn instance(mut self, name: impl Into<String>) -> Self {
        self.instance = Some(name.into());
        self
    }

    /// Records into this registry instead of the global one.
    pub fn registry(mut self, registry: Registry) -> Self {
        self.registry = Some(registry);
        self
    }

    fn target(&self) -> &Registry {
        self.registry.as_ref().unwrap_or_else(|| Registry::global())
    }

    fn timer(&self, span: &Metadata<'_>) -> Option<Timer> {
        let chosen = self.chosen.as_ref()?;
        if let Some(known) = self
            .timers
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&span.callsite())
        {
            return known.clone();
        }
        let timer = chosen(span).then(|| {
            self.target().root().timer(format!(
                "{}.{}",
                span.target().replace("::", "."),
                span.name()
            ))
        });
        self.timers
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(span.callsite(), timer.clone());
        timer
    }

    /// A subscriber does not move its layers once it has spans.
    fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn update_call<S>(&self, id: &Id, context: &Context<'_, S>, update: impl FnOnce(&mut CallSpan))
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        if let Some(span) = context.span(id).filter(|_| self.identity.is_some())
            && let Some(Measurements(all)) = span.extensions_mut().get_mut()
            && let Some(call) = all
                .iter_mut()
                .find(|own| own.layer == self.key())
                .and_then(|own| own.call.as_mut())
        {
            update(call);
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for MetricsLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let timer = self.timer(attributes.metadata());
        let call = self
            .identity
            .as_ref()
            .and_then(|_| CallSpan::of(attributes));
        if (timer.is_some() || call.is_some())
            && let Some(span) = context.span(id)
        {
            let own = Measurement {
                layer: self.key(),
                started: Stopwatch::get().start(),
                timer,
                call,
            };
            let mut extensions = span.extensions_mut();
            match extensions.get_mut() {
                Some(Measurements(all)) => all.push(own),
                None => extensions.insert(Measurements(vec![own])),
            }
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        // Formatting runs the program's code, which must not find the span locked.
        let mut later = CallSpan::default();
        if self.identity.is_some() {
            values.record(&mut later);
        }
        self.update_call(id, &context, |call| call.overlay(later));
    }

    /// `#[instrument(err)]` tells of a failure only by such an event.
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        if *event.metadata().level() == Level::ERROR
            && let Some(span) = context.event_span(event)
        {
            self.update_call(&span.id(), &context, CallSpan::fail);
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let own = context.span(&id).and_then(|span| {
            let mut extensions = span.extensions_mut();
            let Measurements(all) = extensions.get_mut()?;
            Some((
                all.swap_remove(all.iter().position(|own| own.layer == self.key())?),
                span.name(),
            ))
        });
        let Some((own, name)) = own else { return };
        let latency = Duration::from_nanos(Stopwatch::get().nanos_since(own.started));
        if let Some(timer) = own.timer {
            timer.record(latency);
        }
        if let (Some(call), Some(identity)) = (own.call, &self.identity) {
            let peer = identity
                .peer()
                .instance(self.instance.as_ref().unwrap_or(&identity.instance));
            call.dispatch(
                self.stock.get_or_init(|| Stock::register(self.target())),
                peer,
                name,
                latency,
            );
        }
    }
}

impl fmt::Debug for MetricsLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MetricsLayer")
            .field("calls", &self.identity)
            .finish_non_exhaustive()
    }
}
