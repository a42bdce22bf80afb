//! Storage that many threads record into without sharing a cache line.
//!
//! Each cell has a small id, and each thread a table from ids to its own part of the cell. Only
//! that thread writes there, so recording needs neither a lock nor an atomic read-modify-write.
//! Readers find the parts through a chain that hangs off the cell.
//!
//! The parts are leaked so that a thread-local without a destructor can point at them. They are
//! reused instead of freed: a thread that exits leaves its table to the next new thread, and a
//! cell that is dropped leaves its id to the next new cell.

mod bank;
mod call;
mod chain;
mod counts;
mod distribution;
mod hazard;
mod level;
mod pair;
mod slot;
mod slowest;
mod sum;
mod thread;
pub(crate) mod tree;

pub(crate) use call::{Finished, Polled};
pub(crate) use distribution::{
    DistributionAddress, DistributionCell, WaitBudget, count_dropped_event, take_dropped_events,
};
pub(crate) use hazard::{Hazard, Hazards, Lease};
pub(crate) use level::{LevelCell, Number};
pub(crate) use pair::{BalanceCell, PairCell};
pub(crate) use slowest::Details;
pub use slowest::Kept;
pub(crate) use sum::{SumAddress, SumCell};
#[cfg(feature = "testing")]
pub(crate) use thread::divert;
pub(crate) use thread::force_slow_path;
pub(crate) use thread::release_if_exiting;
