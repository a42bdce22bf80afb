//! `metertree report`: one table for all files and intervals.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use console::Style;
use metertree::Error;
use metertree::data::{Datum, Kind, MergedRows, Row, Statistic};

use crate::figures::{self, measured};
use crate::input::{self, Filter};
use crate::table::{Column, Table};
use crate::{Status, terminal};

pub(crate) struct Options {
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) filter: Filter,
    pub(crate) by_host: bool,
    pub(crate) order: Order,
    pub(crate) json: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Order {
    /// Those that took most time, then those with most events.
    #[default]
    Heaviest,
    Name,
    Largest(Statistic),
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text == "name" {
            Ok(Self::Name)
        } else {
            text.parse().map(Self::Largest)
        }
    }
}

impl Order {
    /// Takes rows in the order of their names, which then decides ties.
    pub(crate) fn sort(self, rows: &mut Vec<&Row<'_>>) {
        // Nanoseconds and bytes cannot be compared, so times come first.
        let key = |row: &Row<'_>| {
            let is_timed = matches!(row.kind(), Kind::Function | Kind::Timer);
            let time = |statistic| row.statistic(statistic).filter(|_| is_timed);
            match self {
                Self::Heaviest => [time(Statistic::Sum), row.statistic(Statistic::Count)],
                Self::Name => [None; 2],
                Self::Largest(statistic @ (Statistic::Count | Statistic::Rate)) => {
                    [row.statistic(statistic), None]
                }
                Self::Largest(statistic) => [time(statistic), row.statistic(statistic)],
            }
        };
        let mut keyed: Vec<_> = rows.drain(..).map(|row| (key(row), row)).collect();
        keyed.sort_by(|a, b| b.0.partial_cmp(&a.0).unwrap_or(Ordering::Equal));
        rows.extend(keyed.into_iter().map(|(_, row)| row));
    }
}

pub(crate) fn run(options: &Options) -> Result<Status, Error> {
    let mut hosts = BTreeMap::<String, MergedRows>::new();
    let summary = input::read(&options.inputs, &options.filter, |row| {
        let host = row.host().filter(|_| options.by_host).unwrap_or_default();
        match hosts.get_mut(host) {
            Some(merged) => merged.add(row),
            None => hosts.entry(host.into()).or_default().add(row),
        }
    })?;
    let mut rows: Vec<_> = hosts.values().flat_map(MergedRows::iter).collect();
    rows.sort_by_cached_key(|row| row.series());
    options.order.sort(&mut rows);

    let lacking = rows
        .iter()
        .filter(|row| figures::lacks_buckets(row))
        .count();
    let remark = figures::why_no_percentiles(lacking);
    if options.json {
        remark.iter().for_each(terminal::note);
        terminal::print(
            &rows
                .iter()
                .map(|row| format!("{row}\n"))
                .collect::<String>(),
        )?;
    } else {
        rows.retain(|row| !row.is_idle() && !row.is_path());
        let table = if rows.is_empty() {
            "# every series was idle\n".into()
        } else {
            table(&rows, options)
        };
        let remark = remark
            .map(|remark| format!("# {remark}\n"))
            .unwrap_or_default();
        terminal::print(&format!("# {summary}\n{table}{remark}"))?;
    }
    Ok(summary.status())
}

fn table(rows: &[&Row<'_>], options: &Options) -> String {
    let mut statistics = vec![
        Statistic::Count,
        Statistic::Rate,
        Statistic::Errors,
        Statistic::Panics,
        Statistic::Cancelled,
        Statistic::Sum,
        Statistic::SelfTime,
        Statistic::Busy,
        Statistic::Min,
        Statistic::Mean,
        Statistic::Quantile(0.5),
        Statistic::Quantile(0.99),
        Statistic::Max,
        Statistic::Oldest,
    ];
    match options.order {
        Order::Largest(key) if key != Statistic::Value && !statistics.contains(&key) => {
            statistics.push(key)
        }
        _ => {}
    }
    let headings: Vec<_> = statistics.iter().map(ToString::to_string).collect();
    let numbers = headings.iter().map(|heading| Column::Number(heading));
    let names = [Column::Name("series"), Column::Name("host")];
    let last = [Column::Name("last value"), Column::Name("slowest")];
    let mut table = Table::new(names.into_iter().chain(numbers).chain(last));
    for row in rows {
        let host = if options.by_host {
            row.host().unwrap_or("unknown")
        } else {
            ""
        };
        let numbers = statistics.iter().map(|statistic| number(row, *statistic));
        let cells = [row.series(), host.into()].into_iter().chain(numbers);
        table.push(cells.chain([reading(row), slowest(row)]), Style::new());
    }
    table.for_terminal()
}

fn number(row: &Row<'_>, statistic: Statistic) -> String {
    let Some(value) = row.statistic(statistic) else {
        return String::new();
    };
    match statistic {
        Statistic::Count => row.count().unwrap_or_default().to_string(),
        Statistic::Rate => {
            let unit = row
                .unit()
                .filter(|_| matches!(row.kind(), Kind::Counter | Kind::Meter));
            figures::quantity(unit, value) + "/s"
        }
        Statistic::Errors | Statistic::Panics | Statistic::Cancelled if value == 0.0 => {
            String::new()
        }
        Statistic::Errors | Statistic::Panics | Statistic::Cancelled | Statistic::InFlight => {
            value.to_string()
        }
        Statistic::ErrorRatio => figures::percent(value),
        Statistic::Oldest => figures::nanos(value),
        _ => measured(row, statistic),
    }
}

/// A long one is cut, or it would widen every line. `--json` has all of it.
fn reading(row: &Row<'_>) -> String {
    const MAX_CHARS: usize = 60;
    let text = match row.value() {
        None => return String::new(),
        Some(number @ (Datum::Int(_) | Datum::UInt(_))) if row.unit().is_none() => {
            number.to_string()
        }
        Some(Datum::Int(_) | Datum::UInt(_) | Datum::Float(_)) => measured(row, Statistic::Value),
        Some(other) => other.to_string(),
    };
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

fn slowest(row: &Row<'_>) -> String {
    let Some(call) = row.slowest().first() else {
        return String::new();
    };
    let is_plain = |value: &str| !value.is_empty() && !value.contains([' ', '=', '"']);
    let values = call.values().map(|(key, value)| {
        if is_plain(value) {
            format!("{key}={value}")
        } else {
            format!("{key}={value:?}")
        }
    });
    let trace = call.trace_id().map(|id| format!("trace_id={id}"));
    values.chain(trace).collect::<Vec<_>>().join(" ")
}
