//! A handle in a `static`.

use std::fmt;
use std::ops::Deref;
use std::panic::Location;

use super::{FirstUse, Metric};
use crate::id::Spec;
use crate::registry::Registry;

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
pub struct Static<M> {
    metric: FirstUse<M>,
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
            metric: FirstUse::new(),
            declaration: Declaration::Name(name, Location::caller()),
        }
    }

    /// A metric with options, such as its help, its unit or a family's label keys.
    pub const fn from_spec(spec: fn() -> Spec) -> Self {
        Self {
            metric: FirstUse::new(),
            declaration: Declaration::Spec(spec),
        }
    }

    fn register(&self) -> M {
        let spec = match self.declaration {
            Declaration::Name(name, location) => Spec {
                location,
                ..Spec::new(name)
            },
            Declaration::Spec(spec) => spec(),
        };
        M::create(&Registry::global().root(), spec)
    }
}

impl<M: Metric> Deref for Static<M> {
    type Target = M;

    #[inline]
    fn deref(&self) -> &M {
        self.metric.get(|| self.register(), M::__stand_in)
    }
}

impl<M: fmt::Debug> fmt::Debug for Static<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let metric = self.metric.registered();
        f.debug_tuple("Static").field(&metric).finish()
    }
}
