//! What `#[derive(Metrics)]` builds a struct with.

use std::marker::PhantomData;
use std::time::Duration;

use crate::family::Family;
use crate::id::Spec;
use crate::metric::Metric;
use crate::registry::Group;

/// The group of a struct, and the options that its fields take from an enclosing struct.
pub struct Enclosure {
    group: Group,
    interval: Option<Duration>,
    windows: bool,
}

impl Enclosure {
    /// For a struct whose fields are in `parent` itself.
    pub fn within(parent: &Group) -> Self {
        Self {
            group: parent.clone(),
            interval: None,
            windows: false,
        }
    }

    pub fn named(parent: &Group, spec: Spec) -> Self {
        let (interval, windows) = (spec.options.interval, spec.options.windows);
        Self {
            group: parent.nested(spec),
            interval,
            windows,
        }
    }

    pub fn field<M: Metric>(&self, mut spec: Spec) -> M {
        spec.options.interval = spec.options.interval.or(self.interval);
        spec.options.windows |= self.windows;
        M::create(&self.group, spec)
    }
}

/// What the derive asks of a field's type. It may be any type, so that one that is no metric
/// causes a single error.
pub struct FieldType<M>(PhantomData<M>);

impl<M, const N: usize> FieldType<Family<M, N>> {
    /// How many label keys the field has to name.
    pub const KEYS: usize = N;
}

impl<M: Metric> FieldType<M> {
    pub fn stand_in() -> Option<M> {
        M::__stand_in()
    }
}

/// Applies where an inherent item does not.
pub trait AnyFieldType<M> {
    const KEYS: usize = 0;

    fn stand_in() -> Option<M> {
        None
    }
}

impl<M> AnyFieldType<M> for FieldType<M> {}
