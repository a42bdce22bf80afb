//! The `?` operator, taken apart so that its way out can lead through the measuring code.
//!
//! This mirrors the standard library's unstable `Try` and `FromResidual`, for every type that
//! has them in stable Rust, so that inference, temporaries and caller locations stay the same.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::task::Poll;

pub use std::ops::ControlFlow as Branch;

#[diagnostic::on_unimplemented(
    message = "the `?` operator cannot be applied to type `{Self}`",
    label = "expected a `Result` or an `Option`"
)]
pub trait Try {
    type Output;
    type Residual;

    fn branch(self) -> Branch<Self::Residual, Self::Output>;
}

#[diagnostic::on_unimplemented(
    message = "the `?` operator cannot return this failure from a function that returns `{Self}`",
    label = "cannot use `?` here"
)]
pub trait FromResidual<R> {
    #[track_caller]
    fn from_residual(residual: R) -> Self;
}

/// `From`, with the message that the compiler has for `?`.
#[diagnostic::on_unimplemented(
    message = "`?` couldn't convert the error to `{Self}`",
    label = "the trait `From<{E}>` is not implemented for `{Self}`"
)]
pub trait ErrorFrom<E> {
    #[track_caller]
    fn error_from(error: E) -> Self;
}

#[diagnostic::do_not_recommend]
impl<E, F: From<E>> ErrorFrom<E> for F {
    #[inline]
    fn error_from(error: E) -> Self {
        F::from(error)
    }
}

#[inline]
pub fn branch<T: Try>((operand,): (T,)) -> Branch<T::Residual, T::Output> {
    operand.branch()
}

#[inline]
#[track_caller]
pub fn from_residual<T: FromResidual<R>, R>(residual: R) -> T {
    T::from_residual(residual)
}

/// Each line is a type, what `?` gives and what it carries out, and how it tells them apart.
macro_rules! operands {
    ($(<$($generic:ident),*> $ty:ty => $output:ty, $residual:ty: |$it:ident| $branch:expr;)*) => {$(
        impl<$($generic),*> Try for $ty {
            type Output = $output;
            type Residual = $residual;

            #[inline]
            fn branch(self) -> Branch<$residual, $output> {
                let $it = self;
                $branch
            }
        }
    )*};
}

operands! {
    <T, E> Result<T, E> => T, Result<Infallible, E>: |result| match result {
        Ok(value) => Branch::Continue(value),
        Err(error) => Branch::Break(Err(error)),
    };
    <T> Option<T> => T, Option<Infallible>: |it| it.map_or(Branch::Break(None), Branch::Continue);
    <B, C> ControlFlow<B, C> => C, ControlFlow<B, Infallible>: |it| it.map_break(Branch::Break);
    <T, E> Poll<Result<T, E>> => Poll<T>, Result<Infallible, E>: |poll| match poll {
        Poll::Ready(result) => result.map(Poll::Ready).branch(),
        Poll::Pending => Branch::Continue(Poll::Pending),
    };
    <T, E> Poll<Option<Result<T, E>>> => Poll<Option<T>>, Result<Infallible, E>:
        |poll| poll.map(Option::transpose).branch();
}

/// Each line is a return type, and how it is made from what `?` carries out.
macro_rules! return_types {
    ($([$($generics:tt)*] $ty:ty: |$pattern:pat_param, $residual:ty| $value:expr;)*) => {$(
        impl<$($generics)*> FromResidual<$residual> for $ty {
            #[inline]
            fn from_residual($pattern: $residual) -> Self {
                $value
            }
        }
    )*};
}

return_types! {
    [T] Option<T>: |_, Option<Infallible>| None;
    [B, C] ControlFlow<B, C>: |Branch::Break(it), ControlFlow<B, Infallible>| Branch::Break(it);
    [T, E, F: ErrorFrom<E>] Result<T, F>:
        |Err(error), Result<Infallible, E>| Err(F::error_from(error));
    [T, E, F: ErrorFrom<E>] Poll<Result<T, F>>:
        |Err(error), Result<Infallible, E>| Poll::Ready(Err(F::error_from(error)));
    [T, E, F: ErrorFrom<E>] Poll<Option<Result<T, F>>>:
        |Err(error), Result<Infallible, E>| Poll::Ready(Some(Err(F::error_from(error))));
}
