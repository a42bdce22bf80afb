//! Rules that watch series and raise alarms, in the process itself.

mod board;
mod hooks;
mod notice;

pub use board::firing;
pub use notice::{Alarm, Reading};
