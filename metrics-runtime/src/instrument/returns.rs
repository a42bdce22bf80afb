//! The type of a result, and what can be learnt from its value.

use std::marker::PhantomData;
use std::ops::Deref;

use crate::data::Outcome;

/// Carries a type that the compiler infers and generated code could not write.
pub struct Returns<T>(PhantomData<fn() -> T>);

impl<T> Clone for Returns<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Returns<T> {}

impl<T> Returns<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub fn like(_: &T) -> Self {
        Self(PhantomData)
    }

    /// For code that never runs.
    pub fn value(self) -> T {
        never()
    }

    /// For code that never runs.
    pub fn future<F: Future<Output = T>>(self) -> F {
        never()
    }

    /// Makes `T` the type that is expected of `value`, with the coercions of a return value.
    #[inline(always)]
    pub fn of(self, value: T) -> T {
        value
    }

    /// `FnOnce` lets the closure give away a `&mut` that it has captured.
    #[inline(always)]
    pub fn run(self, body: impl FnOnce() -> T) -> T {
        body()
    }
}

/// Where `T` is known to be a `Result`, these are found before the methods of [`NotAResult`].
impl<T: Fallible> Returns<T> {
    #[inline(always)]
    pub fn is_err(&self, value: &T) -> bool {
        value.is_err()
    }

    #[inline(always)]
    pub fn early_outcome(&self) -> Outcome {
        T::EARLY
    }
}

impl<T> Deref for Returns<T> {
    type Target = NotAResult;

    #[inline(always)]
    fn deref(&self) -> &NotAResult {
        &NotAResult
    }
}

pub struct NotAResult;

impl NotAResult {
    #[inline(always)]
    pub fn is_err<T>(&self, _: &T) -> bool {
        false
    }

    #[inline(always)]
    pub fn early_outcome(&self) -> Outcome {
        Outcome::Ok
    }
}

pub trait Fallible {
    /// The likely outcome of a return that a macro hides.
    const EARLY: Outcome = Outcome::Ok;

    #[inline(always)]
    fn is_err(&self) -> bool {
        false
    }
}

impl<T, E> Fallible for Result<T, E> {
    const EARLY: Outcome = Outcome::Error;

    #[inline(always)]
    fn is_err(&self) -> bool {
        Result::is_err(self)
    }
}

/// `todo!()` behind `impl Trait` has no type yet when the method is chosen, so it is taken for a
/// result. It then falls back to `()` or to `!`, depending on the edition.
impl Fallible for Never {}
impl Fallible for () {}

pub trait Function {
    type Output;
}

impl<T> Function for fn() -> T {
    type Output = T;
}

type Never = <fn() -> ! as Function>::Output;

#[diagnostic::on_unimplemented(
    message = "`error_labels` needs a `Result`, and this is `{Self}`",
    label = "write `result_labels` instead"
)]
pub trait HasError {
    type Error;

    fn error(&self) -> Option<&Self::Error>;
}

impl<T, E> HasError for Result<T, E> {
    type Error = E;

    #[inline]
    fn error(&self) -> Option<&E> {
        self.as_ref().err()
    }
}

// These take function pointers, so a closure cannot capture what the body may have moved.

#[inline(always)]
pub fn is_error<'a, T>(result: &'a T, decide: fn(&'a T) -> bool) -> bool {
    decide(result)
}

#[inline(always)]
pub fn of_result<'a, T, L>(result: &'a T, label: fn(&'a T) -> L) -> L {
    label(result)
}

#[inline(always)]
pub fn of_error<'a, T: HasError, L>(result: &'a T, label: fn(&'a T::Error) -> L) -> Option<L> {
    result.error().map(label)
}

/// For code that never runs.
pub fn any<T>() -> T {
    never()
}

/// For code that never runs.
pub fn never() -> ! {
    unreachable!("metertree generates this call behind `if false`")
}
