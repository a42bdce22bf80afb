//! A comparison as a table, as Markdown or as JSON.

use console::Style;
use serde_json::{Map, Value, json};

use super::verdict::{Basis, Comparison, MIN_CALLS, MIN_INTERVALS, Side, Verdict};
use crate::figures::{nanos, percent};
use crate::table::{Column, Table};
use crate::terminal::{counted, escape_in_json};

pub(super) struct Diff {
    /// Regressions first, and the worst of them first.
    pub(super) comparisons: Vec<Comparison>,
    pub(super) threshold: f64,
}

impl Diff {
    pub(super) fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Comparison> {
        self.comparisons
            .iter()
            .filter(move |comparison| comparison.verdict == verdict)
    }

    pub(super) fn for_terminal(&self) -> String {
        let remarks: String = self
            .remarks()
            .map(|remark| format!("# {remark}\n"))
            .collect();
        format!(
            "# {}\n{}{remarks}",
            self.headline(),
            table(&self.comparisons).for_terminal()
        )
    }

    /// What has not changed is folded away, so that a comment stays short.
    pub(super) fn as_markdown(&self) -> String {
        let changed = self
            .comparisons
            .partition_point(|comparison| comparison.verdict <= Verdict::Faster);
        let (changed, others) = self.comparisons.split_at(changed);
        let mut text = format!("**{}**\n", self.headline());
        if !changed.is_empty() {
            text += &format!("\n{}", table(changed).as_markdown());
        }
        if !others.is_empty() {
            let (summary, table) = (
                counted(others.len() as u64, "other function"),
                table(others).as_markdown(),
            );
            text += &format!("\n<details><summary>{summary}</summary>\n\n{table}\n</details>\n");
        }
        text + &self
            .remarks()
            .map(|remark| format!("\n{remark}\n"))
            .collect::<String>()
    }

    pub(super) fn as_json(&self) -> String {
        let others = self
            .comparisons
            .iter()
            .filter(|comparison| comparison.verdict > Verdict::Faster);
        let object = json!({
            "threshold": self.threshold,
            "regressions": Value::from_iter(self.with(Verdict::Slower).map(entry)),
            "improvements": Value::from_iter(self.with(Verdict::Faster).map(entry)),
            "others": Value::from_iter(others.map(entry)),
            "warnings": Value::from_iter(self.remarks()),
        });
        escape_in_json(&object.to_string(), |_| false) + "\n"
    }

    fn headline(&self) -> String {
        let threshold = percent(self.threshold);
        match self.with(Verdict::Slower).count() {
            0 => {
                format!("No regression of more than {threshold} in a function's own time per call")
            }
            some => format!(
                "{} of more than {threshold} in a function's own time per call",
                counted(some as u64, "regression")
            ),
        }
    }

    /// The ways in which the comparison can mislead.
    fn remarks(&self) -> impl Iterator<Item = String> {
        let judged = || {
            self.comparisons
                .iter()
                .filter(|comparison| comparison.verdict < Verdict::TooFewCalls)
        };
        let is_short = |side: Option<Side>| side.is_some_and(|side| side.intervals < MIN_INTERVALS);
        let remarks = [
            (
                self.with(Verdict::TooFewCalls).count(),
                format!("had fewer than the {MIN_CALLS} calls in each run that a verdict needs."),
            ),
            (
                judged()
                    .filter(|comparison| is_short(comparison.before) || is_short(comparison.after))
                    .count(),
                format!(
                    "had fewer than {MIN_INTERVALS} intervals, so a busy machine can pass for a change. Use a shorter `interval`."
                ),
            ),
            (
                judged()
                    .filter(|comparison| comparison.includes_callees)
                    .count(),
                "had rows without `self`, so a slower callee counts against its callers too."
                    .into(),
            ),
        ];
        let applying = remarks.into_iter().filter(|(functions, _)| *functions > 0);
        applying
            .map(|(functions, what)| format!("{} {what}", counted(functions as u64, "function")))
    }
}

fn words(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Slower => "slower",
        Verdict::Faster => "faster",
        Verdict::CalleesChanged => "callees changed",
        Verdict::WithinNoise => "within noise",
        Verdict::Unchanged => "unchanged",
        Verdict::TooFewCalls => "too few calls",
        Verdict::New => "new",
        Verdict::Gone => "gone",
    }
}

fn table(comparisons: &[Comparison]) -> Table<'static> {
    let numbers = [
        "own before",
        "own after",
        "change",
        "with callees",
        "calls before",
        "calls after",
    ];
    let columns = [Column::Name("function")]
        .into_iter()
        .chain(numbers.map(Column::Number));
    let mut table = Table::new(columns.chain([Column::Remark("verdict")]));
    for comparison in comparisons {
        let own = |side: Option<Side>| side.map(own_time).unwrap_or_default();
        let calls = |side: Option<Side>| side.map_or(0, |side| side.calls).to_string();
        let change = |time| {
            comparison
                .change(time)
                .map(|share| format!("{:+.1}%", 100.0 * share))
                .unwrap_or_default()
        };
        let cells = [
            comparison.row.series(),
            own(comparison.before),
            own(comparison.after),
            change(|side| side.own),
            change(|side| side.whole),
            calls(comparison.before),
            calls(comparison.after),
            format!(
                "{}{}",
                words(comparison.verdict),
                match comparison.basis {
                    Basis::Mean => "",
                    Basis::MedianCall => " (median call)",
                    Basis::EvenPace => " (at an even pace)",
                }
            ),
        ];
        let style = match comparison.verdict {
            Verdict::Slower => Style::new().red(),
            Verdict::Faster => Style::new().green(),
            _ => Style::new(),
        };
        table.push(cells, style);
    }
    table
}

/// The median, and half the width of the spread.
fn own_time(side: Side) -> String {
    let (own, time) = (side.own, nanos(side.own.median));
    match side.intervals {
        1 => time,
        _ => format!(
            "{time} ±{:.0}%",
            50.0 * (own.high - own.low) / own.median.max(1.0)
        ),
    }
}

fn entry(comparison: &Comparison) -> Value {
    let side = |side: Side| {
        json!({
            "calls": side.calls as u64,
            "intervals": side.intervals,
            "self": side.own.median,
            "spread": [side.own.low, side.own.high],
            "with_callees": side.whole.median,
        })
    };
    let labels = comparison
        .row
        .labels()
        .map(|(key, value)| (key.into(), value.into()));
    json!({
        "name": comparison.row.name(),
        "labels": Map::from_iter(labels),
        "verdict": words(comparison.verdict),
        "of": match comparison.basis {
            Basis::Mean => "mean",
            Basis::MedianCall => "median",
            Basis::EvenPace => "even pace",
        },
        "change": comparison.change(|side| side.own),
        "before": comparison.before.map(side),
        "after": comparison.after.map(side),
    })
}
