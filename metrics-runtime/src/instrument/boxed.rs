//! Boxed futures, recognised by their type, whatever alias a signature has for it.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;

use super::call::{Call, settle};
use super::future::measure;
use super::returns::{ByType, Returns, never};
use super::site::Series;

/// A boxed `dyn Future`, which can give way to a measured one of the same type.
#[diagnostic::on_unimplemented(
    message = "`future` needs an alias of `Pin<Box<dyn Future>>`, and this is `{Self}`",
    label = "remove this option, or return `impl Future`"
)]
pub trait BoxedFuture {
    type Output;

    fn measured<S: Series>(self, call: Call<S>, finish: Finish<S, Self::Output>) -> Self;
}

type Finish<S, T> = fn(&mut Call<S>, &T);

/// For the `future` option. With `T` apart, a wrong type gives one error.
#[inline]
pub fn measure_boxed<F, S, T>(future: F, call: Call<S>, finish: Finish<S, T>) -> F
where
    F: BoxedFuture<Output = T>,
    S: Series,
{
    future.measured(call, finish)
}

/// Implements `BoxedFuture` for both kinds of box, with every combination of the auto traits.
macro_rules! boxed_futures {
    ([$($chosen:ident)*] $next:ident $($rest:ident)*) => {
        boxed_futures!([$($chosen)*] $($rest)*);
        boxed_futures!([$($chosen)* $next] $($rest)*);
    };
    ([$($bound:ident)*]) => {
        #[diagnostic::do_not_recommend]
        impl<'a, T> BoxedFuture for Pin<Box<dyn Future<Output = T> $(+ $bound)* + 'a>> {
            type Output = T;

            #[inline]
            fn measured<S: Series>(self, call: Call<S>, finish: Finish<S, T>) -> Self {
                Box::into_pin(boxed_futures!(@again self, call, finish, $($bound)*))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, T> BoxedFuture for Box<dyn Future<Output = T> $(+ $bound)* + 'a> {
            type Output = T;

            #[inline]
            fn measured<S: Series>(self, call: Call<S>, finish: Finish<S, T>) -> Self {
                boxed_futures!(@again Box::into_pin(self), call, finish, $($bound)*)
            }
        }
    };
    (@again $pinned:expr, $call:ident, $finish:ident, $($bound:ident)*) => {{
        let measured: Box<dyn Future<Output = T> $(+ $bound)* + '_> =
            Box::new(measure($pinned, $call, Returns::new(), $finish));
        // SAFETY: This only lengthens the object's lifetime to `'a`, which says that what it holds
        // is valid for `'a`. It holds the first box, whose own type says so, a `Call`, which is
        // `'static`, and a function pointer. It holds no `T`.
        //
        // Safe code can forget `T` altogether, by coercing the box to a `Box<dyn Send + 'a>`, and
        // drop it after what a `T` borrows is gone. Only the destructor can run then. It drops the
        // first box, as the same coercion of that box would, and the `Call`, which neither makes a
        // `T` nor calls `finish`.
        //
        // The compiler would ask for `T: 'a`, merely because the first box's type names `T`. A
        // function that passes a `BoxFuture<'a, T>` on need not have that bound, and so could not
        // be measured in safe code.
        #[expect(unsafe_code)]
        let measured: Box<dyn Future<Output = T> $(+ $bound)* + 'a> =
            unsafe { std::mem::transmute(measured) };
        measured
    }};
}

boxed_futures!([] Send Sync Unpin UnwindSafe RefUnwindSafe);

impl<R: BoxedFuture> ByType<R> {
    #[inline(always)]
    pub fn __is_future(&self) -> bool {
        true
    }

    #[inline(always)]
    pub fn __end<S: Series>(&self, future: R, call: Call<S>, finish: Finish<S, R::Output>) -> R {
        future.measured(call, finish)
    }

    /// What ends the call, for code that never runs.
    pub fn __result(&self) -> R::Output {
        never()
    }
}

/// For any other type.
impl<R> Returns<R> {
    #[inline(always)]
    pub fn __is_future(&self) -> bool {
        false
    }

    #[inline(always)]
    pub fn __end<S: Series>(
        &self,
        value: R,
        mut call: Call<S>,
        finish: impl FnOnce(&mut Call<S>, &R),
    ) -> R {
        settle((value,), &mut call, finish)
    }

    /// What ends the call, for code that never runs.
    pub fn __result(&self) -> R {
        never()
    }
}
