//! Keeps the errors and panics of other people's code from spreading.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::Error;
use crate::registry::Problem;

pub(super) const REPORTER_FAILED: Problem = Problem::new("reporter_failed");

/// Turns a panic into an error.
pub(super) fn contain<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(describe(&*panic)))
}

fn describe(panic: &(dyn Any + Send)) -> Error {
    let literal = panic.downcast_ref::<&str>().copied();
    let message = literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    Error::new(format!("it panicked: {}", message.unwrap_or("no message")))
}

/// The calls that make up one report.
#[derive(Default)]
pub(super) struct Attempt {
    first_error: Option<Error>,
    has_panicked: bool,
}

impl Attempt {
    /// None if the call failed.
    pub(super) fn call<T>(&mut self, work: impl FnOnce() -> Result<T, Error>) -> Option<T> {
        let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            self.has_panicked = true;
            Err(describe(&*panic))
        });
        let keep = |error| _ = self.first_error.get_or_insert(error);
        result.map_err(keep).ok()
    }

    pub(super) fn notify(&mut self, notice: impl FnOnce()) {
        self.call(|| {
            notice();
            Ok(())
        });
    }
}

/// How the latest attempts went.
///
/// The panic hook prints every time, so what keeps panicking is tried ever more rarely, down to
/// one turn in 64.
#[derive(Default)]
pub(super) struct Health {
    is_failing: bool,
    panics_in_a_row: u32,
    turns_to_skip: u32,
}

impl Health {
    pub(super) fn is_failing(&self) -> bool {
        self.is_failing
    }

    pub(super) fn skips_batch(&mut self) -> bool {
        let skips = self.turns_to_skip > 0;
        self.turns_to_skip -= u32::from(skips);
        skips
    }

    pub(super) fn record(&mut self, attempt: Attempt) -> Result<(), Error> {
        (self.turns_to_skip, self.panics_in_a_row) = match attempt.has_panicked {
            true => (
                (1 << self.panics_in_a_row.min(6)) - 1,
                self.panics_in_a_row.saturating_add(1),
            ),
            false => (0, 0),
        };
        self.is_failing = attempt.first_error.is_some();
        attempt.first_error.map_or(Ok(()), Err)
    }
}
