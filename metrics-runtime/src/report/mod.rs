//! Reporters: what takes snapshots somewhere.
//!
//! Implement [`Reporter`] for a back end of your own. Each reporter has its own reader, thread,
//! filter and [`Naming`], so none can take another's data or hold it up.

mod context;
pub(crate) mod decimal;
pub(crate) mod destination;
mod filter;
pub(crate) mod json;
pub(crate) mod kind;
mod naming;
mod reporter;
mod task;
pub(crate) mod timestamp;
#[cfg_attr(
    not(feature = "csv"),
    allow(dead_code, reason = "otherwise only exporters use it")
)]
pub(crate) mod units;

pub use context::{Batch, Context};
pub(crate) use context::{Occasion, Profile, Shared};
pub use naming::Naming;
pub use reporter::{Reporter, Schedule};
pub use task::Task;

pub use crate::id::text::one_line;
pub use crate::settings::{Secret, Settings};
