//! What `#[derive(Metrics)]` builds a struct with.

use std::any::{TypeId, type_name};
use std::cell::Cell;
use std::io::{self, Write};
use std::marker::PhantomData;
use std::process;
use std::time::Duration;

use once_cell::sync::OnceCell;

use crate::family::Family;
use crate::id::Spec;
use crate::metric::{Metric, Metrics};
use crate::registry::{Group, Registry};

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

/// The instance of a struct in the global registry.
pub struct Global<T>(OnceCell<T>);

impl<T: Metrics> Global<T> {
    pub const fn new() -> Self {
        Self(OnceCell::new())
    }

    #[inline]
    pub fn get(&self) -> &T {
        self.0.get().unwrap_or_else(|| self.register())
    }

    #[cold]
    fn register(&self) -> &T {
        let _registering = Registering::enter::<T>();
        self.0
            .get_or_init(|| T::register(&Registry::global().root()))
    }
}

thread_local! {
    static REGISTERING: Cell<Option<TypeId>> = const { Cell::new(None) };
}

/// Notes which struct this thread is registering, and holds the one before.
struct Registering(Option<TypeId>);

impl Registering {
    fn enter<T: 'static>() -> Self {
        let before = REGISTERING.replace(Some(TypeId::of::<T>()));
        if before == Some(TypeId::of::<T>()) {
            // There is no instance to give, waiting for it would never end, and an allocator must
            // not unwind.
            let _ = writeln!(
                io::stderr(),
                "metertree: `{}::global()` was called during its own first call, as from a global \
                 allocator; let that record in a `Static<Counter>`, or call it in `main` and pass \
                 the allocator the result in a `OnceLock`",
                type_name::<T>()
            );
            process::abort();
        }
        Self(before)
    }
}

impl Drop for Registering {
    fn drop(&mut self) {
        REGISTERING.set(self.0);
    }
}

/// `Keys::<M>::COUNT` is how many label keys a field of type `M` has to name.
pub struct Keys<M>(PhantomData<M>);

impl<M, const N: usize> Keys<Family<M, N>> {
    pub const COUNT: usize = N;
}

/// Applies where the inherent constant does not.
pub trait NotAFamily {
    const COUNT: usize = 0;
}

impl<M> NotAFamily for Keys<M> {}
