//! metertree

#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

// Lets the crate use its own macros, which name it by this path.
extern crate self as metertree;

mod clock;
mod error;
mod id;

pub mod data;
mod window;

mod instrument;
#[cfg(feature = "oal")]
pub mod oal;

#[cfg(feature = "admin")]
pub mod admin;
#[cfg(feature = "alarms")]
pub mod alarm;
#[cfg(feature = "report")]
mod export;
#[cfg(feature = "report")]
mod net;
#[cfg(feature = "prometheus")]
pub mod prometheus;
#[cfg(feature = "report")]
pub mod report;
#[cfg(feature = "report")]
mod settings;

#[cfg(feature = "report")]
mod config;
#[cfg(feature = "report")]
mod pipeline;

mod integration;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use clock::{Clock, ManualClock, Moment};
pub use error::Error;
pub use id::{Level, Spec};
pub use integration::*;
pub use metertree_macros::*;
#[cfg(feature = "report")]
pub use pipeline::*;
