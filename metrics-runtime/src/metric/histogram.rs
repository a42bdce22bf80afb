//! Distributions of values.

use super::{OFF, recorder};
use crate::cell::{DistributionAddress, DistributionCell, WaitBudget};
use crate::data::{Distribution, Value};
use crate::registry::{Handle, Source};

/// The distribution of a quantity: exact count, sum, minimum and maximum, and percentiles within
/// 1 %. Any `u64` fits; there are no bounds to choose.
///
/// ```
/// let registry = metertree::Registry::new();
/// registry.root().histogram("entry_size").record(4096);
///
/// let snapshot = registry.snapshot();
/// let sizes = snapshot.get("entry_size").unwrap().total().distribution().unwrap();
/// assert_eq!(sizes.max(), 4096);
/// ```
#[derive(Clone)]
pub struct Histogram(Handle<Values>, DistributionAddress);

recorder!(Histogram, Histogram, Values, |_| Values::new(), address);

impl Histogram {
    /// Records one value.
    #[inline]
    pub fn record(&self, value: u64) {
        self.0.record(self.1, value);
    }
}

pub(crate) struct Values(DistributionCell);

impl Values {
    pub(super) fn new() -> Self {
        Self(DistributionCell::new())
    }

    pub(super) fn address(&self) -> DistributionAddress {
        self.0.address()
    }
}

impl Handle<Values> {
    #[inline(always)]
    pub(super) fn record(&self, address: DistributionAddress, value: u64) {
        if !OFF && !address.try_record(value) {
            self.record_slowly(value);
        }
    }

    #[cold]
    #[inline(never)]
    fn record_slowly(&self, value: u64) {
        self.offer(|| {
            Distribution::from_values(&mut [value]).map_or(Value::Empty, Value::Distribution)
        });
        self.source.0.record_slowly(value);
    }
}

impl Source for Values {
    fn drain(&self, wait: &mut WaitBudget) -> Value {
        self.0.drain(wait).map_or(Value::Empty, Value::Distribution)
    }
}
