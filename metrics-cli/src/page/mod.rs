//! `metertree html`: one page that needs no network. The folder `draw` is the admin page's own.

mod timeline;

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use metertree::Error;
use metertree::data::{Distribution, MergedRows, PathCalls, Row, SlowCall, Statistic};
use serde_json::{Map, Value, json};

use crate::input::{self, Filter, Summary, is_standard_stream};
use crate::report::Order;
use crate::{Status, figures, terminal};
use timeline::{Timeline, millis};

const STYLE: &str = concat!(include_str!("draw/draw.css"), include_str!("page.css"));
const SCRIPT: &str = concat!(
    include_str!("draw/dom.js"),
    include_str!("draw/format.js"),
    include_str!("draw/plot.js"),
    include_str!("draw/distribution.js"),
    include_str!("draw/flame.js"),
    include_str!("page.js"),
);

/// The first so many series have plots over time, which take up to 120 rows' memory each.
const MAX_PLOTTED_SERIES: usize = 2_000;

pub(crate) struct Options {
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) filter: Filter,
    pub(crate) output: PathBuf,
}

pub(crate) fn run(options: &Options) -> Result<Status, Error> {
    let (mut merged, mut timeline) = (MergedRows::new(), Timeline::new());
    let mut plotted = HashSet::new();
    let summary = input::read(&options.inputs, &options.filter, |row| {
        merged.add(row);
        if !row.is_path() {
            let series = row.series();
            if plotted.contains(&series)
                || (plotted.len() < MAX_PLOTTED_SERIES && plotted.insert(series))
            {
                timeline.add(row);
            }
        }
    })?;
    timeline.finish();

    // No `<` remains, so nothing in the data can end its element.
    let data = data(&merged, &timeline, &summary).to_string();
    let data = terminal::escape_in_json(&data, |character| character == '<');
    let page = format!(
        include_str!("page.html"),
        style = STYLE,
        data = data,
        script = SCRIPT
    );
    if is_standard_stream(&options.output) {
        terminal::print(&page)?;
    } else {
        let unwritable = |error| Error::new(format!("{}: {error}", options.output.display()));
        fs::write(&options.output, page).map_err(unwritable)?;
    }
    Ok(summary.status())
}

fn data(merged: &MergedRows, timeline: &Timeline, summary: &Summary) -> Value {
    let mut rows: Vec<_> = merged
        .iter()
        .filter(|row| !row.is_path() && !row.is_idle())
        .collect();
    Order::Heaviest.sort(&mut rows);
    let lacking = rows
        .iter()
        .filter(|row| figures::lacks_buckets(row))
        .count();
    let warnings = summary
        .warnings()
        .into_iter()
        .chain(figures::why_no_percentiles(lacking));
    json!({
        "summary": summary.to_string(),
        "warnings": Value::from_iter(warnings),
        "times": timeline.times(),
        "step": timeline.step(),
        "series": Value::from_iter(rows.iter().map(|row| series(row, timeline))),
        "paths": Value::from_iter(merged.iter().filter_map(Row::path).map(path)),
    })
}

fn series(row: &Row<'_>, timeline: &Timeline) -> Value {
    use Statistic::{
        Busy, Cancelled, Count, ErrorRatio, Errors, LongestPoll, Max, Mean, Min, Oldest, Panics,
        Quantile, Rate, SelfTime, Sum,
    };
    let statistics = [
        Count,
        Rate,
        Errors,
        Panics,
        Cancelled,
        Sum,
        SelfTime,
        Busy,
        LongestPoll,
        Oldest,
        Min,
        Mean,
        Quantile(0.5),
        Quantile(0.9),
        Quantile(0.99),
        Quantile(0.999),
        Max,
    ];
    let figure =
        |statistic: Statistic| Some((statistic.to_string(), row.statistic(statistic)?.into()));

    let points = timeline.points(row);
    let line = |statistic| {
        let values = points.iter().map(|point| point.row?.statistic(statistic));
        (Statistic::to_string(&statistic), plotted(values))
    };
    let lines = match row.value() {
        Some(_) => vec![line(Statistic::Value)],
        None => [Mean, Quantile(0.5), Quantile(0.99), Max, ErrorRatio]
            .map(line)
            .into(),
    };
    let rate = (
        "rate".into(),
        plotted(points.iter().map(|point| point.per_second)),
    );

    let scaled = row.distribution().map(Distribution::scaled);
    let buckets = scaled.into_iter().flat_map(|(values, factor)| {
        let edge = move |value: &u64| *value as f64 / factor;
        values
            .buckets()
            .map(move |(range, count)| [edge(range.start()), edge(range.end()), count as f64])
    });
    json!({
        "series": row.series(),
        "name": row.name(),
        "kind": row.kind().to_string(),
        "unit": row.unit(),
        "figures": Map::from_iter(statistics.into_iter().filter_map(figure)),
        "value": row.statistic(Statistic::Value).filter(|_| row.value().is_some()),
        "text": row.value().map(ToString::to_string),
        "oldestPath": row.oldest_path().map(ToString::to_string),
        "slowest": Vec::from_iter(row.slowest().iter().map(slow_call)),
        "buckets": Vec::from_iter(buckets),
        "lines": Map::from_iter(lines.into_iter().chain([rate])),
    })
}

/// To five digits, which keeps the page small. Null if there is nothing to plot.
fn plotted(values: impl Iterator<Item = Option<f64>>) -> Value {
    let short = |value: f64| format!("{value:.4e}").parse::<f64>().ok();
    let values: Vec<_> = values.map(|value| short(value?)).collect();
    values.iter().any(Option::is_some).then_some(values).into()
}

fn slow_call(call: &SlowCall) -> Value {
    json!({
        "duration": call.duration().as_nanos() as f64,
        "time": millis(call.time()),
        "outcome": call.outcome().as_str(),
        "values": Vec::from_iter(call.values()),
        "traceId": call.trace_id().map(|id| id.to_string()),
    })
}

fn path(calls: PathCalls) -> Value {
    json!({
        "path": Vec::from_iter(calls.path().names()),
        "count": calls.count(),
        "sum": calls.sum().as_nanos() as f64,
        "self": calls.self_time().as_nanos() as f64,
        "busy": calls.busy().map(|busy| busy.as_nanos() as f64),
    })
}
