//! Decides whether a function has become slower, or only noise has.

use metertree::data::{Kind, Row, Statistic};

use super::machine_speed::MachineSpeed;
use super::sample::{Interval, Sample, Spread};

/// With fewer calls in either run there is no verdict.
pub(super) const MIN_CALLS: i128 = 30;
/// With fewer intervals their spread says little, so that of the calls is asked as well.
pub(super) const MIN_INTERVALS: u64 = 5;
/// How many standard errors a difference of means must then be.
const STANDARD_ERRORS: f64 = 3.0;
/// A caller's own few nanoseconds vary with what its callees leave in the caches. So a change must
/// also be this share of the whole call.
const MIN_SHARE_OF_CALL: f64 = 0.01;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Slower,
    Faster,
    /// Its own time is as it was, but not that of the whole call.
    CalleesChanged,
    /// More than the threshold, but no more than a run varies by itself.
    WithinNoise,
    Unchanged,
    TooFewCalls,
    New,
    Gone,
}

/// Which times are compared. The last two serve where the means are too noisy.
#[derive(Clone, Copy)]
pub(super) enum Basis {
    Mean,
    MedianCall,
    /// The typical calls, without what the machine's changing speed added.
    EvenPace,
}

/// One function in one run.
pub(super) struct Measured {
    /// All its rows, merged.
    pub(super) row: Row<'static>,
    pub(super) sample: Sample,
}

/// A function's figures in one run. Times are nanoseconds per call, in its median interval.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub(super) calls: i128,
    pub(super) intervals: u64,
    pub(super) own: Spread,
    pub(super) whole: Spread,
    /// Of the intervals' median calls, if those are nearly all its own time.
    median_call: Option<Spread>,
    /// The standard error of the mean call, as a share of it.
    error: f64,
}

pub(super) struct Comparison {
    /// A row of the function, for its name.
    pub(super) row: Row<'static>,
    pub(super) before: Option<Side>,
    pub(super) after: Option<Side>,
    /// A function's rows lack `self`, so its whole time stands in.
    pub(super) includes_callees: bool,
    pub(super) basis: Basis,
    pub(super) verdict: Verdict,
}

impl Comparison {
    /// None if the function ran in neither.
    pub(super) fn new(
        before: Option<&Measured>,
        after: Option<&Measured>,
        speed: &MachineSpeed,
        threshold: f64,
    ) -> Option<Self> {
        let row = after.or(before)?.row.clone();
        let has_own = |measured: &Measured| measured.row.statistic(Statistic::SelfTime).is_some();
        let has_own = before.into_iter().chain(after).all(has_own);
        let means = [before, after].map(|measured| Side::new(measured?, has_own));
        let evened = || speed.even_out([&before?.sample, &after?.sample]);
        let (basis, [before, after]) = match through_noise(means, evened, threshold) {
            Some((basis, sides)) => (basis, sides.map(Some)),
            None => (Basis::Mean, means),
        };
        let verdict = match (&before, &after) {
            (Some(before), Some(after)) => judge(before, after, threshold),
            (None, _) => Verdict::New,
            (_, None) => Verdict::Gone,
        };
        Some(Self {
            includes_callees: !has_own && row.kind() == Kind::Function,
            row,
            before,
            after,
            basis,
            verdict,
        })
    }

    /// By what share a time grew.
    pub(super) fn change(&self, time: fn(&Side) -> Spread) -> Option<f64> {
        Some(growth(time(&self.before?), time(&self.after?)))
    }

    /// The nanoseconds that the change of its own time added to the later run.
    pub(super) fn added_time(&self) -> f64 {
        let own = |side: Option<Side>| side.map_or(0.0, |side| side.own.median);
        let calls = self.after.or(self.before).map_or(0, |side| side.calls);
        (own(self.after) - own(self.before)) * calls as f64
    }
}

impl Side {
    fn new(measured: &Measured, has_own: bool) -> Option<Self> {
        let (row, sample) = (&measured.row, &measured.sample);
        let whole = sample.spread(|interval| Some(interval.whole))?;
        let own = sample
            .spread(|interval: &Interval| interval.own)
            .filter(|_| has_own);
        let mean = row.statistic(Statistic::Mean)?;
        // Without buckets, the most that values with this minimum, mean and maximum can vary.
        let bound = || {
            Some(
                ((row.statistic(Statistic::Max)? - mean)
                    * (mean - row.statistic(Statistic::Min)?))
                .sqrt(),
            )
        };
        let deviation = row
            .distribution()
            .map(|values| values.std_dev())
            .or_else(bound);
        let calls = row.count()?;
        Some(Self {
            calls,
            intervals: sample.intervals(),
            own: own.unwrap_or(whole),
            whole,
            median_call: sample
                .spread(|interval| interval.median_call)
                .filter(|_| !has_own || sample.is_leaf()),
            error: deviation.unwrap_or(mean) / mean.max(1.0) / (calls as f64).sqrt(),
        })
    }

    fn by_median_call(self) -> Option<Self> {
        Some(Self {
            own: self.median_call?,
            whole: self.median_call?,
            ..self
        })
    }

    /// The whole call moves by the same factor.
    fn with_own(self, own: Spread) -> Self {
        let factor = own.median / self.own.median.max(1.0);
        let Spread { low, median, high } = self.whole;
        let [low, median, high] = [low, median, high].map(|time| time * factor);
        Self {
            own,
            whole: Spread { low, median, high },
            ..self
        }
    }
}

/// Where the means neither show a change nor rule one out, looks for times that do show one.
fn through_noise(
    [before, after]: [Option<Side>; 2],
    evened: impl FnOnce() -> Option<[Spread; 2]>,
    threshold: f64,
) -> Option<(Basis, [Side; 2])> {
    let (before, after) = (before?, after?);
    let has_changed = |[a, b]: &[Side; 2]| judge(a, b, threshold) <= Verdict::Faster;
    let could_exceed = |a: Side, b: Side| b.own.high > a.own.low * (1.0 + threshold);
    if has_changed(&[before, after])
        || !(could_exceed(before, after) || could_exceed(after, before))
    {
        return None;
    }
    // On a busy machine a few calls that lost the processor decide every mean, but not the median.
    let medians = before.by_median_call().zip(after.by_median_call());
    if let Some(sides) = medians.map(<[_; 2]>::from).filter(has_changed) {
        return Some((Basis::MedianCall, sides));
    }
    let [own_before, own_after] = evened()?;
    let sides = [before.with_own(own_before), after.with_own(own_after)];
    has_changed(&sides).then_some((Basis::EvenPace, sides))
}

fn growth(before: Spread, after: Spread) -> f64 {
    // From no time at all, a nanosecond stands in.
    (after.median - before.median) / before.median.max(1.0)
}

fn judge(before: &Side, after: &Side, threshold: f64) -> Verdict {
    if before.calls.min(after.calls) < MIN_CALLS {
        return Verdict::TooFewCalls;
    }
    let least = MIN_SHARE_OF_CALL * before.whole.median.min(after.whole.median);
    let is_large = |a: Spread, b: Spread| {
        growth(a, b).abs() > threshold && (b.median - a.median).abs() >= least
    };
    let is_clear = |a: Spread, b: Spread| {
        let error = (before.error * a.median).hypot(after.error * b.median);
        let has_intervals = before.intervals.min(after.intervals) >= MIN_INTERVALS;
        (b.low > a.high || b.high < a.low)
            && (has_intervals || (b.median - a.median).abs() > STANDARD_ERRORS * error)
    };
    match (
        is_large(before.own, after.own),
        is_clear(before.own, after.own),
    ) {
        (true, true) if after.own.median > before.own.median => Verdict::Slower,
        (true, true) => Verdict::Faster,
        _ if is_large(before.whole, after.whole) && is_clear(before.whole, after.whole) => {
            Verdict::CalleesChanged
        }
        (true, false) => Verdict::WithinNoise,
        (false, _) => Verdict::Unchanged,
    }
}
