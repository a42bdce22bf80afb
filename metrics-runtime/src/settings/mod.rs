//! Keys and values from any source, read through typed getters that know where each came from.
//! Which sources there are, and which reporters the keys make, is the business of `wiring`.

mod entry;
mod keys;
mod spelling;
mod typed;
mod units;
#[cfg_attr(
    not(any(feature = "otlp", feature = "datadog", feature = "statsd")),
    allow(dead_code)
)]
mod variables;
#[cfg(feature = "config")]
pub(crate) mod yaml;

pub(crate) use entry::{Entry, Origin, Raw};
pub use keys::Settings;
pub(crate) use spelling::{nearest, printable, quoted, suggestion};
pub use typed::Secret;
pub(crate) use units::parse_duration;
pub(crate) use variables::{Fallbacks, Variable};
