//! One function's time per call in each interval of a run, and how much that varies.

use std::time::SystemTime;

/// Beyond this many intervals, an evenly spaced part of them stands for all.
const MAX_INTERVALS: usize = 1024;

/// The shares of the calls that lie in intervals below and above a [`Spread`].
const BELOW_SPREAD: f64 = 0.02;
const ABOVE_SPREAD: f64 = 0.1;
/// An interval that is so many times the median was held up, and is no part of the spread.
const OUTLIER: f64 = 2.0;
/// With this share of its time its own, a function's whole calls can stand for its own time.
const NEARLY_ALL: f64 = 0.99;

#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub(super) end: SystemTime,
    pub(super) calls: f64,
    /// Nanoseconds per call, callees included.
    pub(super) whole: f64,
    /// Without callees, where the row says.
    pub(super) own: Option<f64>,
    /// The median call, where the row has buckets.
    pub(super) median_call: Option<f64>,
}

#[derive(Default)]
pub(super) struct Sample {
    intervals: Vec<Interval>,
    offered: u64,
    halvings: u32,
}

/// The range in which a run's intervals lie. Noise only ever adds time, so less of the fast end
/// is left out than of the slow end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spread {
    pub(super) low: f64,
    pub(super) median: f64,
    pub(super) high: f64,
}

impl Sample {
    pub(super) fn add(&mut self, interval: Interval) {
        if self.offered.trailing_zeros() >= self.halvings {
            self.intervals.push(interval);
        }
        self.offered += 1;
        if self.intervals.len() > MAX_INTERVALS {
            self.intervals = self.intervals.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
    }

    pub(super) fn intervals(&self) -> u64 {
        self.offered
    }

    pub(super) fn kept(&self) -> impl Iterator<Item = &Interval> {
        self.intervals.iter()
    }

    /// Whether its time is nearly all its own, as far as the rows say.
    pub(super) fn is_leaf(&self) -> bool {
        let surplus =
            |at: &Interval| at.calls * (at.own.unwrap_or(at.whole) - NEARLY_ALL * at.whole);
        self.kept().map(surplus).sum::<f64>() >= 0.0
    }

    /// Each interval weighs as much as it has calls, so a short last one counts for little.
    /// None if `time` is missing in one of them.
    pub(super) fn spread(&self, time: fn(&Interval) -> Option<f64>) -> Option<Spread> {
        let points = self
            .intervals
            .iter()
            .map(|interval| Some((time(interval)?, interval.calls)));
        let mut points: Vec<_> = points.collect::<Option<_>>()?;
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (low, lower_median) = (reaching(BELOW_SPREAD, &points)?, reaching(0.5, &points)?);
        points.reverse();
        let median = lower_median.midpoint(reaching(0.5, &points)?);
        points.retain(|(time, _)| *time <= OUTLIER * median);
        let high = reaching(ABOVE_SPREAD, &points)?.max(median);
        Some(Spread { low, median, high })
    }
}

/// The value at which the weights add up to `share` of them all.
fn reaching(share: f64, points: &[(f64, f64)]) -> Option<f64> {
    let mut missing = share * points.iter().map(|(_, weight)| weight).sum::<f64>();
    points.iter().find_map(|&(value, weight)| {
        missing -= weight;
        (missing <= 0.0).then_some(value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread(points: impl IntoIterator<Item = (f64, f64)>) -> [f64; 3] {
        let mut sample = Sample::default();
        for (whole, calls) in points {
            sample.add(Interval {
                end: SystemTime::UNIX_EPOCH,
                calls,
                whole,
                own: None,
                median_call: None,
            });
        }
        assert!(sample.intervals.len() <= MAX_INTERVALS);
        assert_eq!(sample.spread(|interval| interval.own), None);
        let spread = sample.spread(|interval| Some(interval.whole)).unwrap();
        [spread.low, spread.median, spread.high]
    }

    #[test]
    fn a_few_intervals_spread_over_their_whole_range() {
        assert_eq!(spread([(7.0, 10.0)]), [7.0; 3]);
        assert_eq!(
            spread([4.0, 1.0, 3.0, 2.0].map(|time| (time, 10.0))),
            [1.0, 2.5, 4.0]
        );
    }

    #[test]
    fn an_interval_that_was_held_up_is_left_out() {
        assert_eq!(
            spread([10.0, 11.0, 90.0, 12.0, 13.0].map(|time| (time, 1.0))),
            [10.0, 12.0, 13.0]
        );
    }

    #[test]
    fn an_interval_with_few_calls_counts_for_little() {
        assert_eq!(
            spread([(900.0, 1.0), (10.0, 50.0), (12.0, 60.0)]),
            [10.0, 12.0, 12.0]
        );
    }

    #[test]
    fn a_long_run_is_thinned_evenly() {
        let found = spread((0..100_000).map(|at| (f64::from(at), 1.0)));
        for (found, expected) in found.into_iter().zip([2e3, 50e3, 90e3]) {
            assert!((found - expected).abs() < 400.0, "{found}");
        }
    }
}
