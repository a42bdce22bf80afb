//! What the attributes, the expression forms and the derives expand to.
//!
//! Everything public here is reached through `__private`, and may change in any release. Only
//! `api` is for users.

#![allow(
    missing_docs,
    missing_debug_implementations,
    clippy::new_without_default
)]

pub(crate) mod api;
mod boxed;
mod call;
mod declaration;
mod disable;
mod displayed;
mod fields;
mod future;
mod keep;
mod labelling;
mod outlined;
mod path;
mod question_mark;
#[cfg(feature = "tower")]
mod request;
mod returns;
mod run;
mod site;
mod span;
#[cfg(feature = "stream")]
mod stream;
mod trace;
mod unfolded;
mod unmeasured;

pub use std::boxed::Box;

pub use api::chosen::inherited as instrument;
pub use boxed::measure_boxed;
pub use call::{COUNTED, Call, METERED, TIMED, settle};
pub use declaration::{Declaration, Details};
#[cfg(feature = "report")]
pub(crate) use disable::disable;
pub use displayed::displayed;
pub use fields::{AnyFieldType, Enclosure, FieldType};
pub use future::{measure, watch};
pub use keep::{keep, kept};
pub use labelling::Labelling;
pub use question_mark::{Branch, branch, from_residual};
#[cfg(feature = "tower")]
pub(crate) use request::Request;
pub use returns::{Never, Returns, any, is_err, is_error, never, of_error, of_result, type_of};
pub use site::{LabelledSite, Site};
#[cfg(feature = "stream")]
pub use stream::measure_stream;
pub use trace::set_trace_id_source;
pub use unfolded::unfolded;
pub use unmeasured::Unmeasured;

pub use crate::data::Outcome;
pub use crate::family::{KeyTraits, Lacks, Probe};
pub use crate::id::label::{LabelText, label};
pub use crate::metric::FirstUse;

pub type Counted = Site<COUNTED>;
pub type Timed = Site<TIMED>;
pub type Metered = Site<METERED>;

/// The sites of functions with `N` labels that vary.
pub mod labelled {
    pub type Counted<const N: usize> = super::LabelledSite<{ super::COUNTED }, N>;
    pub type Timed<const N: usize> = super::LabelledSite<{ super::TIMED }, N>;
    pub type Metered<const N: usize> = super::LabelledSite<{ super::METERED }, N>;
}
