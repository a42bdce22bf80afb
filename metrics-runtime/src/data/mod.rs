//! What readers and reporters see: plain, mergeable values.
//!
//! A [`Snapshot`] holds one [`Series`] per identity. Each has a [`Value`] for the reader's
//! interval and one since the series began.
//!
//! ```
//! use metertree::data::Statistic;
//!
//! let registry = metertree::Registry::new();
//! let sizes = registry.root().histogram("sizes");
//! (1..=100).for_each(|size| sizes.record(size));
//!
//! let snapshot = registry.reader().get_value_and_reset();
//! let series = snapshot.get("sizes").unwrap();
//! assert_eq!(series.interval().count(), Some(100));
//! assert_eq!(Statistic::Quantile(0.9).of(series, snapshot.elapsed()), Some(90.0));
//! ```

pub(crate) mod bucket;
mod calls;
mod datum;
pub(crate) mod digits;
mod distribution;
#[cfg_attr(
    not(feature = "full"),
    allow(dead_code, reason = "each format uses its own part")
)]
pub(crate) mod number;
mod path;
#[cfg(feature = "report")]
pub(crate) mod row;
mod selector;
mod slow_call;
mod snapshot;
pub(crate) mod statistic;
mod time_cost;
mod tree;
mod trend;
mod unit;
mod value;

pub(crate) use calls::{Breakdown, Polls};
pub use calls::{Calls, Outcome};
pub use datum::Datum;
pub use distribution::Distribution;
pub(crate) use distribution::FRACTION_BITS;
pub(crate) use number::Number;
pub use path::{CallPath, PathCalls};
#[cfg(feature = "report")]
pub use row::Row;
#[cfg(feature = "read")]
pub use row::{MergedRows, RowError, SeenRows, Sighting};
pub use selector::Selector;
pub(crate) use selector::glob_matches;
pub(crate) use slow_call::SLOWEST;
pub use slow_call::{SlowCall, TraceId};
pub use snapshot::{Series, Snapshot};
#[cfg(feature = "report")]
pub(crate) use statistic::Numbers;
pub use statistic::Statistic;
pub use time_cost::TimeCost;
pub use tree::{Branch, CallTree};
pub use trend::*;
#[cfg(any(feature = "report", feature = "metrics"))]
pub(crate) use unit::Dimension;
pub use unit::Unit;
pub use value::{Tally, Value};

pub use crate::id::{Kind, SeriesId};
