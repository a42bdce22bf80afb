//! Takes the machine's changing speed out of a function's times.
//!
//! A shared machine runs faster and slower from one interval to the next, and all functions with
//! it. So the other functions of an interval say how much of this one's time the machine added.
//! Everything here is a logarithm, which makes a factor a difference.

use std::collections::HashMap;
use std::time::SystemTime;

use super::sample::{Interval, Sample, Spread};

/// With fewer other functions, one that really changed would move their median.
const MIN_OTHERS: usize = 3;
/// With fewer intervals in a run, neither a slope nor quartiles say much.
const MIN_INTERVALS: usize = 10;
/// With fewer calls, an interval's mean says more of those calls than of the machine.
const MIN_CALLS_IN_INTERVAL: f64 = 30.0;
/// A function is taken to feel the machine's speed at most this much more than the others do.
const MAX_SLOPE: f64 = 2.0;

/// For each run and interval, how much slower than usual each function was, sorted.
#[derive(Default)]
pub(super) struct MachineSpeed([HashMap<SystemTime, Vec<f64>>; 2]);

/// One function's own time in each interval of the two runs.
type Times = [Vec<(SystemTime, f64)>; 2];

/// One function in one interval.
struct Point {
    /// How much slower than usual the other functions were.
    others: f64,
    own: f64,
}

impl MachineSpeed {
    /// From each function's samples before and after.
    pub(super) fn new<'a>(functions: impl Iterator<Item = [&'a Sample; 2]>) -> Self {
        let mut speed = Self::default();
        for samples in functions {
            let times = typical_times(samples);
            let Some(usual) = usual(&times) else {
                continue;
            };
            for (run, times) in speed.0.iter_mut().zip(times) {
                for (end, own) in times {
                    run.entry(end).or_default().push(own - usual);
                }
            }
        }
        for slowness in speed.0.iter_mut().flat_map(HashMap::values_mut) {
            slowness.sort_by(f64::total_cmp);
        }
        speed
    }

    /// The quartiles of a function's own time in each run, had the machine kept its usual speed.
    /// None if the runs say too little, or never ran at the same speed: everything may have
    /// become slower then, which must not be evened out.
    pub(super) fn even_out(&self, samples: [&Sample; 2]) -> Option<[Spread; 2]> {
        let times = typical_times(samples);
        let usual = usual(&times)?;
        let runs = [0, 1].map(|run| {
            let point = |&(end, own)| {
                let others = median_without(self.0[run].get(&end)?, own - usual)?;
                Some(Point { others, own })
            };
            times[run].iter().filter_map(point).collect::<Vec<_>>()
        });
        let reaches = |a: &[Point], b: &[Point]| {
            let slowest = a.iter().map(|point| point.others).fold(f64::MIN, f64::max);
            b.iter().any(|point| point.others <= slowest)
        };
        let [before, after] = &runs;
        if before.len().min(after.len()) < MIN_INTERVALS
            || !(reaches(before, after) && reaches(after, before))
        {
            return None;
        }
        let slope = slope(&runs)?;
        Some(runs.map(|points| {
            let evened = points.iter().map(|at| (at.own - slope * at.others).exp());
            let mut evened: Vec<_> = evened.collect();
            evened.sort_by(f64::total_cmp);
            let [low, median, high] = [1, 2, 3].map(|quarter| evened[evened.len() * quarter / 4]);
            Spread { low, median, high }
        }))
    }
}

/// The median call where that is the function's own time, since a call that lost the processor says
/// nothing of the machine's speed. Otherwise the mean.
fn typical_times(samples: [&Sample; 2]) -> Times {
    let has_medians =
        |run: &&Sample| run.is_leaf() && run.kept().all(|at| at.median_call.is_some());
    let by_median = samples.iter().all(has_medians);
    let typical = |at: &Interval| {
        at.own
            .map(|own| at.median_call.filter(|_| by_median).unwrap_or(own))
    };
    samples.map(|sample| {
        let busy = sample.kept().filter(|at| at.calls >= MIN_CALLS_IN_INTERVAL);
        busy.filter_map(|at| Some((at.end, typical(at)?.max(1.0).ln())))
            .collect()
    })
}

/// A function's median time over both runs.
fn usual(times: &Times) -> Option<f64> {
    let mut all: Vec<_> = times.iter().flatten().map(|&(_, own)| own).collect();
    all.sort_by(f64::total_cmp);
    all.get(all.len() / 2).copied()
}

fn median_without(sorted: &[f64], own: f64) -> Option<f64> {
    let others = sorted.len().checked_sub(1).filter(|&n| n >= MIN_OTHERS)?;
    let skipped = sorted.partition_point(|&value| value < own);
    let other = |index: usize| sorted[index + usize::from(index >= skipped)];
    Some(other((others - 1) / 2).midpoint(other(others / 2)))
}

/// How a function's time follows the others', by least squares within each run, so that a change
/// between the runs has no part in it. None if their speed never varied.
fn slope(runs: &[Vec<Point>; 2]) -> Option<f64> {
    let (mut covariance, mut variance) = (0.0, 0.0);
    for points in runs {
        let mean = |of: fn(&Point) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64;
        let (others, own) = (mean(|point| point.others), mean(|point| point.own));
        for point in points {
            covariance += (point.others - others) * (point.own - own);
            variance += (point.others - others).powi(2);
        }
    }
    (variance > f64::EPSILON).then(|| (covariance / variance).clamp(0.0, MAX_SLOPE))
}
