//! Metrics in a `static`, which register at their first use.
//!
//! Registering allocates and takes locks, and the first user may be a global allocator that the
//! library itself has called. That user gets a *stand-in*: handles without series, which take no
//! memory to make, and count what is recorded in them as dropped.

use std::any::type_name;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{process, ptr};

use crate::sync::fork::ForkGuard;
use crate::sync::is_in_library;

/// What is behind a `Static`, and behind the `global()` of a metrics struct or an `oal!` block.
#[derive(Debug)]
pub struct FirstUse<T> {
    registered: OnceLock<T>,
    stand_in: OnceLock<Option<T>>,
    /// The thread that is registering, or zero. A thread only asks whether that is itself.
    registrar: AtomicUsize,
}

impl<T> FirstUse<T> {
    /// Not used yet.
    #[expect(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self {
            registered: OnceLock::new(),
            stand_in: OnceLock::new(),
            registrar: AtomicUsize::new(0),
        }
    }

    /// Registers if nobody has. `stand_in` gives none for a type that has no stand-in.
    #[inline]
    pub fn get(&self, register: impl FnOnce() -> T, stand_in: fn() -> Option<T>) -> &T {
        (self.registered()).unwrap_or_else(|| self.register_or_stand_in(register, stand_in))
    }

    #[inline]
    pub(super) fn registered(&self) -> Option<&T> {
        self.registered.get()
    }

    #[cold]
    #[inline(never)]
    fn register_or_stand_in(
        &self,
        register: impl FnOnce() -> T,
        stand_in: fn() -> Option<T>,
    ) -> &T {
        let is_recursive = self.registrar.load(Relaxed) == this_thread();
        if (is_recursive || is_in_library())
            && let Some(stand_in) = self.stand_in.get_or_init(stand_in)
        {
            return stand_in;
        }
        if is_recursive {
            give_up(type_name::<T>());
        }
        let _fork = ForkGuard::enter();
        self.registered.get_or_init(|| {
            self.registrar.store(this_thread(), Relaxed);
            let _registering = Registering(&self.registrar);
            register()
        })
    }
}

/// Clears the registrar, also after a panic.
struct Registering<'a>(&'a AtomicUsize);

impl Drop for Registering<'_> {
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}

/// Unlike `thread::current`, this never allocates.
fn this_thread() -> usize {
    thread_local!(static PLACE: u8 = const { 0 });
    PLACE.with(|place| ptr::from_ref(place).addr())
}

/// There is nothing to return, waiting would never end, and an allocator must not unwind.
fn give_up(name: &str) -> ! {
    let _ = writeln!(
        io::stderr(),
        "metertree: `{name}` was used during its own first use, as from a global allocator, and \
         holds a type with its own `impl Metric`; use it once in `main` before the allocator does"
    );
    process::abort()
}
