//! The handles that programs record through.

mod counter;
mod custom;
mod first_use;
mod float_histogram;
mod function;
mod gauge;
mod guarded;
mod histogram;
mod meter;
mod reduced;
mod signed;
mod statics;
mod stats;
mod timer;
mod trends;

pub use counter::Counter;
pub use custom::CustomMetric;
pub use first_use::FirstUse;
pub use float_histogram::FloatHistogram;
pub use function::Function;
pub use gauge::{Assignable, Gauge, GaugeValue};
pub use histogram::Histogram;
pub use meter::Meter;
pub use reduced::{Mean, Reduced, Reducer};
pub use signed::SignedCounter;
pub use statics::Static;
pub use stats::Stats;
pub use timer::{Timer, TimerGuard};

use std::sync::Arc;

use crate::id::{Kind, Options, Spec};
use crate::registry::{Group, Handle, LiveSeries, Problem, Source};

/// Whether `--cfg metertree_off` has made recording a no-op.
const OFF: bool = cfg!(metertree_off);

/// What a [`Group`] can create from a [`Spec`], and so what a field of a metrics struct can be:
/// every handle, a [`Family`](crate::Family) of them, and other metrics structs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a metric",
    note = "use a metertree type such as `Counter`, `Gauge`, `Histogram`, `Timer` or `Family`, or a struct that derives `Metrics`"
)]
pub trait Metric: Sized {
    /// The metric that `spec` names in `group`, created if it is new.
    fn create(group: &Group, spec: Spec) -> Self;

    /// One that records nothing, made without allocating, for a global allocator's first use.
    #[doc(hidden)]
    fn __stand_in() -> Option<Self> {
        None
    }
}

/// A struct of metrics, usually derived.
pub trait Metrics: Sized + 'static {
    /// Registers an instance in `group`, with which it ends.
    fn register(group: &Group) -> Self;

    /// The one instance in the global registry, registered on first use.
    fn global() -> &'static Self;
}

/// The handles that a [`Family`](crate::Family) can hold: all of metertree's, and no others.
#[expect(private_bounds, reason = "this seals the trait")]
pub trait FamilyMetric: Recorder {}

impl<M: Recorder> FamilyMetric for M {}

/// A handle to one series.
pub(crate) trait Recorder: Clone + Send + Sync + 'static {
    type Source: Source;
    const KIND: Kind;
    /// It has no series; see [`FirstUse`].
    const STAND_IN: &'static Self;

    fn source(options: &Options) -> Self::Source;
    fn wrap(series: Arc<LiveSeries<Self::Source>>) -> Self;
    fn handle(&self) -> &Handle<Self::Source>;

    /// For a handle that the library has made itself, and so knows to have one.
    fn series(&self) -> &Arc<LiveSeries<Self::Source>> {
        self.handle().series().expect("it is no stand-in")
    }

    fn detached(options: &Options) -> Self {
        Self::wrap(LiveSeries::new(Self::source(options)))
    }

    fn registered(group: &Group, mut spec: Spec) -> Self {
        if !std::mem::take(&mut spec.options.label_keys).is_empty() {
            group
                .registry()
                .problem(Problem::NAME_CLASH, spec.location, || {
                    format!(
                        "the metric at {} has label keys, which only a Family can use",
                        spec.location
                    )
                });
        }
        let make = |descriptor: &Arc<crate::id::Descriptor>| {
            LiveSeries::new(Self::source(descriptor.options()))
        };
        Self::wrap(group.register(spec, Self::KIND, true, make))
    }
}

/// Implements [`Recorder`], [`Metric`] and `Debug` for a struct that wraps a [`Handle`]. A second
/// field can hold the cell's address, which saves the fast path a trip through the handle; it comes
/// with the address that a stand-in has.
macro_rules! recorder {
    ($name:ident, $kind:ident, $source:ty, $make:expr $(, $address:ident or $nowhere:expr)?) => {
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.0).finish()
            }
        }

        impl $crate::metric::Recorder for $name {
            type Source = $source;
            const KIND: $crate::id::Kind = $crate::id::Kind::$kind;
            const STAND_IN: &'static Self = &Self($crate::registry::Handle::NONE $(, $nowhere)?);

            fn source(options: &$crate::id::Options) -> $source {
                $make(options)
            }

            fn wrap(series: std::sync::Arc<$crate::registry::LiveSeries<$source>>) -> Self {
                $(let $address = series.source.$address();)?
                Self($crate::registry::Handle::new(series) $(, $address)?)
            }

            fn handle(&self) -> &$crate::registry::Handle<$source> {
                &self.0
            }
        }

        impl $crate::metric::Metric for $name {
            fn create(group: &$crate::registry::Group, spec: $crate::id::Spec) -> Self {
                $crate::metric::Recorder::registered(group, spec)
            }

            fn __stand_in() -> Option<Self> {
                Some(<Self as $crate::metric::Recorder>::STAND_IN.clone())
            }
        }
    };
}
use recorder;

macro_rules! shortcuts {
    ($($method:ident -> $metric:ident),+) => {$(
        #[doc = concat!("The [`", stringify!($metric), "`] with this name, created if it is new.")]
        #[track_caller]
        pub fn $method(&self, spec: impl Into<Spec>) -> $metric {
            self.metric(spec)
        }
    )+};
}

impl Group {
    /// The metric with this name, created if it is new.
    ///
    /// If the name belongs to a metric of another kind, that one stays, a warning gives both source
    /// locations, and the handle returned here records nothing that is reported.
    #[track_caller]
    pub fn metric<M: Metric>(&self, spec: impl Into<Spec>) -> M {
        M::create(self, spec.into())
    }

    shortcuts! {
        counter -> Counter, signed_counter -> SignedCounter, gauge -> Gauge,
        histogram -> Histogram, float_histogram -> FloatHistogram,
        timer -> Timer, meter -> Meter, stats -> Stats
    }
}
