//! Rules that watch series and raise alarms, in the process itself.
//!
//! Rules come from the file that `metrics.alarms.file` names, in the layouts of Apache SkyWalking,
//! or from code through [`Alarms`] and [`Rule`]. Time is cut into buckets, and every rule is checked
//! when one closes. What fires goes to the log, to callbacks and to hooks, and [`firing`] lists it.

// What a rule says.
mod expr;
mod file;
mod filter;
mod input;
mod message;
mod plan;
mod rule;
mod source;
mod unit;

// Checking it.
mod active_alarm;
mod budget;
mod manager;
mod running_rule;
mod sample;
mod subject;
mod warning;
mod window;

// Running the checks and telling the outcome.
mod builder;
mod engine;
mod firing;
mod hooks;
mod notice;

pub use builder::Alarms;
pub use firing::firing;
pub use notice::{Alarm, Reading};
pub use rule::Rule;
