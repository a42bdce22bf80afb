//! The type of a result, and what can be learnt from its value.

use std::any::type_name;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::mem::discriminant;
use std::ops::Deref;

use crate::data::Outcome;
use crate::registry::{Problem, Registry};

/// Carries a type that the compiler infers and generated code could not write.
pub struct Returns<T>(PhantomData<fn() -> T>);

impl<T> Clone for Returns<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Returns<T> {}

impl<T> Returns<T> {
    #[inline]
    pub fn new() -> Self {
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
    #[inline]
    pub fn of(self, value: T) -> T {
        value
    }

    /// `FnOnce` lets the closure give away a `&mut` that it has captured.
    #[inline]
    pub fn run<C>(self, call: &mut C, body: impl FnOnce(&mut C) -> T) -> T {
        body(call)
    }

    #[inline]
    pub fn by_type(self) -> ByType<T> {
        ByType(self)
    }

    #[inline]
    pub fn __is_err(&self, value: &T) -> bool {
        is_err(value)
    }

    /// The likely outcome of a `return` that a macro hides.
    #[inline]
    pub fn __hidden_outcome(&self) -> Outcome {
        if is_result::<T>() {
            Outcome::Error
        } else {
            Outcome::Ok
        }
    }
}

/// Has methods of its own for a `Result` and for a boxed future, and for other types those of
/// `Returns`. A trait of the user's would win over those, hence the underscores in their names.
pub struct ByType<T>(Returns<T>);

#[inline]
pub fn type_of<T>(_: &T) -> ByType<T> {
    ByType(Returns(PhantomData))
}

impl<T> Deref for ByType<T> {
    type Target = Returns<T>;

    #[inline]
    fn deref(&self) -> &Returns<T> {
        &self.0
    }
}

impl<T, E> ByType<Result<T, E>> {
    #[inline]
    pub fn __is_err(&self, value: &Result<T, E>) -> bool {
        value.is_err()
    }

    #[inline]
    pub fn __hidden_outcome(&self) -> Outcome {
        Outcome::Error
    }
}

/// `!`, which stable Rust lets only a function's return type spell.
pub type Never = <fn() -> ! as Returning>::Output;

pub trait Returning {
    type Output;
}

impl<T> Returning for fn() -> T {
    type Output = T;
}

/// Whether `value` is an `Err`, for a type that is generic or not yet inferred, by which no method
/// can be picked. Optimised, this is a constant or a test of the discriminant.
///
/// Rust promises neither the name of a type nor the hash of a discriminant, hence `check_is_err`.
#[inline]
pub fn is_err<T>(value: &T) -> bool {
    is_result::<T>() && variant(value) == variant(&Err::<(), ()>(()))
}

pub(super) fn check_is_err(is_err: fn(&Result<u8, String>) -> bool, registry: &Registry) {
    if is_err(&Ok(1)) || !is_err(&Err(String::new())) {
        registry.problem(Problem::new("unrecognised_errors"), (), || {
            "with this compiler, an `Err` is not recognised behind a type parameter or \
             `impl Trait`, nor in `time!`; give those `is_error = Result::is_err`"
                .to_owned()
        });
    }
}

#[inline(always)]
fn is_result<T>() -> bool {
    type_name::<T>().starts_with("core::result::Result<")
}

/// A number for the variant. Discriminants of different types compare only through their hashes.
#[inline(always)]
fn variant<T>(value: &T) -> u64 {
    let mut bits = Bits(0);
    discriminant(value).hash(&mut bits);
    bits.finish()
}

struct Bits(u64);

impl Hasher for Bits {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes
            .iter()
            .fold(self.0, |bits, byte| bits << 8 | u64::from(*byte));
    }

    #[inline(always)]
    fn write_isize(&mut self, number: isize) {
        self.0 = number as u64;
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }
}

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

#[cfg(test)]
mod tests {
    use std::convert::Infallible;
    use std::num::NonZero;

    use super::*;

    #[test]
    fn an_err_is_told_in_every_layout() {
        fn check<T, E>(ok: T, error: E) {
            assert!(!is_err(&Ok::<T, E>(ok)) && is_err(&Err::<T, E>(error)));
        }
        check((), ());
        check(1_u8, 1_u64);
        check(NonZero::<u8>::MAX, ());
        check((), Box::new(1));
        check(Err::<(), ()>(()), Ok::<String, u8>(String::new()));
        assert!(is_err(&Err::<Infallible, u8>(0)) && !is_err(&Ok::<u8, Infallible>(1)));
    }

    #[test]
    fn a_compiler_that_hides_errors_is_reported() {
        let registry = Registry::new();
        let problems = || {
            registry
                .snapshot()
                .iter()
                .any(|series| series.id().to_string().contains("unrecognised"))
        };
        check_is_err(is_err, &registry);
        assert!(!problems());
        check_is_err(|_| false, &registry);
        assert!(problems());
    }

    #[test]
    fn nothing_else_is_an_err() {
        #[expect(dead_code)]
        enum Result<T> {
            Ok(T),
            Err(T),
        }
        assert!(!is_err(&Result::Err(1)) && !is_err(&Some(1)) && !is_err(&true));
        assert!(!is_err(&[Err::<(), ()>(())]) && !is_err(&Err::<(), ()>));
    }
}
