//! Each series over time, in a bounded number of equal steps.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::SystemTime;

use metertree::data::{MergedRows, Row, Statistic};

/// Beyond this many steps, they become twice as long.
const MAX_STEPS: u64 = 120;

pub(super) struct Timeline {
    /// Milliseconds, like all times here.
    step: u64,
    /// From the first row's start to the last one's end.
    period: Option<Range<u64>>,
    /// By the number of steps since 1970.
    steps: BTreeMap<u64, Step>,
    /// The number of rows, and the sum of their intervals.
    rows: (u64, u64),
}

#[derive(Default)]
struct Step {
    /// Those that ended in it.
    rows: MergedRows,
    /// Each series' events, shared out over the steps that their intervals cover. Otherwise a rate
    /// would jump with the number of rows that happen to end in a step.
    events: HashMap<String, f64>,
}

/// One series in one step.
pub(super) struct Point<'a> {
    pub(super) row: Option<&'a Row<'static>>,
    pub(super) per_second: Option<f64>,
}

pub(super) fn millis(time: SystemTime) -> u64 {
    let since_1970 = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    since_1970.as_millis() as u64
}

impl Timeline {
    pub(super) fn new() -> Self {
        Self {
            step: 125,
            period: None,
            steps: BTreeMap::new(),
            rows: (0, 0),
        }
    }

    pub(super) fn add(&mut self, row: &Row<'_>) {
        let end = millis(row.time()).max(1);
        let start = millis(row.start()).min(end - 1);
        let known = self.period.clone().unwrap_or(start..end);
        let period = known.start.min(start)..known.end.max(end);
        while (period.end - period.start) / self.step >= MAX_STEPS {
            self.double_step();
        }
        self.period = Some(period);
        self.rows = (self.rows.0 + 1, self.rows.1.saturating_add(end - start));

        let last = (end - 1) / self.step;
        self.steps.entry(last).or_default().rows.add(row);
        if let Some(count) = row.statistic(Statistic::Count) {
            let series = row.series();
            for at in start / self.step..=last {
                let share = self.overlap(at, &(start..end)) / (end - start) as f64;
                let events = &mut self.steps.entry(at).or_default().events;
                *events.entry(series.clone()).or_default() += count * share;
            }
        }
    }

    /// Makes the steps about as long as an interval at least, so that each has a row.
    pub(super) fn finish(&mut self) {
        let usual_interval = self.rows.1 / self.rows.0.max(1);
        while self.step < usual_interval - usual_interval / 100 {
            self.double_step();
        }
    }

    fn double_step(&mut self) {
        self.step *= 2;
        for (at, half) in std::mem::take(&mut self.steps) {
            let whole = self.steps.entry(at / 2).or_default();
            half.rows.iter().for_each(|row| whole.rows.add(row));
            for (series, count) in half.events {
                *whole.events.entry(series).or_default() += count;
            }
        }
    }

    fn overlap(&self, at: u64, period: &Range<u64>) -> f64 {
        let (start, end) = (at * self.step, (at + 1) * self.step);
        end.min(period.end).saturating_sub(start.max(period.start)) as f64
    }

    pub(super) fn step(&self) -> u64 {
        self.step
    }

    /// When each step that has data ends.
    pub(super) fn times(&self) -> Vec<u64> {
        let end = self.period.as_ref().map_or(0, |period| period.end);
        self.steps
            .keys()
            .map(|at| ((at + 1) * self.step).min(end))
            .collect()
    }

    /// The series of `row` at each of those times.
    pub(super) fn points(&self, row: &Row<'_>) -> Vec<Point<'_>> {
        let (series, period) = (row.series(), millis(row.start())..millis(row.time()));
        let points = self.steps.iter().map(|(&at, Step { rows, events })| {
            let seconds = self.overlap(at, &period) / 1000.0;
            Point {
                row: rows.get(row),
                per_second: events
                    .get(&series)
                    .filter(|_| seconds > 0.0)
                    .map(|count| count / seconds),
            }
        });
        points.collect()
    }
}
