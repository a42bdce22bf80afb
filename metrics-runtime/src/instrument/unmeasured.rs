//! Says so when a function returns a future or a stream that its attribute cannot measure.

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

    /// Warns if `T` is a future or a stream by its name, or `as_written`. Optimised, that is a
    /// constant. Asking for a trait would add the lifetime bounds of its impl to the user's function.
    #[inline(always)]
    pub fn warn_if_lazy<T>(&self, _: &T, as_written: bool) {
        let name = type_name::<T>();
        let name = name
            .strip_prefix("core::pin::Pin<alloc::boxed::Box<")
            .unwrap_or(name);
        let is_lazy = as_written
            || name.starts_with("dyn core::future::future::Future<")
            || name.starts_with("dyn futures_core::stream::Stream<")
            || name.starts_with("core::future::")
            || name.starts_with("futures_util::future::")
            || name.starts_with("futures_util::stream::")
            || name.starts_with("tokio::runtime::task::join::JoinHandle<")
            || name.starts_with("tokio::time::sleep::")
            || name.starts_with("tokio::time::timeout::")
            || name.starts_with("tokio_stream::");
        if is_lazy && !self.warned.load(Relaxed) {
            self.warn();
        }
    }

    #[cold]
    fn warn(&self) {
        if !is_reentrant() && !self.warned.swap(true, Relaxed) {
            let (function, location) = (self.function, self.location);
            Registry::global().problem(UNMEASURED_FUTURE, (function, location), || {
                format!(
                    "`{function}` at {location} returns a future or a stream, and only the building \
                     of it is measured; return `impl Future`, add the option `stream`, or use \
                     `time!(.., future, ..)` where it is awaited, or add `future = false` to keep it so"
                )
            });
        }
    }
}
