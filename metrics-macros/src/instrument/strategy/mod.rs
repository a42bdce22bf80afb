//! The ways of wrapping a function's body, and the choice among them.
//!
//! A new one is a variant, a case in `choose`, a file with an `emit`, and a row in the table of
//! `docs/architecture.md`.

mod awaited;
mod guard_only;
mod in_place;
mod nested;
mod own_box;
mod parameters;
mod subject;
mod unfolded;

use proc_macro2::TokenStream;
use syn::Visibility;

use super::code::ResultType;
use super::flow::mentions;
use super::shape::Shape;
pub(super) use own_box::boxed_future;
pub(super) use parameters::renames_any;
pub(super) use subject::Subject;

/// Each is explained in the file of its name.
pub(super) enum Strategy {
    Unfolded,
    Awaited,
    GuardOnly,
    Nested,
    OwnBox,
    InPlace,
}

impl Strategy {
    pub(super) fn choose(subject: &Subject, may_unfold: bool) -> Self {
        let (is_async, hides_exit) = (subject.function.is_async(), subject.flow.hidden);
        match subject.shape {
            Shape::Closure => Self::GuardOnly,
            _ if is_async && may_unfold && unfolded::applies(subject) => Self::Unfolded,
            _ if is_async => Self::Awaited,
            Shape::Never => Self::GuardOnly,
            _ if hides_exit && !keeps_caller(subject) => Self::Nested,
            Shape::Boxed | Shape::Declared(_) if !hides_exit && own_box::applies(subject) => {
                Self::OwnBox
            }
            _ => Self::InPlace,
        }
    }

    pub(super) fn emit(self, subject: Subject) -> TokenStream {
        match self {
            Self::Unfolded => unfolded::emit(subject),
            Self::Awaited => awaited::emit(subject),
            Self::GuardOnly => guard_only::emit(subject),
            Self::Nested => nested::emit(subject),
            Self::OwnBox => own_box::emit(subject),
            Self::InPlace => in_place::emit(subject),
        }
    }
}

/// Whether the body stays out of a closure, where it would lose its caller's location.
fn keeps_caller(Subject { function, code, .. }: &Subject) -> bool {
    // A trait passes `#[track_caller]` on to its implementations, unseen. Any function without
    // `pub` may be one. It stays if that loses nothing, or if the body asks for its caller.
    let may_inherit = matches!(function.vis, Visibility::Inherited);
    let loses_nothing =
        code.result_type == ResultType::NotAResult && code.options.needs_result().is_none();
    let asks = || mentions(function.block(), "Location") && mentions(function.block(), "caller");
    function.has_attribute("track_caller") || may_inherit && (loses_nothing || asks())
}
