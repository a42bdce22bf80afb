//! A handle in a `static`.

use std::cell::Cell;
use std::fmt;
use std::io::{self, Write};
use std::ops::Deref;
use std::panic::Location;

use once_cell::sync::OnceCell;

use super::{
    Counter, FloatHistogram, Gauge, GaugeValue, Histogram, Meter, Metric, OFF, SignedCounter,
};
use crate::cell::count_dropped_event;
use crate::id::Spec;
use crate::registry::Registry;
use crate::sync::{ReentryGuard, is_reentrant};

/// A metric in a `static`. It dereferences to `M`, which is any handle or a
/// [`Family`](crate::Family), and registers it in the global registry at its first use.
///
/// ```
/// use metertree::{Counter, Family, Spec, Static};
///
/// static HITS: Static<Counter> = Static::new("cache.hits");
/// static PUTS: Static<Family<Counter>> =
///     Static::from_spec(|| Spec::new("cache.puts").labels(["topic"]));
///
/// HITS.inc();
/// PUTS.with("orders").add(3);
/// assert_eq!(HITS.total(), 1);
/// ```
///
/// A global allocator may call the recording methods that are listed here. It must not be the first
/// to use any other, which aborts the program with a message that says so.
pub struct Static<M> {
    metric: OnceCell<M>,
    declaration: Declaration,
}

enum Declaration {
    Name(&'static str, &'static Location<'static>),
    Spec(fn() -> Spec),
}

impl<M: Metric> Static<M> {
    /// A metric with this name, in which dots separate groups.
    #[track_caller]
    pub const fn new(name: &'static str) -> Self {
        Self {
            metric: OnceCell::new(),
            declaration: Declaration::Name(name, Location::caller()),
        }
    }

    /// A metric with options, such as its help, its unit or a family's label keys.
    pub const fn from_spec(spec: fn() -> Spec) -> Self {
        Self {
            metric: OnceCell::new(),
            declaration: Declaration::Spec(spec),
        }
    }

    #[cold]
    #[inline(never)]
    fn register(&self) -> &M {
        let _registering = Registering::enter(std::ptr::from_ref(self).addr());
        let _reentry = ReentryGuard::enter();
        self.metric.get_or_init(|| {
            let spec = match self.declaration {
                Declaration::Name(name, location) => Spec {
                    location,
                    ..Spec::new(name)
                },
                Declaration::Spec(spec) => spec(),
            };
            M::create(&Registry::global().root(), spec)
        })
    }

    /// Like `deref`, but gives up on the event where registering could deadlock: inside the library.
    #[inline(always)]
    fn if_registered(&self, record: impl FnOnce(&M)) {
        if !OFF && let Some(metric) = self.metric.get().or_else(|| self.try_register()) {
            record(metric);
        }
    }

    #[cold]
    #[inline(never)]
    fn try_register(&self) -> Option<&M> {
        if is_reentrant() {
            count_dropped_event();
            return None;
        }
        Some(self.register())
    }
}

/// Repeats the methods that an allocator may want, since `deref` has no way to give up.
macro_rules! recording_methods {
    ($($metric:ident { $($method:ident($($argument:ident: $ty:ty)?)),+ })+) => {$(
        impl Static<$metric> {$(
            #[doc = concat!("See [`", stringify!($metric), "::", stringify!($method), "`].")]
            #[inline]
            pub fn $method(&self $(, $argument: $ty)?) {
                self.if_registered(|metric| metric.$method($($argument)?));
            }
        )+}
    )+};
}

recording_methods! {
    Counter { inc(), add(amount: u64) }
    SignedCounter { inc(), dec(), add(amount: i64) }
    Meter { inc(), add(events: u64) }
    Gauge { set(value: impl GaugeValue), add(amount: impl GaugeValue), sub(amount: impl GaugeValue) }
    Histogram { record(value: u64) }
    FloatHistogram { record(value: f64) }
}

impl<M: Metric> Deref for Static<M> {
    type Target = M;

    #[inline]
    fn deref(&self) -> &M {
        self.metric.get().unwrap_or_else(|| self.register())
    }
}

impl<M: fmt::Debug> fmt::Debug for Static<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Static").field(&self.metric.get()).finish()
    }
}

thread_local! {
    static REGISTERING: Cell<usize> = const { Cell::new(0) };
}

/// Notes the address of the static that this thread is registering, and holds the one before.
struct Registering(usize);

impl Registering {
    fn enter(address: usize) -> Self {
        let before = REGISTERING.replace(address);
        if before == address {
            // There is no handle to give, waiting for it would never end, and an allocator must not
            // unwind.
            let _ = io::stderr().write_all(
                b"metertree: a `Static` was used during its own first use, as from a global \
                  allocator; use it once in `main` before the allocator does\n",
            );
            std::process::abort();
        }
        Self(before)
    }
}

impl Drop for Registering {
    fn drop(&mut self) {
        REGISTERING.set(self.0);
    }
}
