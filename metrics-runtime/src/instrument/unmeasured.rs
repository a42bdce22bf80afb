//! Says so when a function returns a future that its attribute cannot measure.

use std::any::type_name;
use std::panic::Location;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::registry::{Problem, Registry};
use crate::sync::is_reentrant;

const UNMEASURED_FUTURE: Problem = Problem::new("unmeasured_future");

/// The static in a function that may return such a future. It warns once.
pub struct Unmeasured {
    function: &'static str,
    location: &'static Location<'static>,
    warned: AtomicBool,
}

impl Unmeasured {
    #[track_caller]
    pub const fn new(function: &'static str) -> Self {
        Self {
            function,
            location: Location::caller(),
            warned: AtomicBool::new(false),
        }
    }

    /// Warns if `T` is a future by its name, or `as_written`. Optimised, that is a constant.
    ///
    /// Asking for the trait would add the lifetime bounds of its impl to the user's function.
    #[inline(always)]
    pub fn warn_if_future<T>(&self, _: &T, as_written: bool) {
        let name = type_name::<T>();
        let is_future = as_written
            || name
                .starts_with("core::pin::Pin<alloc::boxed::Box<dyn core::future::future::Future<")
            || name.starts_with("core::future::")
            || name.starts_with("futures_util::future::");
        if is_future && !self.warned.load(Relaxed) {
            self.warn();
        }
    }

    #[cold]
    fn warn(&self) {
        if !is_reentrant() && !self.warned.swap(true, Relaxed) {
            let (function, location) = (self.function, self.location);
            Registry::global().problem(UNMEASURED_FUTURE, (function, location), || {
                format!(
                    "`{function}` at {location} returns a future, and only the building of it is \
                     measured; return `impl Future` or use `time!(.., future, ..)` where it is \
                     awaited, or add `future = false` to keep it so"
                )
            });
        }
    }
}
