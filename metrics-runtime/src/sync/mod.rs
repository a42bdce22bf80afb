//! Concurrency primitives, and the switch between the real ones and loom's.

pub(crate) mod fork;
mod gate;
mod local;
mod lock;
pub(crate) mod modelled;
mod reader_lock;
mod segments;

pub(crate) use local::with_local;
pub(crate) use lock::{Guard, Lock, ReentryGuard, calling_out, is_in_library, is_reentrant};
pub(crate) use reader_lock::ReaderLock;
pub(crate) use segments::Segments;
