//! The storage of the call tree.
//!
//! | File | Holds |
//! |---|---|
//! | `path` | The names of functions and the paths they lie on, shared by all threads |
//! | `node` | One thread's words for one path, and how it finds them |
//! | `frame` | Which call a thread is running now |
//! | `ticket` | What stands for a call while no thread runs it |
//! | `survey` | Reading all of that |
//!
//! `instrument::span` takes one call through them. Nothing here takes a lock.

mod frame;
mod listing;
mod node;
mod path;
mod survey;
mod ticket;
mod trie;

pub(crate) use frame::Frame;
pub(crate) use listing::SeriesKey;
pub(super) use node::{Edges, add_postponed};
pub(crate) use node::{Node, Totals};
pub(crate) use path::{MAX_DEPTH, MAX_PATHS, Name, Path, paths_overflowed};
pub(crate) use survey::{PathCursor, Running, disown_running_calls, is_inherited};
pub(super) use ticket::Pool;
pub(crate) use ticket::{Listed, MAX_TICKETS, Ticket, tickets_ran_out};
