//! Concurrency primitives, and the switch between the real ones and loom's.

mod lock;
pub(crate) mod modelled;
mod segments;
#[cfg(any(feature = "prometheus", feature = "admin"))]
mod turn;

pub(crate) use lock::{Guard, Inside, Lock, inside};
pub(crate) use segments::Segments;
#[cfg(any(feature = "prometheus", feature = "admin"))]
pub(crate) use turn::Turn;
