//! Concurrency primitives, and the switch between the real ones and loom's.

mod lock;
pub(crate) mod modelled;
mod segments;
mod turn;

pub(crate) use lock::{Guard, Inside, Lock, inside};
pub(crate) use segments::Segments;
pub(crate) use turn::Turn;
