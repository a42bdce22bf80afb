//! What generated code calls. Not part of the public API: the macro crate is pinned to this
//! exact version, so anything here may change in any release.

pub use crate::instrument::*;
#[cfg(feature = "oal")]
pub use crate::oal::generated as oal;

use crate::clock::HAS_CLOCK;
use crate::instrument as kind;

// Without a clock every attribute only counts. These names hide those of the glob above.
#[allow(missing_docs)]
pub const TIMED: u8 = if HAS_CLOCK { kind::TIMED } else { COUNTED };
#[allow(missing_docs)]
pub const METERED: u8 = if HAS_CLOCK { kind::METERED } else { COUNTED };
