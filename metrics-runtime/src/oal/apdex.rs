//! The thresholds of `apdex`, and the score of one request.

use std::time::Duration;

use portable_atomic::Ordering::Relaxed;
use portable_atomic::{AtomicBool, AtomicI64};

use crate::family::{Lookup, Table};

const DEFAULT_NAME: &str = "default";
const DEFAULT_MILLIS: i64 = 500;
pub(super) const MAX_NAMES: usize = 10_000;

/// In milliseconds.
pub(super) struct Thresholds {
    default: AtomicI64,
    named: Table<AtomicI64>,
    /// Spares most programs the lookup.
    any_named: AtomicBool,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            default: DEFAULT_MILLIS.into(),
            named: Table::permanent(MAX_NAMES),
            any_named: false.into(),
        }
    }
}

impl Thresholds {
    /// Returns false if there is no room for the name.
    pub(super) fn set(&self, name: &str, threshold: Duration) -> bool {
        let millis = threshold.as_millis().try_into().unwrap_or(i64::MAX);
        if name == DEFAULT_NAME {
            self.default.store(millis, Relaxed);
            return true;
        }
        let Lookup::Found(entry) = self.named.find_or_insert(&[name], || millis.into(), |_| ())
        else {
            return false;
        };
        entry.store(millis, Relaxed);
        self.any_named.store(true, Relaxed);
        true
    }

    /// 2 for a satisfied request, 1 for a tolerating one, otherwise 0.
    #[inline]
    pub(super) fn score(&self, name: Option<&str>, latency: i64, success: bool) -> i64 {
        let named = name
            .filter(|_| self.any_named.load(Relaxed))
            .and_then(|name| self.named.find(&[name]));
        let threshold = named.as_deref().unwrap_or(&self.default).load(Relaxed);
        if success {
            i64::from(latency <= threshold) + i64::from(latency <= threshold.saturating_mul(4))
        } else {
            0
        }
    }
}
