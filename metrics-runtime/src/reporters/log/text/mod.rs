//! The format for people and `grep`: sorted, aligned, scaled, and without what is idle or zero.

mod line;
mod running;
mod tree;

use std::num::NonZeroUsize;
use std::time::Duration;

use super::{sorted, with_labels};
use crate::data::{Series, Statistic, Unit};
use crate::error::Error;
use crate::id::text::one_line;
use crate::registry::Reader;
use crate::report::timestamp::rfc3339;
use crate::report::{Batch, Context, Occasion, Settings};
pub(super) use line::notable_outcomes;

/// A longer name sticks out, rather than pushing every other line's values off the screen.
const MAX_NAME_WIDTH: usize = 64;

pub(super) struct Text {
    /// None for by name.
    sort: Option<Statistic>,
    top: usize,
    wants_summary: bool,
    /// A reader that is read once, at the end.
    whole_run: Option<(Context, Reader)>,
    has_reported: bool,
    is_ending: bool,
}

impl Text {
    pub(super) fn parse(settings: &Settings) -> Result<Self, Error> {
        let orders = [
            ("name", None),
            ("sum", Some(Statistic::Sum)),
            ("self", Some(Statistic::SelfTime)),
            ("count", Some(Statistic::Count)),
            ("p99", Some(Statistic::P99)),
        ];
        Ok(Self {
            sort: settings.choice("sort", &orders)?.flatten(),
            top: (settings.parse("top")?).map_or(usize::MAX, NonZeroUsize::get),
            wants_summary: settings.flag("summary")?.unwrap_or(false),
            whole_run: None,
            has_reported: false,
            is_ending: false,
        })
    }

    pub(super) fn open(&mut self, context: &Context) {
        self.whole_run = (self.wants_summary).then(|| (context.clone(), context.reader()));
    }

    /// `heading` asks for a first line with the time, where no logger adds it.
    pub(super) fn report(&mut self, batch: &Batch<'_>, heading: bool) -> Vec<String> {
        self.is_ending = batch.is_last();
        if self.is_ending && self.wants_summary && !self.has_reported {
            // The summary will say the same.
            return Vec::new();
        }
        self.has_reported = true;
        self.lines(batch, heading.then_some("last"))
    }

    /// What follows the last report.
    pub(super) fn summary(&mut self) -> Vec<String> {
        let Some((context, mut reader)) = self.whole_run.take().filter(|_| self.is_ending) else {
            return Vec::new();
        };
        let snapshot = reader.get_value_and_reset();
        let batch = Batch::new(&context, &snapshot, context.interval(), Occasion::Last);
        self.lines(&batch, Some("whole run of"))
    }

    fn lines(&self, batch: &Batch<'_>, heading: Option<&str>) -> Vec<String> {
        let snapshot = batch.snapshot();
        let mut lines = self.series_lines(batch);
        lines.extend(running::lines(snapshot, batch.interval()));
        lines.extend(tree::lines(snapshot.paths()));
        if let Some(what) = heading.filter(|_| !lines.is_empty()) {
            let (time, elapsed) = (rfc3339(batch.time()), scaled(snapshot.elapsed()));
            lines.insert(0, format!("# metertree {time}, {what} {elapsed}"));
        }
        lines
    }

    fn series_lines(&self, batch: &Batch<'_>) -> Vec<String> {
        let elapsed = batch.snapshot().elapsed();
        let mut rows = sorted(batch, |series| !series.interval().is_idle());
        if let Some(statistic) = self.sort {
            rows.sort_by_cached_key(|(_, series)| {
                std::cmp::Reverse(rank(series, statistic, elapsed))
            });
        }
        let left_out = rows.len().saturating_sub(self.top);
        rows.truncate(self.top);

        let full_name = |(name, series): &(String, &Series)| {
            one_line(&with_labels(name, series.id().labels())).into_owned()
        };
        let names: Vec<_> = rows.iter().map(full_name).collect();
        let width = name_width(&names);
        let line = |(name, (_, series)): (String, (_, &Series))| {
            line::line(
                format!("{name:width$} "),
                series,
                Statistic::Rate.of(series, elapsed),
            )
        };
        let mut lines: Vec<_> = names.into_iter().zip(rows).map(line).collect();
        lines.extend((left_out > 0).then(|| format!("… {left_out} more series")));
        lines
    }
}

/// Higher comes first. Times come before amounts in other units, which do not compare with them.
fn rank(series: &Series, statistic: Statistic, elapsed: Duration) -> (bool, Option<i128>) {
    let is_time = statistic.has_unit() && series.time_cost().is_some();
    (
        is_time,
        statistic.of(series, elapsed).map(|value| value as i128),
    )
}

fn name_width(names: &[String]) -> usize {
    let widths = names.iter().map(|name| name.chars().count());
    widths
        .filter(|width| *width <= MAX_NAME_WIDTH)
        .max()
        .unwrap_or(0)
}

fn scaled(duration: Duration) -> String {
    Unit::NANOSECOND.format(duration.as_nanos() as f64)
}

/// From a minute on in two units, as `5m12s`.
fn age(duration: Duration) -> String {
    let seconds = duration.as_secs();
    match seconds {
        ..60 => scaled(duration),
        60..3_600 => format!("{}m{}s", seconds / 60, seconds % 60),
        3_600..86_400 => format!("{}h{}m", seconds / 3_600, seconds / 60 % 60),
        _ => format!("{}d{}h", seconds / 86_400, seconds / 3_600 % 24),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_ages_have_two_units() {
        let ages = [59, 312, 3_600, 90_000].map(|seconds| age(Duration::from_secs(seconds)));
        assert_eq!(ages, ["59s", "5m12s", "1h0m", "1d1h"]);
    }
}
