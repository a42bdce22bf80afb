//! Concurrency primitives, and the switch between the real ones and loom's.

mod lock;
pub(crate) mod modelled;

pub(crate) use lock::{Inside, Lock, inside};
