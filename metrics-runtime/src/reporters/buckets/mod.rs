//! Regroups recorded values into the buckets that Prometheus and OTLP take: between chosen bounds,
//! or [`exponential`] ones.

pub(super) mod exponential;
pub(super) mod keys;

use std::ops::Range;
use std::time::Duration;

use crate::data::{Distribution, Selector, SeriesId};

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
    bounds: Vec<f64>,
    of_time: bool,
    /// Whether values with fractions get further bounds, below 1.
    reaches_down: bool,
    selector: Option<Selector>,
    pub(super) as_given: bool,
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
        Self::fractions(bounds.into_iter().map(|bound| bound as f64))
    }

    /// The same for bounds that need not be whole. Negative and infinite ones are left out.
    pub fn fractions(bounds: impl IntoIterator<Item = f64>) -> Self {
        let usable = (bounds.into_iter()).filter(|bound| (0.0..=f64::MAX).contains(bound));
        let mut bounds = Vec::from_iter(usable.map(f64::abs));
        bounds.sort_unstable_by(f64::total_cmp);
        bounds.dedup();
        Self {
            bounds,
            of_time: false,
            reaches_down: false,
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
        Self {
            reaches_down: true,
            ..Self::values(decades(0..10).chain([0]))
        }
    }

    /// The bounds for a series: those of the last rule that fits it. Only a rule with a selector
    /// overrides those of a convention.
    pub(super) fn choose(rules: &[Self], id: &SeriesId, of_time: bool) -> Choice {
        let advised = id.options().convention.map(|advice| advice.bounds);
        let fits = |rule: &Self| {
            let selector = rule.selector.as_ref();
            rule.of_time == of_time && selector.map_or(advised.is_none(), |only| only.matches(id))
        };
        match (rules.iter().rposition(fits), advised) {
            (Some(at), _) => Choice::Rule(at),
            (None, Some(bounds)) => Choice::Advised(bounds),
            (None, None) if of_time => Choice::DefaultDurations,
            (None, None) => Choice::DefaultValues,
        }
    }

    /// In nanoseconds if they are durations.
    pub(super) fn bounds(&self, for_fractions: bool) -> Vec<f64> {
        let mut bounds = self.bounds.clone();
        if for_fractions && self.reaches_down {
            bounds.splice(
                1..1,
                decades(3..9).map(|billionths| billionths as f64 / 1e9),
            );
        }
        bounds
    }
}

/// Which bounds a series has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Choice {
    Rule(usize),
    Advised(&'static [Duration]),
    DefaultDurations,
    DefaultValues,
}

impl Choice {
    /// `rules` are those that it was chosen from.
    pub(super) fn among(self, rules: &[Buckets]) -> Buckets {
        match self {
            Self::Rule(at) => rules[at].clone(),
            Self::Advised(bounds) => Buckets::durations(bounds.iter().copied()).labelled_as_given(),
            Self::DefaultDurations => Buckets::default_durations(),
            Self::DefaultValues => Buckets::default_values(),
        }
    }
}

/// 1, 2.5 and 5 times each of these powers of ten.
fn decades(exponents: Range<u32>) -> impl Iterator<Item = u64> {
    let powers = exponents.map(|exponent| 10_u64.pow(exponent));
    powers.flat_map(|power| [power, power * 5 / 2, power * 5])
}

pub(super) fn has_fractions(values: &Distribution) -> bool {
    values.fixed_point().1 > 0
}

/// For each of the rising `limits`, in the unit that was recorded: how many values lie up to the
/// end of the recording bucket that holds it.
pub(super) fn counts_up_to(
    values: Option<&Distribution>,
    limits: impl Iterator<Item = f64>,
) -> impl Iterator<Item = u64> {
    let (values, factor) = values.map(Distribution::scaled).unzip();
    let mut recorded = values
        .into_iter()
        .flat_map(Distribution::buckets)
        .peekable();
    let mut below = 0_u64;
    limits.map(move |limit| {
        let limit = (limit * factor.unwrap_or(1.0)) as u64;
        while let Some((_, count)) = recorded.next_if(|(range, _)| *range.start() <= limit) {
            below = below.saturating_add(count);
        }
        below
    })
}
