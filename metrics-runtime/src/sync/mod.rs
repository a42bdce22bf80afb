//! Concurrency primitives, and the switch between the real ones and loom's.

mod lock;
pub(crate) mod modelled;
mod segments;

pub(crate) use lock::{Guard, Inside, Lock, inside};
pub(crate) use segments::Segments;
