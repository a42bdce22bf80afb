//! The `le` bounds of histograms, and how they meet the buckets that values are recorded in.

use std::sync::Arc;
use std::time::Duration;

use super::names::{BaseUnit, Scale};
use crate::data::{Selector, SeriesId, Unit, bucket};

/// The bounds that histograms are exposed with.
///
/// Values are recorded in buckets up to 1.6 % wide. So that every count is exact, each bound moves
/// up to the end of the bucket that holds it: 100 ms is exposed as `le="0.100663295"`. Every
/// process makes the same move, so their buckets add up.
///
/// ```
/// use std::time::Duration;
/// use metertree::prometheus::{Buckets, Format, Renderer};
///
/// let registry = metertree::Registry::new();
/// registry.root().timer("shop.pay").record(Duration::from_millis(70));
///
/// let bounds = [100, 250].map(Duration::from_millis);
/// let buckets = Buckets::durations(bounds).only("shop.*".parse()?).labelled_as_given();
/// let mut text = String::new();
/// Renderer::new(&registry).buckets(buckets).render(Format::Text, &mut text);
/// assert!(text.contains("shop_pay_seconds_bucket{le=\"0.1\"} 1\n"));
/// # Ok::<(), metertree::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Buckets {
    /// Sorted. Nanoseconds if `of_time`, and otherwise in the unit that is recorded.
    bounds: Vec<u64>,
    of_time: bool,
    selector: Option<Selector>,
    as_given: bool,
}

impl Buckets {
    /// Bounds for timers, functions, and histograms whose unit is one of time.
    pub fn durations(bounds: impl IntoIterator<Item = Duration>) -> Self {
        let nanos = |bound: Duration| u64::try_from(bound.as_nanos()).unwrap_or(u64::MAX);
        Self {
            of_time: true,
            ..Self::values(bounds.into_iter().map(nanos))
        }
    }

    /// Bounds for all other histograms, in the unit that they record.
    pub fn values(bounds: impl IntoIterator<Item = u64>) -> Self {
        let mut bounds = Vec::from_iter(bounds);
        bounds.sort_unstable();
        Self {
            bounds,
            of_time: false,
            selector: None,
            as_given: false,
        }
    }

    /// Applies these bounds to the matching series alone.
    #[must_use]
    pub fn only(mut self, selector: Selector) -> Self {
        self.selector = Some(selector);
        self
    }

    /// Labels each bucket with its bound as given, for queries that name one. Its count then
    /// includes values up to 1.6 % above that label.
    #[must_use]
    pub fn labelled_as_given(mut self) -> Self {
        self.as_given = true;
        self
    }

    /// From 1 µs to 500 s.
    pub(super) fn default_durations() -> Self {
        Self::durations(decades(3..12).map(Duration::from_nanos))
    }

    /// From 0 to 5 billion.
    pub(super) fn default_values() -> Self {
        Self::values(decades(0..10).chain([0]))
    }

    fn le_bounds(&self, unit: &BaseUnit) -> LeBounds {
        let mut le_bounds: Vec<(u64, f64)> = Vec::with_capacity(self.bounds.len());
        for &bound in &self.bounds {
            let recorded = bound / unit.nanos().unwrap_or(1);
            let highest = *bucket::range(bucket::index(recorded)).end();
            let le = match (self.as_given, self.of_time) {
                (false, _) => unit.scale.apply(highest as f64),
                (true, false) => unit.scale.apply(bound as f64),
                (true, true) => bound as f64 / Unit::SECOND.size as f64,
            };
            if le_bounds.last().is_none_or(|last| last.1 < le) {
                le_bounds.push((highest, le));
            }
        }
        let le = |(highest, le): (u64, f64)| LeBound {
            highest,
            label: format!("le=\"{le}\"}} ").into(),
        };
        let infinity = LeBound {
            highest: u64::MAX,
            label: "le=\"+Inf\"} ".into(),
        };
        le_bounds.into_iter().map(le).chain([infinity]).collect()
    }
}

/// 1, 2.5 and 5 times each of these powers of ten.
fn decades(exponents: std::ops::Range<u32>) -> impl Iterator<Item = u64> {
    let powers = exponents.map(|exponent| 10_u64.pow(exponent));
    powers.flat_map(|power| [power, power * 5 / 2, power * 5])
}

/// One exposed bucket.
pub(super) struct LeBound {
    /// The highest recorded value that it counts: always the end of a recording bucket.
    pub(super) highest: u64,
    /// The line from the `le` label up to the count.
    pub(super) label: Box<str>,
}

pub(super) type LeBounds = Arc<[LeBound]>;

/// Picks each series' bounds, and shares them among series.
pub(super) struct BoundsCache {
    /// The last that fits a series wins. Each keeps its bounds for every unit that it has met.
    rules: Vec<(Buckets, Vec<(Scale, LeBounds)>)>,
}

impl BoundsCache {
    pub(super) fn new() -> Self {
        let defaults = [Buckets::default_durations(), Buckets::default_values()];
        let rules = defaults.map(|buckets| (buckets, Vec::new())).into();
        Self { rules }
    }

    pub(super) fn push(&mut self, buckets: Buckets) {
        self.rules.push((buckets, Vec::new()));
    }

    pub(super) fn of(&mut self, id: &SeriesId, unit: &BaseUnit) -> Option<LeBounds> {
        let (buckets, built) = self.rules.iter_mut().rfind(|(buckets, _)| {
            buckets.of_time == unit.nanos().is_some()
                && buckets
                    .selector
                    .as_ref()
                    .is_none_or(|only| only.matches(id))
        })?;
        if let Some((_, le_bounds)) = built.iter().find(|(scale, _)| *scale == unit.scale) {
            return Some(Arc::clone(le_bounds));
        }
        let le_bounds = buckets.le_bounds(unit);
        built.push((unit.scale, Arc::clone(&le_bounds)));
        Some(le_bounds)
    }
}
