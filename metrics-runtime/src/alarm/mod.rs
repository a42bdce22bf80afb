//! Rules that watch series and raise alarms, in the process itself.

mod hooks;
mod notice;

pub use notice::{Alarm, Reading};
