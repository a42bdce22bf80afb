//! Distributions of values.

use once_cell::race::OnceBox;

use super::{OFF, recorder};
use crate::cell::{DistributionAddress, DistributionCell, WaitBudget};
use crate::data::{Distribution, FRACTION_BITS, Value};
use crate::registry::{Handle, Source};

/// The distribution of a quantity: exact count, sum, minimum and maximum, and percentiles within
/// 1 %. Any `u64` fits; there are no bounds to choose. For fractions there is
/// [`FloatHistogram`](crate::FloatHistogram).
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

recorder!(Histogram, Histogram, Values, |_| Values::new(), address or DistributionAddress::NOWHERE);

impl Histogram {
    /// Records one value.
    #[inline]
    pub fn record(&self, value: u64) {
        self.0.record(self.1, value);
    }
}

pub(crate) struct Values {
    whole: DistributionCell,
    /// Those of a `FloatHistogram`, with `FRACTION_BITS` binary places.
    fractions: OnceBox<DistributionCell>,
}

impl Values {
    pub(super) fn new() -> Self {
        Self {
            whole: DistributionCell::new(),
            fractions: OnceBox::new(),
        }
    }

    pub(super) fn address(&self) -> DistributionAddress {
        self.whole.address()
    }

    pub(super) fn both_addresses(&self) -> [DistributionAddress; 2] {
        [self.address(), self.fractions().address()]
    }

    pub(super) fn fractions(&self) -> &DistributionCell {
        (self.fractions).get_or_init(|| Box::new(DistributionCell::new()))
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
        self.write(|values| values.whole.record_slowly(value));
    }
}

impl Source for Values {
    fn drain(&self, wait: &mut WaitBudget) -> Value {
        let mut all = self.whole.drain(wait);
        if let Some(fractions) = self.fractions.get().and_then(|cell| cell.drain(wait)) {
            Distribution::accumulate(&mut all, Some(&fractions.divided(FRACTION_BITS)));
        }
        all.map_or(Value::Empty, Value::Distribution)
    }

    fn shrink(&self) {
        self.whole.shrink();
        self.fractions.get().inspect(|cell| cell.shrink());
    }
}
