//! `metertree diff`: what changed for each function between two runs.

mod machine_speed;
mod output;
mod sample;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use metertree::Error;
use metertree::data::{Kind, MergedRows, Row, Statistic};

use crate::input::{self, Filter, Summary, is_standard_stream};
use crate::{Status, terminal};
use machine_speed::MachineSpeed;
use output::Diff;
use sample::{Interval, Sample};
use verdict::{Comparison, Measured, Verdict};

/// Without `--fail-over`, a smaller change is not pointed out.
const USUAL_THRESHOLD: f64 = 0.05;

pub(crate) struct Options {
    pub(crate) before: PathBuf,
    pub(crate) after: PathBuf,
    pub(crate) filter: Filter,
    /// A share of the time before.
    pub(crate) fail_over: Option<f64>,
    pub(crate) format: Format,
}

pub(crate) enum Format {
    Terminal,
    Markdown,
    Json,
}

pub(crate) fn run(options: &Options) -> Result<Status, Error> {
    if is_standard_stream(&options.before) && is_standard_stream(&options.after) {
        return Err(Error::new(
            "only one of the two runs can come from standard input",
        ));
    }
    let (before, read_before) = measure(&options.before, &options.filter)?;
    let (after, read_after) = measure(&options.after, &options.filter)?;
    // A check that compared nothing must not pass.
    if !before.keys().any(|series| after.contains_key(series)) {
        return Err(Error::new(
            "no timed function or timer has calls in both runs",
        ));
    }

    let threshold = options.fail_over.unwrap_or(USUAL_THRESHOLD);
    let series: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let in_both = |series| Some([&before.get(series)?.sample, &after.get(series)?.sample]);
    let speed = MachineSpeed::new(before.keys().filter_map(in_both));
    let compare =
        |series| Comparison::new(before.get(series), after.get(series), &speed, threshold);
    let mut comparisons: Vec<_> = series.into_iter().filter_map(compare).collect();
    comparisons.sort_by(|a, b| {
        let larger_first = b.added_time().abs().total_cmp(&a.added_time().abs());
        a.verdict.cmp(&b.verdict).then(larger_first)
    });

    let diff = Diff {
        comparisons,
        threshold,
    };
    terminal::print(&match options.format {
        Format::Terminal => diff.for_terminal(),
        Format::Markdown => diff.as_markdown(),
        Format::Json => diff.as_json(),
    })?;
    let has_failed = options.fail_over.is_some() && diff.with(Verdict::Slower).next().is_some();
    let status = if has_failed {
        Status::Regression
    } else {
        Status::Success
    };
    Ok(status.max(read_before.status()).max(read_after.status()))
}

/// The timed series of a run, by their names and labels.
fn measure(input: &Path, filter: &Filter) -> Result<(BTreeMap<String, Measured>, Summary), Error> {
    let (mut merged, mut samples) = (MergedRows::new(), BTreeMap::<_, Sample>::new());
    let summary = input::read(&[input.into()], filter, |row| {
        if let Some(interval) = interval(row) {
            merged.add(row);
            samples.entry(row.series()).or_default().add(interval);
        }
    })?;
    let measured = merged.iter().filter_map(|row| {
        let (series, sample) = samples.remove_entry(&row.series())?;
        Some((
            series,
            Measured {
                row: row.clone(),
                sample,
            },
        ))
    });
    Ok((measured.collect(), summary))
}

fn interval(row: &Row<'_>) -> Option<Interval> {
    let is_timed = matches!(row.kind(), Kind::Function | Kind::Timer);
    let calls = row.statistic(Statistic::Count).filter(|_| is_timed)?;
    Some(Interval {
        end: row.time(),
        calls,
        whole: row.statistic(Statistic::Mean)?,
        own: row.statistic(Statistic::SelfTime).map(|own| own / calls),
        median_call: row.statistic(Statistic::Quantile(0.5)),
    })
}
