//! The last minutes of each series, so that a plot is already full when somebody looks.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use serde::Serialize;

use super::json::epoch_millis;
use crate::data::number::Key;
use crate::data::{CallPath, Datum, Kind, PathCalls, Series, SeriesId, Snapshot, Statistic, Value};

const POINTS: usize = 180;
/// How many numbers of a map are followed.
const MAX_PARTS: usize = 8;
/// How many series beyond the limit are followed because somebody asked for them.
const MAX_ON_REQUEST: usize = 32;
/// A function's recent calls are kept in two halves, so they cover between one and two of these.
const HALF: Duration = Duration::from_secs(30);

/// The statistics that a series' plots show.
fn plotted(id: &SeriesId) -> &'static [Statistic] {
    use Statistic::{ErrorRatio, Mean, Quantile, Rate, Value};
    match id.kind() {
        Kind::Counter | Kind::Meter => &[Rate],
        Kind::SignedCounter | Kind::Gauge | Kind::Custom => &[Value],
        Kind::Histogram | Kind::Timer => &[Rate, Quantile(0.5), Quantile(0.99)],
        Kind::Stats => &[Rate, Mean],
        Kind::Function if id.options().timed => &[Rate, ErrorRatio, Quantile(0.5), Quantile(0.99)],
        Kind::Function => &[Rate, ErrorRatio],
    }
}

/// The points of one series.
struct Track {
    statistics: &'static [Statistic],
    /// One number per statistic per report, up to the latest. NaN stands for no data.
    numbers: VecDeque<f64>,
    /// For a value that is a map: the points of each key, as many as each statistic has.
    parts: Vec<(String, VecDeque<f64>)>,
    /// For a function: the older and the newer half, each with the time that it covers.
    recent: Option<[(Value, Duration); 2]>,
}

impl Track {
    fn new(id: &SeriesId) -> Self {
        let statistics = plotted(id);
        Self {
            statistics,
            numbers: VecDeque::with_capacity(POINTS * statistics.len()),
            parts: Vec::new(),
            recent: (id.kind() == Kind::Function).then(Default::default),
        }
    }

    fn record(&mut self, series: &Series, elapsed: Duration, starts_half: bool) {
        if self.numbers.len() == POINTS * self.statistics.len() {
            self.numbers.drain(..self.statistics.len());
        }
        let number = |statistic: &Statistic| statistic.of(series, elapsed).unwrap_or(f64::NAN);
        self.numbers.extend(self.statistics.iter().map(number));
        self.record_parts(series.interval().datum());
        if let Some([older, newer]) = &mut self.recent {
            if starts_half {
                *older = std::mem::take(newer);
            }
            newer.0.merge(series.interval());
            newer.1 += elapsed;
        }
    }

    fn points(&self) -> usize {
        self.numbers.len() / self.statistics.len()
    }

    fn record_parts(&mut self, reading: Option<&Datum>) {
        let points = self.points();
        // A key whose last number has left the plot makes room.
        self.parts.retain_mut(|(_, line)| {
            line.drain(..line.len() + 1 - points);
            line.push_back(f64::NAN);
            line.iter().any(|number| !number.is_nan())
        });
        for (Key(key), number) in reading.into_iter().flat_map(Datum::numbers) {
            let known = self.parts.iter().position(|(own, _)| *own == key);
            let at = known.unwrap_or(self.parts.len());
            if known.is_none() && at < MAX_PARTS {
                let mut line = VecDeque::with_capacity(POINTS);
                line.resize(points, f64::NAN);
                self.parts.push((key, line));
            }
            if let Some((_, line)) = self.parts.get_mut(at) {
                line[points - 1] = number.as_f64();
            }
        }
    }
}

/// The `plot` of `/api/history`. NaN is written as `null`.
#[derive(Serialize)]
pub(super) struct Plot {
    /// The end of each point's interval.
    times_ms: Vec<u64>,
    /// The time between points when all is well. A longer one is a stall.
    step_ms: u128,
    lines: BTreeMap<String, Vec<f64>>,
    parts: Vec<(String, VecDeque<f64>)>,
}

pub(super) struct History {
    /// The most functions that are followed unasked, and again the most other series.
    limit: usize,
    step: Duration,
    times_ms: VecDeque<u64>,
    /// By the serial number of the series.
    tracks: HashMap<u64, Track>,
    /// The series beyond the limit that are followed because somebody asked, oldest first.
    on_request: VecDeque<u64>,
    /// The older and the newer half of the call tree, each with the time that it covers. All
    /// functions change halves together with it, so that they compare.
    paths: [(BTreeMap<CallPath, PathCalls>, Duration); 2],
}

impl History {
    pub(super) fn new(limit: usize, step: Duration) -> Self {
        Self {
            limit,
            step,
            times_ms: VecDeque::with_capacity(POINTS),
            tracks: HashMap::new(),
            on_request: VecDeque::new(),
            paths: Default::default(),
        }
    }

    pub(super) fn record(&mut self, snapshot: &Snapshot) {
        if self.times_ms.len() == POINTS {
            self.times_ms.pop_front();
        }
        self.times_ms.push_back(epoch_millis(snapshot.end().wall()));

        let [older, newer] = &mut self.paths;
        let starts_half = newer.1 >= HALF;
        if starts_half {
            *older = std::mem::take(newer);
        }
        merge_paths(&mut newer.0, snapshot.paths());
        newer.1 += snapshot.elapsed();

        // Functions have a limit of their own, so that other series cannot crowd them out.
        let (mut functions, mut others) = (0, 0);
        for (serial, track) in &self.tracks {
            match track.recent {
                _ if self.on_request.contains(serial) => {}
                Some(_) => functions += 1,
                None => others += 1,
            }
        }
        // Tracks that are not carried over belong to series that are gone.
        let mut earlier = std::mem::take(&mut self.tracks);
        for series in snapshot.iter().filter(|series| !series.is_removed()) {
            let id = series.id();
            let followed = match id.kind() {
                Kind::Function => &mut functions,
                _ => &mut others,
            };
            let mut track = match earlier.remove(&id.serial()) {
                Some(track) => track,
                None if *followed < self.limit => {
                    *followed += 1;
                    Track::new(id)
                }
                None => continue,
            };
            track.record(series, snapshot.elapsed(), starts_half);
            self.tracks.insert(id.serial(), track);
        }
    }

    /// The points of a series. One that was not followed is followed from now on.
    pub(super) fn plot(&mut self, id: &SeriesId) -> Plot {
        if !self.tracks.contains_key(&id.serial()) {
            if self.on_request.len() == MAX_ON_REQUEST
                && let Some(oldest) = self.on_request.pop_front()
            {
                self.tracks.remove(&oldest);
            }
            self.on_request.push_back(id.serial());
        }
        let track = self.tracks.entry(id.serial());
        let track = track.or_insert_with(|| Track::new(id));
        let width = track.statistics.len();
        let line = |(at, statistic): (usize, &Statistic)| {
            let numbers = track.numbers.iter().skip(at).step_by(width);
            (statistic.to_string(), numbers.copied().collect())
        };
        let earlier_points = self.times_ms.len() - track.points();
        Plot {
            times_ms: self.times_ms.range(earlier_points..).copied().collect(),
            step_ms: self.step.as_millis(),
            lines: track.statistics.iter().enumerate().map(line).collect(),
            parts: track.parts.clone(),
        }
    }

    /// A function's recent calls, and the time that they cover.
    pub(super) fn recent(&self, id: &SeriesId) -> Option<(Value, Duration)> {
        let [older, newer] = self.tracks.get(&id.serial())?.recent.as_ref()?;
        let mut both = (older.0.clone(), older.1 + newer.1);
        both.0.merge(&newer.0);
        (!both.1.is_zero()).then_some(both)
    }

    /// The paths on which calls have recently ended, and the time that they cover.
    pub(super) fn recent_paths(&self) -> (Vec<PathCalls>, Duration) {
        let [older, newer] = &self.paths;
        let mut both = older.0.clone();
        merge_paths(&mut both, newer.0.values());
        (both.into_values().collect(), older.1 + newer.1)
    }
}

/// What was running at the time is left out, since it soon is untrue.
fn merge_paths<'a>(
    all: &mut BTreeMap<CallPath, PathCalls>,
    later: impl IntoIterator<Item = &'a PathCalls>,
) {
    for calls in later.into_iter().filter(|calls| calls.count() > 0) {
        let idle = || PathCalls::idle(calls.path().clone());
        let merged = all.entry(calls.path().clone()).or_insert_with(idle);
        merged.merge(calls);
        (merged.running, merged.oldest) = (0, None);
    }
}
