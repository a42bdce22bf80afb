//! Says so when a function returns a future that its attribute cannot measure.

use std::any::type_name;
use std::panic::Location;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use super::call::Call;
use super::site::Series;
use crate::registry::{Problem, Registry};
use crate::sync::inside;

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
    pub fn check<T>(&self, _: &T, as_written: bool) {
        let name = type_name::<T>();
        if name.starts_with("core::pin::Pin<alloc::boxed::Box<dyn core::future::future::Future<") {
            self.warn(
                "only the building of it is measured; add the option `future` to measure it to \
                 its end, or `future = false` to keep it so",
            );
        } else if as_written
            || name.starts_with("core::future::")
            || name.starts_with("futures_util::future::")
        {
            self.warn(
                "only the building of it is measured; return `impl Future` or use \
                 `time!(.., future, ..)` where it is awaited, or add `future = false` to keep it so",
            );
        }
    }

    #[inline]
    fn warn(&self, consequence: &str) {
        if !self.warned.load(Relaxed) {
            self.report(consequence);
        }
    }

    #[cold]
    fn report(&self, consequence: &str) {
        if !inside() && !self.warned.swap(true, Relaxed) {
            let (function, location) = (self.function, self.location);
            Registry::global().problem(UNMEASURED_FUTURE, (function, location), || {
                format!("`{function}` at {location} returns a future, and {consequence}")
            });
        }
    }
}

/// Holds a call for the future that the body boxes, and warns if the body returns another.
pub struct Handover<S: Series> {
    call: Option<Call<S>>,
    unmeasured: &'static Unmeasured,
}

impl<S: Series> Handover<S> {
    #[inline]
    pub fn new(call: Call<S>, unmeasured: &'static Unmeasured) -> Self {
        Self {
            call: Some(call),
            unmeasured,
        }
    }

    #[inline]
    pub fn take(&mut self) -> Call<S> {
        self.call.take().unwrap_or_else(Call::new)
    }
}

impl<S: Series> Drop for Handover<S> {
    #[inline]
    fn drop(&mut self) {
        if self.call.is_some() && !thread::panicking() {
            self.unmeasured.warn(
                "it is not measured, because its output may not outlive a second box; add the \
                 option `future`, and any lifetime bound that the compiler then asks for",
            );
        }
    }
}
