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

impl<T, E> Try for Result<T, E> {
    type Output = T;
    type Residual = Result<Infallible, E>;

    #[inline]
    fn branch(self) -> Branch<Self::Residual, T> {
        match self {
            Ok(value) => Branch::Continue(value),
            Err(error) => Branch::Break(Err(error)),
        }
    }
}

impl<T> Try for Option<T> {
    type Output = T;
    type Residual = Option<Infallible>;

    #[inline]
    fn branch(self) -> Branch<Self::Residual, T> {
        match self {
            Some(value) => Branch::Continue(value),
            None => Branch::Break(None),
        }
    }
}

impl<B, C> Try for ControlFlow<B, C> {
    type Output = C;
    type Residual = ControlFlow<B, Infallible>;

    #[inline]
    fn branch(self) -> Branch<Self::Residual, C> {
        self.map_break(ControlFlow::Break)
    }
}

impl<T, E> Try for Poll<Result<T, E>> {
    type Output = Poll<T>;
    type Residual = Result<Infallible, E>;

    #[inline]
    fn branch(self) -> Branch<Self::Residual, Poll<T>> {
        match self {
            Poll::Ready(result) => result.map(Poll::Ready).branch(),
            Poll::Pending => Branch::Continue(Poll::Pending),
        }
    }
}

impl<T, E> Try for Poll<Option<Result<T, E>>> {
    type Output = Poll<Option<T>>;
    type Residual = Result<Infallible, E>;

    #[inline]
    fn branch(self) -> Branch<Self::Residual, Self::Output> {
        self.map(Option::transpose).branch()
    }
}

impl<T, E, F: ErrorFrom<E>> FromResidual<Result<Infallible, E>> for Result<T, F> {
    #[inline]
    fn from_residual(Err(error): Result<Infallible, E>) -> Self {
        Err(F::error_from(error))
    }
}

impl<T> FromResidual<Option<Infallible>> for Option<T> {
    #[inline]
    fn from_residual(_: Option<Infallible>) -> Self {
        None
    }
}

impl<B, C> FromResidual<ControlFlow<B, Infallible>> for ControlFlow<B, C> {
    #[inline]
    fn from_residual(ControlFlow::Break(value): ControlFlow<B, Infallible>) -> Self {
        ControlFlow::Break(value)
    }
}

impl<T, E, F: ErrorFrom<E>> FromResidual<Result<Infallible, E>> for Poll<Result<T, F>> {
    #[inline]
    fn from_residual(Err(error): Result<Infallible, E>) -> Self {
        Poll::Ready(Err(F::error_from(error)))
    }
}

impl<T, E, F: ErrorFrom<E>> FromResidual<Result<Infallible, E>> for Poll<Option<Result<T, F>>> {
    #[inline]
    fn from_residual(Err(error): Result<Infallible, E>) -> Self {
        Poll::Ready(Some(Err(F::error_from(error))))
    }
}
